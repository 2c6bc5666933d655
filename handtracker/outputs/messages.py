"""The messages between the monitor and the output process. Times are `time.monotonic()`."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from handtracker.outputs.registers import PlcStatus
from handtracker.wording import Wording

PROVEN = ("permit", "permit_pulse", "full_speed", "zone")
"""The signals that need fresh evidence of a clear zone, in the order of switching off."""


@dataclass(frozen=True, eq=False)
class Line:
    """One output or input of the config."""

    name: str
    """The signal, with its subject if it has one, as in "zone:front"."""
    index: int | None
    """Its index among the config's outputs. None for an input."""
    place: Mapping[str, Any]
    """The driver's own settings, such as the pin or the port."""
    active_low: bool = False

    @property
    def signal(self) -> str:
        return self.name.partition(":")[0]


@dataclass(frozen=True)
class Device:
    """Lines that are reached through one port, board or connection."""

    driver: str
    label: str
    lines: tuple[Line, ...]
    timed: bool = True
    """Whether its writes count for the response time: it has a permit, or no device has one."""


@dataclass(frozen=True)
class Command:
    """The levels that the monitor wants. A newer command replaces one that is still on its way."""

    on: frozenset[int] = frozenset()
    """The indexes of the outputs to switch on."""
    until_s: float = 0.0
    """When everything goes off, unless another command has come."""
    valid_until_s: float = 0.0
    """When the `PROVEN` signals go off."""
    drops_seen: int | None = None
    """The `ProcessState.drops` that the monitor knew of when it decided."""
    permit: bool = False
    stops: int = 0
    """How often the monitor has taken the permit away, so that even the shortest stop is sent."""
    number: int = 0
    reading: PlcStatus | None = None
    """The values for the Modbus server, if there is one."""


@dataclass(frozen=True)
class Failure:
    """What has gone wrong with the outputs."""

    kind: Literal["device", "ended", "hung"]
    """Whether a device has failed, or the output process has ended or hung."""
    device: str = ""
    reason: str = ""

    @property
    def words(self) -> Wording:
        return {
            "device": Wording("{name}: {value}", name=self.device, value=self.reason),
            "ended": Wording("the output process ended"),
            "hung": Wording("the output process hung"),
        }[self.kind]


@dataclass(frozen=True)
class ProcessState:
    """The state of the output process. It is sent on each change, and as a sign of life."""

    ready: bool = False
    failure: Failure | None = None
    drops: int = 0
    """How often the process has withdrawn the permit by itself."""
    lapses: int = 0
    """How many of those were because the lease ran out."""
    inputs: Mapping[str, bool] = field(default_factory=dict)
    inputs_read_at_s: float = math.inf
    """When the oldest of those readings began."""


class InputReadings(NamedTuple):
    """One device's inputs, by name, and when reading them began."""

    levels: Mapping[str, bool]
    began_at_s: float


@dataclass(frozen=True)
class WriteTime:
    """Says when a device had written all commands up to this number.

    If a command stopped nothing, it is the time at which a stop would have been written.
    """

    device: str
    number: int
    at_s: float
