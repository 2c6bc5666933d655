"""Follows objects from one depth frame to the next, so that a fast one cannot slip through."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.detectors.depth.rays import Rays
from handtracker.frames import Intrinsics
from handtracker.geometry.volume import Solid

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
        cls, time_s: float, grid: NDArray[Any], z_mm: NDArray[Any], lens: Intrinsics, step: int
    ) -> "Sample":
        """Make a sample. `grid` and `z_mm` hold every `step`th pixel of the lens's picture."""
        grid = grid > 0
        cells = np.flatnonzero(grid)
        rows, columns = np.divmod(cells, grid.shape[1])
        pixels = step * np.stack([columns, rows], axis=1) + 0.5
        return cls(time_s, grid, cells, lens.to_camera(pixels, z_mm[rows, columns]))

    @cached_property
    def labels(self) -> NDArray[Any]:
        """For each point, the number of the object that it belongs to."""
        return cv2.connectedComponents(self.grid.view(np.uint8))[1].ravel()[self.cells]

    def touching(self, cells: NDArray[Any]) -> NDArray[Any]:
        """Return, for each point, whether its object covers any of these cells."""
        touched = np.isin(self.cells, cells, kind="table")
        return np.isin(self.labels, self.labels[touched], kind="table")


def is_seen_twice(suspect: Sample, beside: Sample, other: Sample) -> bool:
    """Say whether the `other` frame holds an object that the `suspect` came from, or became.

    `beside` is everything in the suspect's own frame. What is still there, apart from the
    suspect, is a bystander.
    """
    bystanders = beside.cells[~beside.touching(suspect.cells)]
    points_mm = other.points_mm[~other.touching(bystanders)]
    if not len(points_mm):
        return False
    places_mm = _thinned(suspect.points_mm, _MAX_PATHS)
    ways_mm = points_mm[_nearest(places_mm, points_mm)] - places_mm
    return bool(np.linalg.norm(ways_mm, axis=1).min() <= _reach_mm(suspect, other))


def crossed(before: Sample, now: Sample, zones: dict[str, Rays], lens: Intrinsics) -> set[str]:
    """Return the zones that something passed through between these frames, unseen in them.

    Each point that came or went is joined to the nearest one in the other frame. That is the
    shortest way that it can have taken.
    """
    if not (len(before.cells) and len(now.cells)):
        return set()
    volumes, reach_mm = [zone.volume for zone in zones.values()], _reach_mm(before, now)
    # Each way is a pair of indices: of a point in `before`, and of one in `now`.
    went, came = _ways(before, now, volumes), _ways(now, before, volumes)
    sources, targets = np.concatenate([went, came[::-1]], axis=1)
    start, end = before.points_mm[sources], now.points_mm[targets]
    possible = np.linalg.norm(end - start, axis=1) <= reach_mm
    possible &= np.any([volume.may_cross(start, end) for volume in volumes], axis=0)
    if np.count_nonzero(possible) < _MIN_PATHS:
        return set()
    # A blob of noise that comes or goes has not flown out of something that is still there.
    possible &= before.touching(now.cells)[sources] == now.touching(before.cells)[targets]
    start, end = start[possible], end[possible]
    return {name for name, zone in zones.items() if _count(start, end, zone, lens) >= _MIN_PATHS}


def _reach_mm(one: Sample, other: Sample) -> float:
    return MAX_SPEED_MM_S * min(abs(one.time_s - other.time_s), MAX_GAP_S)


def _ways(one: Sample, other: Sample, volumes: list[Solid]) -> NDArray[Any]:
    """Return the indices (2, N) of points that only `one` has, and of the `other`'s nearest."""
    changed = np.flatnonzero(~other.grid.ravel()[one.cells])
    if len(changed) > _MAX_PATHS:
        points_mm = one.points_mm[changed]
        gaps_mm = np.min([volume.at_least_mm(points_mm) for volume in volumes], axis=0)
        changed = _thinned(changed[gaps_mm < _reach_mm(one, other)], _MAX_PATHS)
    return np.stack([changed, _nearest(one.points_mm[changed], other.points_mm)])


def _thinned(values: NDArray[Any], limit: int) -> NDArray[Any]:
    return values[:: 1 + len(values) // limit]


def _nearest(points: NDArray[Any], targets: NDArray[Any]) -> NDArray[Any]:
    """Return the index of the nearest target to each point, among a sample of the targets."""
    if not len(points):
        return np.zeros(0, int)
    indices = _thinned(np.arange(len(targets)), _MAX_TARGETS)
    pairs = (points.astype(np.float32), targets[indices].astype(np.float32))
    _, nearest = cv2.batchDistance(*pairs, cv2.CV_32F, normType=cv2.NORM_L2SQR, K=1)
    return indices[nearest[:, 0].astype(int)]


def _count(start: NDArray[Any], end: NDArray[Any], zone: Rays, lens: Intrinsics) -> int:
    """Count the paths that lead from outside the zone, through it, to the outside."""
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
