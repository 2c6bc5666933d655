"""What the camera process tells the watchdog."""

from dataclasses import dataclass
from typing import Any, Literal

from handtracker.errors import HandTrackerError
from handtracker.frames import Frame, Mode
from handtracker.sources.source import SourceInfo

Stream = Literal["capture", "tracked"]


@dataclass(frozen=True)
class Opened:
    info: SourceInfo
    mode: Mode
    crash_dump: str | None


@dataclass(frozen=True)
class Live:
    """The newest frame of one of a live camera's two streams."""

    stream: Stream
    frame: Frame | None
    """None if it only repeats the one before."""
    longest_gap_s: float | None
    """Between its recent frames; None while there have been too few to tell."""


@dataclass(frozen=True)
class Step:
    """One frame of a source in lock step, which then waits for an answer. No capture is the end."""

    capture: Frame | None
    tracked: Frame | None


@dataclass(frozen=True)
class Evidence:
    """Sent ahead of any crash, because afterwards nobody can be asked."""

    log_lines: tuple[str, ...] = ()
    crops: tuple[Any, ...] = ()


@dataclass(frozen=True)
class ProviderLost:
    reason: str


@dataclass(frozen=True)
class Failed:
    error: HandTrackerError
    retrying: bool = False
    """The process stays, and looks for the camera again."""
