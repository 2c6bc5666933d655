"""The clock that decisions are made by, and the measurement of their speed."""

import math
import statistics
import sys
import time
from collections import deque
from collections.abc import Iterable

from handtracker.frames import Frame
from handtracker.monitor.status import ResponseTime

STALL_S = 0.5
RECENT_RESPONSES = 300


class Clock:
    """Monotonic time for a live source. A file has its own, so that a replay always agrees."""

    def __init__(self) -> None:
        self.live = True
        self._origin_s: float | None = None
        self._file_time_s = 0.0
        self._awake_s: float | None = None

    def captured_s(self, frame: Frame) -> float:
        return frame.captured_at_s if self.live else frame.time_s

    def note(self, frame: Frame) -> None:
        self._file_time_s = frame.time_s
        if self._origin_s is None:
            self._origin_s = self.captured_s(frame) - frame.time_s

    def now_s(self) -> float:
        return time.monotonic() if self.live else self._file_time_s

    def since_first_frame_s(self) -> float:
        return 0.0 if self._origin_s is None else self.now_s() - self._origin_s

    def was_interrupted(self) -> bool:
        """Whether the computer has slept, or this process stood still, since it was last asked."""
        before_s, self._awake_s = self._awake_s, _uptime_s()
        return self.live and before_s is not None and self._awake_s - before_s > STALL_S


def _uptime_s() -> float:
    """Unlike Linux's monotonic clock, this runs on during sleep. Nobody can set it."""
    return time.clock_gettime(time.CLOCK_BOOTTIME) if sys.platform == "linux" else time.monotonic()


class ResponseMeter:
    def __init__(self) -> None:
        self._recent_ms: deque[float] = deque(maxlen=RECENT_RESPONSES)
        self._worst_ms = -math.inf

    def add(self, writes: Iterable[tuple[float, float]]) -> None:
        """Each is a frame's time of capture, and the time of the write that followed from it."""
        for captured_s, written_s in writes:
            self._recent_ms.append((written_s - captured_s) * 1000)
            self._worst_ms = max(self._worst_ms, self._recent_ms[-1])

    @property
    def response(self) -> ResponseTime | None:
        if not self._recent_ms:
            return None
        return ResponseTime(round(statistics.median(self._recent_ms), 1), round(self._worst_ms, 1))
