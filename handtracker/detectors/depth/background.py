"""What the empty scene explains: its surface, its noise, its drift, and the machine's own space."""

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

PATCH_PX = 5  # stereo matches windows of this size, and invents what is smaller
OWN_MARGIN_MM = 15  # around what the machine swept: no two cycles are quite alike

_MIN_MARGIN = 0.006  # of the distance: no bench or bracket is steadier
_FLIP_STEPS = 1.25
_MOVE_SIGMAS = 5.0
_MIN_OWN_PX = 150  # a smaller island that moved in a cycle was a wrong match
_MAX_DRIFT = 0.02  # of the distance
_PROBE_PX = 12
_DRIFT_PROBES = 11  # across the area whose median is its drift: wider than any hand


class Background:
    """The taught scene as limits for each pixel. `ignored` volumes join the machine's own space."""

    def __init__(self, scene: TaughtScene, ignored: Iterable[Solid] = ()) -> None:
        self.scene = scene
        self.usual_mm = usual = _across_holes(scene.surface_mm, scene.patchy)
        """The taught surface; in a hole, the nearest around it. It is never put into a frame."""
        noise = scene.noise_mm.astype(np.float32)
        self.noise_mm = np.where(scene.patchy, cv2.dilate(noise, square(15)), noise)
        self.step_mm = scene.step_per_mm * np.square(usual)
        self.least_mm = np.maximum(_FLIP_STEPS * self.step_mm, _MIN_MARGIN * usual)
        """The change that means nothing, however wide it is."""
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
        """Where an object on the surface is taken for the machine's, or may be hidden by it."""
        return self.own_far_mm > 0

    def spread_mm(self, width_px: float) -> tuple[NDArray[Any], NDArray[Any]]:
        """The noise of a disc's mean, and that of its pixels about the mean."""
        shared = 1 / math.hypot(1, width_px / self.scene.grain_px)
        return shared * self.noise_mm, math.sqrt(1 - shared**2) * self.noise_mm

    def calm_mm(self, margin_mm: NDArray[Any]) -> NDArray[Any]:
        """The nearest reading that says nothing, given what noise does to a flat surface."""
        rough_mm = np.minimum(self.front_mm, self.peak_mm) - self.least_mm / 2
        flat_mm = self.usual_mm - np.maximum(margin_mm, self.least_mm)
        return np.where(self.given_up, flat_mm, np.minimum(rough_mm, flat_mm))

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


class Corrector:
    """Takes out of a frame what the background explains: drift, and the machine's own parts."""

    def __init__(self, background: Background, height_mm: float) -> None:
        """Nothing that is `height_mm` high is ever taken for drift."""
        self._background = background
        self._usual_mm = as_depth(np.rint(background.usual_mm))
        self._no_drift = np.full_like(self._usual_mm, 128)
        height, width = self._usual_mm.shape
        self._probes_px = math.ceil(width / _PROBE_PX), math.ceil(height / _PROBE_PX)
        sure = ~(background.scene.patchy | background.given_up)
        self._probed_mm = self._probe(background.usual_mm * sure)
        self._most_mm = np.minimum(_MAX_DRIFT * self._probed_mm, min(0.6 * height_mm, 120))
        x, y, width, height = cv2.boundingRect(background.given_up.view(np.uint8))
        self._own_box = np.s_[y : y + height, x : x + width] if width else None

    def correct(self, raw_mm: DepthMap) -> DepthMap:
        """A missing reading stays missing."""
        error_mm = self._probed_mm - self._probe(raw_mm)
        error_mm[np.abs(error_mm) > self._most_mm] = 0
        drift = cv2.medianBlur((error_mm + 128.5).astype(np.uint8), _DRIFT_PROBES)
        # Unsigned throughout, as OpenCV adds mixed types five times slower.
        drift_mm = cv2.resize(drift.astype(np.uint16), raw_mm.shape[::-1])
        depth_mm = cv2.subtract(cv2.add(raw_mm, drift_mm), self._no_drift)
        depth_mm *= raw_mm > 0
        if box := self._own_box:
            near_mm, far_mm = self._background.own_near_mm[box], self._background.own_far_mm[box]
            own = cv2.inRange(depth_mm[box], np.maximum(near_mm, 1), far_mm)
            np.copyto(depth_mm[box], self._usual_mm[box], where=own > 0)
        return depth_mm

    def _probe(self, depth_mm: NDArray[Any]) -> NDArray[Any]:
        return cv2.resize(depth_mm, self._probes_px, interpolation=cv2.INTER_NEAREST).astype("f4")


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
