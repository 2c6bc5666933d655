"""Carries a hand's landmarks to the next frame by optical flow, at a fraction of a network run.

Flow always starts from the last picture that the network saw, so errors do not add up. It is
used only while the hand looks the same, and only for as long as it has lately agreed with the
network.
"""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.frames import Picture
from handtracker.tracking.crops import cut
from handtracker.tracking.portable.geometry import LANDMARK_INPUT_PX, Crop, mean_distance
from handtracker.tracking.portable.tracks import Sighting

PATCH_PX = 96
WINDOW_PX = 11
MAX_CARRIED_FRAMES = 6
MIN_PRESENCE = 0.8
# In pixels of the patch, on which a hand is about 55 long.
MAX_ROUND_TRIP_PX = 1.5
MAX_SHIFT_PX = 14.0
MAX_DISAGREEMENT_PX = 1.5
MAX_MISMATCH_GREY = 16.0


class LandmarkFlow:
    """Carries one track's landmarks from frame to frame."""

    def __init__(self) -> None:
        self._key: Sighting | None = None
        self._key_patch: NDArray[Any] = np.zeros(0)
        self._guess: Sighting | None = None
        self._allowed_frames = 0
        self._carried_frames = 0

    def carry(self, image: Picture) -> Sighting | None:
        """Return the hand in this picture, or None if the network has to run."""
        self._guess = self._key and _flow(self._key, self._key_patch, image)
        if self._guess is None or self._carried_frames >= self._allowed_frames:
            return None
        self._carried_frames += 1
        return self._guess

    def check(self, sighting: Sighting, image: Picture) -> None:
        """Compare the flow with what the network saw in this picture, and restart from there."""
        if self._guess is not None:
            error_px = mean_distance(self._guess.points, sighting.points)
            if error_px / sighting.crop.side * PATCH_PX <= MAX_DISAGREEMENT_PX:
                self._allowed_frames = min(self._allowed_frames + 2, MAX_CARRIED_FRAMES)
            else:
                self._allowed_frames //= 2
        self._guess, self._carried_frames = None, 0
        self._key = sighting if sighting.presence >= MIN_PRESENCE else None
        self._key_patch = _patch(image, sighting.crop)


def _patch(image: Picture, crop: Crop) -> NDArray[Any]:
    grey = cv2.cvtColor(cut(image, crop, PATCH_PX), cv2.COLOR_BGR2GRAY)
    return cv2.GaussianBlur(grey, (3, 3), 0)


def _flow(key: Sighting, key_patch: NDArray[Any], image: Picture) -> Sighting | None:
    patch = _patch(image, key.crop)
    landmarks = np.reshape(key.landmarks, (21, 3))
    start = (landmarks[:, :2] * (PATCH_PX / LANDMARK_INPUT_PX)).astype(np.float32)
    end, mismatch = _lucas_kanade(key_patch, patch, start)
    if mismatch.max() > MAX_MISMATCH_GREY or np.abs(end - start).max() > MAX_SHIFT_PX:
        return None
    back, _ = _lucas_kanade(patch, key_patch, end)
    if np.abs(back - start).max() > MAX_ROUND_TRIP_PX:
        return None
    landmarks[:, :2] += (end - start) * (LANDMARK_INPUT_PX / PATCH_PX)
    return Sighting(key.crop, landmarks.ravel().tolist(), key.presence, key.handedness, key.world)


def _lucas_kanade(
    before: NDArray[Any], after: NDArray[Any], points: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return where the points went, and the mean difference in grey around each."""
    moved, found, mismatch = cv2.calcOpticalFlowPyrLK(
        before,
        after,
        points,
        points.copy(),
        winSize=(WINDOW_PX, WINDOW_PX),
        maxLevel=2,
        minEigThreshold=1e-6,
    )
    return moved, np.where(found.ravel(), mismatch.ravel(), np.inf)
