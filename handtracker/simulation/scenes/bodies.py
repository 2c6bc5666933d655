"""Things to put in a scene, each built from tapered capsules in camera space."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from handtracker.hands import FINGERS

Colour = tuple[int, int, int]  # BGR
Curls = tuple[float, ...]  # thumb first: 0 is stretched, 1 is curled

GESTURES: dict[str, Curls] = {
    "FIVE": (0, 0, 0, 0, 0),
    "FOUR": (1, 0, 0, 0, 0),
    "THREE": (0, 0, 0, 1, 1),
    "TWO": (0, 0, 1, 1, 1),
    "ONE": (1, 0, 1, 1, 1),
    "PEACE": (1, 0, 0, 1, 1),
    "FIST": (1, 1, 1, 1, 1),
    "OK": (0, 1, 1, 1, 1),
}
SKIN: Colour = (140, 168, 222)
SLEEVE: Colour = (120, 76, 44)
STEEL: Colour = (176, 172, 168)
_GLOVE: Colour = (38, 142, 236)
_GLOVE_COATING: Colour = (52, 50, 48)
_GLOVE_THICKNESS_MM = 3.0

# An adult's hand in its own frame, in mm: x towards the thumb, y along the fingers, z out of the
# palm. The joints lie where MediaPipe puts its landmarks.
_THUMB_STRETCHED = np.array([(27, 19, 6), (52, 44, 11), (69, 70, 13), (87, 90, 12)])
_THUMB_CURLED = np.array([(25, 19, 8), (37, 48, 24), (17, 70, 42), (-8, 79, 46)])
_KNUCKLES = np.array([(28, 90, 0), (6, 94, -1), (-14, 89, 0), (-33, 78, 2)])
_PHALANGES_MM = np.array([(39, 24, 21), (43, 27, 23), (40, 25, 22), (31, 20, 19)])
_SPREAD_RAD = np.radians([13, 0, -11, -26])
_STRETCHED_RAD = np.radians([3, 5, 3])
_CURLED_RAD = np.radians([62, 105, 45])
_RADII_MM = (
    (17.0, 13.5, 10.8, 9.0),
    (11.5, 9.8, 8.6, 7.6),
    (11.5, 10.0, 8.8, 7.8),
    (11.0, 9.4, 8.3, 7.4),
    (10.5, 8.4, 7.5, 6.7),
)
_PALM_CENTRE = np.array([0, 55, 0])


class Capsule(NamedTuple):
    start_mm: NDArray[Any]
    end_mm: NDArray[Any]
    start_radius_mm: float
    end_radius_mm: float
    colour: Colour


@dataclass(frozen=True, eq=False)
class Body:
    capsules: tuple[Capsule, ...]
    joints_mm: NDArray[Any] | None = None
    """The joints as (21, 3), if this is a hand."""


def rod(start_mm: ArrayLike, end_mm: ArrayLike, diameter_mm: float = 25) -> Body:
    """Make a steel rod with round ends, whose centres are at the two points."""
    return Body((_capsule(start_mm, end_mm, diameter_mm / 2, diameter_mm / 2, STEEL),))


def ball(centre_mm: ArrayLike, diameter_mm: float) -> Body:
    return rod(centre_mm, centre_mm, diameter_mm)


@dataclass(frozen=True)
class HandPose:
    """A hand with its forearm and sleeve. `body()` gives what a scene can render."""

    centre_mm: tuple[float, ...]
    """The middle of the palm, in camera space."""
    heading_deg: float = 0
    """Where the fingers point: 0 is up in the picture, 90 is right."""
    roll_deg: float = 0
    """0 shows the palm to the camera, 180 the back of the hand."""
    pitch_deg: float = 0
    """Above 0, the fingers are farther from the camera than the elbow."""
    curls: Curls = GESTURES["FIVE"]
    side: Literal["left", "right"] = "right"
    gloved: bool = False
    skin: Colour = SKIN
    sleeve: Colour = SLEEVE

    def body(self) -> Body:
        joints = _joints(self.curls)
        parts = _glove(joints) if self.gloved else _bare_hand(joints, self.skin)
        parts += _arm(self.skin, self.sleeve)
        axes = self._axes()
        origin = np.asarray(self.centre_mm) - _PALM_CENTRE @ axes
        ends = np.array([part[:2] for part in parts]) @ axes + origin
        placed = (Capsule(a, b, *part[2:]) for (a, b), part in zip(ends, parts, strict=True))
        return Body(tuple(placed), joints @ axes + origin)

    def _axes(self) -> NDArray[Any]:
        """The hand's own axes in camera space, one a row."""
        thumb = 1 if self.side == "right" else -1
        turn = _rotation(self.roll_deg * thumb, 0, 2) @ _rotation(-self.pitch_deg, 1, 2)
        return np.diag([thumb, -1, -1]) @ turn @ _rotation(self.heading_deg, 0, 1)


def _rotation(angle_deg: float, from_axis: int, to_axis: int) -> NDArray[Any]:
    cos, sin = math.cos(math.radians(angle_deg)), math.sin(math.radians(angle_deg))
    matrix = np.eye(3)
    matrix[from_axis, from_axis] = matrix[to_axis, to_axis] = cos
    matrix[from_axis, to_axis], matrix[to_axis, from_axis] = sin, -sin
    return matrix


def _joints(curls: Curls) -> NDArray[Any]:
    curl = np.array(curls[1:], float)[:, None]
    bend = np.cumsum(_STRETCHED_RAD + curl * (_CURLED_RAD - _STRETCHED_RAD), axis=1)
    spread = _SPREAD_RAD[:, None] * (1 - 1.2 * curl)  # curled fingers converge
    along = np.stack(
        [np.cos(bend) * np.sin(spread), np.cos(bend) * np.cos(spread), np.sin(bend)], axis=-1
    )
    steps = np.concatenate([_KNUCKLES[:, None], along * _PHALANGES_MM[..., None]], axis=1)
    thumb = _THUMB_STRETCHED + curls[0] * (_THUMB_CURLED - _THUMB_STRETCHED)
    return np.concatenate([np.zeros((1, 3)), thumb, steps.cumsum(axis=1).reshape(-1, 3)])


def _capsule(a: ArrayLike, b: ArrayLike, start_mm: float, end_mm: float, colour: Colour) -> Capsule:
    return Capsule(np.asarray(a, float), np.asarray(b, float), start_mm, end_mm, colour)


def _flesh(joints: NDArray[Any], colours: Sequence[Colour], padding_mm: float) -> list[Capsule]:
    """Return a hand's capsules. `colours` are for the palm, then for each bone of a finger."""
    palm = [
        *(((0.42 * x, 6, 0), (x, y, z), 16, 12.5) for x, y, z in _KNUCKLES),
        ((5, 30, 0), (17, 86, 0), 14, 12),
        ((-2, 30, 0), (-4, 86, 0), 14, 12),
        ((-12, 30, 0), (-24, 78, 1), 14, 12),
        ((-17, 18, 4), (-32, 62, 3), 16, 12.5),  # the heel of the hand
        ((10, 12, 4), joints[2] - (6, 2, 0), 18, 14),  # the ball of the thumb
        (joints[2], (24, 68, 1), 11, 11),  # the web between thumb and index finger
        ((27, 97, 3), (5, 101, 3), 9, 9),
        ((5, 101, 3), (-31, 86, 4), 9, 9),
    ]
    parts = [_capsule(a, b, r + padding_mm, s + padding_mm, colours[0]) for a, b, r, s in palm]
    for finger, radii in zip(FINGERS, _RADII_MM, strict=True):
        bones = zip(pairwise(finger), pairwise(radii), colours[1:], strict=True)
        parts += [
            Capsule(joints[a], joints[b], r + padding_mm, s + padding_mm, colour)
            for (a, b), (r, s), colour in bones
        ]
    return parts


def _bare_hand(joints: NDArray[Any], skin: Colour) -> list[Capsule]:
    parts = _flesh(joints, [skin, skin, _tinted(skin, 0.97, 1), _tinted(skin, 0.93, 1)], 0)
    for finger, radii in zip(FINGERS, _RADII_MM, strict=True):
        tip = joints[finger[3]]
        bone = tip - joints[finger[2]]
        back = np.array([0, bone[2], -bone[1]]) / math.hypot(bone[1], bone[2])
        nail = tip + back * (radii[3] - 4)
        parts.append(Capsule(nail - 0.2 * bone, nail, 5.6, 5.6, _tinted(skin, 1.2, 1.1)))
    return parts


def _glove(joints: NDArray[Any]) -> list[Capsule]:
    colours = [_GLOVE, _GLOVE, _GLOVE_COATING, _GLOVE_COATING]
    cuff = [_capsule((x, -5, 0), (x, -45, 0), 22, 25, _GLOVE) for x in (-10, 0, 10)]
    return _flesh(joints, colours, _GLOVE_THICKNESS_MM) + cuff


def _arm(skin: Colour, sleeve: Colour) -> list[Capsule]:
    return [
        *(_capsule((x, -4, 0), (1.1 * x, -125, 0), 17, 25, skin) for x in (-11, 0, 11)),
        _capsule((0, -125, 0), (0, -150, 0), 39, 40, _tinted(sleeve, 0.8, 0.8)),
        _capsule((0, -155, 0), (0, -290, 0), 42, 47, sleeve),
        _capsule((0, -290, 0), (0, -430, 0), 47, 50, sleeve),
        _capsule((0, -430, 0), (0, -600, 0), 50, 52, sleeve),
    ]


def _tinted(colour: Colour, blue_green: float, red: float) -> Colour:
    b, g, r = (
        min(255, round(c * k)) for c, k in zip(colour, (blue_green,) * 2 + (red,), strict=True)
    )
    return b, g, r
