"""Keeps OpenCV's video reader and writer from printing errors or crashing."""

import os
from pathlib import Path

import cv2

from handtracker.errors import InputError

FFMPEG_QUIET = "-8"
OPENCV_SILENT = 0

# OpenCV reads this once only, when anyone in the process first opens a clip.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", FFMPEG_QUIET)


def silence_opencv() -> None:
    """Turn OpenCV's log off, unless the environment sets its level. Call it before opening."""
    if "OPENCV_LOG_LEVEL" not in os.environ:
        getattr(cv2.utils, "logging", cv2).setLogLevel(OPENCV_SILENT)  # OpenCV 5 moved it


def name_for_opencv(path: Path) -> str:
    """Return the path as OpenCV needs it: absolute, so that FFmpeg cannot take it for a URL."""
    try:
        return os.fsencode(path.absolute()).decode()  # OpenCV takes UTF-8, whatever the locale
    except UnicodeError as error:  # it would segfault
        raise InputError(f"The path {str(path)!r} is not in UTF-8: rename it.") from error
