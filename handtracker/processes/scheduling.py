"""Raises a thread's priority, and notices when a process was held up all the same."""

import os
import sys
import time

if sys.platform == "win32":
    from handtracker.processes import windows


STALL_S = 0.5


def raise_priority() -> bool:
    """Raise this thread's priority, and return whether that was allowed.

    This lets the few threads between a frame and the outputs run ahead of a busy tracker. Threads
    and processes that it starts do not inherit the priority. On Windows, its process also stops
    saving power. Every channel calls this, so each child does.
    """
    if sys.platform == "win32":
        windows.refuse_throttling()
        return windows.raise_thread_priority()
    if sys.platform != "linux":
        return False
    try:
        os.sched_setscheduler(0, os.SCHED_RR | os.SCHED_RESET_ON_FORK, os.sched_param(1))
    except OSError:  # it takes root, or an rtprio limit of 1 or more
        return False
    return True


class StallDetector:
    """Notices that the computer slept or this process was held up, by a long gap between calls."""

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
