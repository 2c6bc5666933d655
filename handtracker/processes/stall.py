"""Notices that the computer slept, or that this process was held up."""

import sys
import time

STALL_S = 0.5


class StallDetector:
    """Detects a long gap between two turns of a loop, across which timings mean nothing."""

    def __init__(self, limit_s: float = STALL_S) -> None:
        self._limit_s = limit_s
        self._asked_s: float | None = None

    def stalled(self) -> bool:
        """Say whether more than the limit has passed since the last call."""
        before_s, self._asked_s = self._asked_s, _uptime_s()
        return before_s is not None and self._asked_s - before_s > self._limit_s


def _uptime_s() -> float:
    """Return a time that nobody can set and that, unlike `monotonic`, runs on during sleep."""
    if sys.platform == "linux":
        return time.clock_gettime(time.CLOCK_BOOTTIME)
    return time.monotonic()
