"""Draws one line of text in any script. OpenCV's own font has no Chinese."""

from contextlib import suppress
from functools import lru_cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from handtracker.frames import Picture

Colour = tuple[int, int, int]  # BGR

FONT = cv2.FONT_HERSHEY_SIMPLEX
SCALE_A_PX = 0.58 / 16
# The fonts of Windows, Debian and macOS. Pillow looks for them in the system's font folders.
FONT_FILES = ("msjh.ttc", "NotoSansCJK-Regular.ttc", "STHeiti Medium.ttc", "DejaVuSans.ttf")


def text_width_px(text: str, size_px: float) -> float:
    if text.isascii():
        return cv2.getTextSize(text, FONT, SCALE_A_PX * size_px, _weight(size_px))[0][0]
    return _font(round(size_px)).getlength(text)


def draw_text(
    image: Picture, text: str, origin_px: tuple[int, int], size_px: float, colour: Colour
) -> None:
    """Draw text, with the left end of its baseline at `origin_px`."""
    if text.isascii():
        scale, weight = SCALE_A_PX * size_px, _weight(size_px)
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
