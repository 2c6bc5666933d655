"""How depth watches one zone: what it can resolve there, and what is in it now.

Both answers come from the same sieves (see `sieve`), so they cannot disagree.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.detectors.depth.background import PATCH_PX, Background, Mask, as_depth, square
from handtracker.detectors.depth.rays import MAX_DISC_PX, PALM, Footprint, Rays, box_around
from handtracker.detectors.depth.sieve import Sieve
from handtracker.frames import DepthMap
from handtracker.geometry.bench_plane import FARTHEST_MM
from handtracker.geometry.faces import disc

COARSEST_OBJECT_MM = 70  # a forearm: an object size above this may miss a whole arm
THIN_ARM_MM = 55  # what is thinner is allowed for by C, in the safety distance
RIM = 0.4  # of an object's width: depth makes things fatter, so this much may overlap a zone
OBJECT_SIGMAS = 3.0  # how far a whole object must stand above the noise
WIDE_HOLE = 0.7  # of a disc's width: where teaching saw such a hole, a new one proves nothing

_DISC = 0.9  # of an object's width: pixels on its rim are half background
_SHOULDER = 0.8  # the share of a ball's height at which most of it stands
_AGREEING_SIGMAS = 1.0  # below which all but the disagreeing share of readings lie
_MISS_SIGMAS = 1.5  # an object that is missed in one frame has another chance in the next
_FAR_SIGMAS = 4.5
_QUIET_SIGMAS = 7.0
_NOISY_SIGMAS = 4.0  # a limit nearer to the surface than this makes a place noisy
_MAX_NOISY_SHARE = 0.25  # more is no island, but a noisy zone
_PALM_HEIGHT = 0.3  # in heights of the smallest object
_LEVEL_RATIO = 1.5  # between the discs for the far and the near parts of a zone
_LEVELS = 3
_IMPOSSIBLY_FAR = 1.25  # times the taught distance
_HIDING_ROOM = 0.6  # of an object's width
_MIN_OVERLAP_PX = 3
_ROUNDING_MM = 0.5
# Evidence is beyond doubt if it stands this high, or is this large, in smallest objects.
_SURE_HEIGHT = 2.0
_SURE_AREA = 6.0


def arm_width_mm(size_mm: float) -> float:
    """Return the width of the arm that the detection distance is stated for."""
    return max(THIN_ARM_MM, size_mm)


def lets_an_arm_under(clearance_mm: float, size_mm: float) -> bool:
    """Say whether a whole forearm can lie under this clearance without being seen."""
    return clearance_mm + _SHOULDER * size_mm > COARSEST_OBJECT_MM


@dataclass(frozen=True, eq=False)
class _Level:
    """The part of a zone in which objects look about equally wide, and the limits for it."""

    centres: Mask
    object_px: float
    disc_px: float
    low_mm: NDArray[Any]
    """A pixel that reads nearer than this votes "occupied"."""
    sure_mm: NDArray[Any]
    """A surface this near gets enough votes in spite of the noise."""
    sigmas: NDArray[Any]
    """How far the limit is from the taught surface, in standard deviations of a disc's noise."""


class Coverage:
    """One zone's sieves, for objects of one size. Its maps cover `box`: the zone with a border.

    Where the zone may have islands, a few noisy places are left out, and count as blind, so that
    they cannot stop the machine for nothing.
    """

    def __init__(
        self,
        rays: Rays,
        background: Background,
        size_mm: float,
        clearance_mm: float,
    ) -> None:
        self._background, self._size_mm, self._clearance_mm = background, size_mm, clearance_mm
        self.footprint = footprint = Footprint(rays, background, size_mm, clearance_mm)
        self.box, self.inside, self.hidden = footprint.box, footprint.inside, footprint.hidden
        self.given_up = background.given_up[self.box]
        self._usual_mm = background.usual_mm[self.box]
        self._past_rim = _inner(self.inside, RIM * footprint.object_px).view(np.uint8)
        self._min_overlap_px = min(_MIN_OVERLAP_PX, cv2.countNonZero(self._past_rim))
        self._wholly_inside = _inner(self.inside, footprint.object_px / 2) & ~self.given_up

        levels = [self._level(*each) for each in _widths(footprint)]
        self._noisy = self._noisy_islands(levels) if rays.islands else np.zeros_like(self.inside)
        self._set_far_limit()
        self._set_near_limits(levels)

        self.reasons: dict[str, Mask] = {"hidden": self.hidden}
        """For each kind of trouble, the pixels that it keeps from voting."""
        self.restlessness = np.zeros(self.inside.shape, np.float32)
        """Each pixel's share in the chance that even noise passes for an object in a frame.

        Real noise is not even, so this only ranks sizes and places, and is never shown as a rate.
        """
        self._able, self._sieves = np.zeros_like(self.inside), list[Sieve]()
        for level in levels:
            self._add_sieve(level)
        self._add_palm_sieve()

        self.watched = self._wholly_inside & self._able
        """Where an object of this size lies wholly in the zone, and is seen."""
        self.blind_spots = self._wholly_inside & ~self._able
        """Where an object of this size could be without being seen."""
        self.blind = self._with_room_for_a_finger(self.blind_spots)
        """The blind spots that have room for a finger with its hand, and not only for a ball."""

    def find(self, depth_mm: DepthMap, objects: Mask) -> Mask | None:
        """Return the pixels of `box` that show something in the zone, as 1s, or None.

        `objects` has those that are wide enough somewhere, with their thinner parts.
        """
        depth_mm, found = depth_mm[self.box], np.zeros_like(self._past_rim)
        if cv2.countNonZero(objects := objects[self.box]):
            part = box_around(objects, PATCH_PX)
            nearly: Mask = objects[part] & (depth_mm[part] < self._nearly_mm[part]).view(np.uint8)
            # A streak of wrong readings may lie across a hand.
            solid: Mask = cv2.morphologyEx(nearly, cv2.MORPH_OPEN, square(PATCH_PX))
            found[part] = solid & (depth_mm[part] < self._low_mm[part]) & self._past_rim[part]
            if self._is_enough(found):
                return found
        for sieve in self._sieves:
            if (votes := sieve.find(depth_mm, self._high_mm, self._past_rim)) is not None:
                found |= votes
                if self._is_enough(found):
                    return found
        return None

    def without_rim(self, rays: Rays) -> Rays:
        """Return the zone's rays without its rim, which a thing that passes by may overlap."""
        leaves_mm = np.zeros_like(rays.leaves_mm)
        leaves_mm[self.box] = rays.leaves_mm[self.box] * self._past_rim
        return replace(rays, inside=leaves_mm > 0, leaves_mm=leaves_mm)

    def is_beyond_doubt(self, found: Mask, depth_mm: DepthMap) -> bool:
        """Say whether what `find` returned is too large or too high to be a fault of stereo."""
        count, object_area_px = cv2.countNonZero(found), self.footprint.object_px**2
        if count >= _SURE_AREA * object_area_px:
            return True
        part = box_around(found, 0)
        depth_mm = depth_mm[self.box][part]
        high = (depth_mm > 0) & (depth_mm < self._beyond_doubt_mm[part])
        return int(np.count_nonzero(found[part] & high)) >= min(count, object_area_px) / 2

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
        # In front of the machine's own space or a tall thing, `find` takes whole objects.
        able = (self._able | self.given_up | self.hidden) & self.inside
        # An arm is seen as soon as any part of it that is as wide as an object is.
        spare_px = self.footprint.object_px * (2 * radius_mm - size_mm) / size_mm
        return cv2.dilate(np.where(able, depth_mm, 0).astype(np.float32), disc(spare_px))

    def _is_enough(self, found: Mask) -> bool:
        """Say whether one connected patch is large enough. Lone pixels must not add up."""
        count = cv2.countNonZero(found)
        if not self._min_overlap_px <= count <= PATCH_PX**2:
            return count >= self._min_overlap_px
        areas_px = cv2.connectedComponentsWithStats(found)[2][1:, cv2.CC_STAT_AREA]
        return bool(areas_px.max() >= self._min_overlap_px)

    def _level(self, object_px: float, centres: Mask) -> _Level:
        """Set the limit as high as still sees the object, which keeps it far from the noise."""
        box, background, lift_mm = self.box, self._background, self.footprint.lift_mm
        disc_px = min(_DISC * max(object_px, PATCH_PX), MAX_DISC_PX)
        shared_mm, own_mm = background.spread_mm(disc_px, box)
        spread_mm = _MISS_SIGMAS * shared_mm + _AGREEING_SIGMAS * own_mm
        # Noise falls towards the lens.
        nearness = np.square(np.maximum(1 - lift_mm / self._usual_mm, 0))
        error_mm = np.maximum(spread_mm, background.step_mm[box] / 2) * nearness
        shoulder_mm = self._usual_mm - lift_mm - _SHOULDER * self._size_mm
        low_mm = shoulder_mm + np.maximum(error_mm, self._size_mm / 5)
        sigmas = (self._usual_mm - low_mm + _AGREEING_SIGMAS * own_mm) / (shared_mm + 1e-3)
        return _Level(centres, object_px, disc_px, low_mm, low_mm - error_mm, sigmas)

    def _noisy_islands(self, levels: list[_Level]) -> Mask:
        noisy = np.zeros_like(self.inside)
        for level in levels:
            noisy |= level.centres & (level.sigmas < _NOISY_SIGMAS)
        return noisy & (noisy[self.inside].mean() <= _MAX_NOISY_SHARE)

    def _set_far_limit(self) -> None:
        """Set how far a reading may be. One beyond the bench is wrong, or could hide a hand.

        Beside the zone and behind its end, though, things may be taken away.
        """
        box, background, leaves_mm = self.box, self._background, self.footprint.leaves_mm
        noise_mm = np.maximum(
            _FAR_SIGMAS * background.noise_mm[box], 1.5 * background.least_mm[box]
        )
        margin_mm = np.maximum(noise_mm, self._clearance_mm + self._size_mm)
        high_mm = background.back_mm[box] + margin_mm
        high_mm = np.where(leaves_mm < background.front_mm[box], _IMPOSSIBLY_FAR * high_mm, high_mm)
        self._high_mm = as_depth(np.where(self.inside, high_mm, FARTHEST_MM))
        far_too_mm = self._usual_mm + 2 * margin_mm
        pit_mm = background.scene.pit_mm[box]
        self._sank = (pit_mm > far_too_mm) & (leaves_mm > far_too_mm) & ~self.given_up

    def _set_near_limits(self, levels: list[_Level]) -> None:
        """Join the levels' limits. In a noisy island, only what is clear of the noise counts."""
        box, background, size_mm = self.box, self._background, self._size_mm
        quiet_mm = self._usual_mm - _QUIET_SIGMAS * background.noise_mm[box]
        low_mm, self._sure_mm = np.zeros((2, *self.inside.shape), np.float32)
        for level in levels:
            low_mm = np.where(level.centres, level.low_mm, low_mm)
            self._sure_mm = np.where(level.centres, level.sure_mm, self._sure_mm)
        # Where something tall hides the zone, as a guard may, a whole object in front of it counts.
        margin_mm = np.maximum(OBJECT_SIGMAS * background.noise_mm[box], _SHOULDER * size_mm)
        in_front_mm = background.calm_mm(margin_mm, box) - self._clearance_mm
        low_mm = np.where(self.hidden, in_front_mm, low_mm)
        self._sure_mm = np.where(self.hidden, in_front_mm - size_mm / 5, self._sure_mm)
        raised_mm = np.maximum(low_mm - quiet_mm, 0) * self._noisy
        self._low_mm, self._sure_mm = as_depth(low_mm - raised_mm), self._sure_mm - raised_mm
        self._nearly_mm = as_depth(cv2.dilate(self._low_mm, square(2 * PATCH_PX - 1)) + size_mm / 2)
        high_up_mm = self._usual_mm - self._clearance_mm - _SURE_HEIGHT * size_mm
        self._beyond_doubt_mm = as_depth(np.minimum(high_up_mm, quiet_mm))

    def _add_sieve(self, level: _Level) -> None:
        box, background = self.box, self._background
        patchy, least_mm = background.scene.patchy[box], background.least_mm[box]
        # An edge that wanders by a pixel has not moved.
        wander_mm = cv2.erode(cv2.medianBlur(self._usual_mm, PATCH_PX), square(3)) - least_mm
        reached = background.peak_mm[box] < np.minimum(level.low_mm + least_mm / 2, wander_mm)
        coarse = (self._usual_mm - level.low_mm < least_mm) | (level.object_px < PATCH_PX)
        reasons = {
            "no_depth": self._holes(level.disc_px),
            "flickering": (reached & ~coarse & ~self.given_up) | self._sank,
            "too_coarse": coarse & ~patchy,
            "noisy_place": self._noisy & ~coarse,
        }
        voters = ~np.logical_or.reduce([*reasons.values(), self.hidden])
        unsteady = ~(patchy | coarse | self.hidden | self.given_up | self._noisy)
        sieve = Sieve(
            level.disc_px,
            level.centres,
            voters,
            unsteady,
            as_depth(level.low_mm),
            self.footprint.widths_px,
        )
        self._sieves.append(sieve)
        self._able |= sieve.able
        sigmas = level.sigmas
        chance = np.exp(-np.square(np.clip(sigmas, 0, 12)) / 2) / (2 + 2.5 * np.abs(sigmas))
        judged = sieve.able & self._wholly_inside & ~self._noisy
        self.restlessness += chance * judged / (level.disc_px / 2) ** 2
        for kind, mask in reasons.items():
            self.reasons[kind] = self.reasons.get(kind, False) | (mask & level.centres)

    def _add_palm_sieve(self) -> None:
        """Add a palm-sized sieve. Noise averages out over it, so it finds a lower, flat hand."""
        box, background, width_px = self.box, self._background, self.footprint.palm_px
        shared_mm, _ = background.spread_mm(width_px, box)
        quiet_mm = np.maximum(_QUIET_SIGMAS * shared_mm, 1.3 * background.least_mm[box])
        height_mm = self.footprint.lift_mm + _PALM_HEIGHT * self._size_mm
        low_mm = self._usual_mm - np.maximum(height_mm, quiet_mm)
        voters = (background.calm_mm(shared_mm, box) >= low_mm) & ~self._holes(width_px / PALM)
        plain = cv2.blur(voters.astype(np.float32), (round(width_px) + 1,) * 2) > 0.6
        if width_px >= 2 * PATCH_PX and (low_mm > self._low_mm + 1)[self.inside].mean() > 0.5:
            unsteady = ~(background.scene.patchy[box] | self.given_up)
            self._sieves.append(
                Sieve(width_px, plain, voters, unsteady, as_depth(low_mm), self.footprint.widths_px)
            )

    def _holes(self, width_px: float) -> Mask:
        """Return where a disc of this width could lose its depth with nothing there."""
        return self._background.holes(WIDE_HOLE * width_px, self.box)

    def _with_room_for_a_finger(self, spots: Mask) -> Mask:
        room = square(max(1, round(_HIDING_ROOM * self.footprint.object_px)))
        # Where the zone is thinner than that room, being blind right across it is enough.
        roomy = _opened(self._wholly_inside, room)
        thin = self._wholly_inside & ~roomy
        beside = cv2.dilate(thin.view(np.uint8), square(2 * len(room))) > 0
        beside &= ~self._wholly_inside & ~(cv2.dilate(roomy.view(np.uint8), room) > 0)
        return spots & _opened(spots | beside, room)


def _widths(footprint: Footprint) -> list[tuple[float, Mask]]:
    """Return a few widths, each with the pixels at which the object is at least that wide."""
    inside = footprint.inside & ~footprint.hidden
    if not inside.any():
        return []
    widths_px = footprint.widths_px
    steps = [float(widths_px[inside].min())]
    if steps[0] < PATCH_PX and (resolved := widths_px[inside & (widths_px >= PATCH_PX)]).size:
        steps.append(float(resolved.min()))
    for _ in range(_LEVELS - 1):
        wider = widths_px[inside & (widths_px >= _LEVEL_RATIO * steps[-1])]
        if wider.size > 0.05 * np.count_nonzero(inside) and _DISC * steps[-1] < MAX_DISC_PX:
            steps.append(float(wider.min()))
    level = np.maximum(np.searchsorted(steps, widths_px, side="right") - 1, 0)
    return [(width_px, level == index) for index, width_px in enumerate(steps)]


def _inner(inside: Mask, rim_px: float) -> Mask:
    """Return the mask without its rim. A part that is too thin for that keeps its middle."""
    padded = np.pad(inside.view(np.uint8), 1)
    depth_px = cv2.distanceTransform(padded, cv2.DIST_L2, 5)[1:-1, 1:-1]
    deepest_px = cv2.dilate(depth_px, square(2 * min(math.ceil(2 * rim_px), 64) + 1))
    return depth_px > np.minimum(rim_px, deepest_px * 0.6)


def _opened(mask: Mask, room: NDArray[Any]) -> Mask:
    corners = cv2.erode(mask.view(np.uint8), room, anchor=(0, 0), borderValue=(0,))
    return cv2.dilate(corners, room, anchor=(len(room) - 1, len(room) - 1)) > 0
