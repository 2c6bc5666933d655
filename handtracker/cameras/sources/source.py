"""The interface of every source of pictures."""

from dataclasses import dataclass
from typing import Protocol

from handtracker.frames import Capture
from handtracker.settings import StereoSetup


@dataclass(frozen=True, kw_only=True)
class SourceInfo:
    name: str
    live: bool
    """Frames come by the clock, whether read or not. Otherwise the source waits for its reader."""
    fps: float
    frame_count: int | None = None
    has_depth: bool = False
    simulated: bool = False
    device_id: str | None = None
    stereo: StereoSetup | None = None
    """The stereo settings, if it is an OAK that gives depth."""
    projector_on_usb: bool = False
    """Its dot projector is on, and USB has to power it."""
    warnings: tuple[str, ...] = ()


class Source(Protocol):
    info: SourceInfo

    def read(self) -> Capture | None:
        """Return the next capture (the newest, if live), or None at the end."""

    def close(self) -> None: ...
