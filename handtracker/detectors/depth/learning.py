"""Learns from frames of the empty scene what each depth pixel normally reads."""

import math
from collections.abc import Iterable
from itertools import islice
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.detectors.depth.coverage import FEW_FRAMES, as_depth, square
from handtracker.detectors.picture import thumbnails
from handtracker.detectors.scene import TaughtScene, on_grid
from handtracker.errors import InputError
from handtracker.frames import Capture, DepthMap, Intrinsics
from handtracker.geometry.bench_plane import fit_bench

TEACHING_FRAMES = 60
MAX_TEACHING_FRAMES = 300  # they are all held in memory
SETTLING_FRAMES = 15  # to skip first on a live camera, while its exposure settles

_MAX_GRID_PX = 848  # finer depth is thinned: it costs time, and stereo holds no more detail
_MAX_LOST_SHARE = 0.1
_MOVE_SIGMAS = 8
_MIN_MOVE = 0.015  # of the distance
_LARGER_THAN_SPECKLE = square(7)
_NOISE_WINDOW_PX = 17
_NOISE_LEVELS = 24  # the typical noise, on the 8-bit scale that a wide median filter needs


def learn(
    frames: Iterable[Capture], device_id: str | None = None, count: int = TEACHING_FRAMES
) -> TaughtScene:
    """From the first `count` frames, or from as many as there are."""
    first, readings, pictures = _collect(islice(frames, count))
    ordered = np.sort(readings, axis=0)  # missing readings come first
    missing = np.count_nonzero(readings == 0, axis=0)

    def quantile(share: float) -> DepthMap:
        rank = missing + np.rint(share * (len(readings) - 1 - missing)).astype(int)
        return np.take_along_axis(ordered, np.minimum(rank, len(readings) - 1)[None], axis=0)[0]

    surface_mm = quantile(0.5)
    if not surface_mm.any():
        raise InputError("The depth has no readings: check the lenses, the light and the distance.")
    low_mm, high_mm = quantile(0.05), quantile(0.95)
    typical_mm = _typical_noise_mm(surface_mm, (high_mm - low_mm) / 3.3)
    move_mm = np.maximum(_MOVE_SIGMAS * typical_mm, _MIN_MOVE * surface_mm.astype(np.float32))
    moving, dropping = _unrest(readings, surface_mm, move_mm)
    surface_mm, noise_mm = _mean_and_noise_mm(readings, surface_mm, move_mm)
    if len(readings) < FEW_FRAMES:  # what time cannot average out, neighbours must
        surface_mm = np.where(surface_mm, cv2.medianBlur(surface_mm, 5), surface_mm)
    intrinsics = first.intrinsics or Intrinsics.guess(*first.size_px)
    thumbnail, anchors_px = thumbnails.learn_anchors(pictures)
    return TaughtScene(
        intrinsics=intrinsics,
        device_id=device_id,
        simulated=first.simulated,
        frames=len(readings),
        bench=fit_bench(surface_mm, intrinsics.resized(*surface_mm.shape[::-1])),
        surface_mm=surface_mm,
        low_mm=low_mm,
        high_mm=high_mm,
        noise_mm=_pooled(noise_mm, typical_mm).astype(np.float16),
        patchy=dropping | (missing > max(1, _MAX_LOST_SHARE * len(readings))) | (surface_mm == 0),
        moving=moving,
        thumbnail=thumbnail,
        anchors_px=anchors_px,
    )


def _collect(frames: Iterable[Capture]) -> tuple[Capture, NDArray[Any], list[NDArray[Any]]]:
    first, readings, pictures = None, [], []
    for frame in frames:
        if frame.depth_mm is None:
            raise InputError(
                "Teaching needs depth, and this source has none: use a stereo camera, "
                'or give the zones detect = "hands".'
            )
        if first is None:
            first, (height, width) = frame, frame.depth_mm.shape
            step = math.ceil(max(height, width) / _MAX_GRID_PX)
            size_px = (math.ceil(width / step), math.ceil(height / step))
        if frame.size_px != first.size_px:
            raise InputError("The pictures change in size: teach from one camera's frames.")
        readings.append(on_grid(frame.depth_mm, size_px))
        if frame.image is not None:
            pictures.append(thumbnails.shrink(frame.image))
    if first is None:
        raise InputError("There are no frames to teach from: check the source.")
    return first, np.stack(readings), pictures


def _typical_noise_mm(surface_mm: DepthMap, spread_mm: NDArray[Any]) -> NDArray[Any]:
    """What this sensor's noise should be at each pixel, if it grows with distance squared."""
    squares = np.square(surface_mm, dtype=np.float32)
    seen = surface_mm > 0
    return np.maximum(float(np.quantile(spread_mm[seen] / squares[seen], 0.75)) * squares, 0.5)


def _unrest(
    readings: NDArray[Any], median_mm: DepthMap, move_mm: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Where, in any frame, a whole patch moved, and where one lost its depth."""
    moving, dropping = np.zeros((2, *median_mm.shape), bool)
    for depth_mm in readings:
        lost = depth_mm == 0
        moving |= _patches((cv2.absdiff(depth_mm, median_mm) > move_mm) & ~lost)
        dropping |= _patches(lost)
    return moving, dropping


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


def _patches(mask: NDArray[Any]) -> NDArray[Any]:
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, _LARGER_THAN_SPECKLE) > 0


def _pooled(noise_mm: NDArray[Any], typical_mm: NDArray[Any]) -> NDArray[Any]:
    """A local median: steadier than one pixel's few readings, and not swayed by edges."""
    levels = cv2.convertScaleAbs(noise_mm / typical_mm, alpha=_NOISE_LEVELS)
    return np.minimum(cv2.medianBlur(levels, _NOISE_WINDOW_PX) * typical_mm / _NOISE_LEVELS, 6e4)
