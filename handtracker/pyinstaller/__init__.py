"""The hooks that let PyInstaller freeze a program that uses handtracker.

PyInstaller finds this folder by itself, through the entry point in pyproject.toml.
"""

from pathlib import Path


def hook_dirs() -> list[str]:
    return [str(Path(__file__).parent)]
