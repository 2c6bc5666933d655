"""Keeps OpenCV and FFmpeg from printing. We say what went wrong ourselves, in one line."""

import os

import cv2

FFMPEG_QUIET = "-8"
OPENCV_SILENT = 0

# OpenCV reads this once only, when anyone in the process first opens a clip.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", FFMPEG_QUIET)


def silence_opencv() -> None:
    """Call before opening a clip or a webcam. A log level set in the environment is kept."""
    if "OPENCV_LOG_LEVEL" not in os.environ:
        getattr(cv2.utils, "logging", cv2).setLogLevel(OPENCV_SILENT)  # OpenCV 5 moved it
