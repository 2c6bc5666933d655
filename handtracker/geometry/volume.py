"""A zone as a volume in camera space: two faces of the same outline, joined by flat sides."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.config import Zone
from handtracker.errors import ConfigError
from handtracker.frames import Intrinsics
from handtracker.geometry.bench_plane import FARTHEST_MM, BenchPlane
from handtracker.geometry.faces import (
    Faces,
    around_origin,
    covered_pixels,
    distance_outside,
    fill_polygon,
)

_NEAREST_MM = 1.0
_OUTLINE_PX = 1024  # the resolution at which a silhouette is traced


class Solid(Protocol):
    """What the depth detector asks of a zone of any shape. `Volume` explains each method."""

    @property
    def is_in_view(self) -> bool: ...

    def distance_mm(self, points_mm: NDArray[Any]) -> NDArray[Any]: ...

    def at_least_mm(self, points_mm: NDArray[Any]) -> NDArray[Any]: ...

    def may_cross(self, starts_mm: NDArray[Any], ends_mm: NDArray[Any]) -> NDArray[Any]: ...

    def depth_range_mm(self, lens: Intrinsics) -> tuple[NDArray[Any], NDArray[Any]]: ...

    def front_pixels(self, lens: Intrinsics) -> NDArray[Any]: ...

    def back_pixels(self, lens: Intrinsics) -> NDArray[Any]: ...


def place_zone(zone: Zone, intrinsics: Intrinsics, bench: BenchPlane | None = None) -> "Volume":
    corners_px = np.array(zone.polygon or [(0, 0)]) * (intrinsics.width, intrinsics.height)
    if zone.height_mm is None:
        near_mm = max(zone.near_mm or 0, _NEAREST_MM)
        far_mm = max(zone.far_mm or FARTHEST_MM, near_mm + 1)
        front, back = (intrinsics.to_camera(corners_px, z_mm) for z_mm in (near_mm, far_mm))
        return Volume(front, back, intrinsics)
    if bench is None:
        raise ConfigError(
            f"Zone {zone.name!r} has a height, but no bench is known: run handtracker teach "
            "with a flat bench in view, or give the zone a polygon with near_mm and far_mm."
        )
    outline = bench.under(corners_px, intrinsics) if zone.polygon else np.array(zone.outline_mm)
    front, back = (
        bench.to_camera(np.insert(outline.astype(float), 2, height_mm, axis=1))
        for height_mm in (zone.height_mm, 0)
    )
    return Volume(front, back, intrinsics)


class Volume:
    """A zone's shape in camera space, which measures distances and traces rays."""

    def __init__(self, front_mm: NDArray[Any], back_mm: NDArray[Any], lens: Intrinsics) -> None:
        """Join the corners (N, 3) of the face towards the camera to those of the one behind."""
        self.front_mm, self.back_mm, self._lens = front_mm, back_mm, lens
        front_next, back_next = np.roll(front_mm, -1, axis=0), np.roll(back_mm, -1, axis=0)
        self._ends = Faces(np.stack([front_mm, back_mm]))
        self._sides = Faces(np.stack([front_mm, front_next, back_next, back_mm], axis=1))
        normals = np.concatenate([self._ends.normals, self._sides.normals])
        self._normals = np.concatenate([normals, -normals])
        self._support = (self._normals @ np.concatenate([front_mm, back_mm]).T).max(axis=1)
        self._faces_px = [self._project(faces.corners) for faces in (self._ends, self._sides)]

    @cached_property
    def outline(self) -> NDArray[Any]:
        """The corners (N, 2) of its silhouette, as fractions of the picture."""
        size = (self._lens.width, self._lens.height)
        front_px, back_px = self._faces_px[0]
        if np.allclose(front_px, back_px):
            return back_px / size
        silhouette = np.zeros((_OUTLINE_PX, _OUTLINE_PX), np.uint8)
        for faces_px in self._faces_px:
            for face_px in faces_px:
                fill_polygon(silhouette, face_px / size * _OUTLINE_PX)
        contours, _ = cv2.findContours(silhouette, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        if not contours:
            return np.clip(back_px / size, 0, 1)
        corners = cv2.approxPolyDP(max(contours, key=cv2.contourArea), 1.5, closed=True)
        return (corners[:, 0] + 0.5) / _OUTLINE_PX

    @property
    def is_in_view(self) -> bool:
        """Whether all of it is within the picture."""
        corners = self._faces_px[0] / (self._lens.width, self._lens.height)
        return bool((np.abs(corners - 0.5) < 0.501).all())

    def extended(self, length_mm: float) -> "Volume":
        """Return this upright volume with its far face moved on by so much."""
        axis_mm = self.back_mm[0] - self.front_mm[0]
        back_mm = self.back_mm + axis_mm * length_mm / np.linalg.norm(axis_mm)
        return Volume(self.front_mm, back_mm, self._lens)

    def distance_mm(self, points_mm: NDArray[Any]) -> NDArray[Any]:
        """Return the distance from each of the points (N, 3), which is 0 inside."""
        to_ends, behind_ends = self._ends.distances(points_mm)
        to_sides, _ = self._sides.distances(points_mm)
        distance = np.minimum(to_ends.min(axis=0), to_sides.min(axis=0))
        return np.where(self._contains(points_mm, behind_ends), 0, distance)

    def at_least_mm(self, points_mm: NDArray[Any]) -> NDArray[Any]:
        """Return a quick lower bound on `distance_mm`."""
        return self._beyond_mm(points_mm).max(axis=0)

    def may_cross(self, starts_mm: NDArray[Any], ends_mm: NDArray[Any]) -> NDArray[Any]:
        """Test straight paths quickly, returning False for each that surely stays outside."""
        return np.minimum(self._beyond_mm(starts_mm), self._beyond_mm(ends_mm)).max(axis=0) <= 0

    def distance_px(self, points_px: NDArray[Any]) -> NDArray[Any]:
        """Return the distance from each pixel (N, 2) to the silhouette, which is 0 inside."""
        x, y = points_px.T
        return np.concatenate([distance_outside(x, y, faces) for faces in self._faces_px]).min(
            axis=0
        )

    def depth_range_mm(self, lens: Intrinsics) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return where each pixel's ray first enters and last leaves; inf and 0 if it misses."""
        shape = (lens.height, lens.width)
        enters, leaves = np.full(shape, np.inf, np.float32), np.zeros(shape, np.float32)
        scale = (lens.width / self._lens.width, lens.height / self._lens.height)
        for faces, faces_px in zip((self._ends, self._sides), self._faces_px, strict=True):
            for corners, normal, face_px in zip(
                faces.corners, faces.normals, faces_px, strict=True
            ):
                offset_mm = normal @ corners[0]
                if abs(offset_mm) < 1e-3:  # seen edge on
                    continue
                rows, columns = np.nonzero(covered_pixels(face_px * scale, shape))
                rays = lens.to_camera(np.stack([columns, rows], axis=1) + 0.5, 1.0)
                z_mm = 1 / np.maximum(rays @ normal / offset_mm, 1 / FARTHEST_MM)
                z_mm = np.clip(z_mm, corners[:, 2].min(), corners[:, 2].max())
                enters[rows, columns] = np.minimum(enters[rows, columns], z_mm)
                leaves[rows, columns] = np.maximum(leaves[rows, columns], z_mm)
        return enters, leaves

    def front_pixels(self, lens: Intrinsics) -> NDArray[Any]:
        """Return the pixels of this view whose rays enter through the near face."""
        return self._pixels_of(self._faces_px[0][0], lens)

    def back_pixels(self, lens: Intrinsics) -> NDArray[Any]:
        """Return the pixels of this view whose rays leave through the far face."""
        return self._pixels_of(self._faces_px[0][1], lens)

    def _pixels_of(self, face_px: NDArray[Any], lens: Intrinsics) -> NDArray[Any]:
        scale = (lens.width / self._lens.width, lens.height / self._lens.height)
        face = fill_polygon(np.zeros((lens.height, lens.width), np.uint8), face_px * scale)
        return cv2.erode(face, np.ones((3, 3), np.uint8)) > 0

    def _beyond_mm(self, points_mm: NDArray[Any]) -> NDArray[Any]:
        """Return how far each point is beyond each of the planes that enclose the volume."""
        return self._normals @ points_mm.T - self._support[:, None]

    def _contains(self, points_mm: NDArray[Any], offsets_mm: NDArray[Any]) -> NDArray[Any]:
        """Say whether each point is inside the cross-section at its own level between the ends."""
        level = offsets_mm[0] / (offsets_mm[0] - offsets_mm[1])
        axes = self._ends.axes[0, :2].T
        front, back = (self.front_mm @ axes)[..., None], (self.back_mm @ axes)[..., None]
        section = front + (back - front) * level - (points_mm @ axes).T
        return (level >= 0) & (level <= 1) & around_origin(section[:, 0], section[:, 1])

    def _project(self, corners_mm: NDArray[Any]) -> NDArray[Any]:
        return self._lens.to_picture(np.maximum(corners_mm, (-np.inf, -np.inf, _NEAREST_MM)))


def nearest_mm(points_mm: NDArray[Any], volumes: Sequence[Solid]) -> float | None:
    """Return the least distance from any of the points to any of the volumes."""
    if not len(points_mm) or not volumes:
        return None
    best, bounded = math.inf, []
    for volume in volumes:
        bounds = np.maximum(volume.at_least_mm(points_mm), 0)
        bounded.append((bounds.min(), bounds, volume))
    for least, bounds, volume in sorted(bounded, key=lambda row: row[0]):
        if least >= best:
            break
        likeliest = np.flatnonzero(bounds <= least + 1)  # these mostly rule out the rest
        best = min(
            best, volume.distance_mm(points_mm[likeliest[:: 1 + len(likeliest) // 32]]).min()
        )
        if len(hopeful := points_mm[bounds < best - 0.01]):
            best = min(best, volume.distance_mm(hopeful).min())
    return float(best)
