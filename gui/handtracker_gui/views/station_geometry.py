"""Computes where the zones lie in the picture and in the side view."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.config import Zone
from handtracker.detectors.scene import TaughtScene
from handtracker.frames import Intrinsics
from handtracker.geometry.round_zone import RoundZone, place_any_zone
from handtracker.settings import Outline

Points = NDArray[Any]

UNTAUGHT_DISTANCE_MM = 1500
NEAREST_MM = 100
MARGIN_MM = 150  # of the side view, around the zones


@dataclass(frozen=True, eq=False)
class ZoneShape:
    """One zone's outlines, in the picture and in the side view."""

    zone: Zone
    corners: Points
    """Fractions of the picture: the polygon, the footprint on the bench, or a round silhouette."""
    top: Points | None
    """The same corners at the zone's height, if it has one."""
    side: Points
    """Its outline in the side view."""


class StationGeometry:
    """The zones' shapes for one camera.

    The side view looks along the bench or, if there is none, along the picture's y axis.
    """

    def __init__(
        self, zones: tuple[Zone, ...], scene: TaughtScene | None, lens: Intrinsics
    ) -> None:
        self.zones, self.scene, self.lens = zones, scene, lens
        self.bench = scene.bench if scene else None
        reach_mm = max((zone.far_mm or 0 for zone in zones), default=0) or UNTAUGHT_DISTANCE_MM
        self.distance_mm = self.bench.distance_mm if self.bench else reach_mm
        # Depth is coloured from 40% to 110% of that distance, rounded to 100 mm.
        self.depth_range_mm = (
            100 * round(self.distance_mm * 0.004),
            100 * round(self.distance_mm * 0.011) or 100,
        )
        self.shapes = [
            self._place(z) for z in zones if self.bench or z.core(zones).height_mm is None
        ]

    def from_side(self, points_mm: Points) -> Points:
        """Convert points in camera space to the side view's (across, up).

        Up is measured from the bench or, if there is no bench, from the lens.
        """
        if self.bench:
            return self.bench.to_bench(points_mm)[..., [0, 2]]
        return points_mm[..., [0, 2]] * (1, -1)

    def side_extent_mm(self) -> tuple[float, float, float]:
        """Return half the width, the bottom and the top of what the side view must show."""
        half_width = self.distance_mm * self.lens.width / self.lens.fx / 2
        if not self.bench:
            return half_width, -self.distance_mm - MARGIN_MM, 0
        if not self.zones or any(zone.core(self.zones).height_mm is None for zone in self.zones):
            return half_width, 0, self.distance_mm * 0.75
        reach_mm, height_mm = np.abs(np.vstack([shape.side for shape in self.shapes])).max(axis=0)
        return min(half_width, reach_mm + MARGIN_MM), 0, height_mm + MARGIN_MM / 2

    def size_mm(self, zone: Zone) -> tuple[float, float] | None:
        """Return a zone's width and length on the bench."""
        shape = next((shape for shape in self.shapes if shape.zone is zone), None)
        if shape is None or self.bench is None or zone.radius_mm is not None:
            return None
        width, length = np.ptp(self.on_bench(shape.corners.tolist()), axis=0).tolist()
        return width, length

    def on_bench(self, corners: Outline, known_mm: Outline = ()) -> Outline:
        """Return fractions of the picture as points on the bench, in whole millimetres.

        A corner that shows one of `known_mm` becomes exactly that point again.
        """
        assert self.bench
        known = dict(zip(self.in_picture(known_mm), known_mm, strict=True))
        places = self.bench.under(np.array(corners) * self._size_px, self.lens).tolist()
        return tuple(
            known.get((corner[0], corner[1]), (round(x), round(y)))
            for corner, (x, y) in zip(corners, places, strict=True)
        )

    def in_picture(self, points_mm: Sequence[Sequence[float]]) -> Outline:
        """Convert points on the bench to fractions of the picture. They may be outside 0 to 1."""
        assert self.bench
        on_bench_mm = np.reshape([(x, y, 0) for x, y, *_ in points_mm], (-1, 3))
        camera_mm = self.bench.to_camera(on_bench_mm)
        camera_mm[:, 2] = np.maximum(camera_mm[:, 2], NEAREST_MM)  # not behind a tilted camera
        return tuple((x, y) for x, y in (self.lens.to_picture(camera_mm) / self._size_px).tolist())

    @property
    def _size_px(self) -> tuple[int, int]:
        return self.lens.width, self.lens.height

    def _place(self, zone: Zone) -> ZoneShape:
        volume = place_any_zone(zone, self.zones, self.lens, self.bench)
        if isinstance(volume, RoundZone):
            skin = self.from_side(volume.skin_mm.reshape(-1, 3)).astype(np.float32)
            side = cv2.approxPolyDP(cv2.convexHull(skin), 2.0, closed=True)[:, 0]
            return ZoneShape(zone, volume.outline, None, side)
        solid = np.vstack([volume.front_mm, volume.back_mm])
        side = cv2.convexHull(self.from_side(solid).astype(np.float32))[:, 0]
        front, back = np.split(self.lens.to_picture(solid) / self._size_px, 2)
        corners = np.array(zone.polygon) if zone.polygon else back
        return ZoneShape(zone, corners, front if zone.height_mm else None, side)
