"""Small grey pictures, and the sharp corners in them that show whether the view has shifted."""

import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.frames import Picture

_SIDE_PX = 288
_REACH_PX = 6  # of the patch around an anchor
_MAX_ANCHORS = 48
_MIN_CONTRAST = 3.0  # grey levels; a flatter patch is mostly sensor noise
_MIN_LIKENESS = 0.75
_SUBPIXELS = 7
_LEAST_CORNERS = 6
_TOGETHER = 0.6  # of the corners; the others may be on the machine


def shrink(image: Picture) -> NDArray[Any]:
    """Return the picture's thumbnail."""
    grey = cv2.cvtColor(reduce(image), cv2.COLOR_BGR2GRAY)
    return cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def reduce(image: Picture) -> Picture:
    """Return a small picture that has the same thumbnail."""
    height, width = image.shape[:2]
    size = [max(1, round(side * _SIDE_PX / max(width, height))) for side in (width, height)]
    # Averaging is quick only by a whole factor.
    return cv2.resize(image, (2 * size[0], 2 * size[1]))


class Corners:
    """The sharp corners of one thumbnail, by which later ones are lined up with it."""

    def __init__(self, thumbnail: NDArray[Any]) -> None:
        self._thumbnail = thumbnail
        self._corners_px = cv2.goodFeaturesToTrack(
            thumbnail, _MAX_ANCHORS, 0.02, 2 * _REACH_PX, blockSize=5
        )

    def shift_px(self, now: NDArray[Any]) -> NDArray[Any]:
        """Return the small shift that most corners have made together, or 0 if there is none."""
        if self._corners_px is None or len(self._corners_px) < _LEAST_CORNERS:
            return np.zeros(2)
        window_px = (2 * _REACH_PX + 1,) * 2
        moved_px = cv2.calcOpticalFlowPyrLK(
            self._thumbnail,
            now,
            self._corners_px,
            self._corners_px.copy(),
            winSize=window_px,
            maxLevel=1,
        )[0]
        shifts_px = (moved_px - self._corners_px)[:, 0]
        shift_px = np.median(shifts_px, axis=0)
        together = np.linalg.norm(shifts_px - shift_px, axis=1) < 1
        is_shake = together.mean() > _TOGETHER and np.linalg.norm(shift_px) < _REACH_PX
        return shift_px if is_shake else np.zeros(2)


def learn_anchors(thumbnails: Sequence[NDArray[Any]]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the usual thumbnail, and the corners (N, 2) that stayed in place in nearly all."""
    nowhere = np.zeros((0, 2), np.int32)
    if not thumbnails:
        return np.zeros((0, 0), np.uint8), nowhere
    usual = np.median(thumbnails, axis=0).astype(np.uint8)
    inner = np.zeros_like(usual)
    inner[_REACH_PX:-_REACH_PX, _REACH_PX:-_REACH_PX] = 255
    corners = cv2.goodFeaturesToTrack(
        usual, _MAX_ANCHORS, 0.02, 3 * _REACH_PX, mask=inner, blockSize=5
    )
    if corners is None:
        return usual, nowhere
    anchors_px = corners[:, 0].astype(np.int32)
    steady = np.mean([in_place(usual, each, anchors_px) for each in thumbnails], axis=0) >= 0.9
    return usual, anchors_px[steady & (_patches(usual, anchors_px).std(axis=1) >= _MIN_CONTRAST)]


def in_place(taught: NDArray[Any], now: NDArray[Any], anchors_px: NDArray[Any]) -> NDArray[Any]:
    """Say for each anchor whether the same pattern is there, in whatever light."""
    before, after = _patches(taught, anchors_px), _patches(now, anchors_px)
    strength = np.linalg.norm(before, axis=1) * np.linalg.norm(after, axis=1)
    return (before * after).sum(axis=1) > _MIN_LIKENESS * strength


def find_shift(
    taught: NDArray[Any], now: NDArray[Any], anchors_px: NDArray[Any], reach_px: int
) -> tuple[float, float]:
    """Return the length of the shift that fits the anchors best, and the share found there."""
    # A fine pattern looks unlike itself once it has moved by half a pixel.
    taught, now = cv2.blur(taught, (3, 3)), cv2.blur(now, (3, 3))
    padded = cv2.copyMakeBorder(now, *(reach_px,) * 4, cv2.BORDER_REPLICATE)
    side_px = 2 * _REACH_PX + 1
    likeness = np.array(
        [
            cv2.matchTemplate(
                padded[y : y + side_px + 2 * reach_px, x : x + side_px + 2 * reach_px],
                taught[y : y + side_px, x : x + side_px],
                cv2.TM_CCOEFF_NORMED,
            )
            for x, y in anchors_px - _REACH_PX
        ]
    )
    finer = cv2.resize(
        likeness.mean(axis=0), None, fx=_SUBPIXELS, fy=_SUBPIXELS, interpolation=cv2.INTER_CUBIC
    )
    x, y = (np.array(cv2.minMaxLoc(finer)[3]) + 0.5) / _SUBPIXELS - 0.5
    # A turn moves the rim farther than the middle, so each anchor may be a pixel off.
    column, row = round(x), round(y)
    near = likeness[:, max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2]
    found = near.max(axis=(1, 2)) > _MIN_LIKENESS
    return math.hypot(x - reach_px, y - reach_px), float(found.mean())


def _patches(thumbnail: NDArray[Any], anchors_px: NDArray[Any]) -> NDArray[Any]:
    around = np.arange(-_REACH_PX, _REACH_PX + 1)
    x, y = anchors_px.T[..., None, None]
    patches = thumbnail[y + around[:, None], x + around].reshape(len(anchors_px), -1)
    return patches - patches.mean(axis=1, keepdims=True)
