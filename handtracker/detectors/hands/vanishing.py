"""Tells a hand that has left the picture from one that has vanished inside a zone."""

import itertools
import math
from collections import deque
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handtracker.frames import Tracking
from handtracker.hands import CONFIDENT_SCORE, Hand
from handtracker.safety.evidence import Loss

# Lengths are in hand sizes, so that they hold at any distance and resolution.
AT_EDGE_HANDS = 0.1
LEAVING_HANDS = 0.15  # how far a hand must move towards the edge, within TRAIL_S, to be leaving
SAME_HAND_HANDS = 1.0
TRAIL_S = 0.4
COAST_S = 0.2  # how long an unseen hand is taken to keep its course
CONFIRMED_AFTER_FRAMES = 4  # for a hand with a low score; a confident one is confirmed at once
FOUND_AFTER_FRAMES = 3  # one stray detection must not lift a stop
MAX_GONE = 32


@dataclass
class LossChanges:
    """The hands that were lost or found again since the previous frame."""

    lost: set[Loss] = field(default_factory=set)
    found: set[int] = field(default_factory=set)
    searched_zones: set[str] = field(default_factory=set)
    """The zones in which the found hands had been lost. Their clear time starts again."""


@dataclass(eq=False)
class _Trail:
    """The recent path of one hand, continued across gaps in its tracking."""

    key: int
    hand_id: int | None = None
    path: deque[tuple[float, NDArray[Any]]] = field(default_factory=deque)
    """Recent times and landmarks."""
    zones: Collection[str] = ()
    lost_in: set[str] = field(default_factory=set)
    seen_s: float = 0.0
    seen_frames: int = 0
    """How many frames in a row it has been seen. It is 0 while the hand is gone."""
    sightings: int = 0
    confirmed: bool = False
    """It is surely a hand. An unconfirmed one stops the machine only while it is seen."""

    def see(self, hand: Hand, time_s: float, zones: Collection[str]) -> None:
        self.hand_id, self.zones = hand.id, zones
        self.seen_frames += 1
        self.sightings += 1
        if hand.score >= CONFIDENT_SCORE or self.sightings >= CONFIRMED_AFTER_FRAMES:
            self.confirmed = True
        self.path.append((time_s, hand.landmarks))
        while len(self.path) > 2 and time_s - self.path[0][0] > TRAIL_S:
            self.path.popleft()

    def leads_to(self, hand: Hand, time_s: float) -> bool:
        last_s, points = self.path[-1]
        places = [points, points + self._velocity_px_s() * min(time_s - last_s, COAST_S)]
        gaps_px = [math.dist(place.mean(axis=0), hand.landmarks.mean(axis=0)) for place in places]
        return min(gaps_px) <= SAME_HAND_HANDS * _size_px(points)

    def left_picture(self, size_px: tuple[int, int]) -> bool:
        """Say whether the hand was last seen mostly outside the picture, or moving out of it."""
        points = self.path[-1][1]
        hand_px = _size_px(points)
        beyond_px = _beyond_edges_px(points, size_px)
        if (beyond_px.max(axis=1) > 0).mean() > 0.5:
            return True
        earlier_px = [_beyond_edges_px(past, size_px).mean(axis=0) for _, past in self.path]
        moved_out = beyond_px.mean(axis=0) - np.min(earlier_px, axis=0) >= LEAVING_HANDS * hand_px
        turned_back = np.max(earlier_px, axis=0) - beyond_px.mean(axis=0) >= LEAVING_HANDS * hand_px
        at_edge = beyond_px.max(axis=0) >= -AT_EDGE_HANDS * hand_px
        return bool((at_edge & moved_out & ~turned_back).any())

    def _velocity_px_s(self) -> NDArray[Any]:
        (first_s, first), (last_s, last) = self.path[max(-len(self.path), -3)], self.path[-1]
        return (last - first).mean(axis=0) / max(last_s - first_s, 1e-3)


class VanishingHands:
    """Follows each hand across the gaps in its tracking."""

    def __init__(self) -> None:
        self._trails: list[_Trail] = []  # the most recently seen comes first
        self._keys = itertools.count()

    def follow(
        self,
        tracking: Tracking,
        captured_s: float,
        touched: Mapping[int, Collection[str]],
        dismissed: Collection[int] = (),
    ) -> LossChanges:
        """Update the trails with one frame, and return the hands that were lost or found.

        `touched` holds the zones that each hand is in. `dismissed` holds the ids of false hands.
        """
        seen, changes = self._match(tracking, dismissed), LossChanges()
        for hand, trail in seen.items():
            trail.see(hand, tracking.time_s, touched.get(hand.id, ()))
            trail.seen_s = captured_s

        unseen = [trail for trail in self._trails if trail not in seen.values()]
        for trail in (*seen.values(), *unseen):
            just_gone = trail in unseen and trail.seen_frames > 0
            left = just_gone and trail.left_picture((tracking.lens.width, tracking.lens.height))
            # A lost hand is found once it is seen steadily again, or is seen to leave the picture.
            if trail.lost_in and (left or trail.seen_frames >= FOUND_AFTER_FRAMES):
                changes.found.add(trail.key)
                changes.searched_zones |= trail.lost_in
                trail.lost_in = set()
            if just_gone:
                trail.seen_frames = 0
                if trail.confirmed and not left:
                    changes.lost |= {Loss(trail.key, zone, trail.seen_s) for zone in trail.zones}
                    trail.lost_in.update(trail.zones)

        # Keep the trail of a lost hand, and of one that may only be in a gap of its tracking.
        unseen = [t for t in unseen if t.lost_in or tracking.time_s - t.path[-1][0] <= TRAIL_S]
        self._trails = [*seen.values(), *unseen[:MAX_GONE]]
        return changes

    def _match(self, tracking: Tracking, dismissed: Collection[int]) -> dict[Hand, _Trail]:
        """Return each hand's trail. A new hand takes over a trail that ends where it appears.

        A dismissed hand takes over no trail, and so never counts as a lost hand found again.
        """
        ids = {hand.id for hand in tracking.hands}
        by_id = {trail.hand_id: trail for trail in self._trails}
        free = [trail for trail in self._trails if trail.hand_id not in ids]
        matches = {}
        for hand in tracking.hands:
            trail = by_id.get(hand.id)
            if hand.id in dismissed:
                if trail and trail.lost_in:
                    trail = None
            elif trail is None:
                trail = next((t for t in free if t.leads_to(hand, tracking.time_s)), None)
                free = [other for other in free if other is not trail]
            matches[hand] = trail or _Trail(next(self._keys))
        return matches


def _size_px(points: NDArray[Any]) -> float:
    return float(np.ptp(points, axis=0).max())


def _beyond_edges_px(points: NDArray[Any], size_px: tuple[int, int]) -> NDArray[Any]:
    """Return how far each landmark is past the left, top, right and bottom edge, as (21, 4)."""
    return np.hstack([-points, points - size_px])
