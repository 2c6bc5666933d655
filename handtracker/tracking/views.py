"""Ways to show a picture to the networks.

The models know bare hands of a certain size. Gloves, odd light, and hands that are very near or
far are often found once the picture is given the colour of skin or another scale.
"""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from handtracker.frames import Picture
from handtracker.tracking.crops import cut
from handtracker.tracking.portable.geometry import Crop

Tone = Callable[[Picture], Picture]

_SKIN_BGR = np.outer(np.arange(256), (0.62, 0.76, 1.05)).clip(0, 255).astype(np.uint8)[:, None]


def plain(picture: Picture) -> Picture:
    return picture


def skin(picture: Picture) -> Picture:
    """Grey, tinted like skin."""
    return _tinted(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY))


def bright_skin(picture: Picture) -> Picture:
    """From the brightest channel, in which a strongly coloured glove keeps its shading."""
    blue, green, red = cv2.split(picture)
    return _tinted(cv2.max(cv2.max(blue, green), red))


def smooth_skin(picture: Picture) -> Picture:
    """With local contrast raised for dark gloves, and their knit or print smoothed away."""
    grey = cv2.createCLAHE(3.0, (4, 4)).apply(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY))
    return _tinted(cv2.medianBlur(grey, 5))


def swapped(picture: Picture) -> Picture:
    """Red for blue, which turns a blue glove into skin."""
    return cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)


def _tinted(grey: Picture) -> Picture:
    return cv2.LUT(cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR), _SKIN_BGR)


class View(NamedTuple):
    crop: Crop
    tone: Tone = plain

    def picture(self, image: Picture, size_px: int, *, black_border: bool = False) -> Picture:
        return self.tone(cut(image, self.crop, size_px, black_border=black_border))
