"""What a camera sees at one instant. Camera space is x right, y down, z forward, in mm."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.errors import InputError
from handtracker.hands import Hand
from handtracker.intrinsics import Intrinsics
from handtracker.settings import Mode
from handtracker.tracking.portable.geometry import Crop, Palm

Picture = NDArray[Any]  # uint8, (height, width, 3), BGR
DepthMap = NDArray[Any]  # uint16, (height, width), mm along z; 0 is no reading

STALE_HANDS_S = 0.4
MAX_SIDE_PX = 32766  # OpenCV warps nothing larger
NEAREST_DEPTH_MM = 30


class DepthUnitError(InputError):
    """The values of a depth map are too small to be millimetres."""


@dataclass(frozen=True, eq=False)
class Capture:
    """A picture with its depth, as a source gives it."""

    index: int
    time_s: float
    """The time on the source's own clock, counted from its first frame."""
    captured_at_s: float
    """`time.monotonic()` at capture. Ages count from here."""
    size_px: tuple[int, int]
    """Width and height of the picture, known also when the camera sends none."""
    image: Picture | None
    depth_mm: DepthMap | None = None
    """The depth of the same view, perhaps at a lower resolution. 0 means no reading."""
    intrinsics: Intrinsics | None = None
    """The picture's lens, or None if it is unknown."""
    simulated: bool = field(default=False, kw_only=True)
    depth_unit_known: bool = field(default=False, kw_only=True)
    """The camera itself gave the depth in mm, so no user can have got its unit wrong."""
    frozen: bool = field(default=False, kw_only=True)
    """Whether it only repeats the capture before it, and so shows nothing new."""


@dataclass(frozen=True, eq=False)
class Tracking:
    """The hands of one capture, without its pixels, which cross between processes only once."""

    index: int
    time_s: float
    captured_at_s: float
    lens: Intrinsics
    """The picture's lens, which is guessed if it is not known."""
    has_depth: bool
    hands: tuple[Hand, ...]

    def hands_at(self, time_s: float) -> tuple[Hand, ...]:
        """Return the hands to draw on a later picture, or none if they are too old for it."""
        return self.hands if time_s - self.time_s <= STALE_HANDS_S else ()


@dataclass(frozen=True, eq=False, repr=False)
class Frame(Capture):
    """A capture together with all that the tracker found in it, as `stream` yields it.

    Example:
        >>> frame = next(handtracker.stream("photo.jpg"))
        >>> annotated = handtracker.draw(frame.image, frame.hands)
    """

    hands: tuple[Hand, ...] = ()
    """The hands in the picture."""
    palms: tuple[Palm, ...] = ()
    """What the palm search found, if it ran on this frame."""
    views: tuple[Crop, ...] = ()
    """The squares of the picture in which the palm search looked."""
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
        """Return the frame without its pixels, as plain values that `json.dumps` accepts."""
        return {
            "frame": self.index,
            "time_s": round(self.time_s, 4),
            "size_px": list(self.size_px),
            "mode": self.mode,
            "simulated": self.simulated,
            "hands": [hand.to_json() for hand in self.hands],
        }

    def __repr__(self) -> str:
        return (
            f"Frame(index={self.index}, time_s={self.time_s:.3f}, size_px={self.size_px}, "
            f"hands={self.hands})"
        )


def as_picture(image: Any) -> Picture:
    """Return a caller's BGR, BGRA or grey array as BGR, or raise InputError."""
    if not isinstance(image, np.ndarray):
        raise InputError(f"The picture is {type(image).__name__}: pass a NumPy array, in BGR.")
    channels = image.shape[2] if image.ndim == 3 else 1
    fits = image.ndim in (2, 3) and image.size > 0 and max(image.shape) <= MAX_SIDE_PX
    if image.dtype != np.uint8 or not fits or channels not in (1, 3, 4):
        raise InputError(
            f"The picture is {image.dtype} of shape {image.shape}: "
            f"pass uint8 of shape (height, width, 3), at most {MAX_SIDE_PX} px a side."
        )
    if channels == 3:
        return np.ascontiguousarray(image)
    return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR if channels == 1 else cv2.COLOR_BGRA2BGR)


def as_depth_map(values: Any, unit_mm: float = 1.0) -> DepthMap:
    """Return an array of depths as whole mm, with 0 for every value that is no reading."""
    depth = np.asarray(values)
    if depth.ndim == 3 and depth.shape[2] == 1:
        depth = depth[..., 0]
    if depth.ndim != 2 or depth.size == 0 or depth.dtype.kind not in "uif":
        raise InputError(
            f"Depth is {depth.dtype} of shape {depth.shape}: give numbers, as (height, width)."
        )
    if depth.dtype == np.uint16 and unit_mm == 1:
        return depth
    depth_mm = depth.astype(float) * unit_mm
    readings = (depth_mm > 0) & (depth_mm <= np.iinfo(np.uint16).max)
    if readings.any() and (usual := np.median(depth_mm[readings])) < NEAREST_DEPTH_MM:
        raise DepthUnitError(
            f"Depth of about {usual:.3g} is not in mm: if it is in metres, multiply it by 1000."
        )
    return np.rint(np.where(readings, depth_mm, 0)).astype(np.uint16)
