"""Finds what passed through a zone between two depth frames, without being seen in it."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.detectors.depth.coverage import Rays
from handtracker.frames import Intrinsics

MAX_SPEED_MM_S = 4000.0  # twice the hand speed of ISO 13855
MAX_GAP_S = 0.25  # frames farther apart allow no longer paths than this does

_MAX_PATHS = 96
_MAX_TARGETS = 600
_MIN_PATHS = 2
_MAX_STEPS = 256


@dataclass(frozen=True, eq=False)
class Sample:
    """The objects in one frame, as points on a sparse grid of pixels."""

    time_s: float
    grid: NDArray[Any]
    """True where there is an object."""
    cells: NDArray[Any]
    """The flat index into `grid` of each point."""
    points_mm: NDArray[Any]

    @classmethod
    def of(
        cls, time_s: float, objects: NDArray[Any], z_mm: NDArray[Any], lens: Intrinsics, step: int
    ) -> "Sample":
        grid = objects[::step, ::step] > 0
        cells = np.flatnonzero(grid)
        rows, columns = (step * index for index in np.divmod(cells, grid.shape[1]))
        pixels = np.stack([columns, rows], axis=1) + 0.5
        return cls(time_s, grid, cells, lens.to_camera(pixels, z_mm[rows, columns]))


def crossed(before: Sample, now: Sample, zones: dict[str, Rays], lens: Intrinsics) -> set[str]:
    """Each point that came or went is joined to the nearest one in the other frame. That is the
    shortest way it can have taken: if that leads through a zone, the zone was crossed."""
    if not (len(before.cells) and len(now.cells) and zones):
        return set()
    reach_mm = MAX_SPEED_MM_S * min(now.time_s - before.time_s, MAX_GAP_S)
    volumes = [zone.volume for zone in zones.values()]
    starts, ends = [], []
    for one, other in ((now, before), (before, now)):
        changed = one.points_mm[~other.grid.ravel()[one.cells]]
        if len(changed) > _MAX_PATHS:
            gaps_mm = np.min([volume.at_least_mm(changed) for volume in volumes], axis=0)
            changed = _thinned(changed[gaps_mm < reach_mm], _MAX_PATHS)
        starts.append(changed)
        ends.append(_nearest(changed, _thinned(other.points_mm, _MAX_TARGETS)))
    start, end = np.concatenate(starts), np.concatenate(ends)
    possible = np.linalg.norm(end - start, axis=1) <= reach_mm
    start, end = start[possible], end[possible]
    return {name for name, zone in zones.items() if _count(start, end, zone, lens) >= _MIN_PATHS}


def _thinned(points: NDArray[Any], limit: int) -> NDArray[Any]:
    return points[:: 1 + len(points) // limit]


def _nearest(points: NDArray[Any], targets: NDArray[Any]) -> NDArray[Any]:
    if not len(points):
        return points
    pairs = (points.astype(np.float32), targets.astype(np.float32))
    _, nearest = cv2.batchDistance(*pairs, cv2.CV_32F, normType=cv2.NORM_L2SQR, K=1)
    return targets[nearest[:, 0].astype(int)]


def _count(start: NDArray[Any], end: NDArray[Any], zone: Rays, lens: Intrinsics) -> int:
    """How many of the paths lead from outside the zone, through it, to the outside."""
    through = zone.volume.may_cross(start, end)
    if np.count_nonzero(through) < _MIN_PATHS:
        return 0
    start, end = start[through], end[through]
    longest_px = np.abs(lens.to_picture(end) - lens.to_picture(start)).max()
    shares = np.linspace(0, 1, int(np.clip(2 * longest_px, 8, _MAX_STEPS)))[:, None, None]
    points = start + shares * (end - start)
    x, y = lens.to_picture(points).astype(int).transpose(2, 0, 1)
    inside = (zone.enters_mm[y, x] <= points[..., 2]) & (points[..., 2] <= zone.leaves_mm[y, x])
    return int(np.count_nonzero(inside.any(axis=0) & ~inside[0] & ~inside[-1]))
