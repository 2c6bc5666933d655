"""What a detector hands to `decide`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Literal

DetectorId = Literal["depth", "hands", "picture"]


class Finding(Enum):
    """What one detector can say of one zone."""

    CLEAR = "clear"
    OCCUPIED = "occupied"
    """Something is in it, hides it, or has crossed it since the capture before."""
    UNKNOWN = "unknown"
    """The detector saw nothing there, but cannot vouch that it would have."""


@dataclass(frozen=True)
class Evidence:
    """What one detector saw in one capture."""

    detector: DetectorId
    captured_s: float
    """On the clock that `decide` is given."""
    zones: Mapping[str, Finding] = field(default_factory=dict)
    """A zone that is left out is UNKNOWN."""
    faults: frozenset[str] = frozenset()
    """Names in `causes`, of what makes this capture worthless."""

    def about(self, zone: str) -> Finding:
        return self.zones.get(zone, Finding.UNKNOWN)
