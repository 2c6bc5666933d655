"""The One-Euro filter (Casiez, Roussel and Vogel, 2012): calm at rest, quick in motion."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

RESTING_CUTOFF_HZ = 1.0
CUTOFF_HZ_PER_HAND_PER_S = 30.0
SPEED_CUTOFF_HZ = 2.0


class OneEuroFilter:
    def __init__(self, points: NDArray[Any], time_s: float) -> None:
        self._points = points
        self._velocity = np.zeros_like(points)
        self._time_s = time_s

    def update(self, points: NDArray[Any], time_s: float, hand_px: float) -> NDArray[Any]:
        """Speed counts in hand sizes, so that near and far hands feel the same."""
        step_s, self._time_s = time_s - self._time_s, time_s
        if step_s <= 0:
            self._points = points
            return points.copy()
        change = points - self._points
        self._velocity += _weight(SPEED_CUTOFF_HZ, step_s) * (change / step_s - self._velocity)
        speed = np.linalg.norm(self._velocity, axis=1, keepdims=True) / hand_px
        cutoff_hz = RESTING_CUTOFF_HZ + CUTOFF_HZ_PER_HAND_PER_S * speed
        self._points = self._points + _weight(cutoff_hz, step_s) * change
        return self._points.copy()


def _weight(cutoff_hz: Any, step_s: float) -> Any:
    return 1 / (1 + 1 / (2 * math.pi * cutoff_hz * step_s))
