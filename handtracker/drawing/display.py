"""Checks that Qt can open a window, before Qt finds out for itself and aborts."""

import ctypes
import importlib.util
import logging
import os
import subprocess
import sys
from pathlib import Path

import cv2

log = logging.getLogger(__name__)

WITHOUT_WINDOW = "Running without a window."
NO_DISPLAY = "There is no display."
QT_TRIAL = "from PyQt6.QtWidgets import QApplication; QApplication([''])"
# What Qt loads from the system on Linux, with the package that has it on Debian and Ubuntu.
QT_LIBRARIES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libX11-xcb.so.1": "libx11-xcb1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-image.so.0": "libxcb-image0",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-render-util.so.0": "libxcb-render-util0",
    "libxcb-render.so.0": "libxcb-render0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-shm.so.0": "libxcb-shm0",
    "libxcb-sync.so.1": "libxcb-sync1",
    "libxcb-util.so.1": "libxcb-util1",
    "libxcb-xfixes.so.0": "libxcb-xfixes0",
    "libxcb-xkb.so.1": "libxcb-xkb1",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    "libxkbcommon.so.0": "libxkbcommon0",
}


TRIAL_TIMEOUT_S = 60


def can_open_window() -> bool:
    """Say whether a window can open, and log why not. Call it before importing the windows."""
    problem = window_problem()
    if problem:
        log.warning("%s %s", WITHOUT_WINDOW, problem)
    return problem is None


def window_problem() -> str | None:
    """Return why no window can open, with the cure, or None if one can."""
    if not has_display():
        return NO_DISPLAY
    if importlib.util.find_spec("PyQt6") is None:
        return "PyQt6 is not installed: python -m pip install PyQt6"
    _forget_opencvs_qt()
    if survives(QT_TRIAL):
        return None
    if packages := _missing_packages():
        return f"Qt lacks system libraries: sudo apt install {' '.join(packages)}"
    return "Qt cannot open the display: check DISPLAY and QT_QPA_PLATFORM, or reinstall PyQt6."


def _forget_opencvs_qt() -> None:
    """Undo the settings with which importing OpenCV points Qt at its own, older plugins."""
    folder = Path(cv2.__file__).absolute().parent
    for name in ("QT_QPA_PLATFORM_PLUGIN_PATH", "QT_QPA_FONTDIR"):
        if Path(os.environ.get(name, "")).is_relative_to(folder):
            del os.environ[name]


def _missing_packages() -> list[str]:
    if sys.platform != "linux":
        return []
    return [package for library, package in QT_LIBRARIES.items() if not _loads(library)]


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def has_display() -> bool:
    names = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    return sys.platform != "linux" or any(os.environ.get(name) for name in names)


def survives(code: str) -> bool:
    """Say whether a new Python process runs `code` without failing.

    Qt aborts its process when it cannot open a window, so that is tried in another process first.
    """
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
