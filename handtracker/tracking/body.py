"""Follows one person's pose with Google's two BlazePose networks, on the CPU."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handtracker.frames import Picture
from handtracker.inference.cpu import Model
from handtracker.inference.networks import anchors
from handtracker.tracking.crops import cut
from handtracker.tracking.portable.geometry import Crop, Point, upright_angle, whole_picture

POSE_ANCHORS = ((8, 2), (16, 2), (32, 6))
BODY_CROP_SCALE = 1.25
BODY_POINTS = 33  # the two after these give the next crop
MIN_PRESENCE = 0.5


class BodyTracker:
    """Finds one person's pose in each picture."""

    def __init__(self, models_dir: Path | None) -> None:
        self._detector = Model("pose_detection", ("boxes", "logits"), models_dir)
        self._landmarker = Model("pose_landmark", ("landmarks", "presence"), models_dir)
        self._crop: Crop | None = None

    def find(self, image: Picture) -> NDArray[Any] | None:
        """Return the pose as (33, 2) pixels, with NaN for hidden points, or None for nobody."""
        body = self._look(image, self._crop)
        return self._look(image, self._detect(image)) if body is None else body

    def _detect(self, image: Picture) -> Crop | None:
        view, size_px = whole_picture(image.shape[1], image.shape[0]), self._detector.input_px
        boxes, logits = self._detector(cut(image, view, size_px, black_border=True))
        best = logits.argmax()
        if logits.flat[best] < 0:
            return None
        keypoints = boxes[0, best, 4:8].reshape(2, 2) / size_px
        keypoints += anchors(size_px, POSE_ANCHORS)[best]
        return _body_crop(*view.to_picture(keypoints.tolist()))

    def _look(self, image: Picture, crop: Crop | None) -> NDArray[Any] | None:
        self._crop = None
        if crop is None:
            return None
        size_px = self._landmarker.input_px
        landmarks, presence = self._landmarker(cut(image, crop, size_px, black_border=True))
        if not presence.item() >= MIN_PRESENCE:
            return None
        rows = landmarks.reshape(-1, 5)  # x, y, z, and the logits of visibility and presence
        points = crop.to_picture((rows[:, :2] / size_px).tolist())
        self._crop = _body_crop(points[BODY_POINTS], points[BODY_POINTS + 1])
        return np.where(rows[:, 3:4] > 0, points, np.nan)[:BODY_POINTS]


def _body_crop(hips: Point, above_head: Point) -> Crop:
    side = 2 * BODY_CROP_SCALE * math.dist(hips, above_head)
    return Crop(*hips, side, upright_angle(hips, above_head))
