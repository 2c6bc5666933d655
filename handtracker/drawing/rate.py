"""Measures frames per second, for display."""

import time
from collections import deque

RECENT_FRAMES = 30


class FrameRate:
    """Counts frames, and gives their recent and overall rates."""

    def __init__(self) -> None:
        self.frames = 0
        self._first_s = 0.0
        self._recent_s: deque[float] = deque(maxlen=RECENT_FRAMES)

    def count_frame(self) -> None:
        self._recent_s.append(time.monotonic())
        self._first_s = self._first_s if self.frames else self._recent_s[0]
        self.frames += 1

    @property
    def recent(self) -> float:
        """The rate of the recent frames. It is 0 until there have been two."""
        return self._since(self._recent_s[0], len(self._recent_s)) if self.frames else 0.0

    @property
    def overall(self) -> float:
        return self._since(self._first_s, self.frames) if self.frames else 0.0

    def _since(self, start_s: float, frames: int) -> float:
        span_s = self._recent_s[-1] - start_s
        return (frames - 1) / span_s if span_s else 0.0
