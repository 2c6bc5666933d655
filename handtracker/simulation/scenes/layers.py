"""Draws one body into a small buffer of its own, so that cost follows the body, not the picture."""

import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.frames import Intrinsics, Picture
from handtracker.simulation.scenes.bodies import Body, Capsule

NOTHING_MM = 1e5
_NEAREST_MM = 40.0  # parts nearer to the lens are drawn at this distance
_DETAIL_PX_PER_MM = 0.9  # a body has no finer detail; a near one is enlarged, as if out of focus
_SHADOW_REACH = 0.035  # of the focal length
_SHADOW_STRENGTH = 0.3


@dataclass(frozen=True, eq=False)
class Layer:
    box_px: tuple[int, int, int, int]
    """Left, top, right and bottom in the picture."""
    lens: Intrinsics
    """The lens of the buffers below, which show exactly that box."""
    z_mm: NDArray[Any]
    colour: Picture

    def paint(self, image: Picture) -> None:
        """Shade the body and lay it over the picture, with a soft shadow."""
        left, top, right, bottom = self.box_px
        size = (right - left, bottom - top)
        solid = cv2.compare(self.z_mm, NOTHING_MM, cv2.CMP_LT)  # type: ignore[call-overload]
        light = cv2.cvtColor(self._light(), cv2.COLOR_GRAY2BGR)
        lit = cv2.GaussianBlur(cv2.multiply(self.colour, light, scale=1 / 230), (3, 3), 0.6)
        hidden = cv2.GaussianBlur(cv2.max(solid, self._shadow(solid)), (3, 3), 0.6)
        through = cv2.cvtColor(cv2.resize(255 - hidden, size), cv2.COLOR_GRAY2BGR)
        view = image[top:bottom, left:right]
        cv2.add(cv2.multiply(view, through, scale=1 / 255), cv2.resize(lit, size), dst=view)

    def z_seen_by(self, lens: Intrinsics) -> NDArray[Any]:
        """Return the body's depth in another picture of the same view."""
        kx, ky = lens.fx / self.lens.fx, lens.fy / self.lens.fy
        shift_x = lens.cx - 0.5 + (0.5 - self.lens.cx) * kx
        shift_y = lens.cy - 0.5 + (0.5 - self.lens.cy) * ky
        matrix = np.array([[kx, 0, shift_x], [0, ky, shift_y]])
        size = (lens.width, lens.height)
        return cv2.warpAffine(
            self.z_mm, matrix, size, flags=cv2.INTER_NEAREST, borderValue=(NOTHING_MM,)
        )

    def _light(self) -> NDArray[Any]:
        """Return diffuse light from above the camera's left shoulder. 230 is full brightness."""
        log_z = cv2.GaussianBlur(np.log(np.minimum(self.z_mm, self._behind_mm())), (5, 5), 1.0)
        slope_x = cv2.Sobel(log_z, -1, 1, 0, ksize=1, scale=self.lens.fx / 2)
        slope_y = cv2.Sobel(log_z, -1, 0, 1, ksize=1, scale=self.lens.fy / 2)
        facing = (0.9 + 0.25 * slope_x + 0.3 * slope_y) / np.sqrt(1 + slope_x**2 + slope_y**2)
        return cv2.convertScaleAbs(np.maximum(facing, 0), alpha=135, beta=112)

    def _behind_mm(self) -> NDArray[Any]:
        """Return a backdrop just behind the outline, which keeps the edges from turning black."""
        return cv2.erode(self.z_mm, np.ones((7, 7), np.uint8)) + 14

    def _shadow(self, solid: NDArray[Any]) -> NDArray[Any]:
        blur_px = max(1, round(_SHADOW_REACH * self.lens.fx * 0.9))
        corner = (blur_px - 1, blur_px - 1)  # an anchor there casts it down and to the right
        soft = cv2.blur(solid, (blur_px, blur_px), anchor=corner, borderType=cv2.BORDER_REPLICATE)
        return cv2.convertScaleAbs(soft, alpha=_SHADOW_STRENGTH)


def draw(body: Body, camera: Intrinsics, max_scale: float = 1.0) -> Layer | None:
    """Return the body as the camera sees it, or None if it is out of view."""
    ends_mm = np.array([capsule[:2] for capsule in body.capsules])
    ends_mm[..., 2] = np.maximum(ends_mm[..., 2], _NEAREST_MM)
    radii = np.array([capsule[2:4] for capsule in body.capsules]) / ends_mm[..., 2]
    ends_px, reach_px = camera.to_picture(ends_mm), radii[..., None] * camera.fx + 2
    size = (camera.width, camera.height)
    lows = np.clip((ends_px - reach_px).min(axis=1), 0, size)
    highs = np.clip((ends_px + reach_px).max(axis=1), 0, size)
    in_view = np.flatnonzero((highs > lows).all(axis=1))
    if not len(in_view):
        return None
    left, top = lows[in_view].min(axis=0).astype(int).tolist()
    corner = np.minimum(highs[in_view].max(axis=0) + _SHADOW_REACH * camera.fx + 1, size)
    right, bottom = corner.astype(int).tolist()
    width, height = right - left, bottom - top
    distance_mm = np.median(ends_mm[in_view, :, 2])
    scale = min(max_scale, _DETAIL_PX_PER_MM * distance_mm / camera.fx)
    lens = Intrinsics(camera.fx, camera.fy, camera.cx - left, camera.cy - top, width, height)
    lens = lens.resized(math.ceil(width * scale), math.ceil(height * scale))

    z_mm = np.full((lens.height, lens.width), NOTHING_MM, np.float32)
    colour = np.zeros(z_mm.shape, np.uint32)  # packed, so that one write sets a pixel
    spheres = np.dstack([lens.to_picture(ends_mm) - 0.5, radii * lens.fx, 1 / ends_mm[..., 2]])
    for index in in_view:
        _stamp(body.capsules[index], spheres[index].tolist(), lens.fx, z_mm, colour)
    bgr = cv2.cvtColor(colour.view(np.uint8).reshape(*z_mm.shape, 4), cv2.COLOR_BGRA2BGR)
    return Layer((left, top, right, bottom), lens, z_mm, bgr)


def _stamp(
    capsule: Capsule,
    spheres: list[list[float]],
    focal_px: float,
    z_mm: NDArray[Any],
    colour: NDArray[Any],
) -> None:
    """Draw a capsule, given the x, y and radius in pixels and the inverse depth of each end."""
    (ax, ay, ar, aw), (bx, by, br, bw) = spheres
    left, top = max(0, int(min(ax - ar, bx - br))), max(0, int(min(ay - ar, by - br)))
    box = np.s_[top : int(max(ay + ar, by + br)) + 2, left : int(max(ax + ar, bx + br)) + 2]
    height, width = z_mm[box].shape
    x = np.arange(width, dtype=np.float32) + (left - ax)
    y = np.arange(height, dtype=np.float32)[:, None] + (top - ay)
    dx = bx - ax + 1e-3  # a ball has a direction too
    length = math.hypot(dx, by - ay)
    ux, uy = dx / length, (by - ay) / length
    along, across2 = x * ux + y * uy, np.square(x * uy - y * ux)

    # Of the spheres along the axis, a ray first meets one that lies towards the nearer end.
    rise = focal_px * math.log(aw / bw)
    lean = rise / math.hypot(rise, length)
    centre = along
    if abs(lean) > 0.2:
        centre = along - lean * np.sqrt(np.maximum(((ar + br) / 2) ** 2 - across2, 0))
    centre = np.minimum(np.maximum(centre, 0), length)
    bulge2 = np.square(ar + centre * ((br - ar) / length)) - across2 - np.square(along - centre)
    z = (focal_px - np.sqrt(np.abs(bulge2))) / (
        focal_px * aw + centre * (focal_px * (bw - aw) / length)
    )
    nearer = (bulge2 > 0) & (z < z_mm[box])
    np.copyto(z_mm[box], z, where=nearer)
    np.copyto(colour[box], np.uint32(int.from_bytes(bytes(capsule.colour), "little")), where=nearer)
