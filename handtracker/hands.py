"""One tracked hand, and the names of its 21 landmarks."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from handtracker.tracking.portable.geometry import Crop


class Landmark(IntEnum):
    """The row of each landmark in a hand's arrays. The order is MediaPipe's.

    A finger's joints are its knuckle (MCP), its middle joint (PIP) and its last joint (DIP).

    Example:
        >>> x, y = hand.landmarks[Landmark.INDEX_TIP]
    """

    WRIST = 0
    THUMB_CMC = 1
    THUMB_MCP = 2
    THUMB_IP = 3
    THUMB_TIP = 4
    INDEX_MCP = 5
    INDEX_PIP = 6
    INDEX_DIP = 7
    INDEX_TIP = 8
    MIDDLE_MCP = 9
    MIDDLE_PIP = 10
    MIDDLE_DIP = 11
    MIDDLE_TIP = 12
    RING_MCP = 13
    RING_PIP = 14
    RING_DIP = 15
    RING_TIP = 16
    PINKY_MCP = 17
    PINKY_PIP = 18
    PINKY_DIP = 19
    PINKY_TIP = 20


CONFIDENT_SCORE = 0.9  # a sighting with less is doubtful

WRIST = Landmark.WRIST.value
FINGERS = ((1, 2, 3, 4), (5, 6, 7, 8), (9, 10, 11, 12), (13, 14, 15, 16), (17, 18, 19, 20))
PALM = (WRIST, 5, 9, 13, 17)
BONES = (
    *((0, 1), (0, 5), (5, 9), (9, 13), (13, 17), (0, 17)),
    *((finger[i], finger[i + 1]) for finger in FINGERS for i in range(3)),
)
"""The 21 pairs of landmarks that a drawing of a hand joins."""


@dataclass(frozen=True, eq=False, repr=False)
class Hand:
    """One hand in one picture. Its arrays are yours to change: the tracker keeps none of them.

    Example:
        >>> left, top, right, bottom = hand.box
        >>> close_up = image[top:bottom, left:right]
    """

    id: int
    """A number that stays the same for as long as the hand is tracked."""
    score: float
    """How sure the tracker is that this is a hand, from 0 to 1."""
    handedness: Literal["left", "right"]
    """The person's real side, voted over the track."""
    landmarks: NDArray[Any]
    """The 21 landmarks in pixels, as (21, 2). They are not filtered, so decide with these."""
    smoothed: NDArray[Any]
    """The same landmarks, steadier but a little late. Display these."""
    gesture: str | None = None
    """The name of its pose, such as "FIVE", or None."""
    xyz_mm: NDArray[Any] | None = None
    """The landmarks in camera space, as (21, 3)."""
    xyz_from: Literal["depth", "size"] | None = None
    """Whether `xyz_mm` was measured, or only estimated from the hand's apparent size."""
    world_mm: NDArray[Any] | None = None
    """The landmarks as (21, 3) along the camera's axes, around the hand's own centre."""
    fingers: tuple[bool | None, ...] = (None,) * 5
    """Thumb first: True is stretched, False is curled, None is in between."""
    pinch_mm: float | None = None
    """From the tip of the thumb to the tip of the index finger, smoothed for use as a control."""
    right_probability: float = 0.5
    crop: Crop | None = None
    """The turned square in which the landmarks were found."""
    crop_landmarks: NDArray[Any] | None = None
    """The landmarks as (21, 3) fractions of the crop's side. z counts from the wrist."""
    picture_size_px: tuple[int, int] | None = None
    """The width and height of the picture in which it was found."""
    known_gestures: tuple[str, ...] | None = None
    """Every name that its tracker can give as `gesture`, including your own poses."""
    depth_ratio: float | None = None
    """If the measured depth did not fit the hand's size: that distance over the estimated one."""

    @property
    def box(self) -> tuple[int, int, int, int]:
        """Left, top, right and bottom of the landmarks, in whole pixels inside the picture."""
        corners = np.array([np.floor(self.landmarks.min(0)), np.ceil(self.landmarks.max(0))])
        left, top, right, bottom = map(int, corners.clip(0, self.picture_size_px).flat)
        return left, top, right, bottom

    @property
    def centre(self) -> tuple[float, float]:
        """The middle of the palm, in pixels. It stays put when the fingers move."""
        x, y = self.landmarks[list(PALM)].mean(axis=0).tolist()
        return x, y

    @property
    def normalised(self) -> NDArray[Any] | None:
        """(21, 2) landmarks as fractions of the picture's width and height, as MediaPipe's are."""
        return None if self.picture_size_px is None else self.landmarks / self.picture_size_px

    @property
    def distance_mm(self) -> float | None:
        """The distance from the camera to the nearest landmark."""
        return None if self.xyz_mm is None else float(np.linalg.norm(self.xyz_mm, axis=1).min())

    def to_json(self) -> dict[str, Any]:
        """Return the hand as plain, rounded values that `json.dumps` accepts."""
        return {
            "id": self.id,
            "score": round(self.score, 3),
            "handedness": self.handedness,
            "landmarks": _tenths(self.landmarks),
            "gesture": self.gesture,
            "fingers": list(self.fingers),
            "pinch_mm": _tenths(self.pinch_mm),
            "distance_mm": _tenths(self.distance_mm),
            "xyz_mm": _tenths(self.xyz_mm),
            "xyz_from": self.xyz_from,
            "world_mm": _tenths(self.world_mm),
        }

    def __repr__(self) -> str:
        return (
            f"Hand(id={self.id}, handedness={self.handedness!r}, score={self.score:.2f}, "
            f"gesture={self.gesture!r}, box={self.box}, distance_mm={_tenths(self.distance_mm)})"
        )


def _tenths(values: NDArray[Any] | float | None) -> Any:
    return None if values is None else np.asarray(values, float).round(1).tolist()
