"""What passes between the monitor and the output process. Times are `time.monotonic()`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, eq=False)
class Line:
    """One output or input of the config."""

    name: str
    """The signal, or "trigger:NAME"."""
    index: int | None
    """Its place among the outputs. None for an input."""
    place: Mapping[str, Any]
    """The driver's own keys."""
    active_low: bool = False


@dataclass(frozen=True)
class Device:
    """Lines that are reached through one port, board or connection."""

    driver: str
    label: str
    lines: tuple[Line, ...]


@dataclass(frozen=True)
class Command:
    on: frozenset[int] = frozenset()
    """The outputs to assert."""
    until_s: float = 0.0
    """When everything goes off, unless another command has come."""
    permit_until_s: float | None = None
    """When the permit goes off. None if it is not asked for."""
    drops_seen: int | None = None
    """The `Report.drops` that the monitor knew of when it decided."""
    stamp: float | None = None


@dataclass(frozen=True)
class Report:
    ready: bool = False
    failure: str | None = None
    drops: int = 0
    """How often the process has withdrawn the permit by itself."""
    lapses: int = 0
    """How many of those were because the lease ran out."""
    inputs: Mapping[str, bool] = field(default_factory=dict)


@dataclass(frozen=True)
class Written:
    """The permit is at the level that the command with this stamp asked for."""

    stamp: float
    at_s: float
