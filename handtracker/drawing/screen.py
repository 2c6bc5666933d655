"""Tests whether a window can open, in a child process, as Qt aborts when it cannot."""

import os
import subprocess
import sys

TRIAL_TIMEOUT_S = 60


def has_display() -> bool:
    names = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    return sys.platform != "linux" or any(os.environ.get(name) for name in names)


def survives(code: str) -> bool:
    """Say whether a new Python process runs `code` without failing."""
    try:
        trial = subprocess.run(
            [sys.executable, "-c", code],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=TRIAL_TIMEOUT_S,
        )
    except subprocess.TimeoutExpired:
        return False
    return trial.returncode == 0
