"""One tracked hand. Landmarks are in MediaPipe's order: wrist, then four for each finger."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from handtracker.tracking.portable.geometry import Crop

WRIST = 0
FINGERS = ((1, 2, 3, 4), (5, 6, 7, 8), (9, 10, 11, 12), (13, 14, 15, 16), (17, 18, 19, 20))
BONES = (
    *((0, 1), (0, 5), (5, 9), (9, 13), (13, 17), (0, 17)),
    *((finger[i], finger[i + 1]) for finger in FINGERS for i in range(3)),
)


@dataclass(frozen=True, eq=False)
class Hand:
    id: int
    """Stays the same for as long as the hand is tracked."""
    score: float
    handedness: Literal["left", "right"]
    """The person's real side, voted over the track."""
    landmarks: NDArray[Any]
    """(21, 2) pixels, unfiltered: decide with these."""
    smoothed: NDArray[Any]
    """(21, 2) pixels, steadier but a little late: display these."""
    gesture: str | None = None
    xyz_mm: NDArray[Any] | None = None
    """(21, 3) in camera space."""
    xyz_from: Literal["depth", "size"] | None = None
    """Whether `xyz_mm` was measured, or only estimated from the hand's apparent size."""
    world_mm: NDArray[Any] | None = None
    """(21, 3) along the camera's axes, around the hand's own centre."""
    fingers: tuple[bool | None, ...] = (None,) * 5
    """Thumb first: True is stretched, False is curled, None is in between."""
    pinch_mm: float | None = None
    """From the tip of the thumb to the tip of the index finger."""
    right_probability: float = 0.5
    crop: Crop | None = None
    """The turned square in which the landmarks were found."""
    crop_landmarks: NDArray[Any] | None = None
    """(21, 3) as fractions of the crop's side; z counts from the wrist."""

    @property
    def distance_mm(self) -> float | None:
        """From the camera to the nearest landmark."""
        return None if self.xyz_mm is None else float(np.linalg.norm(self.xyz_mm, axis=1).min())

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "score": round(self.score, 3),
            "handedness": self.handedness,
            "landmarks": _tenths(self.landmarks),
            "gesture": self.gesture,
            "pinch_mm": _tenths(self.pinch_mm),
            "xyz_mm": _tenths(self.xyz_mm),
            "xyz_from": self.xyz_from,
        }


def _tenths(values: NDArray[Any] | float | None) -> Any:
    return None if values is None else np.asarray(values, float).round(1).tolist()
