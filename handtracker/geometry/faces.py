"""Flat polygons, in space and in the picture, measured against many points at once."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

_SUBPIXEL_BITS = 4


class Faces:
    """Flat polygons in space (faces, corners, 3), each with axes of its own."""

    def __init__(self, corners: NDArray[Any]) -> None:
        self.corners = corners
        spokes = corners - corners[:, :1]
        self.normals = _unit(np.cross(spokes, np.roll(spokes, -1, axis=1)).sum(axis=1))
        first = _unit(spokes[:, 1])
        self.axes = np.stack([first, np.cross(self.normals, first), self.normals], axis=1)
        self._origins = self.axes @ corners[:, 0, :, None]
        self._flat = spokes @ self.axes[:, :2].transpose(0, 2, 1)

    def distances(self, points: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return each face's distance to each point, and its signed part along the normal."""
        x, y, offset = (self.axes @ points.T - self._origins).transpose(1, 0, 2)
        return np.hypot(distance_outside(x, y, self._flat), offset), offset


def distance_outside(x: NDArray[Any], y: NDArray[Any], polygons: NDArray[Any]) -> NDArray[Any]:
    """Return how far points lie outside each of the polygons (polygons, corners, 2)."""
    corner_x, corner_y = polygons.T[..., None]
    edge_x, edge_y = _next(corner_x) - corner_x, _next(corner_y) - corner_y
    x, y = corner_x - x, corner_y - y
    # Find the nearest point of each edge, as a share of the way along it.
    share = (x * edge_x + y * edge_y) / (-1e-12 - edge_x**2 - edge_y**2)
    share = np.minimum(np.maximum(share, 0), 1)
    squares = np.square(x + share * edge_x) + np.square(y + share * edge_y)
    return np.sqrt(squares.min(axis=0)) * ~around_origin(x, y)


def around_origin(x: NDArray[Any], y: NDArray[Any]) -> NDArray[Any]:
    """Say whether each polygon contains the origin. Corners are along the first axis."""
    next_x, next_y = _next(x), _next(y)
    crossing = ((y > 0) != (next_y > 0)) & ((x * next_y > next_x * y) == (next_y > 0))
    return np.logical_xor.reduce(crossing, axis=0)


def _next(corners: NDArray[Any]) -> NDArray[Any]:
    return np.concatenate([corners[1:], corners[:1]])  # np.roll is several times slower


def _unit(vectors: NDArray[Any]) -> NDArray[Any]:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def disc(width_px: float) -> NDArray[Any]:
    """Return a mask of the pixels whose centres lie within a disc of this width."""
    half = int(width_px / 2)
    y, x = np.ogrid[-half : half + 1, -half : half + 1]
    return (np.hypot(x, y) <= width_px / 2).astype(np.uint8)


def fill_polygon(mask: NDArray[Any], corners_px: NDArray[Any]) -> NDArray[Any]:
    fixed = np.rint(np.clip(corners_px - 0.5, -30_000, 30_000) * 2**_SUBPIXEL_BITS)
    return cv2.fillPoly(mask, [fixed.astype(np.int32)], (255,), shift=_SUBPIXEL_BITS)


def covered_pixels(corners_px: NDArray[Any], shape: tuple[int, int]) -> NDArray[Any]:
    """Return a mask of every pixel that a polygon may touch, so that even a sliver has some."""
    mask = fill_polygon(np.zeros(shape, np.uint8), corners_px)
    # OpenCV's edges are up to a pixel off, so measure there.
    y, x = np.nonzero(cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8)))
    mask[y, x] = distance_outside(x + 0.5, y + 0.5, corners_px[None])[0] <= 0.5**0.5
    return mask
