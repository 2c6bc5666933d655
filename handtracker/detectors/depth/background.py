"""Models the empty scene: its surface, its noise, and the machine's own space."""

import math
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.detectors.scene import TaughtScene
from handtracker.frames import DepthMap
from handtracker.geometry.bench_plane import FARTHEST_MM
from handtracker.geometry.faces import disc
from handtracker.geometry.volume import Solid

Mask = NDArray[Any]  # of the taught scene's size
Box = tuple[slice, slice]

PATCH_PX = 5  # stereo matches windows of this size, and invents what is smaller
OWN_MARGIN_MM = 15  # around what the machine swept: no two cycles are quite alike

_MIN_MARGIN = 0.006  # of the distance: no bench or bracket is steadier
_FLIP_STEPS = 1.25
_MOVE_SIGMAS = 5.0
_MIN_OWN_PX = 150  # a smaller island that moved in a cycle was a wrong match
_FLOOR_BELOW_MM = 300
_WHOLE = np.s_[:, :]


class Background:
    """The taught scene as limits for each pixel. `ignored` volumes join the machine's own space."""

    def __init__(self, scene: TaughtScene, ignored: Iterable[Solid] = ()) -> None:
        self.scene = scene
        self.usual_mm = usual = _across_holes(scene.surface_mm, scene.patchy)
        """The taught surface, with each hole filled from its nearest surroundings."""
        noise = scene.noise_mm.astype(np.float32)
        self.noise_mm = np.where(scene.patchy, cv2.dilate(noise, square(15)), noise)
        self.step_mm = scene.step_per_mm * np.square(usual)
        self.least_mm = np.maximum(_FLIP_STEPS * self.step_mm, _MIN_MARGIN * usual)
        """The change of depth below which nothing counts, however wide it is."""
        seen = scene.surface_mm > 0
        # An edge may wander by a pixel, and a ragged one by as much as teaching showed.
        self.front_mm = np.minimum(cv2.erode(usual, square(3)), np.where(seen, scene.low_mm, usual))
        self.back_mm = np.maximum(cv2.dilate(usual, square(3)), scene.high_mm)
        self.peak_mm = np.minimum(scene.peak_mm, usual)
        self.own_near_mm, self.own_far_mm = np.full((2, *usual.shape), 0, np.uint16)
        """The machine's own space along each ray; both are 0 where it has none."""
        self.shaded = np.zeros(usual.shape, bool)
        """Where the machine or its workpieces may take the depth away."""
        if scene.cycle:
            self._own_what_moved()
        self.ignored_near_mm = np.full(usual.shape, np.inf, np.float32)
        """Where each ray enters an `ignored` volume."""
        for volume in ignored:
            near_mm, far_mm = volume.depth_range_mm(scene.lens)
            self._own(near_mm, far_mm, shaded=True)
            np.minimum(self.ignored_near_mm, near_mm, out=self.ignored_near_mm)

    @cached_property
    def given_up(self) -> Mask:
        """The pixels at which an object on the surface is taken for the machine, or hidden."""
        return self.own_far_mm > 0

    @cached_property
    def height_mm(self) -> NDArray[Any]:
        """The height of the taught surface above the bench. It is 0 if there is no bench."""
        lens, bench = self.scene.lens, self.scene.bench
        if bench is None:
            return np.zeros_like(self.usual_mm)
        x = (np.arange(lens.width, dtype=np.float32) + 0.5 - lens.cx) / lens.fx
        y = (np.arange(lens.height, dtype=np.float32) + 0.5 - lens.cy) / lens.fy
        rise = bench.up[0] * x + bench.up[1] * y[:, None] + bench.up[2]
        return self.usual_mm * rise - float(np.dot(bench.origin_mm, bench.up))

    @cached_property
    def floor(self) -> Mask:
        """The pixels at which the camera sees past the bench's edge."""
        return self.height_mm < -_FLOOR_BELOW_MM

    def spread_mm(self, width_px: float, box: Box) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return the noise of a disc's mean, and that of its pixels about the mean."""
        shared = 1 / math.hypot(1, width_px / self.scene.grain_px)
        return shared * self.noise_mm[box], math.sqrt(1 - shared**2) * self.noise_mm[box]

    def calm_mm(self, margin_mm: NDArray[Any], box: Box = _WHOLE) -> NDArray[Any]:
        """Return the nearest reading that noise alone can explain, given its margin."""
        least_mm = self.least_mm[box]
        rough_mm = np.minimum(self.front_mm[box], self.peak_mm[box]) - least_mm / 2
        flat_mm = self.usual_mm[box] - np.maximum(margin_mm, least_mm)
        return np.where(self.given_up[box], flat_mm, np.minimum(rough_mm, flat_mm))

    def holes(self, width_px: float, box: Box = _WHOLE) -> Mask:
        """Return where a hole of this width can open with nothing there."""
        return self.scene.patchy[box] | self.shaded[box] | (self.scene.hole_px[box] >= width_px)

    def _own_what_moved(self) -> None:
        scene, usual = self.scene, self.usual_mm
        still_mm = np.maximum(_MOVE_SIGMAS * self.noise_mm, 1.5 * self.least_mm)
        moved = (usual - self.peak_mm > still_mm) | (scene.pit_mm - usual > still_mm)
        margin_px = math.ceil(OWN_MARGIN_MM * scene.lens.fx / float(np.median(usual)))
        moved = _without_islands(moved & ~scene.patchy, _MIN_OWN_PX)
        # Its stereo shadows lie beside it; and a fast part leaves gaps between frames.
        beside = cv2.dilate(moved.view(np.uint8), disc(8 * margin_px + 1)) > 0
        shadows = beside & (scene.hole_px >= PATCH_PX)
        swept: Mask = _touching(moved | shadows, moved).view(np.uint8)
        swept = cv2.morphologyEx(swept, cv2.MORPH_CLOSE, disc(4 * margin_px + 1))
        inside = cv2.dilate(swept, disc(2 * margin_px + 1)) > 0
        top_mm = cv2.erode(self.peak_mm, square(4 * margin_px + 1)) - OWN_MARGIN_MM
        holes = cv2.dilate((scene.hole_px >= 3).view(np.uint8), square(2 * margin_px + 1)) > 0
        self._own(top_mm, np.where(inside, FARTHEST_MM, 0), shaded=holes)

    def _own(self, near_mm: NDArray[Any], far_mm: NDArray[Any], shaded: Mask | bool) -> None:
        new, old = far_mm > 0, self.own_far_mm > 0
        # What stands on the surface reads a little behind it too.
        far_mm = np.where(far_mm >= self.usual_mm - self.least_mm, FARTHEST_MM, far_mm)
        near_mm = np.where(old, np.minimum(near_mm, self.own_near_mm), near_mm)
        self.own_near_mm = np.where(new, np.maximum(as_depth(near_mm), 1), self.own_near_mm)
        self.own_far_mm = np.where(
            new, np.maximum(as_depth(far_mm), self.own_far_mm), self.own_far_mm
        )
        self.shaded |= new & shaded


def square(side_px: int) -> NDArray[Any]:
    return np.ones((side_px, side_px), np.uint8)


def as_depth(values_mm: NDArray[Any]) -> DepthMap:
    return np.clip(values_mm, 0, FARTHEST_MM).astype(np.uint16)


def _across_holes(surface_mm: DepthMap, patchy: Mask) -> NDArray[Any]:
    known = (surface_mm > 0) & (~patchy | patchy.all())
    filled = np.where(known, surface_mm, FARTHEST_MM).astype(np.float32)
    for side_px in (15, 61):
        filled = np.where(filled < FARTHEST_MM, filled, cv2.erode(filled, square(side_px)))
    return np.where(filled < FARTHEST_MM, filled, filled.min())


def _without_islands(mask: Mask, least_px: int) -> Mask:
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    return mask & np.take(stats[:, cv2.CC_STAT_AREA] >= least_px, labels.astype(int))


def _touching(mask: Mask, seeds: Mask) -> Mask:
    labels = cv2.connectedComponents(mask.view(np.uint8))[1]
    return mask & np.isin(labels, np.unique(labels[seeds]))
