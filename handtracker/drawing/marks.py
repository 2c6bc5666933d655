"""Draws lines, dots, text and labels, sized to suit the picture, and shows depth as colours."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw, ImageFont

from handtracker.frames import DepthMap, Picture

WHITE = (246, 242, 238)
DARK = (26, 20, 16)
GREEN = (110, 220, 70)
RED = (70, 70, 240)
YELLOW = (0, 196, 255)
CYAN = (255, 210, 60)
VIOLET = (255, 156, 183)

SUBPIXEL_BITS = 4
FAR_OUTSIDE_PX = 30_000


Colour = tuple[int, int, int]  # BGR

FONT = cv2.FONT_HERSHEY_SIMPLEX
FONT_SCALE_PER_PX = 0.58 / 16
# The fonts of Windows, Debian and macOS. Pillow looks for them in the system's font folders.
FONT_FILES = ("msjh.ttc", "NotoSansCJK-Regular.ttc", "STHeiti Medium.ttc", "DejaVuSans.ttf")


# Level 0 is black, for no reading. The ends of the map are left out: they are nearly black too.
_DEPTH_LEVELS = np.linspace(240, 15, 256).astype(np.uint8).reshape(256, 1)
_DEPTH_COLOURS = cv2.applyColorMap(_DEPTH_LEVELS, cv2.COLORMAP_TURBO).reshape(256, 1, 3)
_DEPTH_COLOURS[0] = 0


def unit_px(image: Picture) -> float:
    """Return the unit for line widths and text sizes.

    It is about the number of the picture's pixels that make one pixel of a window.
    """
    return max(image.shape[0] / 650, image.shape[1] / 1150, 0.6)


def draw_lines(image: Picture, lines_px: ArrayLike, colour: Colour, width_px: float) -> None:
    """Draw lines, given as an array of shape (lines, points, 2)."""
    lines = list(_fixed_point(lines_px))
    cv2.polylines(image, lines, False, colour, max(round(width_px), 1), cv2.LINE_AA, SUBPIXEL_BITS)


def draw_outline(image: Picture, corners_px: ArrayLike, colour: Colour) -> None:
    corners = np.asarray(corners_px)
    draw_lines(image, [[*corners, corners[0]]], colour, 2 * unit_px(image))


def draw_zone(image: Picture, name: str, outline: ArrayLike, colour: Colour) -> None:
    """Draw a zone's outline, given in fractions of the picture, with its name above it."""
    corners_px = np.multiply(np.reshape(outline, (-1, 2)), image.shape[1::-1])
    if len(corners_px):
        draw_outline(image, corners_px, colour)
        top_px = corners_px[:, 1].min() - 29 * unit_px(image)
        middle_px = corners_px[:, 0].min() + text_width_px(name, 16 * unit_px(image)) / 2
        draw_label(image, [name], (middle_px, top_px), colour)


def draw_dots(image: Picture, points_px: ArrayLike, colour: Colour, radius_px: float) -> None:
    radius = round(radius_px * 2**SUBPIXEL_BITS)
    for centre in _fixed_point(points_px).tolist():
        cv2.circle(image, centre, radius, colour, cv2.FILLED, cv2.LINE_AA, SUBPIXEL_BITS)


def draw_label(
    image: Picture,
    lines: Sequence[str],
    top_centre_px: tuple[float, float],
    colour: Colour = WHITE,
    plate: Colour = DARK,
) -> None:
    """Draw lines of text on a plate, which is moved if needed to stay inside the picture."""
    unit = unit_px(image)
    size_px, margin, pitch = 16 * unit, 6 * unit, 21 * unit
    width = max(text_width_px(line, size_px) for line in lines) + 2 * margin
    height = len(lines) * pitch + margin
    left = max(min(top_centre_px[0] - width / 2, image.shape[1] - width), 0)
    top = max(min(top_centre_px[1], image.shape[0] - height), 0)
    image[round(top) : round(top + height), round(left) : round(left + width)] = plate
    for row, line in enumerate(lines, 1):
        origin = round(left + margin), round(top + row * pitch - margin / 3)
        draw_text(image, line, origin, size_px, colour)


def _fixed_point(points_px: ArrayLike) -> NDArray[Any]:
    # To OpenCV, (0, 0) is the middle of the first pixel; to us it is the outer corner.
    points = np.nan_to_num(np.asarray(points_px, float) - 0.5).clip(-FAR_OUTSIDE_PX, FAR_OUTSIDE_PX)
    return (points * 2**SUBPIXEL_BITS).round().astype(np.int32)


def text_width_px(text: str, size_px: float) -> float:
    if text.isascii():
        return cv2.getTextSize(text, FONT, FONT_SCALE_PER_PX * size_px, _weight(size_px))[0][0]
    return _font(round(size_px)).getlength(text)


def draw_text(
    image: Picture, text: str, origin_px: tuple[int, int], size_px: float, colour: Colour
) -> None:
    """Draw one line of text, with the left end of its baseline at `origin_px`.

    OpenCV's own font has no Chinese, so Pillow draws any text that is not ASCII.
    """
    if text.isascii():
        scale, weight = FONT_SCALE_PER_PX * size_px, _weight(size_px)
        cv2.putText(image, text, origin_px, FONT, scale, colour, weight, cv2.LINE_AA)
        return
    (left, base), size = origin_px, round(size_px)
    top = max(base - 2 * size, 0)
    if (rows := image[top : base + size]).size:
        band = Image.fromarray(rows)
        ImageDraw.Draw(band).text((left, base - top), text, colour, _font(size), anchor="ls")
        rows[:] = np.asarray(band)


def _weight(size_px: float) -> int:
    return max(round(size_px / 16), 1)


@lru_cache(8)
def _font(size_px: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    for name in FONT_FILES:
        with suppress(OSError):
            return ImageFont.truetype(name, size_px)
    return ImageFont.load_default(size_px)


def colour_depth(depth_mm: DepthMap, near_mm: float, far_mm: float) -> Picture:
    """Colour a depth map: red when near, blue when far, and black where there is no reading."""
    levels = (depth_mm.astype(np.float32) - near_mm) * (254 / max(far_mm - near_mm, 1)) + 1
    return cv2.applyColorMap(levels.clip(1, 255).astype(np.uint8) * (depth_mm > 0), _DEPTH_COLOURS)
