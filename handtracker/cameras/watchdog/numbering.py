"""Keeps frame numbers, times and hand ids rising when a new camera process counts from zero."""

from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from handtracker.frames import Capture, Frame, Tracking

Seen = TypeVar("Seen", bound=Capture | Tracking)


class _Place(NamedTuple):
    number: int
    time_s: float
    captured_at_s: float


class Numbering:
    """Renumbers frames and hands, so that they go on rising after a restart."""

    def __init__(self) -> None:
        self.first_frame_at_s: float | None = None
        self._last: _Place | None = None
        self._last_id = self._id_shift = 0
        self._shift: tuple[int, float] | None = None
        self._fps, self._live = 0.0, False

    def restart(self, fps: float, *, live: bool) -> None:
        """Continue after a restart. A file resumes where it was, and a live camera loses frames."""
        self._fps, self._live, self._id_shift, self._shift = fps, live, self._last_id, None

    def renumber(self, frame: Seen) -> Seen:
        if self.first_frame_at_s is None:
            self.first_frame_at_s = frame.captured_at_s
        if self._shift is None:
            self._shift = self._shift_for(frame)
        changes: dict[str, Any] = {
            "index": frame.index + self._shift[0],
            "time_s": frame.time_s + self._shift[1],
        }
        if isinstance(frame, Frame | Tracking):
            hands = tuple(replace(hand, id=hand.id + self._id_shift) for hand in frame.hands)
            changes["hands"] = hands
            self._last_id = max([self._last_id, *(hand.id for hand in hands)])
        frame = replace(frame, **changes)
        if self._last is None or frame.index > self._last.number:
            self._last = _Place(frame.index, frame.time_s, frame.captured_at_s)
        return frame

    def _shift_for(self, frame: Capture | Tracking) -> tuple[int, float]:
        if self._last is None:
            return 0, 0.0
        if not self._live and frame.index > self._last.number:
            return 0, 0.0
        gap_s = frame.captured_at_s - self._last.captured_at_s if self._live else 1 / self._fps
        index = self._last.number + max(1, round(gap_s * self._fps))
        return index - frame.index, self._last.time_s + gap_s - frame.time_s
