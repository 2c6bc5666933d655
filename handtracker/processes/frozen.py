"""Starts child processes from a frozen program, which has no Python interpreter to call.

The program starts itself again, with a flag. Our PyInstaller hook sees the flag before the
program's own script begins, and runs the child's module in its place.
"""

import runpy
import sys

from handtracker.errors import HandTrackerError

CHILD_FLAG = "--handtracker-child"

_hook_has_run = False


def is_frozen() -> bool:
    return bool(getattr(sys, "frozen", False))


def child_command(module: str, *arguments: str) -> list[str]:
    """Return the command line on which this frozen program runs one of our modules."""
    if not _hook_has_run:  # each child would be the whole program, and start children of its own
        raise HandTrackerError(
            "This program was frozen without handtracker's hook, so it cannot open a camera: "
            "install handtracker with pip, and freeze the program with PyInstaller 6.9 or later."
        )
    return [sys.executable, CHILD_FLAG, module, *arguments]


def run_child_if_asked() -> None:
    """If this process was started as a child, run the child's module and then exit."""
    global _hook_has_run
    _hook_has_run = True
    if sys.argv[1:2] == [CHILD_FLAG]:
        del sys.argv[:2]
        runpy.run_module(sys.argv[0], run_name="__main__")
        sys.exit()
