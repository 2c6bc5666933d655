"""What a detector hands to `decide`."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Literal, NamedTuple

from handtracker.safety.causes import Reason

Kind = Literal["depth", "hands", "picture"]


class DetectorId(NamedTuple):
    kind: Kind
    camera: str = ""


class Finding(Enum):
    """What one detector can say of one zone."""

    CLEAR = "clear"
    OCCUPIED = "occupied"
    """Something is in it, hides it, or has crossed it since the capture before."""
    UNKNOWN = "unknown"
    """The detector saw nothing there, but cannot vouch that it would have."""


class Loss(NamedTuple):
    """A hand that vanished inside a zone."""

    hand: int
    zone: str
    last_seen_s: float


@dataclass(frozen=True)
class Evidence:
    """What one detector saw in one capture."""

    detector: DetectorId
    captured_s: float
    """On the clock that `decide` is given."""
    zones: Mapping[str, Finding] = field(default_factory=dict)
    """A zone that is left out is UNKNOWN."""
    faults: frozenset[Reason] = frozenset()
    """What makes this capture worthless."""
    lost: frozenset[Loss] = frozenset()
    """Since the capture before."""
    found: frozenset[int] = frozenset()
    """Lost hands that have turned up again since then."""
    undoubted_s: float | None = None
    """If a zone is in doubt until the next capture: when the capture before this one was taken."""
    in_sets: Mapping[str, "Evidence"] = field(default_factory=dict)
    """What holds instead while one of these zone sets is selected, as it ignores more."""

    def during(self, sets: Collection[str] | None) -> "Evidence":
        """Return what counts while these sets are guarded. During a change, the strictest does."""
        if sets is None or len(sets) != 1:
            return self
        return self.in_sets.get(next(iter(sets)), self)

    @property
    def proven_s(self) -> float:
        """When the zones that it calls clear surely were so. A doubt does not renew the proof."""
        return self.captured_s if self.undoubted_s is None else self.undoubted_s

    def about(self, zone: str) -> Finding:
        return self.zones.get(zone, Finding.UNKNOWN)
