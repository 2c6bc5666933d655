"""Draws depth as colours."""

import cv2
import numpy as np

from handtracker.frames import DepthMap, Picture

# Level 0 is black, for no reading. The ends of the map are left out: they are nearly black too.
_LEVELS = np.linspace(240, 15, 256).astype(np.uint8).reshape(256, 1)
_RAMP = cv2.applyColorMap(_LEVELS, cv2.COLORMAP_TURBO).reshape(256, 1, 3)
_RAMP[0] = 0


def colour_depth(depth_mm: DepthMap, near_mm: float, far_mm: float) -> Picture:
    """Colour a depth map: red when near, blue when far, and black where there is no reading."""
    levels = (depth_mm.astype(np.float32) - near_mm) * (254 / max(far_mm - near_mm, 1)) + 1
    return cv2.applyColorMap(levels.clip(1, 255).astype(np.uint8) * (depth_mm > 0), _RAMP)
