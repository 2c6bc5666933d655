"""The interface of every source of pictures, and the square crop that any of them can have."""

from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from handtracker.frames import Capture
from handtracker.settings import StereoSetup


@dataclass(frozen=True, kw_only=True)
class SourceInfo:
    """What is known about a source once it is open."""

    name: str
    live: bool
    """Whether frames come in real time, even if nobody reads them.

    A source that is not live waits for its reader.
    """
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
    """Anything that gives captures: a camera, a file or a simulation."""

    info: SourceInfo

    def read(self) -> Capture | None:
        """Return the next capture (the newest, if live), or None at the end."""

    def close(self) -> None: ...


def middle_square(frame: Capture) -> Capture:
    side = min(frame.size_px)
    lens = frame.intrinsics.middle(side, side) if frame.intrinsics else None
    image, depth_mm = _middle(frame.image), _middle(frame.depth_mm)
    return replace(frame, size_px=(side, side), image=image, depth_mm=depth_mm, intrinsics=lens)


def _middle(pixels: NDArray[Any] | None) -> NDArray[Any] | None:
    if pixels is None:
        return None
    side = min(pixels.shape[:2])
    top, left = ((length - side) // 2 for length in pixels.shape[:2])
    return np.ascontiguousarray(pixels[top : top + side, left : left + side])
