"""Finds which zones a tracked hand touches, or has passed through between two frames."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handtracker.config import Config
from handtracker.detectors.depth.crossing import MAX_GAP_S, MAX_SPEED_MM_S
from handtracker.detectors.scene import TaughtScene
from handtracker.frames import Intrinsics, Tracking
from handtracker.geometry.round_zone import RoundZone, place_any_zone
from handtracker.geometry.volume import Volume, nearest_mm
from handtracker.hands import BONES, Hand, Landmark
from handtracker.safety.arming import tracker_guarded_zones

# Extra lines across the palm, so that a small zone cannot fit between the bones.
_PALM = ((0, 9), (0, 13), (1, 5), (2, 5))
_JOINT_RADII_MM = np.array([25, 18, 14, 11, 10, *(13, 11, 10, 10) * 4], float)
_PALM_LENGTH_MM = 95.0  # from the wrist to the middle knuckle
_PALM_WIDTH_MM = 62.0  # from the index knuckle to the little one
_PATH_STEPS_PER_RADIUS = 2


def _sphere_weights() -> NDArray[Any]:
    """Return the weights that turn the 21 joints into centres of spheres along the bones."""
    joints = np.eye(21)
    between = [
        (1 - share) * joints[a] + share * joints[b]
        for a, b in (*BONES, *_PALM)
        for share in np.linspace(0, 1, 9 if a == 0 else 6)[1:-1]
    ]
    return np.concatenate([joints, between])


_SPHERE_WEIGHTS = _sphere_weights()
_RADII_MM = _SPHERE_WEIGHTS @ _JOINT_RADII_MM


@dataclass(frozen=True)
class Contacts:
    """Which zones the hands of one frame touch or have crossed."""

    touching: Mapping[int, frozenset[str]] = field(default_factory=dict)
    """The zones that each hand in the frame is in, by the hand's id."""
    swept: Mapping[int, frozenset[str]] = field(default_factory=dict)
    """The zones that each hand has passed through since it was last seen, by the hand's id."""
    nearest_mm: float | None = math.inf
    """The distance from the nearest hand to a stop zone. Infinite with no hand, None if unknown."""

    @property
    def occupied(self) -> frozenset[str]:
        return frozenset().union(*self.touching.values(), *self.swept.values())


@dataclass(frozen=True, eq=False)
class _HandSpheres:
    """A hand modelled as overlapping spheres, in the picture and, given depth, in space."""

    time_s: float
    centres_px: NDArray[Any]
    centres_mm: NDArray[Any] | None
    mm_per_px: float
    likely_mm: NDArray[Any] | None
    """The centres in space, whether measured by depth or estimated from the hand's size."""

    @classmethod
    def of(cls, hand: Hand, time_s: float, lens: Intrinsics) -> "_HandSpheres":
        xyz_mm = hand.xyz_mm if hand.xyz_mm is not None and (hand.xyz_mm[:, 2] > 0).all() else None
        if xyz_mm is not None:
            mm_per_px = float(np.median(xyz_mm[:, 2])) / lens.fx
        else:
            length_px = math.dist(*hand.landmarks[[Landmark.WRIST, Landmark.MIDDLE_MCP]])
            width_px = math.dist(*hand.landmarks[[Landmark.INDEX_MCP, Landmark.PINKY_MCP]])
            mm_per_px = 1 / max(length_px / _PALM_LENGTH_MM, width_px / _PALM_WIDTH_MM, 0.01)
        likely = None if xyz_mm is None else _SPHERE_WEIGHTS @ xyz_mm
        measured = likely if hand.xyz_from == "depth" else None
        return cls(time_s, _SPHERE_WEIGHTS @ hand.landmarks, measured, mm_per_px, likely)

    def skin_to_core_mm(self, volume: Volume | RoundZone) -> float:
        """Return the distance to a zone, or to the point or zone that a round one surrounds."""
        core = volume.core if isinstance(volume, RoundZone) else volume
        if not isinstance(core, Volume):
            if self.likely_mm is None:
                return 0.0  # without a position in space, assume the worst
            gaps_mm = np.linalg.norm(self.likely_mm - core, axis=1)
        elif self.centres_mm is None:
            gaps_mm = self.sideways_mm(core)
        else:
            gaps_mm = core.distance_mm(self.centres_mm)
        return max(float((gaps_mm - _RADII_MM).min()), 0.0)

    def touches(self, volume: Volume | RoundZone) -> bool:
        if isinstance(volume, RoundZone):
            return self.skin_to_core_mm(volume) <= volume.radius_mm
        if self.centres_mm is None:
            return bool((self.sideways_mm(volume) <= _RADII_MM).any())
        return _any_within(volume, self.centres_mm, _RADII_MM)

    def sideways_mm(self, volume: Volume) -> NDArray[Any]:
        return volume.distance_px(self.centres_px) * self.mm_per_px

    def moved_mm(self, before: "_HandSpheres") -> float:
        return math.dist(self.centres_px[9], before.centres_px[9]) * self.mm_per_px

    def passed_through(self, volume: Volume, before: "_HandSpheres") -> bool:
        if self.centres_mm is not None and before.centres_mm is not None:
            ends = (before.centres_mm, self.centres_mm)
            gaps_mm = [volume.at_least_mm(centres) for centres in ends]
            path, radii_mm = _path(*ends, gaps_mm, 1.0)
            return _any_within(volume, path, radii_mm)
        gaps_mm = [volume.distance_px(hand.centres_px) * self.mm_per_px for hand in (before, self)]
        path, radii_mm = _path(before.centres_px, self.centres_px, gaps_mm, self.mm_per_px)
        return bool(len(path) and (volume.distance_px(path) * self.mm_per_px <= radii_mm).any())


class ContactFinder:
    """Finds which zones each hand is in. It must be given every tracking result, in order."""

    def __init__(
        self, config: Config, scene: TaughtScene | None = None, warns_only: bool = False
    ) -> None:
        """Set up for the config's zones. With `warns_only`, distances are to the warning zones."""
        self._zones = [zone for zone in config.zones if zone.level != "ignore"]
        self._all_zones, self._warns_only = config.zones, warns_only
        # The hand model alone guards these zones, always or during muting. So a hand counts in
        # them even if depth has dismissed it as false.
        self._hand_model_zones = {zone.name for zone in config.zones if zone.detect == "hands"}
        self._hand_model_zones |= {zone.name for zone in tracker_guarded_zones(config)}
        self._bench = scene.bench if scene else None
        self._lens: Intrinsics | None = None
        self._volumes: dict[str, Volume | RoundZone] = {}
        self._last: dict[int, tuple[_HandSpheres, frozenset[str]]] = {}

    def judge(self, tracking: Tracking, dismissed: Collection[int] = ()) -> Contacts:
        """Return the zones that the hands are in, or have passed through.

        A hand whose id is in `dismissed` counts only in the zones that depth does not guard.
        """
        lens = tracking.lens
        if lens != self._lens:
            self._volumes = {
                z.name: place_any_zone(z, self._all_zones, lens, self._bench) for z in self._zones
            }
            self._lens, self._last = lens, {}
        hands = {hand.id: _HandSpheres.of(hand, tracking.time_s, lens) for hand in tracking.hands}
        counts_in = {
            hand_id: self._hand_model_zones if hand_id in dismissed else set(self._volumes)
            for hand_id in hands
        }
        touching = {
            hand_id: self._touched(hand, counts_in[hand_id]) for hand_id, hand in hands.items()
        }

        # A fast hand can cross a zone between two frames, so follow it from where it was last.
        recent = {
            hand_id: last
            for hand_id, last in self._last.items()
            if 0 <= tracking.time_s - last[0].time_s <= 2 * MAX_GAP_S
        }
        swept = {}
        for hand_id, hand in hands.items():
            origin = hand_id if hand_id in recent else _renumbered(hand, recent, hands)
            passed = frozenset() if origin is None else self._swept(hand, *recent.pop(origin))
            swept[hand_id] = (passed & counts_in[hand_id]) - touching[hand_id]
        self._last = recent | {i: (hand, touching[i]) for i, hand in hands.items()}

        measured_to = {z.name for z in self._zones if z.level == "stop" or self._warns_only}
        counted = [hand for hand_id, hand in hands.items() if measured_to & counts_in[hand_id]]
        nearest = self._nearest_mm(counted, tracking.has_depth)
        return Contacts(touching, swept, nearest)

    def _touched(self, hand: _HandSpheres, names: Collection[str]) -> frozenset[str]:
        """Return those of the named zones that the hand touches."""
        return frozenset(
            name for name, volume in self._volumes.items() if name in names and hand.touches(volume)
        )

    def _swept(
        self, hand: _HandSpheres, before: _HandSpheres, left: frozenset[str]
    ) -> frozenset[str]:
        """Return the zones that the hand has crossed, except those that it was in before."""
        return frozenset(
            name
            for name, volume in self._volumes.items()
            if name not in left
            and isinstance(volume, Volume)
            and hand.passed_through(volume, before)
        )

    def _nearest_mm(self, hands: list[_HandSpheres], camera_has_depth: bool) -> float | None:
        if self._warns_only:
            volumes = self._volumes.values()
            return min((h.skin_to_core_mm(v) for h in hands for v in volumes), default=math.inf)
        placed = (self._volumes[zone.name] for zone in self._zones if zone.level == "stop")
        # A stop zone is never round.
        stops = [volume for volume in placed if isinstance(volume, Volume)]
        gaps_mm = []
        for hand in hands:
            if hand.centres_mm is not None:
                gaps_mm.append((nearest_mm(hand.centres_mm, stops) or 0) - _RADII_MM.min())
            elif camera_has_depth:
                return None  # the hand is too near for stereo, or has no depth readings
            else:
                gaps_mm += [(hand.sideways_mm(volume) - _RADII_MM).min() for volume in stops]
        return max(0.0, float(min(gaps_mm))) if gaps_mm else math.inf


def _renumbered(
    hand: _HandSpheres,
    recent: Mapping[int, tuple[_HandSpheres, Any]],
    present: Mapping[int, _HandSpheres],
) -> int | None:
    """Return the id of the vanished hand that this new one probably is, or None.

    The tracker can lose a fast hand, and find it again under a new id.
    """
    moves_mm = {
        hand_id: hand.moved_mm(before)
        for hand_id, (before, _) in recent.items()
        if hand_id not in present
        and hand.moved_mm(before) <= MAX_SPEED_MM_S * min(hand.time_s - before.time_s, MAX_GAP_S)
    }
    return min(moves_mm, key=moves_mm.__getitem__, default=None)


def _path(
    starts: NDArray[Any], ends: NDArray[Any], gaps_mm: list[NDArray[Any]], mm_per_unit: float
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return centres and radii along the paths of the spheres that could have reached a zone."""
    moves_mm = np.linalg.norm(ends - starts, axis=1) * mm_per_unit
    able = gaps_mm[0] + gaps_mm[1] <= moves_mm + 2 * _RADII_MM
    steps = int(moves_mm[able].max(initial=0) / _RADII_MM.min() * _PATH_STEPS_PER_RADIUS)
    shares = np.linspace(0, 1, min(steps, 200) + 2)[1:-1, None, None]
    centres = starts[able] + shares * (ends - starts)[able]
    return centres.reshape(-1, starts.shape[1]), np.tile(_RADII_MM[able], len(shares))


def _any_within(volume: Volume, centres_mm: NDArray[Any], radii_mm: NDArray[Any]) -> bool:
    close = volume.at_least_mm(centres_mm) <= radii_mm
    return bool(close.any() and (volume.distance_mm(centres_mm[close]) <= radii_mm[close]).any())
