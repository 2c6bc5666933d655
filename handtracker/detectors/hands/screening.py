"""Uses depth to dismiss false hands.

The hand model also finds hands in shadows and in a robot's gripper. A hand that is dismissed here
is ignored only in the zones that depth guards as well.
"""

import math
from dataclasses import dataclass

import numpy as np

from handtracker.detectors.depth.background import Background
from handtracker.frames import Intrinsics, Tracking
from handtracker.hands import CONFIDENT_SCORE, Hand

MAX_SIZE_ERROR = 3.0  # no hand is this many times larger or smaller than the model takes it to be
CROSSING_S = 1.0  # a hand that appears this soon after an intrusion may be what intruded
FORGET_S = 1.0


def contradicts_depth(hand: Hand) -> bool:
    """Say whether the hand would have an impossible size at the distance that depth measured."""
    ratio = hand.depth_ratio
    return ratio is not None and not 1 / MAX_SIZE_ERROR < ratio < MAX_SIZE_ERROR


@dataclass
class _Track:
    seen_s: float
    may_be_machine: bool
    """It appeared in the machine's own space without an intrusion, and its score stays low."""
    measured: bool = False
    """Depth has once confirmed its size, so a later contradiction is an error of depth."""


class FalseHandFilter:
    """Decides which tracked hands are false. It must be given every tracking result, in order."""

    def __init__(self, background: Background | None) -> None:
        self._background = background
        self._tracks: dict[int, _Track] = {}
        self._intruded_s = -math.inf

    def dismiss(self, tracking: Tracking, intruded: bool) -> frozenset[int]:
        """Return the ids of false hands. `intruded` is true if depth finds a stop zone occupied."""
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
            unannounced = now_s - self._intruded_s > CROSSING_S
            track = self._tracks.setdefault(hand.id, _Track(now_s, may_be_machine=unannounced))
            track.seen_s = now_s
            track.measured |= hand.xyz_from == "depth"
            if hand.score >= CONFIDENT_SCORE or not self._is_in_own_space(hand, tracking.lens):
                track.may_be_machine = False
            if track.may_be_machine or (contradicts_depth(hand) and not track.measured):
                dismissed.add(hand.id)
        return frozenset(dismissed)

    def _is_in_own_space(self, hand: Hand, lens: Intrinsics) -> bool:
        """Say whether most of the hand is in the machine's own space. Depth sees the rest."""
        if self._background is None:
            return False
        rows, columns = self._background.own_far_mm.shape
        x, y = np.floor(hand.landmarks * (columns / lens.width, rows / lens.height)).astype(int).T
        in_picture = (x >= 0) & (x < columns) & (y >= 0) & (y < rows)
        pixels = y.clip(0, rows - 1), x.clip(0, columns - 1)
        near_mm, far_mm = self._background.own_near_mm[pixels], self._background.own_far_mm[pixels]
        inside = in_picture & (far_mm > 0)
        if hand.xyz_from == "depth" and hand.xyz_mm is not None:
            inside &= (near_mm <= hand.xyz_mm[:, 2]) & (hand.xyz_mm[:, 2] <= far_mm)
        return bool(inside.mean() > 0.5)
