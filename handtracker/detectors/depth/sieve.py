"""Finds discs of pixels that agree that something is there."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.detectors.depth.background import Box, Mask, square
from handtracker.detectors.depth.rays import box_around
from handtracker.frames import DepthMap
from handtracker.geometry.faces import disc

AGREEING = 0.85  # of a disc's voters

_LEAST_VOTERS = 0.15  # of a disc
_LEAST_VOTERS_PX = 16
_SMALL_HOLE = 4  # in areas of the smallest object: less than a finger
_HOLE_WIDTH = 0.94  # of an object's width
_ROUNDING_PX = 0.7
_NEVER = 2**16 - 1


class Sieve:
    """Finds discs of one size, nearly all of whose voters read other than they were taught.

    A pixel votes only if teaching showed that it can tell. Without a reading, it votes "occupied".
    An `unsteady` pixel proves nothing by a wrong reading. But if it reads as it was taught, then
    nothing covers it, and that counts against the disc.
    """

    def __init__(
        self,
        width_px: float,
        centres: Mask,
        voters: Mask,
        unsteady: Mask,
        low_mm: DepthMap,
        widths_px: NDArray[Any],
    ) -> None:
        """Set up the discs. `widths_px` has the smallest object's width at each pixel."""
        self._disc, self._low_mm = disc(width_px), np.maximum(low_mm, 1)
        self._hole_radii_px = _HOLE_WIDTH * np.maximum(widths_px, width_px) / 2 - _ROUNDING_PX
        self._voters = voters.astype(np.uint8)
        self._unsteady = (unsteady & ~voters).astype(np.uint8)
        count, area = self._count(self._voters), int(self._disc.sum())
        least = max(_LEAST_VOTERS * area, min(_LEAST_VOTERS_PX, 0.6 * area))
        self.able = centres & (count >= least)
        """The centres of the discs that have enough voters to see an object."""
        self._needed = np.where(self.able, np.ceil(AGREEING * count), _NEVER).astype(np.uint16)
        self._fewest, self._voter_counts = int(self._needed.min()), count
        self._most_against = (1 - AGREEING) * (count + self._count(self._unsteady)).astype(
            np.float32
        )

    def find(self, depth_mm: DepthMap, high_mm: DepthMap, zone: Mask) -> Mask | None:
        """Return the votes in the `zone` of the discs that hold something, as 1s, or None."""
        as_taught: Mask = cv2.inRange(depth_mm, self._low_mm, high_mm)
        votes: Mask = cv2.subtract(self._voters, as_taught)
        if cv2.countNonZero(votes) < self._fewest:
            return None
        # The square around a disc is much quicker to count, and rules out nearly all.
        side = len(self._disc)
        at_most = cv2.boxFilter(
            votes, cv2.CV_16U, (side, side), normalize=False, borderType=cv2.BORDER_CONSTANT
        )
        if not (possible := at_most >= self._needed).any():
            return None
        box = box_around(possible, side // 2)
        if not np.count_nonzero(votes[box] & zone[box]):
            return None
        hits = np.zeros_like(possible)
        hits[box] = self._hits(votes[box], as_taught[box], box)
        if not hits[box].any():
            return None
        found = np.zeros_like(votes)
        found[box] = cv2.bitwise_and(votes[box], cv2.dilate(hits[box].view(np.uint8), square(side)))
        radius_px = float(self._hole_radii_px[box][hits[box]].min())
        is_small_hole = _is_small_hole(found[box] > 0, depth_mm[box], radius_px)
        if is_small_hole and not self._has_room(hits, as_taught):
            return None
        return found & zone

    def _hits(self, votes: Mask, as_taught: Mask, box: Box) -> Mask:
        """Return the centres of the discs in this box whose pixels agree."""
        agreeing = self._count(votes)
        hits = agreeing >= self._needed[box]
        if hits.any() and cv2.countNonZero(vetoes := as_taught & self._unsteady[box]):
            against = self._voter_counts[box] - agreeing + self._count(vetoes)
            hits &= against <= self._most_against[box]
        return hits

    def _has_room(self, hits: Mask, as_taught: Mask) -> bool:
        """Say whether a whole object fits at one of the hits, between what reads as taught."""
        box = box_around(hits, math.ceil(self._hole_radii_px[hits].max()) + 1)
        room_px = cv2.distanceTransform(cv2.medianBlur(~as_taught[box], 3), cv2.DIST_L2, 5)
        return bool((hits[box] & (room_px >= self._hole_radii_px[box])).any())

    def _count(self, votes: Mask) -> NDArray[Any]:
        return cv2.filter2D(votes, cv2.CV_16U, self._disc, borderType=cv2.BORDER_CONSTANT)


def _is_small_hole(votes: Mask, depth_mm: DepthMap, object_radius_px: float) -> bool:
    """Say whether this is only a small, ragged hole, as stereo makes beside edges."""
    count = np.count_nonzero(votes)
    is_small = count < _SMALL_HOLE * math.pi * object_radius_px**2
    return bool(is_small and np.count_nonzero(depth_mm[votes]) <= count / 2)
