"""Straightens a wide-angle picture: the OAK aligns depth to a view without distortion."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.frames import Intrinsics


@dataclass(frozen=True)
class Distortion:
    coefficients: tuple[float, ...]
    """The distortion coefficients, in OpenCV's order."""
    fisheye: bool = False

    def maps(self, lens: Intrinsics, size_px: tuple[int, int]) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return the `cv2.remap` maps for the picture's middle. The intrinsics do not change."""
        matrix = opencv_matrix(lens.middle(*size_px))
        model = cv2.fisheye if self.fisheye else cv2
        coefficients = np.array(self.coefficients[:4] if self.fisheye else self.coefficients)
        whole, fraction = model.initUndistortRectifyMap(
            matrix, coefficients, np.eye(3), matrix, size_px, cv2.CV_16SC2
        )
        return whole, fraction


def opencv_matrix(lens: Intrinsics) -> NDArray[Any]:
    """Return OpenCV's camera matrix, which counts from the first pixel's centre, not its corner."""
    return np.array([[lens.fx, 0, lens.cx - 0.5], [0, lens.fy, lens.cy - 0.5], [0, 0, 1]])
