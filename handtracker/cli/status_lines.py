"""Prints the demo's summary and, if it has no window, a status line each second."""

import logging
import math

from handtracker.drawing.overlay import Overlay
from handtracker.drawing.rate import FrameRate
from handtracker.frames import Frame

log = logging.getLogger(__name__)

MAX_IDS_LISTED = 10


class StatusLines:
    """Prints the demo's status lines and its summary."""

    def __init__(self, overlay: Overlay, periodic: bool, trace: bool, palms_only: bool) -> None:
        self.rate = FrameRate()
        self.preface = ""
        """This is logged with the first frame, so that a bad source prints only its error."""
        self._overlay = overlay
        self._periodic = periodic
        self._trace = trace
        self._palms_only = palms_only
        self._due_s = 0
        self._frames_with_hand = 0
        self._ids: set[int] = set()
        self._origin = ""

    def add(self, frame: Frame) -> None:
        if self.preface and not self.rate.frames:
            log.warning("%s", self.preface)
        self.rate.count_frame()
        if frame.palms if self._palms_only else frame.hands:
            self._frames_with_hand += 1
        self._ids.update(hand.id for hand in frame.hands)
        self._origin = f"{frame.mode} mode" + (", SIMULATED" if frame.simulated else "")
        if self._trace or (self._periodic and frame.time_s >= self._due_s):
            self._due_s = math.floor(frame.time_s) + 1
            print(self._status(frame), flush=True)

    def summarise(self) -> None:
        if not self.rate.frames:
            return
        ids = [str(id_) for id_ in sorted(self._ids)]
        listed = ", ".join(ids[:MAX_IDS_LISTED])
        if len(ids) > MAX_IDS_LISTED:
            listed += ", ..."
        speed = f"{self.rate.overall:.0f} FPS, " if self.rate.overall else ""
        print(
            f"{_count(self.rate.frames, 'frame')}, {self._frames_with_hand} with a hand, "
            f"{_count(len(ids), 'id')}{f' ({listed})' if ids else ''}; {speed}{self._origin}",
            flush=True,
        )

    def _status(self, frame: Frame) -> str:
        seen = ["  ".join((f"#{hand.id}", *self._overlay.captions(hand))) for hand in frame.hands]
        if frame.palms and (self._trace or self._palms_only):
            seen.append(_count(len(frame.palms), "palm"))
        speed = f"{self.rate.recent:.0f}" if self.rate.recent else "-"
        start = f"{frame.time_s:6.1f} s  frame {frame.index:<5} {speed:>3} FPS  {self._origin}"
        return " | ".join((start, *(seen or ["no hand"])))


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
