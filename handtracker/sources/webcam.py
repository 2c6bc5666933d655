"""A webcam. A thread keeps reading it, so that no frame grows old in the driver's queue."""

import itertools
import threading
import time

import cv2

from handtracker.errors import CameraError, NoCameraError
from handtracker.frames import Capture
from handtracker.sources.opencv import silence_opencv
from handtracker.sources.photo import DEFAULT_FPS, size_of
from handtracker.sources.source import SourceInfo

READ_TIMEOUT_S = 5.0
CLOSE_TIMEOUT_S = 1.0


class Webcam:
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
        started_s = None
        for index in itertools.count():
            found, image = self._capture.read()
            now_s = time.monotonic()
            if not (found and self._running):
                break
            started_s = started_s or now_s
            with self._changed:
                self._newest = Capture(index, now_s - started_s, now_s, size_of(image), image)
                self._changed.notify()
        self._capture.release()
        with self._changed:
            self._running = False
            self._changed.notify()
