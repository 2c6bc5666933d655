"""Turns true depth into what a stereo camera reports, with the faults of real recordings."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.frames import DepthMap, Intrinsics
from handtracker.geometry.faces import disc
from handtracker.intrinsics import OAK_STEREO_FOCAL_PX

_SPARE = 256  # each frame sees the noise fields through a window at another place
_STREAK_LENGTHS_PX = (15, 54)
_STREAK_CELL_PX = (64, 20)  # holds one streak at most
_OUTLIER_MM = 300  # at most, at 1 m
_EDGE_HOLE_PX = (3, 12)  # the mean width, and the greatest: twice that of an OAK's streaks
_LASTING_S = 1 / 15
_BAND_PX = 300
_DRIFT_PERIOD_S = 17.0


@dataclass(frozen=True, kw_only=True)
class Stereo:
    """The defaults model an OAK-D with a dot projector, at 400P and with subpixel steps."""

    focal_px: float = OAK_STEREO_FOCAL_PX
    baseline_mm: float = 75.0
    max_disparity_px: int = 190
    """The largest disparity: 190 with extended disparity, and 95 without."""
    steps_per_px: int = 8
    noise_px: float = 0.09
    """The noise of disparity. The error in mm therefore grows with distance squared."""
    grain_px: int = 3
    """Errors are alike over this width."""
    holes: float = 0.025
    """The share of pixels that give no reading: in streaks that come and go at fixed places."""
    streak_px: tuple[int, int] = (3, 4)
    """The least and the greatest width of those streaks."""
    speckles: float = 0.002
    """The share of pixels that read too near, in the same streaks."""
    fattening_px: int = 2
    """How much wider a near thing looks on each side. In places it is one more."""
    drift: float = 0.0001
    """The drift as a share of the distance, in bands that wander."""
    edge_holes: float = 0.0
    """How many holes open beside edges and shadows in a frame. A quarter of them last for two."""
    thin_px: int = 0
    """What is narrower than this, such as a cable or a handle, comes and goes."""
    warm_up_px: float = 0.0
    """The offset of disparity once the camera is warm."""
    warm_up_s: float = 600.0
    """The time constant of the warm-up."""
    shake_deg: float = 0.0
    """How far the camera swings when a press strikes."""


class Optics(NamedTuple):
    """The part of `Stereo` that the camera and its settings decide, whatever it looks at."""

    focal_px: float = Stereo.focal_px
    baseline_mm: float = Stereo.baseline_mm
    max_disparity_px: int = Stereo.max_disparity_px


NOISES = {
    "projector": Stereo(),
    "workshop": Stereo(edge_holes=2, thin_px=5, drift=0.004, warm_up_px=0.5, shake_deg=0.5),
    "whole_pixel": Stereo(steps_per_px=1, holes=0.05, streak_px=(3, 6), fattening_px=4),
    "passive": Stereo(
        noise_px=0.35,
        grain_px=7,
        holes=0.19,
        streak_px=(6, 14),
        speckles=0.02,
        fattening_px=6,
        drift=0.018,
    ),
}


class StereoSensor:
    """Measures a fixed background, in front of which things come and go."""

    def __init__(self, stereo: Stereo, lens: Intrinsics, background_mm: NDArray[Any]) -> None:
        self._stereo, self._lens = stereo, lens
        self._steps_mm = stereo.focal_px * stereo.baseline_mm * stereo.steps_per_px
        self._max_steps = stereo.max_disparity_px * stereo.steps_per_px
        self._background = self._steps_mm / background_mm
        rng = np.random.default_rng(0)
        shape = (lens.height + _SPARE, lens.width + _SPARE)
        # Two fields, each seen at its own place, give far more patterns than one.
        half_steps = stereo.noise_px * stereo.steps_per_px / 2**0.5
        self._noise, self._more_noise = (
            _field(rng, shape, stereo.grain_px) * half_steps for _ in range(2)
        )
        self._ragged = (_field(rng, shape, 3) > 0.2).astype(np.uint8)
        self._mismatched = _field(rng, shape, 14) > 0.9
        wrong_px = 56 + 14 * np.round(np.clip(_field(rng, shape, 30), -3, 3))
        self._wrong_steps = wrong_px * stereo.steps_per_px
        if stereo.holes:
            lone = _field(rng, shape, 2)
            self._noise[lone > np.quantile(lone[::3, ::3], 1 - stereo.holes / 8)] = -np.inf
        self._streaks = _Streaks(stereo, background_mm.shape, rng)
        self._empty = self._edges(self._background)
        self._edge_px = np.argwhere(self._empty[1] - self._empty[0] > stereo.steps_per_px)
        self._thin, self._behind_thin = self._thin_things()

    def measure(
        self, things_mm: NDArray[Any] | None, rng: np.random.Generator, time_s: float
    ) -> DepthMap:
        """Return a depth map, given the true depth of whatever is in front of the background."""
        window = self._window(rng)
        sharp, fattened = (steps.copy() for steps in self._empty)
        if things_mm is not None:
            things = self._steps_mm / things_mm
            box = self._reach(things)
            if things[box].size:
                near = np.maximum(things[box], self._background[box])
                sharp[box], fattened[box] = self._edges(near)
        steps: NDArray[Any] = cv2.copyTo(fattened, self._ragged[window], sharp)
        if self._stereo.thin_px:
            uncovered = steps <= self._empty[1]
            missed = self._thin & uncovered & self._mismatched[window]
            np.copyto(steps, self._behind_thin, where=missed)
        too_near = steps > self._max_steps
        if too_near.any():  # the matcher finds nothing there, or the wrong thing
            wrong = self._wrong_steps[window] * self._mismatched[window]
            np.copyto(steps, np.where(wrong > 0, wrong, -np.inf), where=too_near)
        steps += self._noise[window]
        steps += self._more_noise[self._window(rng)]
        phases = np.arange(len(steps), dtype=np.float32) / _BAND_PX + time_s / _DRIFT_PERIOD_S % 1
        steps *= 1 + self._stereo.drift / 2 * np.sin(2 * math.pi * phases)[:, None]
        warmth = 1 - math.exp(-abs(time_s) / self._stereo.warm_up_s)
        steps += warmth * self._stereo.warm_up_px * self._stereo.steps_per_px
        self._streaks.spoil(steps, rng)
        if self._stereo.edge_holes and len(self._edge_px):
            lasting = np.random.default_rng(abs(int(time_s / _LASTING_S)))
            self._open_edge_holes(steps, rng, 0.75 * self._stereo.edge_holes)
            self._open_edge_holes(steps, lasting, 0.25 * self._stereo.edge_holes)
        whole = np.rint(np.maximum(steps, 0, out=steps), out=steps).astype(np.uint16)
        return cv2.divide(self._steps_mm, whole)  # x / 0 is 0

    def _thin_things(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return the pixels that thin things take up, and the disparity without those things."""
        opened = cv2.morphologyEx(self._background, cv2.MORPH_OPEN, disc(self._stereo.thin_px))
        sharp, fattened = self._edges(opened)
        return self._empty[1] > fattened, sharp

    def _open_edge_holes(self, steps: NDArray[Any], rng: np.random.Generator, mean: float) -> None:
        """Open holes beside edges, as a matcher does. They are longest along the rows."""
        usual_px, most_px = _EDGE_HOLE_PX
        for y, x in rng.choice(self._edge_px, rng.poisson(mean)).tolist():
            width_px = min(rng.exponential(usual_px), most_px)
            box = (x, y), (width_px * rng.uniform(1, 3), width_px), rng.normal(0, 20)
            cv2.ellipse(steps, box, (-1e9,), cv2.FILLED)

    def _window(self, rng: np.random.Generator) -> tuple[slice, slice]:
        height, width = self._background.shape
        top, left = rng.integers(_SPARE, size=2)
        return np.s_[top : top + height, left : left + width]

    def _reach(self, things: NDArray[Any]) -> tuple[slice, slice]:
        """Return the part of the map that things and their shadows can change."""
        x, y, width, height = cv2.boundingRect((things > self._background).view(np.uint8))
        rim = 2 * self._stereo.fattening_px + 3
        pad = rim + int(things.max() * self._shift_px())
        return np.s_[max(0, y - rim) : y + height + rim, max(0, x - pad) : x + width + pad]

    def _shift_px(self) -> float:
        """How far a step of disparity moves a point between the colour camera and either eye."""
        return self._lens.fx / self._stereo.focal_px / self._stereo.steps_per_px / 2

    def _edges(self, steps: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return disparity with shadows, and the same with near things a pixel fatter still."""
        steps = cv2.dilate(steps, disc(2 * self._stereo.fattening_px + 1))
        x = np.arange(steps.shape[1], dtype=np.float32)
        shift = steps * self._shift_px()
        in_left_eye, in_right_eye = x + shift, (x - shift)[:, ::-1]
        hidden = np.maximum.accumulate(in_left_eye, axis=1) > in_left_eye + 0.5
        hidden |= (np.minimum.accumulate(in_right_eye, axis=1) < in_right_eye - 0.5)[:, ::-1]
        sharp = np.where(hidden, np.float32(-1e9), steps)
        return sharp, cv2.dilate(sharp, np.ones((3, 3), np.uint8))


class _Streaks:
    """Places where matching is weak. In a frame, each gives no reading, or a wrong or right one."""

    def __init__(self, stereo: Stereo, shape: tuple[int, ...], rng: np.random.Generator) -> None:
        long_px, across_px = _STREAK_CELL_PX
        self._boxes: list[tuple[slice, slice]] = []
        spoilt, wanted_px = stereo.holes + stereo.speckles, 0.0
        self._wrong_share = stereo.speckles / (spoilt or 1)
        cells = [(y, x) for y in range(0, shape[0], long_px) for x in range(0, shape[1], long_px)]
        for top, left in cells:
            upright = rng.random() < 0.3
            for offset in range(2, long_px - across_px + 1, across_px):
                length = rng.integers(*_STREAK_LENGTHS_PX)
                width = rng.integers(stereo.streak_px[0], stereo.streak_px[1] + 1)
                wanted_px += 1.6 * spoilt * long_px**2 / 3  # each is there in some frames only
                if rng.random() < wanted_px / (length * width):
                    wanted_px -= length * width
                    start = rng.integers(4, long_px - length - 4)
                    box = slice(offset, offset + width), slice(start, start + length)
                    rows, columns = box[::-1] if upright else box
                    self._boxes.append(
                        np.s_[
                            top + rows.start : top + rows.stop,
                            left + columns.start : left + columns.stop,
                        ]
                    )
        self._often = rng.uniform(0.1, 1.1, len(self._boxes))

    def spoil(self, steps: NDArray[Any], rng: np.random.Generator) -> None:
        there, wrong, how_far = rng.random((3, len(self._boxes)))
        for index in np.flatnonzero(there < self._often):
            if wrong[index] < self._wrong_share:
                steps[self._boxes[index]] /= 1 - how_far[index] * _OUTLIER_MM / 1000
            else:
                steps[self._boxes[index]] = -np.inf


def _field(rng: np.random.Generator, shape: tuple[int, int], grain_px: int) -> NDArray[Any]:
    """Return smooth random values with a standard deviation of 1."""
    coarse = rng.standard_normal((shape[0] // grain_px + 2, shape[1] // grain_px + 2), np.float32)
    field = cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)
    return field / field.std()
