"""The detectors, which watch the zones by depth, hands or picture, and produce `Evidence`."""

from typing import Protocol, TypeVar

from handtracker.frames import Capture, Tracking
from handtracker.safety.evidence import Evidence

Seen = TypeVar("Seen", Capture, Tracking, contravariant=True)


class Detector(Protocol[Seen]):
    """Turns one camera's captures, or its tracked hands, into evidence for `decide`."""

    def examine(self, seen: Seen, captured_s: float, /) -> Evidence:
        """Say what is in each zone. It must be given everything that the camera sends, in order."""

    @property
    def nearest_mm(self) -> float | None:
        """The distance from the nearest thing in the last frame to a stop zone.

        It is infinite if there was nothing, and None if the distance is unknown.
        """
