"""What a camera sees at one instant. Camera space is x right, y down, z forward, in mm."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handtracker.hands import Hand
from handtracker.settings import Mode
from handtracker.tracking.portable.geometry import Crop, Palm

Picture = NDArray[Any]  # uint8, (height, width, 3), BGR
DepthMap = NDArray[Any]  # uint16, (height, width), mm along z; 0 is no reading

OAK_FIELD_OF_VIEW_DEG = 69.0
STALE_HANDS_S = 0.4


@dataclass(frozen=True)
class Intrinsics:
    """A pinhole camera, in pixels of a picture of `width` by `height`."""

    fx: float
    fy: float
    cx: float
    cy: float
    width: int
    height: int

    @classmethod
    def guess(cls, width: int, height: int) -> Intrinsics:
        """For a camera of unknown lens: the field of view of an OAK, as most webcams have."""
        focal_px = max(width, height) / 2 / math.tan(math.radians(OAK_FIELD_OF_VIEW_DEG / 2))
        return cls(focal_px, focal_px, width / 2, height / 2, width, height)

    def resized(self, width: int, height: int) -> Intrinsics:
        """The same view at another resolution."""
        kx, ky = width / self.width, height / self.height
        return Intrinsics(self.fx * kx, self.fy * ky, self.cx * kx, self.cy * ky, width, height)

    def middle(self, width: int, height: int) -> Intrinsics:
        """The middle part of this size, cut from the picture."""
        left, top = (self.width - width) // 2, (self.height - height) // 2
        return Intrinsics(self.fx, self.fy, self.cx - left, self.cy - top, width, height)

    def to_camera(self, points_px: NDArray[Any], z_mm: NDArray[Any] | float) -> NDArray[Any]:
        """Pixels (..., 2) at depths (...) as points (..., 3) in camera space."""
        x = (points_px[..., 0] - self.cx) / self.fx * z_mm
        y = (points_px[..., 1] - self.cy) / self.fy * z_mm
        return np.stack(np.broadcast_arrays(x, y, z_mm), axis=-1)

    def to_picture(self, points_mm: NDArray[Any]) -> NDArray[Any]:
        """Points (..., 3) in camera space as pixels (..., 2)."""
        return points_mm[..., :2] / points_mm[..., 2:] * (self.fx, self.fy) + (self.cx, self.cy)


@dataclass(frozen=True, eq=False)
class Capture:
    """A picture with its depth, as a source gives it."""

    index: int
    time_s: float
    """On the source's own clock, from its first frame."""
    captured_at_s: float
    """`time.monotonic()` at capture. Ages count from here."""
    size_px: tuple[int, int]
    """Width and height of the picture, known also when the camera sends none."""
    image: Picture | None
    depth_mm: DepthMap | None = None
    """Aligned to the picture: the same view, though perhaps at a lower resolution."""
    intrinsics: Intrinsics | None = None
    """Of the picture; None if the lens is unknown."""
    simulated: bool = field(default=False, kw_only=True)
    depth_unit_known: bool = field(default=False, kw_only=True)
    """The camera itself gave the depth in mm, so no user can have got its unit wrong."""
    frozen: bool = field(default=False, kw_only=True)
    """It only repeats the one before, so it shows nothing of its own moment."""


@dataclass(frozen=True, eq=False)
class Tracking:
    """The hands of one capture, without its pixels, which cross between processes only once."""

    index: int
    time_s: float
    captured_at_s: float
    lens: Intrinsics
    """Guessed, if it is not known."""
    has_depth: bool
    hands: tuple[Hand, ...]

    def hands_at(self, time_s: float) -> tuple[Hand, ...]:
        """To draw on a later picture: none, once they would mislead."""
        return self.hands if time_s - self.time_s <= STALE_HANDS_S else ()


@dataclass(frozen=True, eq=False)
class Frame(Capture):
    """A capture together with all that the tracker found in it, for callers and for drawing."""

    hands: tuple[Hand, ...] = ()
    palms: tuple[Palm, ...] = ()
    """What the palm search found, if it ran on this frame."""
    views: tuple[Crop, ...] = ()
    """The squares in which it looked."""
    body: NDArray[Any] | None = None
    """(33, 2) pixels of the body's pose, NaN where unsure, if the body was looked for."""
    mode: Mode = "cpu"

    @classmethod
    def of(cls, capture: Capture, **found: Any) -> Frame:
        return cls(**vars(capture) | found)

    @property
    def tracking(self) -> Tracking:
        lens = self.intrinsics or Intrinsics.guess(*self.size_px)
        has_depth = self.depth_mm is not None
        return Tracking(self.index, self.time_s, self.captured_at_s, lens, has_depth, self.hands)

    def to_json(self) -> dict[str, Any]:
        return {
            "frame": self.index,
            "time_s": round(self.time_s, 4),
            "mode": self.mode,
            "simulated": self.simulated,
            "hands": [hand.to_json() for hand in self.hands],
        }
