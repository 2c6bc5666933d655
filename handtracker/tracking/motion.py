"""Finds where a picture, or its depth, has changed in a way that no tracked hand explains."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.frames import Capture
from handtracker.tracking.portable.geometry import Crop, Point, crop_from_landmarks

THUMBNAIL_PX = 160
MIN_CHANGE_GREY = 10
MIN_APPROACH_SHARE = 0.05  # of the distance: well above stereo noise
MIN_CHANGED_PX = 3
BUSY_FRAMES = 12
WAKE_FRAMES = 3  # for this long, the place that a tracked hand has left is not a quiet one
# Around a tracked hand and along its forearm, in sides of its crop.
HAND_MARGIN = 0.12
FOREARM_WIDTH = 0.55
FOREARM_LENGTH = 2.0


class Change(NamedTuple):
    fresh: bool
    """Whether it is in a place that was quiet, as for an entering hand but not a nodding head."""
    mask: NDArray[Any]
    scale: float
    """The mask's scale, relative to the picture."""

    def largest_patch(self) -> Crop:
        joined = cv2.dilate(self.mask, np.ones((5, 5), np.uint8))
        patches = cv2.connectedComponentsWithStats(joined)[2][1:]
        left, top, width, height, _ = patches[patches[:, cv2.CC_STAT_AREA].argmax()] / self.scale
        return Crop(left + width / 2, top + height / 2, max(width, height))


class Motion:
    """Compares each frame with the last one searched, so that slow creeping adds up too."""

    def __init__(self) -> None:
        self._grey: NDArray[Any] = np.zeros((0, 0), np.uint8)
        self._searched_grey = self._changed = self._busy_frames = self._grey
        self._scale = 1.0
        self._depth_mm: NDArray[Any] | None = None
        self._searched_depth_mm: NDArray[Any] | None = None

    def change(self, frame: Capture, hands: Sequence[Sequence[Point]]) -> Change | None:
        """Return what has changed. Call it once for each frame, with the tracked landmarks."""
        scale = self._scale = self._shrink(frame)
        if self._grey.shape != self._searched_grey.shape:
            self._changed = self._busy_frames = np.zeros_like(self._grey)
            self.searched()
            return None
        covered = _covered(self._grey.shape, hands, scale)
        # Or the bench that a hand uncovers would count as a change.
        np.copyto(self._searched_grey, self._grey, where=covered)
        self._busy_frames = np.maximum(self._busy_frames, 1) - 1
        self._busy_frames[covered] = np.maximum(self._busy_frames[covered], WAKE_FRAMES)
        self._changed = ((self._brightness_changed() | self._came_nearer()) & ~covered).view("u1")
        if np.count_nonzero(self._changed) < MIN_CHANGED_PX:
            return None
        fresh = self._changed & (self._busy_frames == 0)
        is_fresh = np.count_nonzero(fresh) >= MIN_CHANGED_PX
        return Change(bool(is_fresh), fresh if is_fresh else self._changed, scale)

    def is_busy(self, point: Point) -> bool:
        """Say whether the picture has lately changed at this point."""
        x, y = (max(round(axis * self._scale), 0) for axis in point)
        return bool(self._busy_frames[max(y - 2, 0) : y + 3, max(x - 2, 0) : x + 3].any())

    def searched(self) -> None:
        """Note that the last frame has been searched, and compare with it from now on."""
        self._searched_grey, self._searched_depth_mm = self._grey, self._depth_mm
        near_change = cv2.dilate(self._changed, np.ones((3, 3), np.uint8))
        self._busy_frames = np.maximum(self._busy_frames, near_change * np.uint8(BUSY_FRAMES))

    def _shrink(self, frame: Capture) -> float:
        assert frame.image is not None
        scale = min(THUMBNAIL_PX / max(frame.size_px), 0.5)
        width, height = (max(1, round(side * scale)) for side in frame.size_px)
        # Two steps average enough pixels to hide sensor noise, without reading them all.
        half_way = cv2.resize(frame.image, (2 * width, 2 * height))
        self._grey = cv2.resize(cv2.cvtColor(half_way, cv2.COLOR_BGR2GRAY), (width, height))
        self._depth_mm = None
        if frame.depth_mm is not None:
            self._depth_mm = cv2.resize(
                frame.depth_mm, (width, height), None, 0, 0, cv2.INTER_NEAREST
            )
        return scale

    def _brightness_changed(self) -> NDArray[Any]:
        difference = cv2.absdiff(self._grey, self._searched_grey)
        sample = np.sort(difference[::4, ::4], axis=None, kind="stable")  # faster than np.median
        noise = int(sample[len(sample) // 2])
        return difference > MIN_CHANGE_GREY + 3 * min(noise, 4)

    def _came_nearer(self) -> NDArray[Any] | bool:
        """Return where depth has come nearer. This finds a hand of the bench's own brightness."""
        if self._depth_mm is None or self._searched_depth_mm is None:
            return False
        limit_mm = self._searched_depth_mm * np.float32(1 - MIN_APPROACH_SHARE)
        nearer = (self._depth_mm > 0) & (self._depth_mm < limit_mm)
        # Ragged edges flicker in thin lines.
        return cv2.erode(nearer.view("u1"), np.ones((3, 3), np.uint8)) > 0


def _covered(
    shape: tuple[int, ...], hands: Sequence[Sequence[Point]], scale: float
) -> NDArray[Any]:
    mask = np.zeros(shape, np.uint8)
    for points in hands:
        crop = crop_from_landmarks(list(points))
        side = crop.side * scale
        hull = cv2.convexHull((np.array(points) * scale).astype(np.int32))
        cv2.fillConvexPoly(mask, hull, 1)
        cv2.polylines(mask, [hull], True, 1, max(1, round(2 * HAND_MARGIN * side)))
        wrist = np.array(points[0]) * scale
        elbow = wrist + FOREARM_LENGTH * side * np.array([-np.sin(crop.angle), np.cos(crop.angle)])
        forearm = np.array([wrist, elbow], np.int32)
        cv2.polylines(mask, [forearm], False, 1, max(1, round(FOREARM_WIDTH * side)))
    return mask > 0
