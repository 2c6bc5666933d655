"""Reads video files and GIFs, frame by frame, with their own timestamps."""

import logging
import time
from pathlib import Path

import cv2

from handtracker.cameras.sources.opencv import name_for_opencv, silence_opencv
from handtracker.cameras.sources.photo import DEFAULT_FPS, check_size, size_of
from handtracker.cameras.sources.source import SourceInfo
from handtracker.errors import InputError
from handtracker.frames import Capture

log = logging.getLogger(__name__)

MAX_PLAUSIBLE_FPS = 999
UNKNOWN_COUNT = 2**30  # what an AVI states that was written to a pipe
SLACK_S = 0.25  # the stated length may be that of the sound track
TEXT_CODEC = cv2.VideoWriter.fourcc(*"ansi")
TRIES_PAST_DAMAGE = 100


class Clip:
    """A video file or a GIF as a source."""

    def __init__(self, name: str) -> None:
        silence_opencv()
        # More threads would only cost CPU time.
        self._capture = cv2.VideoCapture(
            name_for_opencv(Path(name)), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1]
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
