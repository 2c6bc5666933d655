"""What every source of pictures offers."""

from dataclasses import dataclass
from typing import Protocol

from handtracker.frames import Capture
from handtracker.settings import StereoSetup


@dataclass(frozen=True, kw_only=True)
class SourceInfo:
    name: str
    live: bool
    """Frames come by the clock, read or not. Otherwise the source waits for its reader."""
    fps: float
    frame_count: int | None = None
    has_depth: bool = False
    simulated: bool = False
    device_id: str | None = None
    stereo: StereoSetup | None = None
    """Of an OAK that gives depth."""
    projector_on_usb: bool = False
    """Its dot projector is on, and USB has to power it."""
    warnings: tuple[str, ...] = ()


class Source(Protocol):
    info: SourceInfo

    def read(self) -> Capture | None:
        """The next frame (the newest, if live) without hands, or None at the end."""

    def close(self) -> None: ...
