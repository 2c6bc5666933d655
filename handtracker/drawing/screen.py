"""Whether a window can open. Qt aborts the process when it cannot, so a child tries first."""

import os
import subprocess
import sys

TRIAL_TIMEOUT_S = 60


def has_display() -> bool:
    names = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    return sys.platform != "linux" or any(os.environ.get(name) for name in names)


def survives(code: str) -> bool:
    """Whether a fresh Python runs `code` to its end."""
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
