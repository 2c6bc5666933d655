"""Learns from frames of the empty scene what each depth pixel normally reads."""

import math
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.detectors.depth.background import PATCH_PX, Mask, as_depth, square
from handtracker.detectors.depth.correction import shifted_back
from handtracker.detectors.picture import thumbnails
from handtracker.detectors.scene import TaughtScene, on_grid
from handtracker.errors import InputError
from handtracker.frames import Capture, DepthMap, Intrinsics
from handtracker.geometry.bench_plane import fit_bench
from handtracker.settings import StereoSetup

TEACHING_FRAMES = 60
FEW_FRAMES = 10  # too few to measure noise well

_MAX_GRID_PX = 848  # finer depth is thinned: it costs time, and stereo holds no more detail
_FIELD_OF_VIEW_DEG = (10, 170)
_MAX_LOST_SHARE = 0.4
_MOVE_SIGMAS = 5  # a larger change is a thing that moved, and must not pass for noise
_MIN_MOVE = 0.015  # of the distance
_HOLE_SIDES_PX = (3, 4, 5, 6, 7, 9, 11, 14, 18, 24, 32, 48)
_MOST_SAMPLES = 120
_GRAIN_WINDOW_PX = 9
_NOISE_WINDOW_PX = 17
_NOISE_LEVELS = 24  # the typical noise, on the 8-bit scale that a wide median filter needs


def learn(
    frames: Iterable[Capture], device_id: str | None = None, count: int = TEACHING_FRAMES
) -> TaughtScene:
    """Learn a still scene from its first `count` frames, or from as many as there are."""
    learner = Learner()
    for frame in islice(frames, count):
        learner.add(frame)
    return learner.scene(device_id)


class Extremes:
    """Records for each pixel its nearest and farthest reading, and its widest hole.

    No formula describes real noise, so what it has done is kept as it was.
    """

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.pit_mm = np.zeros(shape, np.uint16)
        self.peak_mm = ~self.pit_mm
        self.hole_px = np.zeros(shape, np.uint8)

    def note(self, depth_mm: DepthMap) -> None:
        """Take in a frame. Only what is as wide as a patch of the stereo matcher counts."""
        patch, lost = square(PATCH_PX), (depth_mm == 0).view(np.uint8)
        # Less 1, a missing reading wraps round to the farthest.
        nearest_mm = cv2.morphologyEx(depth_mm - np.uint16(1), cv2.MORPH_CLOSE, patch)
        np.minimum(self.peak_mm, nearest_mm, out=self.peak_mm)
        farthest_mm = cv2.morphologyEx(depth_mm, cv2.MORPH_OPEN, patch)
        np.maximum(self.pit_mm, farthest_mm, out=self.pit_mm)
        for side_px in _HOLE_SIDES_PX:
            corners = cv2.erode(lost, square(side_px), anchor=(0, 0), borderValue=(0,))
            if not cv2.countNonZero(corners):
                break
            covered = cv2.dilate(corners, square(side_px), anchor=(side_px - 1, side_px - 1))
            np.maximum(self.hole_px, covered * np.uint8(side_px), out=self.hole_px)

    def note_false_evidence(self, depth_mm: DepthMap, evidence: Mask) -> None:
        """Take in the pixels that stopped the machine for nothing, however narrow they are."""
        read, lost = (evidence > 0) & (depth_mm > 0), (evidence > 0) & (depth_mm == 0)
        np.minimum(self.peak_mm, depth_mm, out=self.peak_mm, where=read)
        np.maximum(self.pit_mm, depth_mm, out=self.pit_mm, where=read)
        self.hole_px[lost] = _HOLE_SIDES_PX[-1]

    def added_to(self, scene: TaughtScene) -> TaughtScene:
        """Return the scene as if its teaching had seen these extremes too."""
        return replace(
            scene,
            peak_mm=np.minimum(scene.peak_mm, self.peak_mm),
            pit_mm=np.maximum(scene.pit_mm, self.pit_mm),
            hole_px=np.maximum(scene.hole_px, self.hole_px),
        )


class Learner:
    """Makes a `TaughtScene` from any number of frames.

    The usual depth and its noise come from an even sample of them, and the extremes from all.
    In a `cycle`, a frame that the machine has shaken is shifted back first.
    """

    def __init__(self, cycle: bool = False) -> None:
        self.frames, self._cycle, self._every = 0, cycle, 1
        self._first: Capture | None = None
        self._readings: list[DepthMap] = []
        self._pictures: list[NDArray[Any]] = []
        self._corners: thumbnails.Corners | None = None

    def check(self, frame: Capture) -> None:
        """Raise InputError unless it could learn from this frame."""
        if frame.depth_mm is None:
            raise InputError(
                "Teaching needs depth, and this source has none: use a stereo camera, "
                'or give the zones detect = "hands".'
            )
        if self._first is None:
            self._begin(frame, frame.depth_mm)
        elif frame.size_px != self._first.size_px:
            raise InputError("The pictures change in size: teach from one camera's frames.")

    def add(self, frame: Capture) -> None:
        self.check(frame)
        assert frame.depth_mm is not None
        depth_mm = on_grid(frame.depth_mm, self._size_px)
        thumbnail = None if frame.image is None else thumbnails.shrink(frame.image)
        shift_px = self._shift_px(thumbnail) if self._cycle and thumbnail is not None else (0, 0)
        depth_mm = shifted_back(depth_mm, shift_px)
        self._extremes.note(depth_mm)
        if self.frames % self._every == 0:
            self._readings.append(depth_mm)
            if thumbnail is not None and shift_px == (0, 0):
                self._pictures.append(thumbnail)
        self.frames += 1
        if len(self._readings) >= _MOST_SAMPLES:
            del self._readings[1::2], self._pictures[1::2]
            self._every *= 2

    def scene(self, device_id: str | None = None, stereo: StereoSetup | None = None) -> TaughtScene:
        if (first := self._first) is None or not self.frames:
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
            peak_mm=self._extremes.peak_mm.copy(),
            pit_mm=self._extremes.pit_mm.copy(),
            hole_px=self._extremes.hole_px.copy(),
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
        self._extremes = Extremes(self._size_px[::-1])

    def _shift_px(self, thumbnail: NDArray[Any]) -> tuple[int, int]:
        """Return the shake, from the picture. In depth, the machine's edges are not yet known."""
        self._corners = self._corners or thumbnails.Corners(thumbnail)
        x, y = self._corners.shift_px(thumbnail) * self._size_px[0] / thumbnail.shape[1]
        return (round(x), round(y)) if math.hypot(x, y) > 1 else (0, 0)


def _check_lens(lens: Intrinsics) -> None:
    for focal_px in (lens.fx, lens.fy):
        view_deg = 2 * math.degrees(math.atan(lens.width / 2 / focal_px))
        if not _FIELD_OF_VIEW_DEG[0] <= view_deg <= _FIELD_OF_VIEW_DEG[1]:
            raise InputError(
                f"A focal length of {focal_px:g} would see {view_deg:.3g} degrees, as no depth "
                "camera does: give fx and fy in pixels of the colour picture."
            )


def _typical_noise_mm(surface_mm: DepthMap, spread_mm: NDArray[Any], cycle: bool) -> NDArray[Any]:
    """Return what this sensor's noise should be, if it grows with distance squared."""
    squares = np.square(surface_mm, dtype=np.float32)
    seen = surface_mm > 0
    share = 0.5 if cycle else 0.75  # a machine may sweep much of the picture
    return np.maximum(float(np.quantile(spread_mm[seen] / squares[seen], share)) * squares, 0.5)


def _mean_and_noise_mm(
    readings: NDArray[Any], median_mm: DepthMap, move_mm: NDArray[Any]
) -> tuple[DepthMap, NDArray[Any]]:
    """Return the mean and noise of the readings near the median. The mean has no steps."""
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
    """Return a local median, which is steadier than one pixel's few readings."""
    levels = cv2.convertScaleAbs(noise_mm / typical_mm, alpha=_NOISE_LEVELS)
    pooled_mm = cv2.medianBlur(levels, _NOISE_WINDOW_PX) * typical_mm / _NOISE_LEVELS
    usual_share = (1 - 2 / (9 * max(frames - 1, 1))) ** 1.5  # few readings mostly spread too little
    return np.minimum(pooled_mm / usual_share, 6e4)


def _step_per_mm(depth_mm: DepthMap) -> float:
    """Return the step between disparities, even where no pixel changed during teaching."""
    values_mm, counts = np.unique(depth_mm[depth_mm > 0], return_counts=True)
    steps = -np.diff(1 / values_mm[counts >= PATCH_PX**2])
    return float(np.median(steps)) if len(steps) >= 5 else 0.0


def _grain_px(readings: NDArray[Any], surface_mm: DepthMap, noise_mm: NDArray[Any]) -> float:
    """Return the width over which noise is alike, from how little averaging takes away."""
    alone = together = 1e-9
    for depth_mm in readings[:: 1 + len(readings) // 8]:
        errors = np.subtract(depth_mm, surface_mm, dtype=np.float32) / np.maximum(noise_mm, 0.3)
        errors[np.abs(errors) > 4] = 0
        alone += float(np.square(errors).mean())
        together += float(np.square(cv2.blur(errors, (_GRAIN_WINDOW_PX,) * 2)).mean())
    return _GRAIN_WINDOW_PX / math.sqrt(max(alone / together - 1, 0.01))
