"""The plane of the bench, and coordinates on it."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handtracker.frames import DepthMap, Intrinsics

FARTHEST_MM = 65_535.0  # that a depth map can hold

_SAMPLES = 4000
_TRIALS = 200
_FLATNESS = 0.005  # of the distance: how far from the plane a point of the bench may read
_MIN_SHARE = 0.15
_TOOLING_MM = 150  # what stands on the bench in the middle of the picture is no taller
_MAX_TILT_DEG = 80
_WORKING_HEIGHTS_MM = (550, 1300)  # of a bench above the floor
_PARALLEL_DEG = 8
# A surface at that height is the bench if it takes up this much of the picture, or of its middle.
_LARGE_SHARE = 0.25
_CENTRAL_SHARE = 0.15


@dataclass(frozen=True)
class BenchPlane:
    """The bench's plane. Its origin is in the picture's middle: x right, y down, height up."""

    origin_mm: tuple[float, ...]
    up: tuple[float, ...]
    """The bench's normal, as a unit vector in camera space."""

    @property
    def distance_mm(self) -> float:
        """The distance from the lens to the bench, in the middle of the picture."""
        return math.hypot(*self.origin_mm)

    @property
    def tilt_deg(self) -> float:
        """The camera's tilt, which is 0 when it looks straight down at the bench."""
        return math.degrees(math.acos(min(1, -self.up[2])))

    def to_bench(self, points_mm: NDArray[Any]) -> NDArray[Any]:
        """Return points (..., 3) in camera space as x, y and height."""
        return (np.asarray(points_mm) - self.origin_mm) @ self._axes.T

    def to_camera(self, bench_mm: NDArray[Any]) -> NDArray[Any]:
        """Return points (..., 3) given as x, y and height, in camera space."""
        return np.asarray(bench_mm) @ self._axes + self.origin_mm

    def under(self, points_px: NDArray[Any], intrinsics: Intrinsics) -> NDArray[Any]:
        """Return the bench's x and y at pixels (..., 2). Above the horizon they are far away."""
        rays = intrinsics.to_camera(np.asarray(points_px, float), 1.0)
        lens_height_mm = -np.dot(self.origin_mm, self.up)
        descent = np.maximum(-rays @ self.up, lens_height_mm / FARTHEST_MM)
        return self.to_bench(rays * (lens_height_mm / descent)[..., None])[..., :2]

    @cached_property
    def _axes(self) -> NDArray[Any]:
        up = np.array(self.up)
        right = np.array([1.0, 0, 0]) - up[0] * up
        right /= np.linalg.norm(right)
        return np.array([right, np.cross(right, up), up])


def fit_bench(depth_mm: DepthMap, lens: Intrinsics) -> BenchPlane | None:
    """Return the largest flat surface in view or, if that is the floor, the bench on it."""
    rng = np.random.default_rng(0)
    size = np.array(depth_mm.shape[::-1])
    pixels = rng.integers(size, size=(_SAMPLES, 2))
    z_mm = depth_mm[pixels[:, 1], pixels[:, 0]].astype(float)
    points = lens.to_camera(pixels + 0.5, z_mm)[z_mm > 0]
    central = (np.abs(pixels / size - 0.5) < 1 / 6).all(axis=1)[z_mm > 0]
    middle_ray = lens.to_camera(size / 2, 1.0)
    bench = _largest_plane(points, middle_ray, rng)
    if bench is None or not central.any():
        return bench
    if raised := _at_working_height(bench, points, central, middle_ray, rng):
        return raised
    if np.median(bench.to_bench(points[central])[:, 2]) > _TOOLING_MM:
        return _largest_plane(points[central], middle_ray, rng)
    return bench


def _at_working_height(
    floor: BenchPlane,
    points: NDArray[Any],
    central: NDArray[Any],
    middle_ray: NDArray[Any],
    rng: np.random.Generator,
) -> BenchPlane | None:
    """Look for a bench that stands on this floor, and return its plane or None.

    A bench is a level surface at working height that is large, or is in the middle of the picture.
    """
    heights_mm, (lowest_mm, highest_mm) = floor.to_bench(points)[:, 2], _WORKING_HEIGHTS_MM
    raised = points[(lowest_mm < heights_mm) & (heights_mm < highest_mm)]
    bench = _largest_plane(raised, middle_ray, rng)
    if bench is None or np.dot(bench.up, floor.up) < math.cos(math.radians(_PARALLEL_DEG)):
        return None
    above_mm = bench.to_bench(points)[:, 2]
    on_bench = (-2 * _FLATNESS * points[:, 2] < above_mm) & (above_mm < _TOOLING_MM)
    is_main = on_bench.mean() > _LARGE_SHARE or on_bench[central].mean() > _CENTRAL_SHARE
    return bench if is_main else None


def _largest_plane(
    points: NDArray[Any], middle_ray: NDArray[Any], rng: np.random.Generator
) -> BenchPlane | None:
    if len(points) < 30:
        return None
    tolerance_mm = _FLATNESS * points[:, 2]
    a, b, c = points[rng.integers(len(points), size=(3, _TRIALS))]
    normals = np.cross(b - a, c - a)
    spans = np.linalg.norm(normals, axis=1, keepdims=True)
    offsets = np.abs(normals @ points.T - (normals * a).sum(axis=1, keepdims=True))
    agreeing = offsets < tolerance_mm * spans
    on_plane = agreeing[agreeing.sum(axis=1).argmax()]
    if on_plane.mean() < _MIN_SHARE:
        return None
    for _ in range(3):
        centre = points[on_plane].mean(axis=0)
        up = np.linalg.svd(points[on_plane] - centre, full_matrices=False)[2][2]
        on_plane = np.abs((points - centre) @ up) < tolerance_mm
    up *= -np.sign(up @ centre)
    if -up @ middle_ray < math.cos(math.radians(_MAX_TILT_DEG)):
        return None
    origin = middle_ray * (up @ centre) / (up @ middle_ray)
    return BenchPlane(tuple(origin.tolist()), tuple(up.tolist()))
