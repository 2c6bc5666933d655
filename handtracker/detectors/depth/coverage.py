"""How depth watches one zone. The same sieves say what it can resolve, and what is there."""

import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.detectors.depth.background import (
    PATCH_PX,
    Background,
    Mask,
    as_depth,
    square,
)
from handtracker.frames import DepthMap
from handtracker.geometry.bench_plane import FARTHEST_MM
from handtracker.geometry.faces import disc
from handtracker.geometry.volume import Solid

AGREEING = 0.85  # of a disc's voters
COARSEST_OBJECT_MM = 70  # a forearm: an object size above this may miss a whole arm
THIN_ARM_MM = 55  # what is thinner is allowed for by C, in the safety distance

_DISC = 0.9  # of an object's width: pixels on its rim are half background
_SHOULDER = 0.8  # of a ball's height, at which most of it stands
_AGREEING_SIGMAS = 1.0  # below which all but the disagreeing share of readings lie
_MISS_SIGMAS = 1.5  # an object that is missed in one frame has another chance in the next
_FAR_SIGMAS = 4.5
_WIDE_SIGMAS = 7.0
_WIDE = 2.5  # a palm, in widths of the smallest object
_WIDE_HEIGHT = 0.3  # in heights of that
_MAX_DISC_PX = 41
_LEVEL_RATIO = 1.5  # between the discs for the far and the near parts of a zone
_LEVELS = 3
_LEAST_VOTERS = 0.15  # of a disc
_LEAST_VOTERS_PX = 16
_IMPOSSIBLY_FAR = 1.25  # times the taught distance
RIM = 0.4  # of an object's width: depth makes things fatter, so this much may overlap a zone
_HIDING_ROOM = 0.6  # of an object's width
_MIN_OVERLAP_PX = 3
_ROUNDING_MM = 0.5

Box = tuple[slice, slice]


def arm_width_mm(size_mm: float) -> float:
    """Return the width of the arm that the detection distance is stated for."""
    return max(THIN_ARM_MM, size_mm)


@dataclass(frozen=True, eq=False)
class Rays:
    """A zone, as maps of the taught scene's size."""

    volume: Solid
    inside: Mask
    """The pixels whose rays pass through the zone."""
    enters_mm: NDArray[Any]
    leaves_mm: NDArray[Any]
    gap_mm: NDArray[Any]
    """From the zone's far face to the taught surface."""

    @classmethod
    def of(cls, volume: Solid, background: Background) -> "Rays":
        lens = background.scene.lens
        enters, leaves = volume.depth_range_mm(lens)
        gap = np.maximum(background.usual_mm - leaves, 0) * volume.back_pixels(lens)
        return cls(volume, leaves > 0, enters, leaves, gap)


class Sieve:
    """Finds discs of one size, nearly all of whose voters read other than they were taught.

    A pixel votes only if teaching showed that it can tell. Without a reading, it votes "occupied".
    """

    def __init__(self, width_px: float, centres: Mask, voters: Mask, low_mm: DepthMap) -> None:
        self._disc, self._low_mm = disc(width_px), np.maximum(low_mm, 1)
        self._voters = voters.astype(np.uint8)
        count, area = self._count(self._voters), int(self._disc.sum())
        least = max(_LEAST_VOTERS * area, min(_LEAST_VOTERS_PX, 0.6 * area))
        self.able = centres & (count >= least)
        """The centres of the discs that have enough voters to see an object."""
        self._needed = np.where(self.able, np.ceil(AGREEING * count), 2**16 - 1).astype(np.uint16)
        self._fewest = int(self._needed.min())

    def find(self, depth_mm: DepthMap, high_mm: DepthMap) -> Mask | None:
        """The votes of the discs that hold something, as 1s; None if there is no such disc."""
        as_taught: Mask = cv2.inRange(depth_mm, self._low_mm, high_mm)
        votes = ~as_taught & self._voters
        if cv2.countNonZero(votes) < self._fewest:
            return None
        # The square around a disc is much quicker to count, and rules out nearly all.
        side = len(self._disc)
        at_most = cv2.boxFilter(
            votes, cv2.CV_16U, (side, side), normalize=False, borderType=cv2.BORDER_CONSTANT
        )
        x, y, width, height = cv2.boundingRect((at_most >= self._needed).view(np.uint8))
        if not width:
            return None
        half = side // 2
        box = np.s_[max(0, y - half) : y + height + half, max(0, x - half) : x + width + half]
        hits = (self._count(votes[box]) >= self._needed[box]).view(np.uint8)
        if not cv2.countNonZero(hits):
            return None
        found = np.zeros_like(votes)
        found[box] = cv2.bitwise_and(votes[box], cv2.dilate(hits, square(side)))
        return found

    def _count(self, votes: Mask) -> NDArray[Any]:
        return cv2.filter2D(votes, cv2.CV_16U, self._disc, borderType=cv2.BORDER_CONSTANT)


class Coverage:
    """One zone's sieves, for objects of one size. Its maps cover `box`: the zone with a border."""

    def __init__(
        self, rays: Rays, background: Background, size_mm: float, clearance_mm: float
    ) -> None:
        scene, focal_px = background.scene, min(background.scene.lens.fx, background.scene.lens.fy)
        reach_mm = np.minimum(background.usual_mm, rays.leaves_mm)[rays.inside]
        widest_px = _WIDE * size_mm * focal_px / float(np.quantile(reach_mm, 0.5))
        border_px = math.ceil(min(widest_px, _MAX_DISC_PX)) + PATCH_PX
        self.box = box = _around(rays.inside, border_px)
        self.inside = rays.inside[box]
        object_px = size_mm * focal_px / float(np.median(reach_mm))
        self._inside = _inner(self.inside, RIM * object_px).view(np.uint8)
        self._min_overlap_px = min(_MIN_OVERLAP_PX, cv2.countNonZero(self._inside))
        # An object astride the zone's edge is judged whole.
        leaves_mm, gap_mm = (
            np.where(self.inside, each[box], cv2.dilate(each[box], square(2 * border_px + 1)))
            for each in (rays.leaves_mm, rays.gap_mm)
        )
        usual_mm = background.usual_mm[box]
        self.gapped = self.inside & (gap_mm > clearance_mm + size_mm / 2)
        """Where an object could pass under the zone, though not under its clearance."""
        lift_mm = np.maximum(usual_mm - leaves_mm, 0)
        lift_mm = np.where(lift_mm > clearance_mm + size_mm / 2, lift_mm, clearance_mm)
        top_mm = np.maximum(usual_mm - lift_mm - size_mm, 0.5 * np.minimum(usual_mm, leaves_mm))
        widths_px = size_mm * focal_px / np.maximum(top_mm, 1)
        self.hidden = self.inside & (usual_mm < rays.enters_mm[box]) & ~scene.patchy[box]
        self.given_up = background.given_up[box]
        self._background, self._sieves = background, list[Sieve]()
        self._size_mm, self._object_px = size_mm, object_px
        self._sure_mm = usual_mm - lift_mm - _SHOULDER * size_mm
        self._able = np.zeros(usual_mm.shape, bool)
        self._set_far_limit(leaves_mm, clearance_mm + size_mm)
        self.reasons: dict[str, Mask] = {}
        """For each kind of trouble, the pixels that it keeps from voting."""
        self._wholly_inside = _inner(self.inside, object_px / 2) & ~self.given_up
        self.blind_spots = self._wholly_inside.copy()
        """Where an object of this size could be without being seen."""
        self.false_stops = np.zeros(usual_mm.shape, np.float32)
        """Each pixel's share in the chance that noise stops the machine in any one frame."""
        self._low_mm = np.zeros(usual_mm.shape, np.uint16)
        for width_px, centres in _levels(widths_px, self.inside & ~self.hidden):
            self._add_sieve(width_px, centres, size_mm, lift_mm)
        self._add_wide_sieve(min(widest_px, _MAX_DISC_PX), lift_mm + _WIDE_HEIGHT * size_mm)
        self._nearly_mm = as_depth(cv2.dilate(self._low_mm, square(2 * PATCH_PX - 1)) + size_mm / 2)
        self.reasons["hidden"] = self.hidden
        room = square(max(1, round(_HIDING_ROOM * object_px)))
        # Where the zone is thinner than that room, being blind right across it is enough.
        thin = self._wholly_inside & ~_opened(self._wholly_inside, room)
        beside = (cv2.dilate(thin.view(np.uint8), square(2 * len(room))) > 0) & ~self._wholly_inside
        beside &= ~(cv2.dilate(_opened(self._wholly_inside, room).view(np.uint8), room) > 0)
        self.blind = self.blind_spots & _opened(self.blind_spots | beside, room)
        """The blind spots with room for more than a ball: for a finger, which is on a hand."""

    def mark(self, depth_mm: DepthMap, objects: Mask, mask: Mask) -> bool:
        """Whether the zone is occupied; if so, add the pixels that show it to `mask`.

        `objects` has those that are wide enough somewhere, with their thinner parts.
        """
        depth_mm = depth_mm[self.box]
        found: Mask = objects[self.box] & (depth_mm < self._nearly_mm).view(np.uint8)
        if cv2.countNonZero(found):  # a streak of wrong readings may lie across a hand
            found = cv2.morphologyEx(found, cv2.MORPH_OPEN, square(PATCH_PX))
            found = found & (depth_mm < self._low_mm).view(np.uint8)
        for sieve in self._sieves:
            if self._is_enough(found & self._inside):
                break
            if (more := sieve.find(depth_mm, self._high_mm)) is not None:
                found |= more
        if not self._is_enough(found := found & self._inside):
            return False
        mask[self.box] |= found * np.uint8(255)
        return True

    def trip_depth_mm(self, with_cycle: bool = True) -> NDArray[Any]:
        """Return, for each pixel, how far away an arm's centre can be and still surely trip.

        It is 0 where no arm is sure to. Without `with_cycle`, the space that the machine swept in
        teaching counts as watched.
        """
        box, background, size_mm = self.box, self._background, self._size_mm
        if size_mm > COARSEST_OBJECT_MM:
            return np.zeros(self.inside.shape, np.float32)
        radius_mm = arm_width_mm(size_mm) / 2
        # The sieves are set for the shoulder of the smallest ball. An arm's stands higher.
        shoulder_mm = math.sqrt(radius_mm**2 - (0.4 * size_mm) ** 2)
        depth_mm = self._sure_mm + shoulder_mm
        own_mm = np.where(self.given_up, background.own_near_mm[box], np.inf)
        own_mm = own_mm if with_cycle else background.ignored_near_mm[box]
        depth_mm = np.minimum(depth_mm + _ROUNDING_MM, own_mm - radius_mm - _ROUNDING_MM)
        # Above its own space, the machine's shadows do not matter: `mark` finds whole objects.
        able = (self._able | self.given_up) & self.inside & ~self.hidden
        # An arm is seen as soon as any part of it that is as wide as an object is.
        spare_px = self._object_px * (2 * radius_mm - size_mm) / size_mm
        return cv2.dilate(np.where(able, depth_mm, 0).astype(np.float32), disc(spare_px))

    def _is_enough(self, found: Mask) -> bool:
        """Lone pixels on the rim of an object that passes outside must not add up."""
        count = cv2.countNonZero(found)
        if not self._min_overlap_px <= count <= PATCH_PX**2:
            return count >= self._min_overlap_px
        areas_px = cv2.connectedComponentsWithStats(found)[2][1:, cv2.CC_STAT_AREA]
        return bool(areas_px.max() >= self._min_overlap_px)

    def _set_far_limit(self, leaves_mm: NDArray[Any], height_mm: float) -> None:
        """Nothing is seen through the bench: such a reading is wrong, or a hand could lie lower.

        Beside the zone and behind its end, though, things may be taken away.
        """
        box, background = self.box, self._background
        margin_mm = np.maximum(_FAR_SIGMAS * background.noise_mm, 1.5 * background.least_mm)[box]
        high_mm = background.back_mm[box] + np.maximum(margin_mm, height_mm)
        high_mm = np.where(leaves_mm < background.front_mm[box], _IMPOSSIBLY_FAR * high_mm, high_mm)
        self._high_mm = as_depth(np.where(self.inside, high_mm, FARTHEST_MM))
        far_too_mm = background.usual_mm[box] + 2 * np.maximum(margin_mm, height_mm)
        pit_mm = background.scene.pit_mm[box]
        self._sank = (pit_mm > far_too_mm) & (leaves_mm > far_too_mm) & ~self.given_up

    def _add_sieve(
        self, object_px: float, centres: Mask, size_mm: float, lift_mm: NDArray[Any]
    ) -> None:
        """Its limit is as high as still sees the object, which keeps it farthest from the noise."""
        box, background = self.box, self._background
        width_px = min(max(_DISC * object_px, _DISC * PATCH_PX), _MAX_DISC_PX)
        shared_mm, own_mm = background.spread_mm(width_px)
        usual_mm = background.usual_mm[box]
        nearness = np.square(np.maximum(1 - lift_mm / usual_mm, 0))  # noise falls towards the lens
        spread_mm = _MISS_SIGMAS * shared_mm + _AGREEING_SIGMAS * own_mm
        doubt_mm = np.maximum(spread_mm, background.step_mm / 2)[box]
        low_mm = (
            usual_mm - lift_mm - _SHOULDER * size_mm + np.maximum(doubt_mm * nearness, size_mm / 5)
        )
        self._sure_mm = np.where(centres, low_mm - doubt_mm * nearness, self._sure_mm)
        height_mm, least_mm = usual_mm - low_mm, background.least_mm[box]
        # An edge that wanders by a pixel has not moved.
        wander_mm = cv2.erode(cv2.medianBlur(usual_mm, PATCH_PX), square(3)) - least_mm
        reached = background.peak_mm[box] < np.minimum(low_mm + least_mm / 2, wander_mm)
        coarse = (height_mm < least_mm) | (object_px < PATCH_PX)
        reasons = {
            "no_depth": self._holes(width_px),
            "flickering": (reached & ~coarse & ~self.given_up) | self._sank,
            "too_coarse": coarse & ~background.scene.patchy[box],
        }
        voters = ~np.logical_or.reduce([*reasons.values(), self.hidden])
        self._sieves.append(sieve := Sieve(width_px, centres, voters, as_depth(low_mm)))
        self.blind_spots &= ~sieve.able
        self._able |= sieve.able
        self._low_mm = np.where(centres, as_depth(low_mm), self._low_mm)
        sigmas = (height_mm + _AGREEING_SIGMAS * own_mm[box]) / (shared_mm[box] + 1e-3)
        chance = np.exp(-np.square(np.clip(sigmas, 0, 12)) / 2) / (2 + 2.5 * np.abs(sigmas))
        self.false_stops += chance * (sieve.able & self._wholly_inside) / (width_px / 2) ** 2
        for kind, mask in reasons.items():
            self.reasons[kind] = self.reasons.get(kind, False) | (mask & centres)

    def _add_wide_sieve(self, width_px: float, height_mm: NDArray[Any]) -> None:
        """Noise averages out over a palm, so a flat hand is found lower than a fingertip is."""
        box, background = self.box, self._background
        shared_mm, _ = background.spread_mm(width_px)
        quiet_mm = np.maximum(_WIDE_SIGMAS * shared_mm, 1.3 * background.least_mm)[box]
        low_mm = background.usual_mm[box] - np.maximum(height_mm, quiet_mm)
        voters = (background.calm_mm(shared_mm)[box] >= low_mm) & ~self._holes(width_px / _WIDE)
        plain = cv2.blur(voters.astype(np.float32), (round(width_px) + 1,) * 2) > 0.6
        if width_px >= 2 * PATCH_PX and (low_mm > self._low_mm + 1)[self.inside].mean() > 0.5:
            self._sieves.append(Sieve(width_px, plain, voters, as_depth(low_mm)))

    def _holes(self, width_px: float) -> Mask:
        """Where a disc of this width could lose its depth with nothing there."""
        box, scene = self.box, self._background.scene
        return (
            scene.patchy[box]
            | self._background.shaded[box]
            | (scene.hole_px[box] >= 0.7 * width_px)
        )


def _levels(widths_px: NDArray[Any], inside: Mask) -> list[tuple[float, Mask]]:
    """A few widths, each with the pixels at which the object is at least that wide."""
    if not inside.any():
        return []
    # Far specks between near things have no room for an object.
    widths_px = cv2.morphologyEx(widths_px.astype(np.float32), cv2.MORPH_CLOSE, square(PATCH_PX))
    steps = [float(widths_px[inside].min())]
    if steps[0] < PATCH_PX and (resolved := widths_px[inside & (widths_px >= PATCH_PX)]).size:
        steps.append(float(resolved.min()))
    for _ in range(_LEVELS - 1):
        wider = widths_px[inside & (widths_px >= _LEVEL_RATIO * steps[-1])]
        if wider.size > 0.05 * np.count_nonzero(inside) and _DISC * steps[-1] < _MAX_DISC_PX:
            steps.append(float(wider.min()))
    level = np.maximum(np.searchsorted(steps, widths_px, side="right") - 1, 0)
    return [(width_px, level == index) for index, width_px in enumerate(steps)]


def _inner(inside: Mask, rim_px: float) -> Mask:
    """Without its rim; but a part that is too thin for that keeps its middle."""
    padded = np.pad(inside.view(np.uint8), 1)
    depth_px = cv2.distanceTransform(padded, cv2.DIST_L2, 5)[1:-1, 1:-1]
    deepest_px = cv2.dilate(depth_px, square(2 * min(math.ceil(2 * rim_px), 64) + 1))
    return depth_px > np.minimum(rim_px, deepest_px * 0.6)


def _opened(mask: Mask, room: NDArray[Any]) -> Mask:
    corners = cv2.erode(mask.view(np.uint8), room, anchor=(0, 0), borderValue=(0,))
    return cv2.dilate(corners, room, anchor=(len(room) - 1, len(room) - 1)) > 0


def _around(mask: Mask, border_px: int) -> Box:
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    top, left = max(0, y - border_px), max(0, x - border_px)
    return np.s_[top : y + height + border_px, left : x + width + border_px]
