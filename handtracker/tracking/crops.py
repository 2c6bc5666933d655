"""Cuts a turned square out of a picture."""

import math

import cv2
import numpy as np

from handtracker.frames import Picture
from handtracker.tracking.portable.geometry import Crop


def cut(image: Picture, crop: Crop, size_px: int, *, black_border: bool = False) -> Picture:
    """Cut a crop out. Beyond the picture, the edge is repeated or, if asked, left black."""
    step = crop.side / size_px
    cos, sin = step * math.cos(crop.angle), step * math.sin(crop.angle)
    # OpenCV counts from the centre of the first pixel, and we from its corner.
    [(x, y)] = crop.to_picture([(0.5 / size_px, 0.5 / size_px)])
    return cv2.warpAffine(
        image,
        np.array([[cos, -sin, x - 0.5], [sin, cos, y - 0.5]]),
        (size_px, size_px),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_CONSTANT if black_border else cv2.BORDER_REPLICATE,
    )
