"""Measures the response time of a running monitor."""

import statistics
import time
from collections import deque
from collections.abc import Iterable

from handtracker.safety.distance import ResponseTime

RECENT_RESPONSES = 300


class ResponseMeter:
    """Times each capture from the lens to the wire. All its times are `time.monotonic()`."""

    def __init__(self) -> None:
        self.response: ResponseTime | None = None
        self._recent_ms: deque[float] = deque(maxlen=RECENT_RESPONSES)
        self._decided_s: dict[float, float] = {}  # by the time of capture, oldest first
        self._last_captured_s: dict[str, float | None] = {}  # by camera
        self._last_read_s: float | None = None
        self._worst_ms = self._write_ms = self._age_ms = 0.0

    def stamp(self, camera: str, captured_s: float | None) -> float | None:
        """Note the capture time behind a decision. Return it if it is new, and so to be timed."""
        before_s = self._last_captured_s.get(camera)
        self._last_captured_s[camera] = captured_s
        if captured_s is None or captured_s == before_s:
            return None
        self._decided_s[captured_s] = time.monotonic()
        if len(self._decided_s) > RECENT_RESPONSES:
            del self._decided_s[next(iter(self._decided_s))]
        self._note_age(before_s or captured_s)
        return captured_s

    def note_inputs(self, read_s: float | None) -> None:
        """Note when the inputs behind a decision were read."""
        if self._last_read_s is not None:
            self._note_age(self._last_read_s)
        self._last_read_s = read_s

    def pause(self) -> None:
        """Stop measuring ages during a fault, when no permit depends on frames or inputs."""
        self._last_captured_s.clear()
        self._last_read_s = None

    def add(self, writes: Iterable[tuple[float, float]]) -> None:
        """Add responses, each as a capture time and the time of the resulting write."""
        for captured_s, written_s in writes:
            decided_s = self._decided_s.get(captured_s, captured_s)
            self._recent_ms.append((written_s - captured_s) * 1000)
            self._worst_ms = max(self._worst_ms, self._recent_ms[-1])
            self._write_ms = max(self._write_ms, (written_s - decided_s) * 1000)
            self.response = ResponseTime(
                median_ms=round(statistics.median(self._recent_ms), 1),
                worst_ms=round(self._worst_ms, 1),
                write_ms=round(self._write_ms, 1),
                age_ms=round(self._age_ms, 1),
                recent_worst_ms=round(max(self._recent_ms), 1),
            )

    def _note_age(self, since_s: float) -> None:
        self._age_ms = max(self._age_ms, (time.monotonic() - since_s) * 1000)
