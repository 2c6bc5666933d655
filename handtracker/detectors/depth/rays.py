"""Where a zone lies among the depth pixels, and how large an object looks in it."""

import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.detectors.depth.background import PATCH_PX, Background, Box, Mask, square
from handtracker.geometry.volume import Solid, Volume

PALM = 2.5  # in widths of the smallest object
MAX_DISC_PX = 41
MAX_FLOOR_CLEARANCE_MM = 300  # nobody crawls under this

_FLOOR_SIGMAS = 8
_SEEN_HEIGHT = 0.8  # of an object's height


@dataclass(frozen=True, eq=False)
class Rays:
    """A zone, as maps of the taught scene's size."""

    volume: Solid
    inside: Mask
    """The pixels whose rays pass through the zone."""
    enters_mm: NDArray[Any]
    leaves_mm: NDArray[Any]
    gap_mm: NDArray[Any]
    """The gap from the zone's far face to the taught surface."""
    islands: bool
    """Whether the detection distance allows for its blind places, and the space under it."""
    over_floor: Mask
    """Where it need not see what lies flat on the floor."""

    @classmethod
    def of(cls, volume: Solid, background: Background, upright: bool, islands: bool) -> "Rays":
        """Trace a zone. An `upright` zone that overhangs the bench goes on down to the floor."""
        lens, usual_mm = background.scene.lens, background.usual_mm
        enters_mm, leaves_mm = volume.depth_range_mm(lens)
        far_face, over_floor = volume.back_pixels(lens), background.floor & islands
        overhang = far_face & background.floor
        if upright and isinstance(volume, Volume) and overhang.any():
            to_floor = volume.extended(float(-background.height_mm[overhang].min()))
            deep_enters_mm, deep_leaves_mm = to_floor.depth_range_mm(lens)
            visible = background.floor & (deep_enters_mm < usual_mm)
            enters_mm = np.where(visible, deep_enters_mm, enters_mm)
            leaves_mm = np.where(visible, deep_leaves_mm, leaves_mm)
            over_floor |= visible
        gap_mm = np.maximum(usual_mm - leaves_mm, 0) * (far_face & ~over_floor)
        return cls(volume, leaves_mm > 0, enters_mm, leaves_mm, gap_mm, islands, over_floor)


class Footprint:
    """What objects of one size look like in a zone. Its maps cover `box`."""

    def __init__(
        self, rays: Rays, background: Background, size_mm: float, clearance_mm: float
    ) -> None:
        scene = background.scene
        focal_px = min(scene.lens.fx, scene.lens.fy)
        farthest_mm = np.minimum(background.usual_mm, rays.leaves_mm)[rays.inside]
        self.object_px = size_mm * focal_px / float(np.median(farthest_mm))
        """The typical width of an object at the far end of the zone."""
        self.palm_px = min(PALM * self.object_px, MAX_DISC_PX)
        border_px = math.ceil(self.palm_px) + PATCH_PX
        self.box = box = box_around(rays.inside, border_px)
        """The zone with a border, as an object astride its edge is judged whole."""
        self.inside = rays.inside[box]
        self.leaves_mm = self._into_border(rays.leaves_mm[box], border_px)

        usual_mm, passes_under_mm = background.usual_mm[box], clearance_mm + size_mm / 2
        self.gapped = self.inside & (rays.gap_mm[box] > passes_under_mm)
        """Where an object could pass under the zone, though not under its clearance."""
        self.hidden = self.inside & (usual_mm < rays.enters_mm[box]) & ~scene.patchy[box]
        """Where the taught surface stands in front of the zone."""

        beyond_zone_mm = np.maximum(usual_mm - self.leaves_mm, 0)
        lift_mm = np.where(beyond_zone_mm > passes_under_mm, beyond_zone_mm, clearance_mm)
        over_floor_mm = (
            _floor_clearance_mm(background, box, size_mm, focal_px) * rays.over_floor[box]
        )
        self.lift_mm = np.maximum(lift_mm, over_floor_mm)
        """How far in front of the taught surface the lowest object that must be seen begins."""
        self.floor_clearance_mm = float(
            np.where(over_floor_mm > lift_mm, over_floor_mm, 0)[self.inside].max()
        )
        """The most that had to be left unwatched over the floor."""

        nearest_top_mm = 0.5 * np.minimum(usual_mm, self.leaves_mm)
        top_mm = np.maximum(usual_mm - self.lift_mm - size_mm, nearest_top_mm)
        widths_px = (size_mm * focal_px / np.maximum(top_mm, 1)).astype(np.float32)
        # Far specks between near things have no room for an object.
        self.widths_px = cv2.morphologyEx(widths_px, cv2.MORPH_CLOSE, square(PATCH_PX))
        """The width of that lowest object at each pixel."""

    def _into_border(self, values: NDArray[Any], border_px: int) -> NDArray[Any]:
        return np.where(self.inside, values, cv2.dilate(values, square(2 * border_px + 1)))


def _floor_clearance_mm(
    background: Background, box: Box, size_mm: float, focal_px: float
) -> NDArray[Any]:
    """Return how high above the floor an object must be for depth to resolve it.

    The floor is far away and noisy, and must not decide what can be seen on the bench.
    """
    noise_mm = np.maximum(_FLOOR_SIGMAS * background.noise_mm[box], 2 * background.least_mm[box])
    above_noise_mm = noise_mm - _SEEN_HEIGHT * size_mm
    wide_enough_mm = background.usual_mm[box] - size_mm * focal_px / PATCH_PX
    return np.clip(np.maximum(above_noise_mm, wide_enough_mm), 0, MAX_FLOOR_CLEARANCE_MM)


def box_around(mask: Mask, border_px: int) -> Box:
    """Return the slices that hold all of the mask, with a border."""
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    top, left = max(0, y - border_px), max(0, x - border_px)
    return np.s_[top : y + height + border_px, left : x + width + border_px]
