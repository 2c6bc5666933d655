"""How the taught scene and a zone meet, pixel by pixel. Teaching and intrusion both rest on it."""

import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.detectors.scene import TaughtScene
from handtracker.frames import DepthMap
from handtracker.geometry.bench_plane import FARTHEST_MM
from handtracker.geometry.volume import Volume

FEW_FRAMES = 10  # too few to measure noise from
MIN_OBJECT_PX = 5.0  # stereo matches windows of this size, and invents what is smaller

_SIGMAS = 4.0
_MIN_MARGIN = 0.006  # of the distance: no bench or bracket is steadier
_MIN_MARGIN_UNMEASURED = 0.01
_CORE = 0.6  # the side of the square that surely fits in an object, as a share of its width


@dataclass(frozen=True, eq=False)
class Tolerance:
    """The readings that noise explains at each pixel of the empty scene."""

    low_mm: DepthMap
    high_mm: DepthMap
    usual_mm: DepthMap
    """The taught surface, carried across small holes; the largest value where none is known."""

    @classmethod
    def of(cls, scene: TaughtScene) -> "Tolerance":
        seen = scene.surface_mm > 0
        surface = np.where(seen, scene.surface_mm, FARTHEST_MM).astype(np.float32)
        usual = np.where(seen, surface, cv2.erode(surface, square(15)))
        least = _MIN_MARGIN if scene.frames >= FEW_FRAMES else _MIN_MARGIN_UNMEASURED
        noise = scene.noise_mm.astype(np.float32)
        noise = np.where(scene.patchy, cv2.dilate(noise, square(15)), noise)
        margin = np.maximum(_SIGMAS * noise, least * usual)
        # An edge may wander by a pixel, and a ragged one by as much as teaching showed.
        low = np.minimum(
            cv2.erode(usual, square(3)) - margin, np.where(seen, scene.low_mm, usual) - margin / 2
        )
        high = np.maximum(cv2.dilate(usual, square(3)) + 1.5 * margin, scene.high_mm + margin)
        high[scene.patchy | scene.moving] = FARTHEST_MM
        low[scene.moving] = 0
        return cls(as_depth(np.rint(low)), as_depth(high), as_depth(usual))


@dataclass(frozen=True, eq=False)
class Coverage:
    """A zone, as maps of the taught scene's size."""

    volume: Volume
    inside: NDArray[Any]
    """The pixels whose rays pass through the zone."""
    enters_mm: NDArray[Any]
    leaves_mm: NDArray[Any]
    reach_mm: NDArray[Any]
    """How far along each ray the free part of the zone goes; 0 outside."""
    mm_per_px: float
    """Where the zone is farthest, so that objects look smallest."""

    @classmethod
    def of(cls, volume: Volume, scene: TaughtScene, tolerance: Tolerance) -> "Coverage":
        lens = scene.lens
        enters, leaves = volume.depth_range_mm(lens)
        inside, reach = leaves > 0, np.minimum(leaves, tolerance.usual_mm)
        known = reach[inside & ~scene.patchy]
        farthest_mm = float(np.quantile(known, 0.995)) if len(known) else FARTHEST_MM
        return cls(volume, inside, enters, leaves, reach, farthest_mm / min(lens.fx, lens.fy))

    def object_px(self, size_mm: float) -> float:
        return max(size_mm / self.mm_per_px, MIN_OBJECT_PX)

    def core_px(self, size_mm: float) -> int:
        """The side of a square of pixels that an object of this size fills wherever it is."""
        width_px = self.object_px(size_mm)
        inscribed_px = int((width_px - 0.5) / math.sqrt(2))  # the median filter trims a small disc
        return min(math.ceil(_CORE * width_px), inscribed_px, 64)


def square(side_px: int) -> NDArray[Any]:
    return np.ones((side_px, side_px), np.uint8)


def as_depth(values_mm: NDArray[Any]) -> DepthMap:
    return np.clip(values_mm, 0, FARTHEST_MM).astype(np.uint16)
