"""A camera's lens, and how to read it from the calibrations of other libraries."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handtracker.errors import InputError

# Both come from the factory calibrations of real OAKs, and not from their data sheets.
OAK_FIELD_OF_VIEW_DEG = 63.0  # across the colour picture
OAK_STEREO_FOCAL_PX = 400.0  # at 400P
USUAL_FIELD_OF_VIEW_DEG = 69.0  # of webcams and phones
MIN_FOCAL_LENGTH = 0.15  # as a share of the picture's side: a field of view of 147 degrees
MATRIX_KEYS = ("intrinsic_matrix", "camera_matrix", "K", "k")  # of Open3D, and of ROS


@dataclass(frozen=True)
class Intrinsics:
    """A pinhole camera, in pixels of a picture of `width` by `height`.

    `fx` and `fy` are the focal length, and `cx` and `cy` are where the lens's axis meets the
    picture.

    Example:
        >>> Intrinsics(fx=906.9, fy=906.8, cx=956.7, cy=547.2, width=1920, height=1080)
    """

    fx: float
    fy: float
    cx: float
    cy: float
    width: int
    height: int

    @classmethod
    def of(cls, calibration: Any, size_px: tuple[int, int] | None = None) -> Intrinsics:
        """Read and check a calibration as other libraries give it. Distortion is ignored.

        Args:
            calibration: Open3D's `PinholeCameraIntrinsic`, ROS's `CameraInfo`, RealSense's
                `intrinsics`, a dict with the same names, a 3x3 matrix, or an `Intrinsics`.
            size_px: The width and height of the pictures, for a calibration that has none.

        Returns:
            The lens, for pictures of the calibration's own size.

        Raises:
            InputError: A value is missing, or is not in pixels.

        Example:
            >>> Intrinsics.of([[900, 0, 640], [0, 900, 360], [0, 0, 1]], size_px=(1280, 720))
        """
        fx, fy, cx, cy = _pinhole_values(calibration)
        width, height = _calibrated_size(calibration, size_px)
        for name, focal_px, side_px in (("fx", fx, width), ("fy", fy, height)):
            if focal_px < MIN_FOCAL_LENGTH * side_px:
                raise InputError(
                    f"{name} is {focal_px:g}, too small for a picture of {width}x{height}: give "
                    "the focal length in pixels, not in mm or as a fraction of the picture."
                )
        if 0 < cx < 1 < width and 0 < cy < 1 < height:
            raise InputError(
                f"cx is {cx:g} and cy is {cy:g}: give them in pixels, not as fractions."
            )
        return cls(fx, fy, cx, cy, width, height)

    @classmethod
    def guess(cls, width: int, height: int) -> Intrinsics:
        """Return a lens for pictures from an unknown camera."""
        return cls._centred(width, height, USUAL_FIELD_OF_VIEW_DEG)

    @classmethod
    def of_oak(cls, width: int, height: int) -> Intrinsics:
        """Return the lens of a typical OAK's colour camera."""
        return cls._centred(width, height, OAK_FIELD_OF_VIEW_DEG)

    @classmethod
    def _centred(cls, width: int, height: int, field_of_view_deg: float) -> Intrinsics:
        focal_px = max(width, height) / 2 / math.tan(math.radians(field_of_view_deg / 2))
        return cls(focal_px, focal_px, width / 2, height / 2, width, height)

    def resized(self, width: int, height: int) -> Intrinsics:
        """Return the lens for the same view at another resolution."""
        kx, ky = width / self.width, height / self.height
        return Intrinsics(self.fx * kx, self.fy * ky, self.cx * kx, self.cy * ky, width, height)

    def middle(self, width: int, height: int) -> Intrinsics:
        """Return the lens for a part of this size, cut from the middle of the picture."""
        left, top = (self.width - width) // 2, (self.height - height) // 2
        return Intrinsics(self.fx, self.fy, self.cx - left, self.cy - top, width, height)

    def to_camera(self, points_px: NDArray[Any], z_mm: NDArray[Any] | float) -> NDArray[Any]:
        """Turn pixels (..., 2) at depths (...) into points (..., 3) in camera space."""
        x = (points_px[..., 0] - self.cx) / self.fx * z_mm
        y = (points_px[..., 1] - self.cy) / self.fy * z_mm
        return np.stack(np.broadcast_arrays(x, y, z_mm), axis=-1)

    def to_picture(self, points_mm: NDArray[Any]) -> NDArray[Any]:
        """Turn points (..., 3) in camera space into pixels (..., 2)."""
        return points_mm[..., :2] / points_mm[..., 2:] * (self.fx, self.fy) + (self.cx, self.cy)


def _pinhole_values(calibration: Any) -> tuple[float, ...]:
    """Return fx, fy, cx and cy, from values with those names or from a camera matrix."""
    is_matrix = isinstance(calibration, np.ndarray | list | tuple)
    matrix = calibration if is_matrix else _look_up(calibration, *MATRIX_KEYS)
    if matrix is None or _look_up(calibration, "fx") is not None:
        names = (("fx",), ("fy",), ("cx", "ppx"), ("cy", "ppy"))
        return tuple(_number(each[0], _look_up(calibration, *each)) for each in names)
    try:
        data = matrix["data"] if isinstance(matrix, Mapping) else matrix
        rows = np.array(data, float).reshape(3, 3)
    except (KeyError, TypeError, ValueError):
        raise InputError("There is no usable fx: a camera matrix has nine numbers.") from None
    if rows[2, :2].any():  # Open3D saves it column by column
        rows = rows.T
    values = {"fx": rows[0, 0], "fy": rows[1, 1], "cx": rows[0, 2], "cy": rows[1, 2]}
    return tuple(_number(name, value) for name, value in values.items())


def _calibrated_size(calibration: Any, size_px: tuple[int, int] | None) -> tuple[int, int]:
    """Return the size that a calibration states. A missing side follows from the pictures."""
    width = _look_up(calibration, "width", "image_width")
    height = _look_up(calibration, "height", "image_height")
    if size_px and width is None:
        scale = 1 if height is None else _number("height", height) / size_px[1]
        width = size_px[0] * scale
    if size_px and height is None:
        height = size_px[1] * _number("width", width) / size_px[0]
    return max(round(_number("width", width)), 1), max(round(_number("height", height)), 1)


def _look_up(calibration: Any, *names: str) -> Any:
    """Return the first of these keys or attributes that it has, or None."""
    for name in names:
        if isinstance(calibration, Mapping) and name in calibration:
            return calibration[name]
        if hasattr(calibration, name):
            return getattr(calibration, name)
    return None


def _number(name: str, value: Any) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not math.isfinite(number) or (number <= 0 and name not in ("cx", "cy")):
        raise InputError(f"There is no usable {name}: give it as a number of pixels.")
    return number
