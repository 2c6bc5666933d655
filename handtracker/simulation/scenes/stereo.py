"""Turns true depth into what a stereo camera reports. The defaults model an OAK-D at 400P."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.frames import DepthMap, Intrinsics

_STEPS_PER_PX = 8
_MATCH_WINDOW_PX = 5  # errors are alike over the matcher's window
_SPARE = 256  # each frame sees the noise fields through a window at another place


@dataclass(frozen=True, kw_only=True)
class Stereo:
    focal_px: float = 450.0
    baseline_mm: float = 75.0
    max_disparity_px: int = 190
    """With extended disparity; 95 without."""
    noise_px: float = 0.07
    """Of disparity, so that the error in mm grows with the square of distance."""
    holes: float = 0.004
    """The share of pixels that give no reading, in small patches."""
    speckles: float = 0.0003
    """The share of pixels that give a wild reading."""

    @property
    def min_range_mm(self) -> float:
        return self.focal_px * self.baseline_mm / self.max_disparity_px


class StereoSensor:
    """Measures a fixed background, in front of which things come and go."""

    def __init__(self, stereo: Stereo, lens: Intrinsics, background_mm: NDArray[Any]) -> None:
        self._stereo, self._lens = stereo, lens
        self._steps_mm = stereo.focal_px * stereo.baseline_mm * _STEPS_PER_PX
        self._max_steps = stereo.max_disparity_px * _STEPS_PER_PX
        self._background = self._steps_mm / background_mm
        rng = np.random.default_rng(0)
        shape = (lens.height + _SPARE, lens.width + _SPARE)
        # Two fields, each seen at its own place, give far more patterns than one.
        half_steps = stereo.noise_px * _STEPS_PER_PX / 2**0.5
        self._noise, self._more_noise = (
            _field(rng, shape, _MATCH_WINDOW_PX) * half_steps for _ in range(2)
        )
        self._ragged = (_field(rng, shape, 3) > 0.2).astype(np.uint8)
        self._mismatched = _field(rng, shape, 14) > 0.9
        self._wrong_steps = 450 + 110 * np.round(np.clip(_field(rng, shape, 30), -3, 3))
        patches = _field(rng, shape, 2)
        self._noise[patches > np.quantile(patches[::3, ::3], 1 - stereo.holes)] = -np.inf
        specks = _field(rng, shape, 1)
        wild = specks > np.quantile(specks[::2, ::2], 1 - stereo.speckles)
        self._noise[wild] = rng.uniform(-150, 500, np.count_nonzero(wild))
        self._empty = self._edges(self._background)

    def measure(self, things_mm: NDArray[Any] | None, rng: np.random.Generator) -> DepthMap:
        """`things_mm` is the true depth of whatever is in front of the background."""
        window = self._window(rng)
        sharp, fattened = (steps.copy() for steps in self._empty)
        if things_mm is not None:
            things = self._steps_mm / things_mm
            box = self._reach(things)
            if things[box].size:
                near = np.maximum(things[box], self._background[box])
                sharp[box], fattened[box] = self._edges(near)
        steps = cv2.copyTo(fattened, self._ragged[window], sharp)
        too_near = steps > self._max_steps
        if too_near.any():  # the matcher finds nothing there, or the wrong thing
            wrong = self._wrong_steps[window] * self._mismatched[window]
            np.copyto(steps, np.where(wrong > 0, wrong, -np.inf), where=too_near)
        steps += self._noise[window]
        steps += self._more_noise[self._window(rng)]
        whole = np.rint(np.maximum(steps, 0, out=steps), out=steps).astype(np.uint16)
        return cv2.divide(self._steps_mm, whole)  # x / 0 is 0

    def _window(self, rng: np.random.Generator) -> tuple[slice, slice]:
        height, width = self._background.shape
        top, left = rng.integers(_SPARE, size=2)
        return np.s_[top : top + height, left : left + width]

    def _reach(self, things: NDArray[Any]) -> tuple[slice, slice]:
        """The part of the map that things and their shadows can change."""
        x, y, width, height = cv2.boundingRect((things > self._background).view(np.uint8))
        pad = 3 + int(things.max() * self._shift_px())
        return np.s_[max(0, y - 2) : y + height + 2, max(0, x - pad) : x + width + pad]

    def _shift_px(self) -> float:
        """How far a step of disparity moves a point between the colour camera and either eye."""
        return self._lens.fx / self._stereo.focal_px / _STEPS_PER_PX / 2

    def _edges(self, steps: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """Disparity with shadows, and the same with near things a pixel fatter."""
        x = np.arange(steps.shape[1], dtype=np.float32)
        shift = steps * self._shift_px()
        in_left_eye, in_right_eye = x + shift, (x - shift)[:, ::-1]
        hidden = np.maximum.accumulate(in_left_eye, axis=1) > in_left_eye + 0.5
        hidden |= (np.minimum.accumulate(in_right_eye, axis=1) < in_right_eye - 0.5)[:, ::-1]
        sharp = np.where(hidden, np.float32(-1e9), steps)
        return sharp, cv2.dilate(sharp, np.ones((3, 3), np.uint8))


def _field(rng: np.random.Generator, shape: tuple[int, int], grain_px: int) -> NDArray[Any]:
    """Smooth random values with a standard deviation of 1."""
    coarse = rng.standard_normal((shape[0] // grain_px + 2, shape[1] // grain_px + 2), np.float32)
    field = cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)
    return field / field.std()
