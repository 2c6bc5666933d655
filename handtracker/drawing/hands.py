"""`handtracker.draw`: a copy of a picture with its hands drawn on it."""

from collections.abc import Iterable

from handtracker.drawing.marks import draw_label, unit_px
from handtracker.drawing.skeleton import draw_joints
from handtracker.frames import Picture, as_picture
from handtracker.hands import Hand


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
