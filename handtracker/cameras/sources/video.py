"""Reads video files, GIFs and webcams through OpenCV, and keeps it from printing or crashing."""

import itertools
import logging
import math
import os
import statistics
import threading
import time
from collections import deque
from pathlib import Path

import cv2

from handtracker.cameras.sources.photo import DEFAULT_FPS, check_size, size_of
from handtracker.cameras.sources.source import SourceInfo
from handtracker.errors import CameraError, InputError, NoCameraError
from handtracker.frames import Capture

log = logging.getLogger(__name__)

MAX_PLAUSIBLE_FPS = 999
UNKNOWN_COUNT = 2**30  # what an AVI states that was written to a pipe
SLACK_S = 0.25  # the stated length may be that of the sound track
TEXT_CODEC = cv2.VideoWriter.fourcc(*"ansi")
TRIES_PAST_DAMAGE = 100


READ_TIMEOUT_S = 5.0
CLOSE_TIMEOUT_S = 1.0
MAX_STAMP_AGE_S = 10.0


FFMPEG_QUIET = "-8"
OPENCV_SILENT = 0

# OpenCV reads this once only, when anyone in the process first opens a clip.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", FFMPEG_QUIET)


class Clip:
    """Reads a video file or a GIF frame by frame, with the file's own timestamps."""

    def __init__(self, name: str) -> None:
        _silence_opencv()
        # More threads would only cost CPU time.
        self._capture = cv2.VideoCapture(
            _name_for_opencv(Path(name)), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1]
        )
        get = self._capture.get
        if not self._capture.isOpened():
            raise _unreadable(name)
        self._capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # not every version's default
        check_size(name, int(get(cv2.CAP_PROP_FRAME_WIDTH)), int(get(cv2.CAP_PROP_FRAME_HEIGHT)))
        self._grabbed = self._capture.grab()
        fps, count = get(cv2.CAP_PROP_FPS), int(get(cv2.CAP_PROP_FRAME_COUNT))
        codec = int(get(cv2.CAP_PROP_FOURCC))
        # FFmpeg opens a .txt or .bin file as a video of a terminal.
        if not self._grabbed or codec == TEXT_CODEC or (not codec and count <= 0):
            raise _unreadable(name)
        self.info = SourceInfo(
            name=name,
            live=False,
            fps=fps if 0 < fps <= MAX_PLAUSIBLE_FPS else DEFAULT_FPS,
            frame_count=count if 0 < count < UNKNOWN_COUNT else None,
        )
        self._stretch = self._pixel_shape()
        self._start_ms = get(cv2.CAP_PROP_POS_MSEC)
        self._index, self._time_s = -1, 0.0

    def read(self) -> Capture | None:
        found, image = self._capture.retrieve() if self._grabbed else self._capture.read()
        self._grabbed = False
        if not found:
            if self._capture.isOpened():
                self._check_end()
                self.close()
            return None
        if self._stretch != (1, 1):
            image = cv2.resize(image, None, None, *self._stretch)
        self._index += 1
        if self._index:
            stamp_s = (self._capture.get(cv2.CAP_PROP_POS_MSEC) - self._start_ms) / 1000
            self._time_s = stamp_s if stamp_s > self._time_s else self._time_s + 1 / self.info.fps
        return Capture(self._index, self._time_s, time.monotonic(), size_of(image), image)

    def close(self) -> None:
        self._grabbed = False
        self._capture.release()

    def _pixel_shape(self) -> tuple[float, float]:
        """Return how much a player would stretch the frames, across and down."""
        get = self._capture.get
        width, height = get(cv2.CAP_PROP_SAR_NUM), get(cv2.CAP_PROP_SAR_DEN)
        if width <= 0 or height <= 0:  # not stated
            return 1, 1
        if get(cv2.CAP_PROP_ORIENTATION_META) % 180:
            width, height = height, width
        across, down = max(width / height, 1), max(height / width, 1)
        check_size(
            self.info.name,
            round(across * get(cv2.CAP_PROP_FRAME_WIDTH)),
            round(down * get(cv2.CAP_PROP_FRAME_HEIGHT)),
        )
        return across, down

    def _check_end(self) -> None:
        """Raise InputError if more frames follow, as OpenCV reports a damaged frame as the end."""
        if any(self._capture.grab() for _ in range(TRIES_PAST_DAMAGE)):
            raise InputError(
                f"{self.info.name} is damaged after frame {self._index}: copy or record it again."
            )
        count, fps = self.info.frame_count or 0, self.info.fps
        if self._index + 1 < count and self._time_s + 1 / fps < count / fps - SLACK_S:
            log.warning(
                "%s ends after %.1f s of the %.1f s that it states. Unless it was trimmed, or its "
                "sound goes on, it is truncated: copy or record it again.",
                *(self.info.name, self._time_s + 1 / fps, count / fps),
            )


def _unreadable(name: str) -> InputError:
    return InputError(
        f"{name} is damaged or truncated, or not a photo, clip or recording: copy it again, "
        "or save it as JPEG, PNG or MP4."
    )


class _CaptureTimer:
    """Estimates when each picture was taken, since a driver passes off buffered ones as new."""

    def __init__(self, fps: float) -> None:
        self._waits_s = deque([1 / fps], maxlen=9)
        self._nominal_s, self._taken_s = 1 / fps, -math.inf

    def date(self, asked_s: float, given_s: float, stamp_s: float) -> float:
        """Return the capture time.

        The driver's `stamp_s` is on the monotonic clock only on Linux.
        """
        waited_s, period_s = given_s - asked_s, statistics.median(self._waits_s)
        at_once = waited_s < self._nominal_s / 2
        if not at_once:
            self._waits_s.append(waited_s)
        taken_s = given_s - period_s  # it was exposed and sent meanwhile
        if stamp_s and 0 <= given_s - stamp_s < MAX_STAMP_AGE_S:
            taken_s = stamp_s
        elif (at_once or waited_s > 3 * period_s) and self._taken_s > -math.inf:
            # It waited in a buffer, or this process was delayed.
            taken_s = min(taken_s, self._taken_s + period_s)
        self._taken_s = max(taken_s, self._taken_s)
        return self._taken_s


class Webcam:
    """Reads a webcam.

    A thread keeps reading it, so that no frame grows old in the driver's queue.
    """

    def __init__(self, number: int) -> None:
        _silence_opencv()
        self._capture = cv2.VideoCapture(number)
        if not self._capture.isOpened():
            raise NoCameraError(
                f"Webcam {number} cannot be opened: plug it in, close other programs that use "
                "it, or try another number."
            )
        fps = self._capture.get(cv2.CAP_PROP_FPS)
        self.info = SourceInfo(name=str(number), live=True, fps=fps if fps > 0 else DEFAULT_FPS)
        self._newest: Capture | None = None
        self._running = True
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._keep_reading, name="webcam", daemon=True)
        self._thread.start()

    def read(self) -> Capture:
        with self._changed:
            self._changed.wait_for(lambda: self._newest or not self._running, READ_TIMEOUT_S)
            frame, self._newest = self._newest, None
        if frame is None:
            raise CameraError(
                f"Webcam {self.info.name} sends no pictures: check its cable.", "silent"
            )
        return frame

    def close(self) -> None:
        self._running = False
        self._thread.join(CLOSE_TIMEOUT_S)

    def _keep_reading(self) -> None:
        started_s, timer = None, _CaptureTimer(self.info.fps)
        for index in itertools.count():
            asked_s = time.monotonic()
            found, image = self._capture.read()
            if not (found and self._running):
                break
            stamp_s = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            taken_s = timer.date(asked_s, time.monotonic(), stamp_s)
            started_s = started_s or taken_s
            with self._changed:
                self._newest = Capture(index, taken_s - started_s, taken_s, size_of(image), image)
                self._changed.notify()
        self._capture.release()
        with self._changed:
            self._running = False
            self._changed.notify()


def _silence_opencv() -> None:
    """Turn OpenCV's log off, unless the environment sets its level. Call it before opening."""
    if "OPENCV_LOG_LEVEL" not in os.environ:
        getattr(cv2.utils, "logging", cv2).setLogLevel(OPENCV_SILENT)  # OpenCV 5 moved it


def _name_for_opencv(path: Path) -> str:
    """Return the path as OpenCV needs it: absolute, so that FFmpeg cannot take it for a URL."""
    try:
        return os.fsencode(path.absolute()).decode()  # OpenCV takes UTF-8, whatever the locale
    except UnicodeError as error:  # it would segfault
        raise InputError(f"The path {str(path)!r} is not in UTF-8: rename it.") from error
