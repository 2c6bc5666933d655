"""The One-Euro filter (Casiez, Roussel and Vogel, 2012): calm at rest, quick in motion."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

RESTING_CUTOFF_HZ = 1.0
CUTOFF_HZ_PER_HAND_PER_S = 30.0
SPEED_CUTOFF_HZ = 2.0


class OneEuroFilter:
    """Smooths an array of points, one in each row. It shares no array with its caller."""

    def __init__(self, cutoff_hz_per_hand_per_s: float = CUTOFF_HZ_PER_HAND_PER_S) -> None:
        self._cutoff_per_speed = cutoff_hz_per_hand_per_s
        self._points = self._velocity = np.zeros(0)
        self._time_s = math.inf

    def update(self, points: NDArray[Any], time_s: float, hand_size: float) -> NDArray[Any]:
        """Return the smoothed points.

        Speed counts in `hand_size`, which has the points' unit, so that near and far hands feel
        the same. The filter starts afresh if the time has not gone forward.
        """
        step_s, self._time_s = time_s - self._time_s, time_s
        if step_s <= 0:
            self._points, self._velocity = points.copy(), np.zeros_like(points)
            return points.copy()
        change = points - self._points
        self._velocity += _weight(SPEED_CUTOFF_HZ, step_s) * (change / step_s - self._velocity)
        speed = np.linalg.norm(self._velocity, axis=1, keepdims=True) / hand_size
        cutoff_hz = RESTING_CUTOFF_HZ + self._cutoff_per_speed * speed
        self._points = self._points + _weight(cutoff_hz, step_s) * change
        return self._points.copy()


def _weight(cutoff_hz: Any, step_s: float) -> Any:
    return 1 / (1 + 1 / (2 * math.pi * cutoff_hz * step_s))
