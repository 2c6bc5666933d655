"""How a camera's bracket rings after a press has struck, and what that does to its view."""

import math

import cv2
import numpy as np

from handtracker.frames import DepthMap, Intrinsics, Picture

_RINGING_HZ = 7.0
_DECAY_S = 0.15
_STILL_AFTER_S = 0.5
_HEADING_DEG = 30  # of the swing, from the picture's rows


def swing_deg(most_deg: float, since_stroke_s: float) -> tuple[float, float]:
    """Return how far the view is turned to the right and down, this long after a stroke."""
    if since_stroke_s > _STILL_AFTER_S:
        return 0.0, 0.0
    angle_deg = most_deg * math.cos(2 * math.pi * _RINGING_HZ * since_stroke_s)
    angle_deg *= math.exp(-since_stroke_s / _DECAY_S)
    heading = math.radians(_HEADING_DEG)
    return angle_deg * math.cos(heading), angle_deg * math.sin(heading)


def turned(
    image: Picture, depth_mm: DepthMap, lens: Intrinsics, turn_deg: tuple[float, float]
) -> tuple[Picture, DepthMap]:
    """Return what a camera sees once it has turned about its lens by these small angles."""
    right, down = np.radians(turn_deg)
    rotation = cv2.Rodrigues(np.array([-down, right, 0.0]))[0]
    depth_lens = lens.resized(*depth_mm.shape[::-1])

    def warp(pixels: Picture, of: Intrinsics, interpolation: int) -> Picture:
        camera = np.array([[of.fx, 0, of.cx], [0, of.fy, of.cy], [0, 0, 1]])
        homography = camera @ rotation @ np.linalg.inv(camera)
        size = (of.width, of.height)
        return cv2.warpPerspective(
            pixels, homography, size, flags=interpolation, borderMode=cv2.BORDER_REPLICATE
        )

    # Depth is measured along the camera's axis, which has turned too.
    x = (np.arange(depth_lens.width) - depth_lens.cx) / depth_lens.fx
    y = (np.arange(depth_lens.height) - depth_lens.cy) / depth_lens.fy
    scale = rotation[2, 0] * x + rotation[2, 1] * y[:, None] + rotation[2, 2]
    depth_mm = np.rint(depth_mm * scale).astype(np.uint16)
    return warp(image, lens, cv2.INTER_LINEAR), warp(depth_mm, depth_lens, cv2.INTER_NEAREST)
