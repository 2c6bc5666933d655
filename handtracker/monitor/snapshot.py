"""The picture that the journal keeps with an event."""

from collections.abc import Mapping

import cv2
import numpy as np

from handtracker.drawing import draw_label, draw_outline, draw_skeleton
from handtracker.drawing.marks import RED, WHITE
from handtracker.monitor.status import Status, View
from handtracker.settings import Outline

LONGEST_SIDE_PX = 800
JPEG_QUALITY = 75


def make_snapshot(view: View, status: Status, outlines: Mapping[str, Outline]) -> bytes | None:
    """A JPEG with the zones, the hands and the intruding pixels."""
    if view.frame.image is None:
        return None
    picture, size_px = view.frame.image.copy(), view.frame.size_px
    if view.intrusion_mask is not None:
        mask = cv2.resize(view.intrusion_mask, size_px, interpolation=cv2.INTER_NEAREST) > 0
        picture[mask] = picture[mask] // 2 + np.array(RED, np.uint8) // 2
    for name, outline in outlines.items():
        colour = RED if status.zones.get(name) in ("hand", "object") else WHITE
        draw_outline(picture, np.multiply(outline, size_px), colour)
    for hand in view.frame.hands:
        draw_skeleton(picture, hand)
    marks = {"SIMULATED": status.simulated, "REPLAY": status.replay}
    if any(marks.values()):
        draw_label(picture, [mark for mark in marks if marks[mark]], (0, 0))
    if (scale := LONGEST_SIDE_PX / max(size_px)) < 1:
        picture = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
