"""Draws lines, dots and labels in place, sized to suit the picture."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from handtracker.drawing.lettering import Colour, draw_text, text_width_px
from handtracker.frames import Picture

WHITE = (246, 242, 238)
DARK = (26, 20, 16)
GREEN = (110, 220, 70)
RED = (70, 70, 240)
YELLOW = (0, 196, 255)
CYAN = (255, 210, 60)
VIOLET = (255, 156, 183)

SUBPIXEL_BITS = 4
FAR_OUTSIDE_PX = 30_000


def unit_px(image: Picture) -> float:
    """Return about how many pixels of the picture make one of the screen, in a window."""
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
