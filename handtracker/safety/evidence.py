"""The evidence that a detector gives to `decide`."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Literal, NamedTuple

from handtracker.safety.causes import Reason

DetectorKind = Literal["depth", "hands", "picture"]


class DetectorId(NamedTuple):
    """Names a detector by its kind and its camera."""

    kind: DetectorKind
    camera: str = ""


class Finding(Enum):
    """What one detector can say of one zone."""

    CLEAR = "clear"
    OCCUPIED = "occupied"
    """Something is in it, hides it, or has crossed it since the capture before."""
    UNKNOWN = "unknown"
    """The detector saw nothing there, but it might have missed something."""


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
    """The time of the capture, on the clock that `decide` is given."""
    zones: Mapping[str, Finding] = field(default_factory=dict)
    """The finding for each zone. A zone that is left out is UNKNOWN."""
    faults: frozenset[Reason] = frozenset()
    """The faults that make this capture worthless."""
    lost: frozenset[Loss] = frozenset()
    """The hands that have vanished inside a zone since the previous capture."""
    found: frozenset[int] = frozenset()
    """The lost hands that have been seen again since the previous capture."""
    last_surely_clear_s: float | None = None
    """The time of the previous capture, if a zone is in doubt until the next one."""
    in_sets: Mapping[str, "Evidence"] = field(default_factory=dict)
    """The evidence to use instead in each zone set that has `ignore` zones of its own."""

    def in_force(self, sets: Collection[str] | None) -> "Evidence":
        """Return the evidence that applies in these zone sets.

        While several sets count at once, it is the evidence itself, which is the strictest.
        """
        if sets is None or len(sets) != 1:
            return self
        return self.in_sets.get(next(iter(sets)), self)

    @property
    def proven_s(self) -> float:
        """The last time at which the clear zones were surely clear."""
        return self.captured_s if self.last_surely_clear_s is None else self.last_surely_clear_s

    def about(self, zone: str) -> Finding:
        return self.zones.get(zone, Finding.UNKNOWN)
