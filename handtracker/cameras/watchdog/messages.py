"""The messages between the watchdog and the camera process, besides pictures and hands."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from handtracker.cameras.sources.source import SourceInfo
from handtracker.errors import HandTrackerError
from handtracker.frames import Mode
from handtracker.settings import CameraSettings, ModeChoice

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
    """The camera is open."""

    info: SourceInfo
    mode: Mode
    crash_dump: str | None
    choice: ModeChoice | None = None


class Flow(NamedTuple):
    """The pace of one stream, measured in the camera process, as the parent may poll late."""

    frames: int
    longest_gap_s: float | None
    """The longest gap between recent frames. None while there have been too few."""


@dataclass(frozen=True)
class Vitals:
    """The camera process's health. It is sent often, so that it is known after a crash."""

    flows: Mapping[Stream, Flow] = field(default_factory=dict)
    frozen: bool = False
    """Captures come, but are withheld because they repeat."""
    log_lines: tuple[str, ...] = ()
    crops: tuple[Any, ...] = ()
    errors: tuple[str, ...] = ()
    """The errors that the firmware logged without stopping."""


@dataclass(frozen=True)
class Ended:
    """The source has no more frames."""


@dataclass(frozen=True)
class ProviderLost:
    """The chosen provider has failed, so the networks run on the CPU."""

    reason: str


@dataclass(frozen=True)
class Failed:
    """The camera has failed with this error."""

    error: HandTrackerError
    retrying: bool = False
    """The process stays, and looks for the camera again."""
