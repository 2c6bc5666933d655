"""Finds whatever is in a zone, or hides it, by comparing depth with the taught scene."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.config import Config
from handtracker.detectors.depth.coverage import (
    MIN_OBJECT_PX,
    Coverage,
    Tolerance,
    as_depth,
    square,
)
from handtracker.detectors.depth.crossing import Sample, crossed
from handtracker.detectors.depth.teaching import assess
from handtracker.detectors.scene import TaughtScene, on_grid
from handtracker.errors import InputError
from handtracker.frames import Capture, DepthMap
from handtracker.geometry.volume import nearest_mm, place_zone
from handtracker.safety.evidence import DetectorId, Evidence, Finding

_MIN_AREA = 0.45  # of the disc that the smallest object covers; stereo may lose the rest
_MIN_OVERLAP_PX = 3
_MAX_LONE_SPECKLES = 8
_IMPOSSIBLY_FAR = 1.25  # times the taught distance
_MAX_DRIFT = 0.005
_PROBES = np.s_[::12, ::12]


@dataclass(frozen=True, eq=False)
class Intrusion:
    occupied: frozenset[str]
    """Zones, of any `detect`, that hold something, are hidden, or were crossed since last time."""
    empty: frozenset[str]
    """The other zones, if depth sees all of them well enough."""
    mask: NDArray[Any]
    """255 for each intruding pixel, at the size of the taught scene's maps."""
    _measure_mm: Callable[[], float | None]

    @cached_property
    def nearest_mm(self) -> float | None:
        """From the nearest object to a stop zone; None if there is none, or it gives no depth.

        Measured when asked for, which is after the outputs have been told.
        """
        return self._measure_mm()


class DepthDetector:
    """Give it every depth frame, in order. It raises ConfigError where teaching would refuse."""

    def __init__(self, config: Config, scene: TaughtScene) -> None:
        report = assess(config, scene)
        report.check()
        self._provable = {z.name for z in config.zones} - {f.zone for f in report.warnings}
        self._lens, tolerance = scene.lens, Tolerance.of(scene)
        self._zones = {
            zone.name: Coverage.of(
                place_zone(zone, scene.intrinsics, scene.bench), scene, tolerance
            )
            for zone in config.zones
        }
        self._stops = [zone.name for zone in config.zones if zone.level == "stop"]
        size_mm = config.safety.min_object_mm
        self._guards = {
            name: _Guard(zone, tolerance, size_mm)
            for name, zone in self._zones.items()
            if zone.inside.any()
        }
        self._low_mm = tolerance.low_mm
        excused = scene.patchy | scene.moving
        self._stand_in_mm = np.where(excused, tolerance.usual_mm, 0).astype(np.uint16)
        self._reference_mm = np.where(excused, 0, tolerance.usual_mm)[_PROBES]
        self._object_px = self._map_object_px(size_mm)
        self._least_px = float(self._object_px.min())
        self._before: Sample | None = None
        self._newest: Intrusion | None = None

    def examine(self, capture: Capture, captured_s: float) -> Evidence:
        if capture.depth_mm is None:
            self._newest = None
            return Evidence(DetectorId("depth"), captured_s, faults=frozenset({"depth_missing"}))
        self._newest = found = self.judge(capture)
        zones = dict.fromkeys(found.empty, Finding.CLEAR)
        return Evidence(
            DetectorId("depth"), captured_s, zones | dict.fromkeys(found.occupied, Finding.OCCUPIED)
        )

    @property
    def nearest_mm(self) -> float | None:
        return self._newest.nearest_mm if self._newest else None

    @property
    def mask(self) -> NDArray[Any] | None:
        return self._newest.mask if self._newest else None

    def judge(self, frame: Capture) -> Intrusion:
        if frame.depth_mm is None:
            raise InputError("This frame has no depth, so it cannot be judged for intrusion.")
        depth_mm = on_grid(frame.depth_mm, (self._lens.width, self._lens.height))
        depth_mm = self._without_drift(depth_mm)
        # Where teaching often saw no reading, a missing one means nothing.
        cv2.copyTo(self._stand_in_mm, _compare(depth_mm, 0, cv2.CMP_EQ), depth_mm)
        lost = _compare(depth_mm, 0, cv2.CMP_EQ)
        objects = self._large_patches(
            cv2.subtract(_compare(depth_mm, self._low_mm, cv2.CMP_LT), lost)
        )
        mask = np.zeros_like(lost)
        occupied = {n for n, guard in self._guards.items() if guard.mark(depth_mm, objects, mask)}

        cores = cv2.erode(objects, square(3))  # an edge pixel may be half background
        step = int(np.clip((self._least_px - 2) / 2, 1, 4))
        sample = Sample.of(frame.time_s, cores, depth_mm, self._lens, step)
        if self._before is not None:
            clear = {name: self._zones[name] for name in self._guards.keys() - occupied}
            occupied |= crossed(self._before, sample, clear, self._lens)
        self._before = sample

        def measure_mm() -> float | None:
            # Readings among so many holes come from something too near to measure, and are wrong.
            if cv2.countNonZero(mask & lost) > 2 * cv2.countNonZero(mask & objects):
                return None
            return nearest_mm(sample.points_mm, [self._zones[name].volume for name in self._stops])

        empty = frozenset(self._provable - occupied)
        return Intrusion(frozenset(occupied), empty, mask, measure_mm)

    def _without_drift(self, depth_mm: DepthMap) -> DepthMap:
        """A warming camera reads everything a little nearer or farther, which eats the margin."""
        now_mm, taught_mm = depth_mm[_PROBES].astype(float), self._reference_mm
        unchanged = np.abs(now_mm - taught_mm) < 3 * _MAX_DRIFT * taught_mm
        if np.count_nonzero(unchanged) <= np.count_nonzero(taught_mm) / 2:
            return depth_mm
        scale = np.mean(taught_mm[unchanged] / now_mm[unchanged])
        return cv2.addWeighted(
            depth_mm, np.clip(scale, 1 - _MAX_DRIFT, 1 + _MAX_DRIFT), depth_mm, 0, 0
        )

    def _map_object_px(self, size_mm: float) -> NDArray[Any]:
        """The smallest object's width at each pixel. Stop zones set it for the surroundings."""
        widths = {name: zone.object_px(size_mm) for name, zone in self._zones.items()}
        around = min((widths[name] for name in self._stops), default=MIN_OBJECT_PX)
        object_px = np.full(self._low_mm.shape, around, np.float32)
        for name in sorted(widths, key=lambda name: (name in self._stops, -widths[name])):
            object_px[self._zones[name].inside] = widths[name]
        return object_px

    def _large_patches(self, mask: NDArray[Any]) -> NDArray[Any]:
        """The mask without its speckles."""
        contours, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
        large = np.zeros_like(mask)
        for contour in contours:
            if len(contour) < self._least_px:
                continue
            x, y = contour[0, 0]
            area_px = cv2.contourArea(contour) + len(contour) / 2 + 1  # Pick's theorem
            if area_px >= _MIN_AREA * math.pi / 4 * self._object_px[y, x] ** 2:
                cv2.drawContours(large, [contour], 0, (255,), cv2.FILLED)
        return large & mask


class _Guard:
    """Watches one zone, within a box that leaves room for an object astride its edge."""

    def __init__(self, zone: Coverage, tolerance: Tolerance, size_mm: float) -> None:
        side_px = zone.core_px(size_mm)
        x, y, width, height = cv2.boundingRect(zone.inside.view(np.uint8))
        left, top = max(0, x - side_px), max(0, y - side_px)
        self._box = box = np.s_[top : y + height + side_px, left : x + width + side_px]
        self._core = square(side_px)
        self._inside = zone.inside[box].astype(np.uint8) * 255
        self._min_overlap_px = min(_MIN_OVERLAP_PX, cv2.countNonZero(self._inside))
        leaves_mm = zone.leaves_mm[box]
        leaves_mm = np.where(
            self._inside, leaves_mm, cv2.dilate(leaves_mm, square(2 * side_px + 1))
        )
        low_mm, high_mm = tolerance.low_mm[box], tolerance.high_mm[box]
        self._low_mm = np.maximum(np.minimum(low_mm, as_depth(leaves_mm)), 1)
        # Nothing can be seen through the bench: such a reading is wrong, or the scene has changed.
        # Behind the zone's end, though, things may come and go.
        lenient_mm = as_depth(high_mm * _IMPOSSIBLY_FAR)
        self._high_mm = np.where(low_mm <= leaves_mm, high_mm, lenient_mm)

    def mark(self, depth_mm: DepthMap, objects: NDArray[Any], mask: NDArray[Any]) -> bool:
        """Whether the zone is occupied; if so, add the pixels that show it to `mask`."""
        usual: NDArray[Any] = cv2.inRange(depth_mm[self._box], self._low_mm, self._high_mm)
        strange = ~usual
        within = strange & self._inside
        if cv2.countNonZero(within) < self._min_overlap_px:
            return False
        # Lost or wrong depth counts by its width, since thin shadows follow every edge.
        side_px = len(self._core)
        cores = cv2.erode(strange, self._core, anchor=(0, 0), borderValue=(0,))
        wide = cv2.dilate(cores, self._core, anchor=(side_px - 1, side_px - 1))
        intruding = within & (wide | objects[self._box])
        if not _has_patch(intruding, self._min_overlap_px):
            return False
        mask[self._box] |= intruding
        return True


def _has_patch(mask: NDArray[Any], area_px: int) -> bool:
    """Lone speckles on the rim of an object that passes outside the zone must not add up."""
    count = cv2.countNonZero(mask)
    if not area_px <= count <= _MAX_LONE_SPECKLES:
        return count >= area_px
    areas_px = cv2.connectedComponentsWithStats(mask)[2][1:, cv2.CC_STAT_AREA]
    return bool(areas_px.max() >= area_px)


def _compare(depth_mm: DepthMap, other: Any, relation: int) -> NDArray[Any]:
    return cv2.compare(depth_mm, other, relation)
