"""The monitor's clocks: one for live cameras, one for files, and the daily test's timer."""

import math
import time
from typing import Protocol

from handtracker.cameras.sources.names import is_file
from handtracker.frames import Capture, Tracking
from handtracker.history.daily_results import read_rule
from handtracker.processes.scheduling import StallDetector
from handtracker.safety.daily_test import DailyTestRule, Validity
from handtracker.station.loading import Station

FILE_LEASE_S = 1.0  # a file's frames have no age; the outputs apply their own shorter limit
LONGEST_PAUSE_S = 0.5  # the longest wait at a gap in a file that is played at its own speed


class Clock(Protocol):
    """The time by which the monitor decides."""

    runs_by_itself: bool
    """True if time passes between captures, without waiting for the status listener."""
    in_real_time: bool
    """True if its seconds are real ones, so that a delay in the monitor is a fault."""

    def advance(self, capture: Capture) -> None:
        """Take note of a capture. Call this for every capture, before it is judged."""

    def now_s(self) -> float: ...

    def captured_s(self, seen: Capture | Tracking) -> float: ...

    def since_first_frame_s(self) -> float: ...

    def stalled(self) -> bool:
        """Say whether the computer has slept, or this process has hung, since the last call."""

    def real_s(self, moment_s: float | None) -> float | None:
        """Convert a time of this clock to `time.monotonic()`, or return None if it cannot be."""

    def lease_until_s(self, valid_until_s: float) -> float:
        """Return the `time.monotonic()` at which the outputs must drop the permit."""


class LiveClock:
    """The clock of a live camera: monotonic time, which nobody can set."""

    runs_by_itself = in_real_time = True

    def __init__(self) -> None:
        self._origin_s: float | None = None
        self.stalled = StallDetector().stalled

    def advance(self, capture: Capture) -> None:
        if self._origin_s is None:
            self._origin_s = capture.captured_at_s - capture.time_s

    def now_s(self) -> float:
        return time.monotonic()

    def captured_s(self, seen: Capture | Tracking) -> float:
        return seen.captured_at_s

    def since_first_frame_s(self) -> float:
        return 0.0 if self._origin_s is None else self.now_s() - self._origin_s

    def real_s(self, moment_s: float | None) -> float | None:
        return moment_s

    def lease_until_s(self, valid_until_s: float) -> float:
        return valid_until_s


class FileClock:
    """The clock of a file. It stands still between frames, so every replay decides the same."""

    runs_by_itself = False

    def __init__(self, paced: bool) -> None:
        """Start at zero. If `paced`, `advance` waits until each capture is due."""
        self.in_real_time = paced
        self._now_s, self._due_s = 0.0, -math.inf

    def advance(self, capture: Capture) -> None:
        if self.in_real_time:
            pause_s, now_s = min(capture.time_s - self._now_s, LONGEST_PAUSE_S), time.monotonic()
            self._due_s = max(now_s, self._due_s + pause_s)
            time.sleep(self._due_s - now_s)
        self._now_s = capture.time_s

    def now_s(self) -> float:
        return self._now_s

    def captured_s(self, seen: Capture | Tracking) -> float:
        return seen.time_s

    def since_first_frame_s(self) -> float:
        return self._now_s

    def stalled(self) -> bool:
        return False

    def real_s(self, moment_s: float | None) -> float | None:
        return None

    def lease_until_s(self, valid_until_s: float) -> float:
        return time.monotonic() + FILE_LEASE_S


class DailyTestTimer:
    """Says whether the daily test is still valid.

    It reads the past tests only once. A test needs the camera, so the monitor restarts after each.
    """

    def __init__(self, station: Station, withheld: bool = False) -> None:
        exempt = withheld or any(map(is_file, station.sources))  # no machine runs in these cases
        self._rule = DailyTestRule() if exempt else read_rule(station)
        self._started_s, self._started_unix_s = time.monotonic(), time.time()
        self._running_s = 0.0

    def validity(self) -> Validity:
        # Use the later of two clocks: the wall clock can be set back, and the monotonic one stands
        # still while the computer sleeps.
        self._running_s = max(
            self._running_s, time.monotonic() - self._started_s, time.time() - self._started_unix_s
        )
        return self._rule.after(self._running_s)
