"""Ends a command's run when `--seconds` or `--frames` is reached."""

import argparse
import math
import time

from handtracker.cameras.sources import SourceInfo
from handtracker.cameras.watchdog import CameraUpdate
from handtracker.cli.options import positive_integer, positive_number
from handtracker.frames import Capture


def add_limit_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--seconds", type=positive_number, metavar="N", help="stop after N seconds of the source")
    add("--frames", type=positive_integer, metavar="N", help="stop after N frames")


class Limits:
    """Ends a run after some seconds or frames.

    A file counts its own time. A live camera counts real time, even while it sends nothing.
    """

    def __init__(self, seconds: float | None, frames: int | None) -> None:
        self.seconds = seconds or math.inf
        self._frames_left = frames or math.inf
        self._deadline_s = math.inf

    def notice(self, update: CameraUpdate, info: SourceInfo | None) -> None:
        """Start the clock at a live camera's first frame, or at its first failure."""
        if info and not info.live:
            self._deadline_s = math.inf
        elif update.capture or any(event.kind == "crashed" for event in update.events):
            self._deadline_s = min(self._deadline_s, time.monotonic() + self.seconds)

    def admit(self, frame: Capture, info: SourceInfo) -> bool:
        """Count a frame, and return False if it is past the limit."""
        late = not info.live and frame.time_s >= self.seconds
        self._frames_left = 0 if late else self._frames_left - 1
        return not late

    def reached(self) -> bool:
        return self._frames_left <= 0 or time.monotonic() >= self._deadline_s
