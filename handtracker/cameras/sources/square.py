"""Keeps the middle square of a frame."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handtracker.frames import Capture


def middle_square(frame: Capture) -> Capture:
    side = min(frame.size_px)
    lens = frame.intrinsics.middle(side, side) if frame.intrinsics else None
    image, depth_mm = _middle(frame.image), _middle(frame.depth_mm)
    return replace(frame, size_px=(side, side), image=image, depth_mm=depth_mm, intrinsics=lens)


def _middle(pixels: NDArray[Any] | None) -> NDArray[Any] | None:
    if pixels is None:
        return None
    side = min(pixels.shape[:2])
    top, left = ((length - side) // 2 for length in pixels.shape[:2])
    return np.ascontiguousarray(pixels[top : top + side, left : left + side])
