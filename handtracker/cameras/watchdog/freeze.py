"""Notices a camera that keeps sending one picture."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from handtracker.frames import Capture

_NOISY_SHARE = 0.25  # of the readings change from one frame to the next
_NOISY_AFTER_FRAMES = 3
_SPARSE = np.s_[::16, ::16]


class FreezeDetector:
    """Detects repeated captures, as a sensor's noise never repeats. Give it all, in order.

    A file's pictures may repeat, because codecs skip what is still and drawn depth has no noise. So
    unless `sensor` is true, only depth counts, and only once it has shown noise.
    """

    def __init__(self, sensor: bool) -> None:
        self._sensor, self._noisy_frames = sensor, 0
        self._before: Capture | None = None

    def is_frozen(self, capture: Capture) -> bool:
        frozen = self._before is not None and self._repeats(capture, self._before)
        self._before = self._before if frozen else capture
        return frozen

    def _repeats(self, now: Capture, before: Capture) -> bool:
        if self._sensor:
            stuck = now.index <= before.index or _same(now.image, before.image)
            return stuck or _same(now.depth_mm, before.depth_mm)
        if self._noisy_frames < _NOISY_AFTER_FRAMES:
            noisy = _changed_share(now.depth_mm, before.depth_mm) > _NOISY_SHARE
            self._noisy_frames = self._noisy_frames + 1 if noisy else 0
            return False
        return _same(now.depth_mm, before.depth_mm)


def _same(now: NDArray[Any] | None, before: NDArray[Any] | None) -> bool:
    """Say whether two frames are identical. A flat frame is dark or covered, and does not count."""
    if now is None or before is None or not np.array_equal(now[_SPARSE], before[_SPARSE]):
        return False
    return np.array_equal(now, before) and bool((now != now[0, 0]).any())


def _changed_share(now: NDArray[Any] | None, before: NDArray[Any] | None) -> float:
    if now is None or before is None or now.shape != before.shape:
        return 0.0
    return float(np.mean(now[_SPARSE] != before[_SPARSE]))
