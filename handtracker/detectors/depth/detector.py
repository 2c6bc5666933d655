"""Finds whatever is in a zone, or hides it, by comparing depth with the taught scene."""

import math
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.detectors.depth.assessment import Assessment
from handtracker.detectors.depth.background import PATCH_PX, Corrector, Mask, as_depth, square
from handtracker.detectors.depth.crossing import Sample, crossed
from handtracker.detectors.scene import on_grid
from handtracker.errors import ConfigError
from handtracker.frames import Capture, DepthMap
from handtracker.geometry.volume import nearest_mm
from handtracker.safety.causes import Reason
from handtracker.safety.evidence import Evidence, Finding
from handtracker.safety.rules import DEPTH

_CORE = 0.7  # the side of the square that fits in an object, as a share of its width
_OBJECT_SIGMAS = 3.0
_OBJECT_HEIGHT = 0.55  # of the smallest object's


class DepthDetector:
    """Give it every depth frame, in order. It raises ConfigError where teaching would refuse."""

    def __init__(self, assessment: Assessment) -> None:
        config, scene = assessment.config, assessment.scene
        if assessment.refusal:
            raise ConfigError(assessment.refusal)
        self.mask: Mask | None = None
        """255 for each pixel that intruded in the last frame, at the size of the scene's maps."""
        background, self._lens = assessment.background, scene.lens
        self._rays, self._coverages = assessment.rays, assessment.coverages
        unsure = {trouble.zone for trouble in assessment.warnings if trouble.blinds}
        unsure = {name for name in unsure if not assessment.may_have_islands(name)}
        self._otherwise = {
            name: Finding.UNKNOWN if name in unsure else Finding.CLEAR for name in self._coverages
        }
        stops = [
            zone for zone in config.zones if zone.level == "stop" and zone.name in self._coverages
        ]
        self._stops = [self._rays[zone.name].volume for zone in stops]
        size_mm = config.safety.min_object_mm
        clearance_mm = min((zone.clearance_mm for zone in stops), default=0)
        lowest_mm = min((z.clearance_mm for z in config.zones if z.level != "ignore"), default=0)
        self._corrector = Corrector(background, lowest_mm + size_mm)
        # Beside the zones too, objects are found: for their distance, and for the way they took.
        margin_mm = np.maximum(
            _OBJECT_SIGMAS * background.noise_mm, clearance_mm + _OBJECT_HEIGHT * size_mm
        )
        self._object_mm = as_depth(background.calm_mm(margin_mm))
        usual_mm = [background.usual_mm[self._rays[zone.name].inside] for zone in stops]
        width_px = (
            size_mm
            * scene.lens.fx
            / float(np.median(np.concatenate(usual_mm or [background.usual_mm])))
        )
        self._core = square(int(np.clip(_CORE * width_px, PATCH_PX, 64)))
        self._sample_px = int(np.clip((width_px - 2) / 2, 1, 4))
        self._before: Sample | None = None
        self._measure_mm: Callable[[], float | None] = lambda: None

    def examine(self, capture: Capture, captured_s: float) -> Evidence:
        if capture.depth_mm is None:
            self.mask, self._measure_mm = None, lambda: None
            return Evidence(DEPTH, captured_s, faults=frozenset({Reason.DEPTH_MISSING}))
        grid_mm = on_grid(capture.depth_mm, (self._lens.width, self._lens.height))
        depth_mm = self._corrector.correct(grid_mm)
        objects = self._find_objects(depth_mm)
        self.mask = mask = np.zeros_like(objects)
        occupied = {n for n, zone in self._coverages.items() if zone.mark(depth_mm, objects, mask)}

        cores = cv2.erode(objects, square(3))  # an edge pixel may be half background
        sample = Sample.of(capture.time_s, cores, depth_mm, self._lens, self._sample_px)
        if self._before is not None:
            clear = {name: self._rays[name] for name in self._coverages.keys() - occupied}
            occupied |= crossed(self._before, sample, clear, self._lens)
        self._before = sample

        def measure_mm() -> float | None:
            # Readings among so many holes come from something too near to measure, and are wrong.
            x, y, width, height = cv2.boundingRect(mask)
            lost = np.count_nonzero(depth_mm[y : y + height, x : x + width] == 0)
            if lost > 2 * cv2.countNonZero(mask & objects):
                return None
            distance_mm = nearest_mm(sample.points_mm, self._stops)
            return math.inf if distance_mm is None else distance_mm

        self._measure_mm = measure_mm
        return Evidence(
            DEPTH, captured_s, self._otherwise | dict.fromkeys(occupied, Finding.OCCUPIED)
        )

    @property
    def nearest_mm(self) -> float | None:
        """From the nearest object to a stop zone; infinite if there is none, None if unknown.

        It is measured when asked for, which is after the outputs have been told.
        """
        distance_mm = self._measure_mm()
        self._measure_mm = lambda: distance_mm
        return distance_mm

    def _find_objects(self, depth_mm: DepthMap) -> NDArray[Any]:
        """1 in each nearer patch that is somewhere as wide as an object: a hand with fingers."""
        nearer: Mask = ((depth_mm < self._object_mm) & (depth_mm > 0)).view(np.uint8)
        cores = cv2.erode(nearer, self._core, borderValue=(0,))
        if not cv2.countNonZero(cores):
            return cores
        nearer = cv2.morphologyEx(nearer, cv2.MORPH_OPEN, square(PATCH_PX))  # no streaks
        for contour in cv2.findContours(cores, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
            x, y = contour[0, 0].tolist()
            if nearer[y, x] == 1:
                cv2.floodFill(nearer, None, (x, y), (2,))
        return (nearer == 2).view(np.uint8)
