"""Says what depth can guard in a taught scene: each zone's smallest object, and its blind spots."""

import json
import math
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.config import Config, Zone, revise
from handtracker.config.models import Risk
from handtracker.detectors.depth.background import Background, Mask, square
from handtracker.detectors.depth.coverage import (
    COARSEST_OBJECT_MM,
    Coverage,
    arm_width_mm,
)
from handtracker.detectors.depth.rays import Rays
from handtracker.detectors.scene import TaughtScene
from handtracker.geometry.round_zone import place_any_zone
from handtracker.geometry.volume import Solid
from handtracker.safety.arming import likely_unit
from handtracker.wording import Wording, joined

PLACE = "at x {left:.2f}-{right:.2f}, y {top:.2f}-{bottom:.2f} of the picture"
"""Names the place of a trouble. The window replaces it with a mark in the picture."""
TEXTS = {
    "no_bench": "Zone {zone} has a height, but no flat bench was found: "
    "show more of the bench, or give the zone near_mm and far_mm instead.",
    "out_of_view": "Zone {zone} reaches out of the picture: "
    "make it smaller or lower, or mount the camera farther away.",
    "wrong_unit": "Zone {zone} ends {far_mm:g} mm from the lens, in empty air: the surface is "
    "{surface_mm:.0f} mm away. Give the zone's distances in mm, not in {unit}.",
    "behind": "Zone {zone} begins behind the taught surface, which is {surface_mm:.0f} mm away: "
    "check near_mm, and the unit of the depth.",
    "gap": "Zone {zone} ends up to {gap_mm:.0f} mm above the taught surface, so a hand can pass "
    "under it: extend it to the surface, or check the unit of the depth.",
    "moving": "Zone {zone} is partly blind, as something moved {place}. If that was the "
    "machine, teach its cycle (teach --cycle). Otherwise teach again with everything still.",
    "flickering": "Zone {zone} is partly blind, as the depth flickers {place}. If a part of "
    "the machine moves there, teach its cycle (teach --cycle). Otherwise make that surface matt.",
    "object_too_large": "Zone {zone} could miss a whole arm, as it looks only for objects of "
    "{wanted_mm:g} mm. Set min_object_mm to {most_mm} or less.",
    "clearance_too_high": "Zone {zone} cannot see an arm, as its clearance of {clearance_mm:g} mm "
    "reaches up to its top. Lower the clearance, or make the zone higher.",
    "no_arm": "Depth can see no arm anywhere in zone {zone}. Move the zone to where the camera "
    "has a clear view, outside the machine's own space.",
    "no_depth": "Zone {zone} is partly blind, as there is no depth {place}: "
    "make that surface matt and textured, or leave it out of the zone.",
    "hidden": "Zone {zone} is partly blind, as something stands in front of it {place}: "
    "take that away, extend the zone towards the camera, or leave that part out.",
    "too_coarse": "Zone {zone} cannot resolve {wanted_mm:g} mm {place}: mount the camera nearer.",
    "too_noisy": "Zone {zone} would stop all the time for objects of {wanted_mm:g} mm, as the "
    "depth is too noisy {place}: mount the camera nearer.",
    "noisy_place": "Zone {zone} is partly blind, as the depth is too noisy {place}: "
    "make that surface matt and textured, or mount the camera nearer.",
    "specks": "Zone {zone} has a blind spot {place}. "
    "It could hold a ball of {wanted_mm:g} mm, but no finger.",
    "noisy": "Zone {zone} may stop for nothing, as the depth is noisy {place}.",
}
# The troubles that only leave a part of a zone unwatched.
_ISLANDS = ("flickering", "no_depth", "hidden", "too_coarse", "noisy_place")
SIZES_MM = (8, 10, 12, 14, 17, 20, 25, 30, 35, 40, 50, 60, 70, 85, 100, 150, 200, 300)
_CLEARANCES_MM = (0, 5, 10, 15, 20, 30, 40, 50, 70, 100, 150, 200, 300, 400, 600)
_LARGEST_OBJECT_MM = 400
# Limits on the sum of a zone's `restlessness`.
_QUIET = 1e-6
_USELESS = 0.2
_FEW_ISLANDS = 0.05  # of a zone
LEFT_OUT = -1.0
"""In `resolution_mm`: an island that depth does not watch."""


@dataclass(frozen=True)
class Adjustment:
    """Settings that would end a zone's trouble. The survey checks if the station then arms."""

    min_object_mm: float | None = None
    clearance_mm: float | None = None

    def applied(self, config: Config, names: Collection[str]) -> Config:
        """Return the config with this object size, and with this clearance in the named zones."""
        size_mm = self.min_object_mm or config.safety.min_object_mm
        zones = [
            revise(zone, clearance_mm=max(zone.clearance_mm, self.clearance_mm or 0))
            if zone.name in names
            else zone
            for zone in config.zones
        ]
        return revise(config, zones=zones, safety=revise(config.safety, min_object_mm=size_mm))

    def __str__(self) -> str:
        return ", ".join(f"{key} = {value:g}" for key, value in vars(self).items() if value)


@dataclass(frozen=True)
class Trouble:
    """Why depth cannot guard a zone as it is set."""

    kind: str
    """A key of `TEXTS`."""
    zone: str
    values: Mapping[str, Any] = field(default_factory=dict)
    find_adjustments: Callable[[], list[Adjustment]] = field(default=list, compare=False)

    @property
    def blinds(self) -> bool:
        return self.kind not in ("gap", "noisy", "specks")

    @property
    def box(self) -> tuple[float, ...] | None:
        """The trouble's left, top, right and bottom, as fractions of the picture."""
        sides = ("left", "top", "right", "bottom")
        return tuple(self.values[side] for side in sides) if "left" in self.values else None

    @property
    def words(self) -> Wording:
        values = {**self.values, "zone": Wording('"{name}"', name=self.zone)}
        if self.box:
            values["place"] = Wording(PLACE, **self.values)
        return Wording(TEXTS[self.kind], **values)


class Assessment:
    """Checks a config's zones against a taught scene, so editing a zone needs no teaching."""

    def __init__(self, config: Config, scene: TaughtScene, zone_set: str | None = None) -> None:
        """Assess the zones. With no `zone_set`, only `ignore` zones of every set are cut out."""
        self.scene, self.config = scene, config
        placed = [z for z in config.zones if z.core(config.zones).height_mm is None or scene.bench]
        volumes = {z.name: place_any_zone(z, placed, scene.intrinsics, scene.bench) for z in placed}
        ignored = [volumes[z.name] for z in config.ignored_in(zone_set) if z.name in volumes]
        self.background = Background(scene, ignored)
        self._zones = {z.name: z for z in placed if z.level != "ignore"}
        self.rays = {z.name: self._rays(z, volumes[z.name]) for z in self._zones.values()}
        self.coverages = {
            name: self._cover(zone) for name, zone in self._zones.items() if self._is_seen(zone)
        }
        self.refusals: list[Trouble] = []
        """The troubles with which the monitor does not arm."""
        self.warnings: list[Trouble] = []
        """The troubles that do not prevent arming.

        They concern zones on which no machine acts, accepted risks, or blind places that the
        detection distance allows for.
        """
        for zone in config.zones:
            for trouble in self._troubles(zone):
                (self.refusals if self._is_vital(zone, trouble) else self.warnings).append(trouble)

    @property
    def risks(self) -> dict[Risk, Wording]:
        """The risks that the scene adds to those of the config."""
        stops = {zone.name for zone in self.config.zones if zone.level == "stop"}
        troubles = (*self.refusals, *self.warnings)
        gap = next((t for t in troubles if t.kind == "gap" and t.zone in stops), None)
        return {"gap_under_zone": gap.words} if gap else {}

    @property
    def refusal(self) -> str | None:
        """Why depth cannot guard these zones, or None if it can."""
        said = [trouble.words for trouble in self.refusals]
        if any(trouble.kind == "gap" for trouble in self.refusals):
            line = f"accept = {json.dumps([*self.config.safety.accept, 'gap_under_zone'])}"
            said.append(
                Wording("To take that risk, put this line under [safety]: {line}", line=line)
            )
        return joined(*said) if said else None

    def may_have_islands(self, name: str) -> bool:
        """Say whether the detection distance allows for the blind places of this zone."""
        return self.config.hazard is not None and self._zones[name].level == "stop"

    def smallest_object_mm(self, name: str) -> float | None:
        """Return the size that is seen all over this zone, but for a few islands if allowed.

        The object is above the zone's clearance. It is None if no size is seen.
        """
        if name not in self.coverages:
            return None
        blind_share = _FEW_ISLANDS if self.may_have_islands(name) else 0
        wanted_mm = math.ceil(self.config.safety.min_object_mm)
        if _is_sound(self.coverages[name], blind_share):
            sizes_mm = range(1, wanted_mm + 1)
        else:
            sizes_mm = range(wanted_mm + 1, _LARGEST_OBJECT_MM)
        zone = self._zones[name]
        return _first(sizes_mm, lambda mm: _is_sound(self._cover(zone, mm), blind_share))

    def left_out_share(self, name: str) -> float:
        """Return the share of the zone's pixels that lie in islands, which depth does not watch."""
        cover = self.coverages.get(name)
        return _blind_share(cover) if cover and self.may_have_islands(name) else 0.0

    def floor_clearance_mm(self, name: str) -> float:
        """Return the height above the floor from which this zone surely sees an object."""
        cover = self.coverages.get(name)
        return cover.footprint.floor_clearance_mm if cover else 0.0

    def gap_mm(self, name: str) -> float:
        """Return how high an object may be that passes unseen under this zone."""
        zone, cover = self._zones[name], self.coverages.get(name)
        gapped = _wide(cover.footprint.gapped) if cover else None
        if cover is None or gapped is None or not gapped.any():
            return zone.clearance_mm
        return float(np.quantile(self.rays[name].gap_mm[cover.box][gapped], 0.99))

    def own_share(self, name: str) -> float:
        """Return the share of the zone's pixels that are in the machine's own space."""
        inside = self.rays[name].inside
        return float(self.background.given_up[inside].mean()) if inside.any() else 0.0

    @cached_property
    def resolution_mm(self) -> NDArray[Any]:
        """For each pixel, about the smallest object that is seen there.

        It is 0 outside the zones, infinite at a blind spot, `LEFT_OUT` in an island, and NaN in the
        machine's own space.
        """
        sizes_mm = np.zeros(self.scene.surface_mm.shape, np.float32)
        for name in sorted(self.coverages, key=lambda name: self._zones[name].level == "stop"):
            left = self.rays[name].inside.copy()
            sizes_mm[left] = np.inf
            for size_mm in sorted({*SIZES_MM, self.config.safety.min_object_mm}):
                cover = self._cover(self._zones[name], size_mm)
                unfit = cover.blind_spots | (cover.restlessness > _QUIET / 1000)
                sizes_mm[cover.box][left[cover.box] & ~unfit] = size_mm
                left[cover.box] &= unfit
                if not left.any():
                    break
            if self.may_have_islands(name):
                sizes_mm[self.coverages[name].box][self.coverages[name].blind_spots] = LEFT_OUT
        return np.where(self.background.given_up, np.nan, sizes_mm)

    def _cover(
        self, zone: Zone, size_mm: float | None = None, clearance_mm: float | None = None
    ) -> Coverage:
        size_mm = size_mm or self.config.safety.min_object_mm
        clearance_mm = clearance_mm or zone.clearance_mm
        return Coverage(self.rays[zone.name], self.background, size_mm, clearance_mm)

    def _rays(self, zone: Zone, volume: Solid) -> Rays:
        upright = zone.height_mm is not None
        return Rays.of(volume, self.background, upright, self.may_have_islands(zone.name))

    def _is_seen(self, zone: Zone) -> bool:
        return bool(self.rays[zone.name].inside.any())

    def _is_vital(self, zone: Zone, trouble: Trouble) -> bool:
        if trouble.kind in ("no_bench", "noisy", "specks"):
            return trouble.kind == "no_bench"
        if trouble.kind == "gap" and (
            zone.level != "stop" or "gap_under_zone" in self.config.safety.accept
        ):
            return False
        misplaced = trouble.kind in ("wrong_unit", "behind", "gap") or not self._is_seen(zone)
        if not misplaced and trouble.kind in _ISLANDS and self.may_have_islands(zone.name):
            return zone.detect == "anything" and not self._sees_an_arm(zone)
        return self.config.acts_on(zone) and (zone.detect == "anything" or misplaced)

    def _troubles(self, zone: Zone) -> Iterator[Trouble]:
        if zone.height_mm is not None and self.scene.bench is None:
            yield Trouble("no_bench", zone.name)
        if zone.name not in self._zones:
            return
        cover = self.coverages.get(zone.name)
        # The detection distance allows for the part of a zone that the picture does not hold.
        fits = self.rays[zone.name].volume.is_in_view or self.may_have_islands(zone.name)
        if cover is None or not fits:
            yield Trouble("out_of_view", zone.name)
        if cover is None:
            return
        surface_mm = float(np.median(self.background.usual_mm[self.rays[zone.name].inside]))
        if zone.far_mm and (unit := likely_unit(zone.far_mm, surface_mm)):
            values = {"far_mm": zone.far_mm, "surface_mm": surface_mm, "unit": unit}
            yield Trouble("wrong_unit", zone.name, values)
        elif np.count_nonzero(cover.hidden) > 0.9 * np.count_nonzero(cover.inside):
            yield Trouble("behind", zone.name, {"surface_mm": surface_mm})
        else:
            if (gap_mm := self.gap_mm(zone.name)) > zone.clearance_mm:
                raised = Adjustment(clearance_mm=5 * math.ceil(gap_mm / 5))
                yield Trouble("gap", zone.name, {"gap_mm": gap_mm}, lambda: [raised])
            yield from self._troubles_in_seeing(zone, cover)

    def _troubles_in_seeing(self, zone: Zone, cover: Coverage) -> Iterator[Trouble]:
        wanted_mm = self.config.safety.min_object_mm
        needs_arm = (zone.level, zone.detect) == ("stop", "anything")
        if needs_arm and wanted_mm > COARSEST_OBJECT_MM:
            values = {"wanted_mm": wanted_mm, "most_mm": COARSEST_OBJECT_MM}
            yield Trouble("object_too_large", zone.name, values)
        elif needs_arm and self._clearance_reaches_top(zone, cover):
            yield Trouble("clearance_too_high", zone.name, {"clearance_mm": zone.clearance_mm})
        # In a taught cycle, what changes too slowly to become own space is an ordinary blind spot.
        elif not self.scene.cycle and (moved := self._moved(cover)).any():
            yield Trouble("moving", zone.name, self._place(cover, moved))
        elif needs_arm and not cover.blind.any() and not self._sees_an_arm(zone):
            yield Trouble("no_arm", zone.name)
        elif not _is_sound(cover):
            yield self._blind_spot(zone, cover)

    def _sees_an_arm(self, zone: Zone) -> bool:
        cover = self.coverages[zone.name]
        enters_mm = self.rays[zone.name].enters_mm[cover.box]
        return bool(_wide(cover.trip_depth_mm() >= enters_mm).any())

    def _clearance_reaches_top(self, zone: Zone, cover: Coverage) -> bool:
        """Say whether, somewhere, an arm fits under the clearance but has no room above it."""
        size_mm = self.config.safety.min_object_mm
        seen_from_mm = zone.clearance_mm + size_mm
        if seen_from_mm <= arm_width_mm(size_mm):
            return False
        rays = self.rays[zone.name]
        room_mm = (self.background.usual_mm - rays.enters_mm)[cover.box]
        under_top = rays.volume.front_pixels(self.scene.lens)[cover.box]
        under_top &= ~cover.hidden & ~cover.given_up
        too_low = under_top & (room_mm < seen_from_mm)
        if self.may_have_islands(zone.name):
            return bool(too_low.any() and (too_low == under_top).all())
        return bool(self._with_room_for_an_arm(too_low).any())

    def _moved(self, cover: Coverage) -> Mask:
        """Return where something large moved in teaching. A flickering edge is narrow."""
        return self._with_room_for_an_arm(cover.blind & cover.reasons.get("flickering", False))

    def _with_room_for_an_arm(self, mask: Mask) -> Mask:
        distance_mm = float(np.median(self.background.usual_mm[::8, ::8]))
        arm = square(math.ceil(COARSEST_OBJECT_MM * self.scene.lens.fx / distance_mm))
        return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, arm, borderValue=(0,)) > 0

    def _blind_spot(self, zone: Zone, cover: Coverage) -> Trouble:
        restlessness = cover.restlessness.sum()
        kind, bad = "noisy", cover.restlessness >= cover.restlessness.max() / 100
        if restlessness > _USELESS:
            kind = "too_noisy"
        elif cover.blind.any():
            worst = _largest(bad := cover.blind)
            kind = max(cover.reasons, key=lambda k: np.count_nonzero(cover.reasons[k] & worst))
        elif restlessness < _QUIET:
            kind, bad = "specks", cover.blind_spots
        return Trouble(kind, zone.name, self._place(cover, bad), lambda: self._adjustments(zone))

    def _place(self, cover: Coverage, bad: Mask) -> dict[str, float]:
        """Return the values with which a text names the largest of these places."""
        spot = np.zeros(self.scene.surface_mm.shape, bool)
        spot[cover.box] = _largest(bad)
        return bounds(spot) | {"wanted_mm": self.config.safety.min_object_mm}

    def _adjustments(self, zone: Zone) -> list[Adjustment]:
        """Return a larger object size; and the smallest one that works with some clearance."""

        def works(size_mm: float, clearance_mm: float) -> bool:
            return _is_sound(self._cover(zone, size_mm, clearance_mm))

        wanted_mm = self.config.safety.min_object_mm
        larger_mm = self.smallest_object_mm(zone.name) or math.inf
        found = [Adjustment(min_object_mm=larger_mm)] if larger_mm <= COARSEST_OBJECT_MM else []
        highest_mm = float(np.median(self.background.usual_mm[self.rays[zone.name].inside])) / 4
        lifts_mm = [mm for mm in _CLEARANCES_MM if zone.clearance_mm < mm <= highest_mm]
        finer_mm = (mm for mm in SIZES_MM if mm < larger_mm and mm <= COARSEST_OBJECT_MM)
        sizes_mm = [wanted_mm, *(mm for mm in finer_mm if mm > wanted_mm)]
        if lifts_mm and (size_mm := _first(sizes_mm, lambda mm: works(mm, lifts_mm[-1]))):
            lift_mm = _first(lifts_mm, lambda mm: works(size_mm, mm))
            found.append(Adjustment(size_mm if size_mm != wanted_mm else None, lift_mm))
        return found


def _is_sound(cover: Coverage, blind_share: float = 0) -> bool:
    return _blind_share(cover) <= blind_share and cover.restlessness.sum() < _QUIET


def _blind_share(cover: Coverage) -> float:
    return np.count_nonzero(cover.blind_spots) / np.count_nonzero(cover.inside)


def _first(values: Any, holds: Callable[[float], bool]) -> float | None:
    """Return the smallest value that passes, by bisection, or None if none does."""
    index = bisect_left(values, True, key=holds)
    return float(values[index]) if index < len(values) else None


def _largest(mask: Mask) -> Mask:
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    return labels == 1 + stats[1:, cv2.CC_STAT_AREA].argmax()


def _wide(mask: Mask) -> Mask:
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, square(3)) > 0


def bounds(mask: Mask) -> dict[str, float]:
    """Return the values with which `PLACE` names where this mask lies."""
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    rows, columns = mask.shape
    return {
        "left": x / columns,
        "top": y / rows,
        "right": (x + width) / columns,
        "bottom": (y + height) / rows,
    }
