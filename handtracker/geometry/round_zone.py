"""Defines round zones, which hold all that is within a distance of a point or of another zone."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.config import Zone
from handtracker.geometry.bench_plane import BenchPlane
from handtracker.geometry.faces import fill_polygon
from handtracker.geometry.volume import Volume, place_zone
from handtracker.intrinsics import Intrinsics

_NEAREST_MM = 1.0
_OUTLINE_PX = 1024  # the resolution at which a silhouette is traced
_RAYS_ACROSS = 160  # finer than a hand, and few enough to follow within a second
_MAX_STEPS = 48
_ARRIVED_MM = 1.0


def place_any_zone(
    zone: Zone, zones: Sequence[Zone], lens: Intrinsics, bench: BenchPlane | None = None
) -> "Volume | RoundZone":
    """Return a zone of any shape in camera space. `zones` has the one that it may be around."""
    core = zone.core(zones)
    radius_mm = (zone.radius_mm or 0) + (0 if core is zone else core.radius_mm or 0)
    if core.radius_mm is not None:
        return RoundZone(np.array(core.centre_mm, float), radius_mm, lens)
    volume = place_zone(core, lens, bench)
    return volume if core is zone else RoundZone(volume, radius_mm, lens)


class RoundZone:
    """All points within `radius_mm` of a core. It answers the same questions as a `Volume`."""

    def __init__(self, core: Volume | NDArray[Any], radius_mm: float, lens: Intrinsics) -> None:
        """Surround a core, which is a zone's volume or, for a ball, a point in camera space."""
        self.core, self.radius_mm, self._lens = core, radius_mm, lens

    @cached_property
    def skin_mm(self) -> NDArray[Any]:
        """Points on a sphere around each corner of the core, as (corners, points, 3)."""
        turn, tilt = np.meshgrid(np.linspace(0, 2 * np.pi, 49), np.linspace(0, np.pi, 25))
        sphere = np.dstack([np.sin(tilt) * np.cos(turn), np.sin(tilt) * np.sin(turn), np.cos(tilt)])
        return self._corners_mm[:, None] + self.radius_mm * sphere.reshape(-1, 3)

    @cached_property
    def outline(self) -> NDArray[Any]:
        """The corners (N, 2) of its silhouette, as fractions of the picture."""
        in_front_mm = np.maximum(self.skin_mm, (-np.inf, -np.inf, _NEAREST_MM))
        spheres = self._lens.to_picture(in_front_mm) / (self._lens.width, self._lens.height)
        silhouette = np.zeros((_OUTLINE_PX, _OUTLINE_PX), np.uint8)
        if isinstance(self.core, Volume):
            fill_polygon(silhouette, self.core.outline * _OUTLINE_PX)
            front, back = np.split(spheres, 2)
            # Each side of the core, once grown, is the hull of the spheres at its four corners.
            parts = np.hstack([front, back, np.roll(front, 1, axis=0), np.roll(back, 1, axis=0)])
        else:
            parts = spheres
        for points in parts:
            hull = cv2.convexHull((points * _OUTLINE_PX).astype(np.float32))
            fill_polygon(silhouette, hull[:, 0])
        contours, _ = cv2.findContours(silhouette, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        if not contours:  # it lies beside the picture
            return np.clip(spheres[0, ::300], 0, 1)
        corners = cv2.approxPolyDP(max(contours, key=cv2.contourArea), 1.0, closed=True)
        return (corners[:, 0] + 0.5) / _OUTLINE_PX

    @property
    def is_in_view(self) -> bool:
        """Always true: a round zone only warns, so it is enough to watch what can be seen."""
        return True

    def distance_mm(self, points_mm: NDArray[Any]) -> NDArray[Any]:
        """Return the distance from each of the points (N, 3), which is 0 inside."""
        return np.maximum(self.from_core_mm(points_mm) - self.radius_mm, 0)

    def from_core_mm(self, points_mm: NDArray[Any]) -> NDArray[Any]:
        """Return the distance of each of the points (N, 3) from the core."""
        if isinstance(self.core, Volume):
            return self.core.distance_mm(points_mm)
        return np.linalg.norm(points_mm - self.core, axis=1)

    def at_least_mm(self, points_mm: NDArray[Any]) -> NDArray[Any]:
        """Return a quick lower bound on `distance_mm`."""
        if isinstance(self.core, Volume):
            return self.core.at_least_mm(points_mm) - self.radius_mm
        return self.distance_mm(points_mm)

    def may_cross(self, starts_mm: NDArray[Any], ends_mm: NDArray[Any]) -> NDArray[Any]:
        """Return False for each straight path that is too short to reach it."""
        lengths_mm = np.linalg.norm(ends_mm - starts_mm, axis=1)
        return self.at_least_mm(starts_mm) + self.at_least_mm(ends_mm) <= lengths_mm

    def depth_range_mm(self, lens: Intrinsics) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return where each pixel's ray first enters and last leaves; inf and 0 if it misses."""
        width = min(lens.width, _RAYS_ACROSS)
        coarse = lens.resized(width, max(round(lens.height * width / lens.width), 1))
        pixels = np.dstack(np.meshgrid(np.arange(coarse.width), np.arange(coarse.height))) + 0.5
        rays = coarse.to_camera(pixels.reshape(-1, 2), 1.0)
        nearest_mm = max(self._corners_mm[:, 2].min() - self.radius_mm, _NEAREST_MM)
        farthest_mm = self._corners_mm[:, 2].max() + self.radius_mm
        enters = self._first_touch_mm(rays, nearest_mm, farthest_mm)
        leaves = self._first_touch_mm(rays, farthest_mm, nearest_mm)
        hits = enters <= leaves  # False where either is NaN
        enters, leaves = (
            cv2.resize(
                np.where(hits, z_mm, miss).reshape(pixels.shape[:2]).astype(np.float32),
                (lens.width, lens.height),
                interpolation=cv2.INTER_NEAREST_EXACT,
            )
            for z_mm, miss in ((enters, np.inf), (leaves, 0))
        )
        return enters, leaves

    def front_pixels(self, lens: Intrinsics) -> NDArray[Any]:
        """Return no pixels: it has no flat near face."""
        return np.zeros((lens.height, lens.width), bool)

    def back_pixels(self, lens: Intrinsics) -> NDArray[Any]:
        """Return no pixels: it has no flat far face under which a gap could be measured."""
        return np.zeros((lens.height, lens.width), bool)

    @property
    def _corners_mm(self) -> NDArray[Any]:
        if isinstance(self.core, Volume):
            return np.vstack([self.core.front_mm, self.core.back_mm])
        return self.core[None]

    def _first_touch_mm(self, rays: NDArray[Any], start_mm: float, end_mm: float) -> NDArray[Any]:
        """Walk along each ray from one depth to another, and return where it first touches.

        Each step is as long as the way to the zone, so it cannot pass through. A ray that misses
        gets NaN. One that is still grazing the zone after the last step counts as touching.
        """
        direction, lengths = np.sign(end_mm - start_mm), np.linalg.norm(rays, axis=1)
        z_mm, walking = np.full(len(rays), float(start_mm)), np.arange(len(rays))
        for _ in range(_MAX_STEPS):
            gaps_mm = self.distance_mm(rays[walking] * z_mm[walking, None])
            z_mm[walking] += direction * gaps_mm / lengths[walking]
            missed = direction * (z_mm[walking] - end_mm) > 0
            z_mm[walking[missed]] = np.nan
            walking = walking[(gaps_mm > _ARRIVED_MM) & ~missed]
        return z_mm
