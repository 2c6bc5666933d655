"""Notices a camera that keeps sending one picture."""

import numpy as np

from handtracker.detectors.picture.health import _probe
from handtracker.frames import DepthMap

_NOISY_SHARE = 0.25  # of the readings change from one frame to the next
_NOISY_AFTER_FRAMES = 3


class Repeats:
    """Finds where a file's camera froze. A live camera's repeats never get past the watchdog.

    Noise never repeats, but drawn depth has none, so this waits until it has seen some.
    """

    def __init__(self) -> None:
        self.frozen = False
        self._before: DepthMap | None = None
        self._noisy_frames = 0
        self._new_at_s = 0.0

    def captured_s(self, depth_mm: DepthMap | None, stamp_s: float) -> float:
        """When this depth was really captured. Give it every frame, in order."""
        before, self._before, self.frozen = self._before, depth_mm, False
        if depth_mm is not None and before is not None and depth_mm.shape == before.shape:
            changed = float(np.mean(_probe(depth_mm) != _probe(before)))
            if self._noisy_frames < _NOISY_AFTER_FRAMES:
                self._noisy_frames = self._noisy_frames + 1 if changed > _NOISY_SHARE else 0
            elif not changed and (depth_mm != depth_mm[0, 0]).any():  # flat depth is just blind
                self.frozen = np.array_equal(depth_mm, before)
        if not self.frozen:
            self._new_at_s = stamp_s
        return self._new_at_s
