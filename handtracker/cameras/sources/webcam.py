"""A webcam. A thread keeps reading it, so that no frame grows old in the driver's queue."""

import itertools
import math
import statistics
import threading
import time
from collections import deque

import cv2

from handtracker.cameras.sources.opencv import silence_opencv
from handtracker.cameras.sources.photo import DEFAULT_FPS, size_of
from handtracker.cameras.sources.source import SourceInfo
from handtracker.errors import CameraError, NoCameraError
from handtracker.frames import Capture

READ_TIMEOUT_S = 5.0
CLOSE_TIMEOUT_S = 1.0
MAX_STAMP_AGE_S = 10.0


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
    """A webcam as a source."""

    def __init__(self, number: int) -> None:
        silence_opencv()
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
