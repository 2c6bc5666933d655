"""Places a hand's landmarks in camera space, from depth or else from its apparent size."""

import statistics
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from handtracker.frames import DepthMap, Intrinsics
from handtracker.hands import BONES, FINGERS, WRIST

SKIN_TO_JOINT_MM = 8.0
# A reading this far from the hand's own shape is something else: background, or another finger.
ON_HAND_MM = 30.0
MIN_SHARE_ON_HAND = 0.25
# How far measured depth may be from the estimate by size: a child's hand, a large glove.
PLAUSIBLE_SCALE = (0.55, 1.6)
# All the bones of the model's usual hand, end to end. It often takes one for a third smaller.
USUAL_BONES_MM = 640.0

# Depth is read at each landmark, then along each bone and across the palm.
_SPANS = np.array([*((i, i) for i in range(21)), *BONES, (0, 9), (0, 13), (1, 17), (2, 13)])
_AROUND = np.array([(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1)])
_AROUND_MM = 3.0


def locate(
    points_px: NDArray[Any],
    world_mm: NDArray[Any],
    intrinsics: Intrinsics,
    depth_mm: DepthMap | None,
) -> tuple[NDArray[Any] | None, Literal["depth", "size"] | None]:
    """Return the (21, 3) landmarks in mm, and where their distance came from."""
    by_size_mm = _distance_from_size(points_px, world_mm, intrinsics)
    if by_size_mm is None:
        return None, None
    if depth_mm is not None:
        readings_mm = _read_depth(points_px, depth_mm, intrinsics, by_size_mm)
        z_mm = _fit_to_readings(world_mm, readings_mm, by_size_mm)
        if z_mm is not None:
            return intrinsics.to_camera(points_px, z_mm), "depth"
    return intrinsics.to_camera(points_px, np.maximum(by_size_mm + world_mm[:, 2], 1)), "size"


def scale_of_depth(
    points_px: NDArray[Any], world_mm: NDArray[Any], intrinsics: Intrinsics, depth_mm: DepthMap
) -> float | None:
    """Return a hand's measured distance over its distance by size, if its readings agree."""
    if (by_size_mm := _distance_from_size(points_px, world_mm, intrinsics)) is None:
        return None
    scales = _read_depth(points_px, depth_mm, intrinsics, by_size_mm) / by_size_mm
    if np.isnan(scales).mean() > 0.5:
        return None
    scale = float(np.nanmedian(scales))
    return scale if np.mean(np.abs(scales / scale - 1) < 0.2) > 0.5 else None


def _distance_from_size(
    points_px: NDArray[Any], world_mm: NDArray[Any], intrinsics: Intrinsics
) -> float | None:
    spread_mm = _spread(world_mm[:, :2])
    spread = _spread(points_px / (intrinsics.fx, intrinsics.fy))
    return spread_mm / spread if spread > 0 and spread_mm > 0 else None


def _spread(points: NDArray[Any]) -> float:
    return float(np.linalg.norm(points - points.sum(axis=0) / len(points)))


def _read_depth(
    points_px: NDArray[Any], depth_mm: DepthMap, intrinsics: Intrinsics, distance_mm: float
) -> NDArray[Any]:
    """Return nine readings around each span's middle, with NaN where there is none."""
    height, width = depth_mm.shape
    around_px = _AROUND * _AROUND_MM * intrinsics.fx / distance_mm
    places = points_px[_SPANS].mean(axis=1)[:, None] + around_px
    places *= (width / intrinsics.width, height / intrinsics.height)
    x, y = np.floor(places).astype(int).transpose(2, 0, 1)
    readings = depth_mm[y.clip(0, height - 1), x.clip(0, width - 1)]
    usable = (readings > 0) & (x >= 0) & (x < width) & (y >= 0) & (y < height)
    return np.where(usable, readings, np.nan)


def _fit_to_readings(
    world_mm: NDArray[Any], readings_mm: NDArray[Any], by_size_mm: float
) -> NDArray[Any] | None:
    """Return each joint's z, by sliding the model's hand along z until it meets the readings."""
    places_mm = world_mm[_SPANS].mean(axis=1)
    offsets = readings_mm - places_mm[:, 2:]
    low, high = (by_size_mm * scale for scale in PLAUSIBLE_SCALE)
    bones_mm = np.linalg.norm(np.diff(world_mm[np.array(BONES)], axis=1), axis=2).sum()
    high *= max(1.0, USUAL_BONES_MM / bones_mm)
    ordered = np.sort(offsets[(offsets > low) & (offsets < high)])
    # The nearest large group of readings is the hand: the background is always behind it.
    group_sizes = np.searchsorted(ordered, ordered + 2 * ON_HAND_MM) - np.arange(len(ordered))
    large = np.flatnonzero(group_sizes >= MIN_SHARE_ON_HAND * offsets.size)
    if not len(large):
        return None
    offset = np.median(ordered[large[0] : large[0] + group_sizes[large[0]]])
    # The model often tilts a hand wrongly, so fit a slope as well.
    on_hand = np.abs(offsets - offset) <= ON_HAND_MM
    terms = np.column_stack([places_mm[:, :2], np.ones(len(places_mm))])
    plane = np.linalg.lstsq(terms[on_hand.nonzero()[0]], offsets[on_hand], rcond=None)[0]
    expected = (terms @ plane)[:21]
    return (
        world_mm[:, 2]
        + expected
        + _follow_fingers(offsets[:21] - expected[:, None])
        + SKIN_TO_JOINT_MM
    )


def _follow_fingers(offsets_mm: NDArray[Any]) -> list[float]:
    """Return how far each joint is from where the model expects it.

    The model's error grows along a finger, so each joint is judged against the one before it. A
    joint with no reading on the hand takes that one's offset.
    """
    own = [0.0] * 21
    for chain in ((WRIST,), *FINGERS):
        offset = 0.0
        for joint in chain:
            on_hand = [x for x in offsets_mm[joint].tolist() if abs(x - offset) <= ON_HAND_MM]
            own[joint] = offset = statistics.median_low(on_hand) if on_hand else offset
    return own
