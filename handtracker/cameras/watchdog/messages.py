"""What passes between the watchdog and the camera process, besides pictures and hands."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from handtracker.cameras.sources.source import SourceInfo
from handtracker.errors import HandTrackerError
from handtracker.frames import Mode
from handtracker.settings import CameraSettings, Choice

Stream = Literal["capture", "tracked"]


@dataclass(frozen=True)
class Start:
    """The order to open the camera. The last two fields are as `open_camera` takes them."""

    settings: CameraSettings
    paired: bool
    first_frame_at_s: float | None
    skip: int


@dataclass(frozen=True)
class Opened:
    info: SourceInfo
    mode: Mode
    crash_dump: str | None
    choice: Choice | None = None


class Flow(NamedTuple):
    """How one of a live camera's streams runs, which a parent that polls late could not tell."""

    frames: int
    longest_gap_s: float | None
    """Between its recent frames; None while there have been too few to tell."""


@dataclass(frozen=True)
class Vitals:
    """Sent often, and so ahead of any crash, because afterwards nobody can be asked."""

    flows: Mapping[Stream, Flow] = field(default_factory=dict)
    frozen: bool = False
    """Captures come, but are withheld because they repeat."""
    log_lines: tuple[str, ...] = ()
    crops: tuple[Any, ...] = ()
    errors: tuple[str, ...] = ()
    """Those that the firmware logged and carried on after."""


@dataclass(frozen=True)
class Ended:
    """The source has no more frames."""


@dataclass(frozen=True)
class ProviderLost:
    reason: str


@dataclass(frozen=True)
class Failed:
    error: HandTrackerError
    retrying: bool = False
    """The process stays, and looks for the camera again."""
