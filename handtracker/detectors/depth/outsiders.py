"""Tells what reaches in from outside the picture from the machine, by depth alone.

An arm belongs to somebody, so it crosses the edge of the picture. A machine may do so only inside
the marked hazard or an `ignore` zone. Until a hazard is marked, it may also do so where it was
already in view at rest.
"""

import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.config import Config, Zone
from handtracker.detectors.depth.assessment import bounds
from handtracker.detectors.depth.background import Mask, square
from handtracker.detectors.depth.correction import shake_mm
from handtracker.detectors.scene import on_grid
from handtracker.frames import DepthMap, Intrinsics
from handtracker.geometry.bench_plane import fit_bench
from handtracker.geometry.round_zone import place_any_zone

_WIDTH_PX = 320  # an arm needs no finer depth
_LEAST_HEIGHT_MM = 25
_CHANGE_SIGMAS = 4
_LEAST_WIDTH_MM = 25
_LEAST_HOLE_MM = 50
_LEAST_HOLE_PX = 8  # stereo loses narrower streaks all the time
_JOINED_MM = 40  # the pieces of one thing lie no farther apart
_AROUND_HAZARD_MM = 60  # for the machine's shadows, and for an outline that is drawn tightly
_ON_BENCH_MM = 40
_LEAST_SHARE = 0.1
_GONE_SHARE = 0.8


@dataclass(frozen=True)
class Outsider:
    """Something that crosses the edge of the picture, and is not the machine."""

    place: dict[str, float]
    """Its left, top, right and bottom, as fractions of the picture."""
    has_left: bool
    """It was there when the watch began, and has moved away since."""


class OutsiderWatch:
    """Compares each frame with the depth at rest. Give it every frame, in order."""

    def __init__(
        self, config: Config, at_rest_mm: DepthMap, lens: Intrinsics, own: Mask | None = None
    ) -> None:
        """Start from the depth at rest, for one camera's `config` and its picture's `lens`.

        `own` has the pixels of the depth that are already known to be the machine's.
        """
        height, width = at_rest_mm.shape
        step = math.ceil(width / _WIDTH_PX)
        self._size_px = math.ceil(width / step), math.ceil(height / step)
        self._lens = lens.resized(*self._size_px)
        self._at_rest_mm = rest_mm = self._smoothed(at_rest_mm)
        self._bench = fit_bench(rest_mm, self._lens)
        self._has_hazard = config.hazard is not None and self._bench is not None
        self._distance_mm = float(np.median(rest_mm[rest_mm > 0])) if rest_mm.any() else 1000.0
        least_px = math.ceil(shake_mm(self._lens.fx)) + 2  # so that a shaken edge is no change
        self._thing = self._square(_LEAST_WIDTH_MM, least_px)
        self._hole = self._square(_LEAST_HOLE_MM, _LEAST_HOLE_PX)
        self._joined = self._square(_JOINED_MM, 3)
        self._rim = _rim(rest_mm) & ~self._where_the_machine_may_be(config, lens)
        if own is not None:
            self._rim &= cv2.dilate(on_grid(own.view(np.uint8), self._size_px), self._joined) == 0
        self._entered = self._outsiders = np.zeros_like(self._rim)

    def find(self, depth_mm: DepthMap) -> Outsider | None:
        """Return what crosses the edge of the picture in this frame, if anything does."""
        now_mm = self._smoothed(depth_mm)
        covered, vacated = self._changes(now_mm)
        changed = cv2.dilate((covered | vacated).view(np.uint8), self._joined)
        _, labels = cv2.connectedComponents(changed)
        found, outsiders = None, np.zeros_like(self._rim)
        for label in np.unique(labels[self._rim & (labels > 0)]):
            thing = labels == label
            came, went = thing & covered, thing & vacated
            came_px, went_px = np.count_nonzero(came), np.count_nonzero(went)
            only_went = came_px <= _LEAST_SHARE * went_px
            is_gone = only_went and self._shows_the_bench(now_mm, went)
            was_in_view = went_px > _LEAST_SHARE * came_px and not is_gone
            # An arm that touches the machine is still an arm.
            if was_in_view and not self._has_hazard and not (thing & self._entered).any():
                continue
            outsiders |= thing
            has_left = bool(only_went and (went & self._rim).any())
            if found is None or has_left:
                found = Outsider(bounds(thing), has_left)
        self._outsiders, self._entered = outsiders, outsiders & self._rim
        return found

    def is_near(self, pixels: Mask) -> bool:
        """Say whether what crossed the edge in the last frame has come near these depth pixels."""
        near = cv2.dilate(self._outsiders.view(np.uint8), self._joined)
        return bool(near[on_grid(pixels.view(np.uint8), self._size_px) > 0].any())

    def _changes(self, now_mm: DepthMap) -> tuple[Mask, Mask]:
        """Return where something has come that is as wide as a wrist, and where one has gone."""
        rest_mm = self._at_rest_mm
        seen = (rest_mm > 0) & (now_mm > 0)
        rest_inverse, now_inverse = (1 / np.maximum(mm, 1, dtype="f4") for mm in (rest_mm, now_mm))
        nearer_by = (now_inverse - rest_inverse) * seen
        # Noise and warm-up are even in 1 / depth, and most of the picture has not changed.
        sample = nearer_by[::4, ::4][seen[::4, ::4]]
        low, middle, high = np.quantile(sample, (0.25, 0.5, 0.75)) if sample.size else (0, 0, 0)
        sigma = (high - low) / 1.35
        limit = np.maximum(_CHANGE_SIGMAS * sigma, _LEAST_HEIGHT_MM * np.square(rest_inverse))
        nearer, farther = seen & (nearer_by - middle > limit), seen & (middle - nearer_by > limit)
        lost = _opened((rest_mm > 0) & (now_mm == 0), self._hole)
        return _opened(nearer, self._thing) | lost, _opened(farther, self._thing)

    def _shows_the_bench(self, depth_mm: DepthMap, mask: Mask) -> bool:
        """Say whether nearly all of these pixels see the bench, or past it."""
        rows, columns = np.nonzero(mask)
        if self._bench is None or not len(rows):
            return False
        pixels = np.column_stack([columns, rows]) + 0.5
        points_mm = self._bench.to_bench(self._lens.to_camera(pixels, depth_mm[rows, columns]))
        return bool(np.mean(points_mm[:, 2] < _ON_BENCH_MM) > _GONE_SHARE)

    def _where_the_machine_may_be(self, config: Config, lens: Intrinsics) -> Mask:
        zones = [zone for zone in config.zones if zone.level == "ignore"]
        if hazard := config.hazard:
            height_mm = min(hazard.reach_height_mm, self._distance_mm / 2)
            zones.append(Zone(name="hazard", outline_mm=hazard.outline_mm, height_mm=height_mm))
        allowed = np.zeros(self._at_rest_mm.shape, np.uint8)
        for zone in zones:
            if zone.core(config.zones).height_mm is None or self._bench:
                solid = place_any_zone(zone, config.zones, lens, self._bench)
                allowed[solid.depth_range_mm(self._lens)[1] > 0] = 1
        return cv2.dilate(allowed, self._square(2 * _AROUND_HAZARD_MM, 3)) > 0

    def _smoothed(self, depth_mm: DepthMap) -> DepthMap:
        return cv2.medianBlur(on_grid(depth_mm, self._size_px), 5)

    def _square(self, side_mm: float, least_px: int) -> NDArray[Any]:
        return square(max(round(side_mm * self._lens.fx / self._distance_mm), least_px) | 1)


def _rim(depth_mm: DepthMap) -> Mask:
    """Return the edge of what has depth. Stereo leaves a band without any along one side."""
    blind = _opened(depth_mm == 0, square(3)).view(np.uint8)
    _, labels = cv2.connectedComponents(np.pad(blind, 1, constant_values=1))
    outside = (labels == labels[0, 0]).view(np.uint8)
    return cv2.dilate(outside, square(3))[1:-1, 1:-1] > 0


def _opened(mask: Mask, kernel: NDArray[Any]) -> Mask:
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, kernel, borderValue=(0,)) > 0
