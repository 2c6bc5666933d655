"""Learns from frames of the empty scene what each depth pixel normally reads."""

import math
from collections.abc import Iterable
from itertools import islice
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.detectors.depth.background import PATCH_PX, as_depth, square
from handtracker.detectors.picture import thumbnails
from handtracker.detectors.scene import TaughtScene, on_grid
from handtracker.errors import InputError
from handtracker.frames import Capture, DepthMap, Intrinsics
from handtracker.geometry.bench_plane import fit_bench
from handtracker.settings import StereoSetup

TEACHING_FRAMES = 60
FEW_FRAMES = 10  # too few to measure noise well
MAX_TEACHING_FRAMES = 300  # they are all held in memory

_MAX_GRID_PX = 848  # finer depth is thinned: it costs time, and stereo holds no more detail
_FIELD_OF_VIEW_DEG = (10, 170)
_MAX_LOST_SHARE = 0.4
_MOVE_SIGMAS = 5  # a larger change is a thing that moved, and must not pass for noise
_MIN_MOVE = 0.015  # of the distance
_HOLE_SIDES_PX = (3, 4, 5, 6, 7, 9, 11, 14, 18, 24, 32, 48)
_CYCLE_SAMPLES = 120
_GRAIN_WINDOW_PX = 9
_NOISE_WINDOW_PX = 17
_NOISE_LEVELS = 24  # the typical noise, on the 8-bit scale that a wide median filter needs


def learn(
    frames: Iterable[Capture], device_id: str | None = None, count: int = TEACHING_FRAMES
) -> TaughtScene:
    """From the first `count` frames of a still scene, or from as many as there are."""
    learner = Learner()
    for frame in islice(frames, count):
        learner.add(frame)
    return learner.scene(device_id)


class Learner:
    """Makes a `TaughtScene`. Of a `cycle`, it takes any number of frames, and keeps a sample."""

    def __init__(self, cycle: bool = False) -> None:
        self.frames, self._cycle, self._every = 0, cycle, 1
        self._first: Capture | None = None
        self._readings: list[DepthMap] = []
        self._pictures: list[NDArray[Any]] = []

    def add(self, frame: Capture) -> None:
        if frame.depth_mm is None:
            raise InputError(
                "Teaching needs depth, and this source has none: use a stereo camera, "
                'or give the zones detect = "hands".'
            )
        if self._first is None:
            self._begin(frame, frame.depth_mm)
        elif frame.size_px != self._first.size_px:
            raise InputError("The pictures change in size: teach from one camera's frames.")
        depth_mm = on_grid(frame.depth_mm, self._size_px)
        self._note_extremes(depth_mm)
        if self.frames % self._every == 0:
            self._readings.append(depth_mm)
            if frame.image is not None:
                self._pictures.append(thumbnails.shrink(frame.image))
        self.frames += 1
        if self._cycle and len(self._readings) >= _CYCLE_SAMPLES:
            del self._readings[1::2], self._pictures[1::2]
            self._every *= 2

    def scene(self, device_id: str | None = None, stereo: StereoSetup | None = None) -> TaughtScene:
        if (first := self._first) is None:
            raise InputError("There are no frames to teach from: check the source.")
        readings = np.stack(self._readings)
        ordered = np.sort(readings, axis=0)  # missing readings come first
        missing = np.count_nonzero(readings == 0, axis=0)

        def quantile(share: float) -> DepthMap:
            rank = missing + np.rint(share * (len(readings) - 1 - missing)).astype(int)
            return np.take_along_axis(ordered, np.minimum(rank, len(readings) - 1)[None], 0)[0]

        median_mm, low_mm, high_mm = quantile(0.5), quantile(0.05), quantile(0.95)
        if not median_mm.any():
            raise InputError(
                "The depth has no readings: check the lenses, the light and the distance."
            )
        typical_mm = _typical_noise_mm(median_mm, (high_mm - low_mm) / 3.3, self._cycle)
        move_mm = np.maximum(_MOVE_SIGMAS * typical_mm, _MIN_MOVE * median_mm.astype(np.float32))
        surface_mm, noise_mm = _mean_and_noise_mm(readings, median_mm, move_mm)
        noise_mm = _pooled(noise_mm, typical_mm, len(readings))
        intrinsics = first.intrinsics or Intrinsics.guess(*first.size_px)
        thumbnail, anchors_px = thumbnails.learn_anchors(self._pictures)
        return TaughtScene(
            intrinsics=intrinsics,
            device_id=device_id,
            stereo=stereo,
            simulated=first.simulated,
            frames=self.frames,
            bench=fit_bench(surface_mm, intrinsics.resized(*self._size_px)),
            surface_mm=surface_mm,
            low_mm=low_mm,
            high_mm=high_mm,
            noise_mm=noise_mm.astype(np.float16),
            patchy=missing > _MAX_LOST_SHARE * len(readings),
            peak_mm=self._peak_mm.copy(),
            pit_mm=self._pit_mm.copy(),
            hole_px=self._hole_px.copy(),
            step_per_mm=_step_per_mm(readings[0]),
            grain_px=_grain_px(readings, surface_mm, noise_mm),
            cycle=self._cycle,
            thumbnail=thumbnail,
            anchors_px=anchors_px,
        )

    def _begin(self, frame: Capture, depth_mm: DepthMap) -> None:
        _check_lens(frame.intrinsics or Intrinsics.guess(*frame.size_px))
        self._first, (height, width) = frame, depth_mm.shape
        step = math.ceil(max(height, width) / _MAX_GRID_PX)
        self._size_px = (math.ceil(width / step), math.ceil(height / step))
        self._pit_mm = np.zeros(self._size_px[::-1], np.uint16)
        self._peak_mm = ~self._pit_mm
        self._hole_px = np.zeros(self._size_px[::-1], np.uint8)

    def _note_extremes(self, depth_mm: DepthMap) -> None:
        patch, lost = square(PATCH_PX), (depth_mm == 0).view(np.uint8)
        # Less 1, a missing reading wraps round to the farthest.
        nearest_mm = cv2.morphologyEx(depth_mm - np.uint16(1), cv2.MORPH_CLOSE, patch)
        np.minimum(self._peak_mm, nearest_mm, out=self._peak_mm)
        farthest_mm = cv2.morphologyEx(depth_mm, cv2.MORPH_OPEN, patch)
        np.maximum(self._pit_mm, farthest_mm, out=self._pit_mm)
        for side_px in _HOLE_SIDES_PX:
            corners = cv2.erode(lost, square(side_px), anchor=(0, 0), borderValue=(0,))
            if not cv2.countNonZero(corners):
                break
            covered = cv2.dilate(corners, square(side_px), anchor=(side_px - 1, side_px - 1))
            np.maximum(self._hole_px, covered * np.uint8(side_px), out=self._hole_px)


def _check_lens(lens: Intrinsics) -> None:
    for focal_px in (lens.fx, lens.fy):
        view_deg = 2 * math.degrees(math.atan(lens.width / 2 / focal_px))
        if not _FIELD_OF_VIEW_DEG[0] <= view_deg <= _FIELD_OF_VIEW_DEG[1]:
            raise InputError(
                f"A focal length of {focal_px:g} would see {view_deg:.3g} degrees, as no depth "
                "camera does: give fx and fy in pixels of the colour picture."
            )


def _typical_noise_mm(surface_mm: DepthMap, spread_mm: NDArray[Any], cycle: bool) -> NDArray[Any]:
    """What this sensor's noise should be at each pixel, if it grows with distance squared."""
    squares = np.square(surface_mm, dtype=np.float32)
    seen = surface_mm > 0
    share = 0.5 if cycle else 0.75  # a machine may sweep much of the picture
    return np.maximum(float(np.quantile(spread_mm[seen] / squares[seen], share)) * squares, 0.5)


def _mean_and_noise_mm(
    readings: NDArray[Any], median_mm: DepthMap, move_mm: NDArray[Any]
) -> tuple[DepthMap, NDArray[Any]]:
    """Of the readings near the median. Unlike the median, their mean has no disparity steps."""
    sums, squares, counts = np.zeros((3, *median_mm.shape), np.float32)
    for depth_mm in readings:
        error_mm = np.subtract(depth_mm, median_mm, dtype=np.float32)
        steady = np.abs(error_mm) <= move_mm
        error_mm *= steady
        sums += error_mm
        squares += np.square(error_mm)
        counts += steady
    variance = np.maximum(squares - sums**2 / counts, 0) / np.maximum(counts - 1, 1)
    return as_depth(np.rint(median_mm + sums / counts)), np.sqrt(variance)


def _pooled(noise_mm: NDArray[Any], typical_mm: NDArray[Any], frames: int) -> NDArray[Any]:
    """A local median: steadier than one pixel's few readings, and not swayed by edges."""
    levels = cv2.convertScaleAbs(noise_mm / typical_mm, alpha=_NOISE_LEVELS)
    pooled_mm = cv2.medianBlur(levels, _NOISE_WINDOW_PX) * typical_mm / _NOISE_LEVELS
    usual_share = (1 - 2 / (9 * max(frames - 1, 1))) ** 1.5  # few readings mostly spread too little
    return np.minimum(pooled_mm / usual_share, 6e4)


def _step_per_mm(depth_mm: DepthMap) -> float:
    """Disparity comes in equal steps, even where no pixel flipped during teaching."""
    values_mm, counts = np.unique(depth_mm[depth_mm > 0], return_counts=True)
    steps = -np.diff(1 / values_mm[counts >= PATCH_PX**2])
    return float(np.median(steps)) if len(steps) >= 5 else 0.0


def _grain_px(readings: NDArray[Any], surface_mm: DepthMap, noise_mm: NDArray[Any]) -> float:
    """From how little of the noise goes when a window of it is averaged."""
    alone = together = 1e-9
    for depth_mm in readings[:: 1 + len(readings) // 8]:
        errors = np.subtract(depth_mm, surface_mm, dtype=np.float32) / np.maximum(noise_mm, 0.3)
        errors[np.abs(errors) > 4] = 0
        alone += float(np.square(errors).mean())
        together += float(np.square(cv2.blur(errors, (_GRAIN_WINDOW_PX,) * 2)).mean())
    return _GRAIN_WINDOW_PX / math.sqrt(max(alone / together - 1, 0.01))
