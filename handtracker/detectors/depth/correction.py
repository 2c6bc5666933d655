"""Corrects a depth frame for warm-up, shake and drift, and removes the machine from it."""

import math
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.detectors.depth.background import Background, Mask, as_depth, square
from handtracker.frames import DepthMap, Intrinsics

MAX_SHAKE_DEG = 0.7
MAX_OFFSET_PER_MM = 2.5e-5  # of 1 / depth: 0.75 px of disparity on an OAK-D at 400P
MAX_DRIFT = 0.02  # of the distance

_PROBE_PX = 12
_DRIFT_PROBES = 11  # across the area whose median is its drift: wider than any hand
_FARTHER = 1.25
_NO_DRIFT = 128  # on the 8-bit scale that a wide median filter needs
_FINEST_CORRECTION = 0.002  # of the distance: less is not worth the time
_LEAST_AGREEING = 0.25  # of the probes, for an offset
_OFFSET_PROBES = 400
_EDGE_PROBES = 600
_LEAST_EDGE = 0.015  # of the distance
_LEAST_GAIN = 0.03  # of the edge probes: so many more must fit before a shift is believed


def shake_mm(distance_mm: float) -> float:
    """Return how far the largest shake that is followed moves the view at this distance."""
    return distance_mm * math.tan(math.radians(MAX_SHAKE_DEG))


def offset_per_mm(taught_mm: NDArray[Any], now_mm: NDArray[Any]) -> float | None:
    """Return how much 1 / depth has grown at these probes, or None if too few of them agree.

    A warming camera adds the same to every disparity, and so to every 1 / depth.
    """
    seen = (taught_mm > 0) & (now_mm > 0)
    errors = 1 / now_mm[seen].astype(np.float32) - 1 / taught_mm[seen].astype(np.float32)
    errors = np.sort(errors[np.abs(errors) < 2 * MAX_OFFSET_PER_MM])
    if len(errors) <= _LEAST_AGREEING * np.count_nonzero(taught_mm):
        return None
    # Unlike the median, the mean of the middle half has no disparity steps.
    quarter = len(errors) // 4
    return float(errors[quarter : len(errors) - quarter].mean())


def without_offset(depth_mm: DepthMap, offset: float | None) -> DepthMap:
    """Return the depth less this offset, unless that is more than warming up can explain."""
    if not offset or abs(offset) > MAX_OFFSET_PER_MM:
        return depth_mm
    return _offset_table(round(offset, 7)).take(depth_mm)


@lru_cache(maxsize=32)
def _offset_table(offset: float) -> DepthMap:
    read_mm = np.arange(2**16, dtype=np.float32)
    return as_depth(np.rint(read_mm / np.maximum(1 - offset * read_mm, 1e-3)))


class ShakeFollower:
    """Finds how far the view has shifted, from the edges in the depth itself.

    Where depth has no edges, a small shift changes nothing, so there is none to find.
    """

    def __init__(
        self, taught_mm: DepthMap, steady: Mask, margin_mm: NDArray[Any] | float, lens: Intrinsics
    ) -> None:
        """Choose probes among `steady` pixels, which read within `margin_mm` of `taught_mm`."""
        bound_px = math.ceil(shake_mm(lens.fx))
        margin_mm = np.maximum(margin_mm, _LEAST_EDGE / 2 * taught_mm)
        # Lone holes are noise, but a stereo shadow moves with its edge.
        solid_mm = cv2.medianBlur(taught_mm, 5)
        edges = cv2.morphologyEx(solid_mm, cv2.MORPH_GRADIENT, square(3)) > 2 * margin_mm
        near_edges = cv2.dilate(edges.view(np.uint8), square(bound_px | 1)) > 0
        usable = np.zeros_like(steady)
        inner = np.s_[bound_px:-bound_px, bound_px:-bound_px]
        usable[inner] = (near_edges & steady & ((solid_mm > 0) == (taught_mm > 0)))[inner]
        self._pixels = _some_pixels(usable, _EDGE_PROBES)
        margin_mm = margin_mm * (taught_mm > 0)
        self._low_mm = as_depth(taught_mm - margin_mm).ravel()[self._pixels]
        self._high_mm = as_depth(taught_mm + margin_mm).ravel()[self._pixels]
        self._least_gain = max(_LEAST_GAIN * len(self._pixels), 10)
        steps = range(-bound_px, bound_px + 1)
        self._steps_px = np.array(sorted(steps, key=abs))  # of equals, the smallest wins

    def shift_px(self, depth_mm: DepthMap) -> tuple[int, int]:
        """Return how far the picture has moved to the right, and down."""
        readings, width = depth_mm.ravel(), depth_mm.shape[1]

        def misfits(shifts: NDArray[Any]) -> NDArray[Any]:
            read_mm = readings.take(self._pixels + shifts[:, None])
            return ((read_mm < self._low_mm) | (read_mm > self._high_mm)).sum(axis=1)

        unshifted = misfits(self._steps_px[:1])[0]
        if unshifted < self._least_gain:
            return 0, 0
        x, y, steps = 0, 0, self._steps_px
        for _ in range(3):
            before = x, y
            x = int(steps[misfits(y * width + steps).argmin()])
            counts = misfits(steps * width + x)
            y = int(steps[counts.argmin()])
            if (x, y) == before:
                break
        return (x, y) if unshifted - counts.min() >= self._least_gain else (0, 0)


def _some_pixels(mask: Mask, count: int) -> NDArray[Any]:
    """Return the flat indices of up to so many of the mask's pixels, the same each time."""
    pixels = np.flatnonzero(mask)
    return np.sort(np.random.default_rng(0).choice(pixels, min(count, len(pixels)), replace=False))


def shifted_back(depth_mm: DepthMap, shift_px: tuple[int, int]) -> DepthMap:
    """Undo a shift of the picture. The strip that has left the view repeats its neighbours."""
    (x, y), (height, width) = shift_px, depth_mm.shape
    if not (x or y):
        return depth_mm
    kept = depth_mm[max(y, 0) : height + min(y, 0), max(x, 0) : width + min(x, 0)]
    borders = max(-y, 0), max(y, 0), max(-x, 0), max(x, 0)
    return cv2.copyMakeBorder(kept, *borders, cv2.BORDER_REPLICATE)


class Corrector:
    """Brings each frame back to how the camera saw things in teaching. It invents no reading."""

    def __init__(self, background: Background, zones: Mask, height_mm: float) -> None:
        """Set up. In the `zones`, nothing that is `height_mm` high is ever taken for drift."""
        self._background, scene = background, background.scene
        self.offset_per_mm = 0.0
        """The offset of 1 / depth in the last frame, even if it was too large to correct."""
        self.shift_px = (0, 0)
        """The shake in the last frame."""
        height, width = scene.surface_mm.shape
        self._probes_px = math.ceil(width / _PROBE_PX), math.ceil(height / _PROBE_PX)
        fixed = ~(scene.patchy | background.given_up)
        self._probed_mm = self._probe(background.usual_mm * fixed)
        regions = [_some_pixels(fixed & part, _OFFSET_PROBES) for part in (zones, ~zones)]
        self._regions = [(pixels, background.usual_mm.take(pixels)) for pixels in regions]
        typical_mm = float(np.median(background.usual_mm[::_PROBE_PX, ::_PROBE_PX]))
        self._offset_step = 2 * _FINEST_CORRECTION / typical_mm
        self._most_mm = np.minimum(MAX_DRIFT * self._probed_mm, min(0.6 * height_mm, 100))
        self._finest_mm = min(_FINEST_CORRECTION * typical_mm, 0.1 * height_mm)

        margin_mm = np.maximum(4 * background.noise_mm, 1.5 * background.least_mm)
        steady = fixed & (scene.high_mm - scene.low_mm < 2 * margin_mm)
        steady |= (scene.surface_mm == 0) & ~background.given_up
        self._shake = ShakeFollower(scene.surface_mm, steady, margin_mm, scene.lens)

        x, y, width, height = cv2.boundingRect(background.given_up.view(np.uint8))
        self._own_box = box = np.s_[y : y + height, x : x + width]
        self._own_near_mm = np.maximum(background.own_near_mm[box], 1)
        self._own_usual_mm = as_depth(np.rint(background.usual_mm[box]))

    def steadied(self, raw_mm: DepthMap) -> DepthMap:
        """Return the depth without the offset, the shake and the drift."""
        depth_mm = self._without_offset(raw_mm)
        self.shift_px = self._shake.shift_px(depth_mm)
        if any(self.shift_px):
            # A shift changes the depth of a steep wall as an offset does, so measure that again.
            depth_mm = self._without_offset(shifted_back(raw_mm, self.shift_px))
        return self._without_drift(depth_mm)

    def without_machine(self, depth_mm: DepthMap) -> DepthMap:
        """Return the depth with the taught surface in place of what is in the machine's space."""
        if not self._own_near_mm.size:
            return depth_mm
        box, depth_mm = self._own_box, depth_mm.copy()
        own = cv2.inRange(depth_mm[box], self._own_near_mm, self._background.own_far_mm[box])
        np.copyto(depth_mm[box], self._own_usual_mm, where=own > 0)
        return depth_mm

    def _without_offset(self, raw_mm: DepthMap) -> DepthMap:
        self.offset_per_mm = self._find_offset(raw_mm)
        steps = round(self.offset_per_mm / self._offset_step)
        return without_offset(raw_mm, steps * self._offset_step)

    def _find_offset(self, raw_mm: DepthMap) -> float:
        """Measure the offset in the zones and around them, and use the one that reads nearer.

        So neither a hand in a zone nor a board beside it can push the zone's depth away.
        """
        inside, around = (
            offset_per_mm(taught_mm, raw_mm.take(pixels)) for pixels, taught_mm in self._regions
        )
        if around is None:
            return self.offset_per_mm if inside is None else inside
        return around if inside is None else min(inside, around)

    def _without_drift(self, depth_mm: DepthMap) -> DepthMap:
        error_mm = self._probed_mm - self._probe(depth_mm)
        # Drift away from the camera would hide things, so more of that is corrected.
        error_mm[(error_mm > self._most_mm) | (error_mm < -_FARTHER * self._most_mm)] = 0
        drift = cv2.medianBlur((error_mm + _NO_DRIFT + 0.5).astype(np.uint8), _DRIFT_PROBES)
        least, most = cv2.minMaxLoc(drift)[:2]
        if max(_NO_DRIFT - least, most - _NO_DRIFT) <= self._finest_mm:
            return depth_mm
        # Unsigned throughout, as OpenCV adds mixed types five times slower.
        drift_mm = cv2.resize(drift.astype(np.uint16), depth_mm.shape[::-1])
        corrected_mm = cv2.subtract(cv2.add(depth_mm, drift_mm), np.array([float(_NO_DRIFT)]))
        corrected_mm *= depth_mm > 0
        return corrected_mm

    def _probe(self, depth_mm: NDArray[Any]) -> NDArray[Any]:
        return cv2.resize(depth_mm, self._probes_px, interpolation=cv2.INTER_NEAREST).astype("f4")
