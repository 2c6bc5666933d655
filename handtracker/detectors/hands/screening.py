"""Uses depth to dismiss false hands.

The hand model also finds hands in shadows and in a robot's gripper. A hand that is dismissed here
is ignored only in the zones that depth guards as well.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handtracker.detectors.depth.background import Background
from handtracker.frames import DepthMap, Intrinsics, Tracking
from handtracker.hands import CONFIDENT_SCORE, Hand

MAX_SIZE_ERROR = 3.0  # no hand is this many times larger or smaller than the model takes it to be
CROSSING_S = 1.0  # a hand that appears this soon after an intrusion may be what intruded
FORGET_S = 1.0
LEAST_HAND_MM = 12  # a hand that lies on a thing raises its surface by more than this
LEAST_THING_MM = 30  # above the bench
_PALM = [0, 1, 5, 9, 13, 17]  # the wrist, and the landmarks at which the fingers begin


def contradicts_depth(hand: Hand) -> bool:
    """Say whether the hand would have an impossible size at the distance that depth measured."""
    ratio = hand.depth_ratio
    return ratio is not None and not 1 / MAX_SIZE_ERROR < ratio < MAX_SIZE_ERROR


def depths_under_mm(hand: Hand, lens: Intrinsics, depth_mm: DepthMap) -> NDArray[Any]:
    """Return the depth at each of a hand's landmarks, or 0 for one outside the picture."""
    pixels, in_picture = _pixels_of(hand, lens, depth_mm.shape)
    return depth_mm[pixels] * in_picture


def is_taught_thing(
    hand: Hand, lens: Intrinsics, depths_mm: NDArray[Any], background: Background
) -> bool:
    """Say whether this "hand" is a thing of the taught scene, which stands there as it was taught.

    `depths_mm` is from `depths_under_mm`. Where depth is too coarse to tell, it may be a hand.
    """
    scene = background.scene
    (rows, columns), _ = _pixels_of(hand, lens, background.usual_mm.shape)
    measured = (depths_mm > 0) & ~scene.patchy[rows, columns]
    if scene.bench is None or measured.mean() < 0.5:
        return False
    taught_mm = background.usual_mm[rows, columns]
    surface_mm = scene.lens.to_camera(np.column_stack([columns, rows]) + 0.5, taught_mm)
    heights_mm = scene.bench.to_bench(surface_mm)[measured, 2]
    fine = background.least_mm[rows, columns] < LEAST_HAND_MM
    unchanged = measured & fine & (np.abs(depths_mm - taught_mm) < LEAST_HAND_MM / 2)
    # Stereo can overlook fingers, so the palm must be unchanged too.
    as_taught = unchanged.mean() > 0.5 and unchanged[_PALM].mean() > 0.5
    return bool(as_taught and np.quantile(heights_mm, 0.75) > LEAST_THING_MM)


def _pixels_of(hand: Hand, lens: Intrinsics, shape: tuple[int, ...]) -> tuple[Any, NDArray[Any]]:
    """Return the landmarks' rows and columns in a map, and which of them are in the picture."""
    rows, columns = shape
    x, y = np.floor(hand.landmarks * (columns / lens.width, rows / lens.height)).astype(int).T
    in_picture = (x >= 0) & (x < columns) & (y >= 0) & (y < rows)
    return (y.clip(0, rows - 1), x.clip(0, columns - 1)), in_picture


@dataclass
class _Track:
    seen_s: float
    may_be_machine: bool
    """It appeared in the machine's own space without an intrusion, and its score stays low."""
    without_intrusion: bool
    """It appeared without an intrusion."""
    measured: bool = False
    """Depth has once confirmed its size, so a later contradiction is an error of depth."""


class FalseHandFilter:
    """Decides which tracked hands are false. It must be given every tracking result, in order."""

    def __init__(self, background: Background | None) -> None:
        self._background = background
        self._tracks: dict[int, _Track] = {}
        self._intruded_s = -math.inf

    def dismiss(
        self, tracking: Tracking, intruded: bool, depth_mm: DepthMap | None = None
    ) -> frozenset[int]:
        """Return the ids of false hands.

        `intruded` is true if depth finds a stop zone occupied, and `depth_mm` is the newest depth.
        """
        now_s = tracking.time_s
        if intruded:
            self._intruded_s = now_s
        self._tracks = {
            hand_id: track
            for hand_id, track in self._tracks.items()
            if 0 <= now_s - track.seen_s <= FORGET_S
        }
        dismissed = set()
        for hand in tracking.hands:
            without_intrusion = now_s - self._intruded_s > CROSSING_S
            track = self._tracks.setdefault(
                hand.id, _Track(now_s, without_intrusion, without_intrusion)
            )
            track.seen_s = now_s
            track.measured |= hand.xyz_from == "depth"
            if hand.score >= CONFIDENT_SCORE or not self._is_in_own_space(hand, tracking.lens):
                track.may_be_machine = False
            is_thing = track.without_intrusion and self._is_taught_thing(
                hand, tracking.lens, depth_mm
            )
            impossible = contradicts_depth(hand) and not track.measured
            if track.may_be_machine or is_thing or impossible:
                dismissed.add(hand.id)
        return frozenset(dismissed)

    def _is_taught_thing(self, hand: Hand, lens: Intrinsics, depth_mm: DepthMap | None) -> bool:
        if self._background is None or depth_mm is None:
            return False
        return is_taught_thing(hand, lens, depths_under_mm(hand, lens, depth_mm), self._background)

    def _is_in_own_space(self, hand: Hand, lens: Intrinsics) -> bool:
        """Say whether most of the hand is in the machine's own space. Depth sees the rest."""
        if self._background is None:
            return False
        pixels, in_picture = _pixels_of(hand, lens, self._background.own_far_mm.shape)
        near_mm, far_mm = self._background.own_near_mm[pixels], self._background.own_far_mm[pixels]
        inside = in_picture & (far_mm > 0)
        if hand.xyz_from == "depth" and hand.xyz_mm is not None:
            inside &= (near_mm <= hand.xyz_mm[:, 2]) & (hand.xyz_mm[:, 2] <= far_mm)
        return bool(inside.mean() > 0.5)
