"""Draws hands as skeletons. `draw` is the public `handtracker.draw`."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handtracker.drawing.marks import (
    CYAN,
    DARK,
    WHITE,
    Colour,
    draw_dots,
    draw_label,
    draw_lines,
    unit_px,
)
from handtracker.frames import Picture, as_picture
from handtracker.hands import BONES, Hand


def draw(image: Picture, hands: Iterable[Hand], *, labels: bool = True) -> Picture:
    """Draw the skeleton of each hand on a copy of a picture.

    Args:
        image: The picture in which the hands were found, or a resized copy of it. It is 8-bit
            BGR, BGRA or grey, and it is not changed.
        hands: The result of `HandTracker.process`, or a frame's `hands`.
        labels: Whether to write each hand's id, side and gesture below it.

    Returns:
        A new BGR picture of the same size.

    Example:
        >>> cv2.imwrite("annotated.jpg", handtracker.draw(image, tracker.process(image)))
    """
    picture = as_picture(image).copy()
    size_px = picture.shape[1], picture.shape[0]
    for hand in hands:
        points_px = hand.smoothed * size_px / (hand.picture_size_px or size_px)
        draw_joints(picture, points_px)
        if labels:
            text = f"#{hand.id} {hand.handedness} {hand.gesture or ''}".rstrip()
            below_px = points_px[:, 0].mean(), points_px[:, 1].max() + 10 * unit_px(picture)
            draw_label(picture, [text], below_px)
    return picture


def draw_skeleton(image: Picture, hand: Hand, bones: Colour = CYAN, joints: Colour = WHITE) -> None:
    """Draw in place, on a picture of the size that the hand was tracked in."""
    draw_joints(image, hand.smoothed, bones, joints)


def draw_joints(
    image: Picture, points_px: NDArray[Any], bones: Colour = CYAN, joints: Colour = WHITE
) -> None:
    width_px = bone_width_px(image, points_px)
    lines = points_px[np.array(BONES)]
    draw_lines(image, lines, DARK, width_px + 2)  # a rim, to stand out on any background
    draw_lines(image, lines, bones, width_px)
    draw_dots(image, points_px, joints, width_px + 1)


def bone_width_px(image: Picture, points_px: NDArray[Any]) -> float:
    """Return the width of the bones, which is less on a far hand so as not to hide it."""
    return min(float(np.ptp(points_px, axis=0).max()) / 80, 4 * unit_px(image))
