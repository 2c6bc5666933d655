"""Finds whatever is in a zone, or hides it, by comparing depth with the taught scene."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from handtracker.detectors.depth.assessment import Assessment
from handtracker.detectors.depth.background import PATCH_PX, Mask, as_depth, square
from handtracker.detectors.depth.correction import Corrector
from handtracker.detectors.depth.coverage import OBJECT_SIGMAS, Coverage
from handtracker.detectors.depth.crossing import Sample, crossed, is_seen_twice
from handtracker.detectors.depth.rays import box_around
from handtracker.detectors.scene import on_grid
from handtracker.errors import ConfigError
from handtracker.frames import Capture, DepthMap, Intrinsics
from handtracker.geometry.volume import Solid, nearest_mm
from handtracker.safety.causes import Reason
from handtracker.safety.evidence import Evidence, Finding
from handtracker.safety.rules import DEPTH

_CORE = 0.7  # the side of the square that fits in an object, as a share of its width
_OBJECT_HEIGHT = 0.55  # of the smallest object's


class _ObjectFinder:
    """Finds objects anywhere in the picture, to measure their distance and follow their path."""

    def __init__(self, assessment: Assessment, stops: list[str]) -> None:
        background, size_mm = assessment.background, assessment.config.safety.min_object_mm
        clearances_mm = [
            zone.clearance_mm for zone in assessment.config.zones if zone.name in stops
        ]
        height_mm = min(clearances_mm, default=0) + _OBJECT_HEIGHT * size_mm
        margin_mm = np.maximum(OBJECT_SIGMAS * background.noise_mm, height_mm)
        self._nearer_than_mm = as_depth(background.calm_mm(margin_mm))
        self.lens: Intrinsics = assessment.scene.lens
        in_stops_mm = [background.usual_mm[assessment.rays[name].inside] for name in stops]
        distance_mm = float(np.median(np.concatenate(in_stops_mm or [background.usual_mm])))
        width_px = size_mm * self.lens.fx / distance_mm
        self._core = square(int(np.clip(_CORE * width_px, PATCH_PX, 64)))
        self.sample_px = int(np.clip((width_px - 2) / 2, 1, 4))
        self.sparse = np.s_[:: self.sample_px, :: self.sample_px]
        """The pixels by which objects are followed from frame to frame."""
        self.usual_mm = as_depth(background.usual_mm[self.sparse])
        self._has_depth = ~background.holes(len(self._core), self.sparse)

    def objects(self, depth_mm: DepthMap) -> Mask:
        """Return 1 in each nearer patch that is somewhere as wide as an object, fingers and all."""
        nearer: Mask = ((depth_mm < self._nearer_than_mm) & (depth_mm > 0)).view(np.uint8)
        cores = cv2.erode(nearer, self._core, borderValue=(0,))
        if not cv2.countNonZero(cores):
            return cores
        nearer = cv2.morphologyEx(nearer, cv2.MORPH_OPEN, square(PATCH_PX))  # no streaks
        rows, columns = box = box_around(cores, 0)
        corner = (columns.start, rows.start)
        outlines = cv2.findContours(
            cores[box], cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=corner
        )
        for outline in outlines[0]:
            x, y = outline[0, 0].tolist()
            if nearer[y, x] == 1:
                cv2.floodFill(nearer, None, (x, y), (2,))
        return (nearer == 2).view(np.uint8)

    def new_holes(self, depth_mm: DepthMap) -> Mask:
        """Return, on the sparse grid, each patch as wide as an object that has lost its depth."""
        lost = ((depth_mm[self.sparse] == 0) & self._has_depth).view(np.uint8)
        core = square(math.ceil(len(self._core) / self.sample_px))
        return cv2.morphologyEx(lost, cv2.MORPH_OPEN, core, borderValue=(0,))


@dataclass(eq=False)
class _Frame:
    """One corrected depth frame, and what was found in it. The rest is worked out when needed."""

    finder: _ObjectFinder
    time_s: float
    captured_s: float
    depth_mm: DepthMap
    objects: Mask
    mask: Mask
    stops: list[Solid]
    occupied: set[str] = field(default_factory=set)
    doubts: dict[str, Mask] = field(default_factory=dict)
    """By zone, the evidence that waits for the next frame."""

    @cached_property
    def sample(self) -> Sample:
        cores = cv2.erode(self.objects, square(3))  # an edge pixel may be half background
        return self._sampled(cores[self.finder.sparse], self.depth_mm[self.finder.sparse])

    @cached_property
    def nearest_mm(self) -> float | None:
        # Readings among so many holes come from something too near to measure, and are wrong.
        lost = np.count_nonzero(self.depth_mm[box_around(self.mask, 0)] == 0)
        if lost > 2 * np.count_nonzero(self.mask & self.objects):
            return None
        distance_mm = nearest_mm(self.sample.points_mm, self.stops)
        return math.inf if distance_mm is None else distance_mm

    def is_seen_in(self, other: "_Frame", evidence: Mask, cover: Coverage) -> bool:
        """Say whether the frame before or after shows the thing that this evidence may be.

        The zone is clear in that frame, so a hole where the zone sees well is no object.
        """
        if cv2.countNonZero(cv2.bitwise_and(evidence, other.objects)):
            return True
        widened = cv2.dilate(evidence, square(2 * self.finder.sample_px + 1))
        suspect = self._sampled(widened[self.finder.sparse], self._filled_mm)
        unwatched = np.ones_like(evidence)
        unwatched[cover.box] = ~cover.watched
        return is_seen_twice(suspect, self._with_holes(), other._with_holes(unwatched))

    def _with_holes(self, within: Mask | None = None) -> Sample:
        """Return the objects, and the new holes that may be objects."""
        holes = self.finder.new_holes(self.depth_mm)
        if within is not None:
            holes &= within[self.finder.sparse]
        return self._sampled(self.objects[self.finder.sparse] | holes, self._filled_mm)

    def _sampled(self, things: Mask, depth_mm: DepthMap) -> Sample:
        return Sample.of(self.time_s, things, depth_mm, self.finder.lens, self.finder.sample_px)

    @cached_property
    def _filled_mm(self) -> DepthMap:
        depth_mm = self.depth_mm[self.finder.sparse]
        return np.where(depth_mm > 0, depth_mm, self.finder.usual_mm)


class DepthDetector:
    """Reports which zones are occupied in each depth frame. Give it every frame, in order.

    Evidence that is beyond doubt counts at once. Doubtful evidence, such as a small new hole or a
    low bump, counts once two frames in a row show it. It raises ConfigError where teaching would
    refuse.
    """

    def __init__(self, assessment: Assessment) -> None:
        if assessment.refusal:
            raise ConfigError(assessment.refusal)
        config, self._lens = assessment.config, assessment.scene.lens
        self._rays, self._coverages = assessment.rays, assessment.coverages
        self._rimless = {
            name: cover.without_rim(self._rays[name]) for name, cover in self._coverages.items()
        }
        unsure = {trouble.zone for trouble in assessment.warnings if trouble.blinds}
        unsure = {name for name in unsure if not assessment.may_have_islands(name)}
        self._otherwise = {
            name: Finding.UNKNOWN if name in unsure else Finding.CLEAR for name in self._coverages
        }
        zones = [zone for zone in config.zones if zone.name in self._coverages]
        stops = [zone.name for zone in zones if zone.level == "stop"]
        self._stops = [self._rays[name].volume for name in stops]
        self._acted_on = {zone.name for zone in zones if config.acts_on(zone)}
        self._longest_wait_s = config.safety.max_frame_age_ms / 1000

        in_zones = np.zeros(assessment.scene.surface_mm.shape, bool)
        for name in stops:
            in_zones |= self._rays[name].inside
        lowest_mm = min((zone.clearance_mm for zone in zones), default=0)
        height_mm = lowest_mm + config.safety.min_object_mm
        self.corrector = Corrector(assessment.background, in_zones, height_mm)
        self._finder = _ObjectFinder(assessment, stops)
        self._last: _Frame | None = None
        self.steadied_mm: DepthMap | None = None
        """The last frame's depth, as the camera would have read it in teaching."""

    @property
    def mask(self) -> Mask | None:
        """A mask of the scene's size, with 255 for each pixel that intruded in the last frame."""
        return self._last.mask if self._last else None

    @property
    def doubts(self) -> dict[str, Mask]:
        """By zone, the pixels of the last frame whose evidence waits for the next frame."""
        return self._last.doubts if self._last else {}

    @property
    def nearest_mm(self) -> float | None:
        """The distance from the nearest object to a stop zone. Infinite if none, None if unknown.

        It is measured only when asked for, which is after the outputs have their command.
        """
        return self._last.nearest_mm if self._last else None

    def examine(self, capture: Capture, captured_s: float) -> Evidence:
        before = self._last
        if capture.depth_mm is None:
            self._last = self.steadied_mm = None
            return Evidence(DEPTH, captured_s, faults=frozenset({Reason.DEPTH_MISSING}))
        grid_mm = on_grid(capture.depth_mm, (self._lens.width, self._lens.height))
        self.steadied_mm = self.corrector.steadied(grid_mm)
        depth_mm = self.corrector.without_machine(self.steadied_mm)
        objects = self._finder.objects(depth_mm)
        mask = np.zeros_like(objects)
        self._last = now = _Frame(
            self._finder, capture.time_s, captured_s, depth_mm, objects, mask, self._stops
        )
        for name in self._coverages:
            self._judge(name, now, before)
        if before and objects.any():
            clear = {name: self._rimless[name] for name in self._rimless.keys() - now.occupied}
            if clear:
                now.occupied |= crossed(before.sample, now.sample, clear, self._lens)
        findings = self._otherwise | dict.fromkeys(now.occupied, Finding.OCCUPIED)
        waits = before and (now.doubts.keys() - now.occupied) & self._acted_on
        return Evidence(
            DEPTH,
            captured_s,
            findings,
            last_surely_clear_s=before.captured_s if before and waits else None,
        )

    def _judge(self, name: str, now: _Frame, before: _Frame | None) -> None:
        """Note in the frame whether this zone is occupied, or in doubt."""
        cover = self._coverages[name]
        found = cover.find(now.depth_mm, now.objects)
        if found is None:
            # A fast object may have left the zone again by now.
            doubt = before.doubts.get(name) if before else None
            if before and doubt is not None and before.is_seen_in(now, doubt, cover):
                now.occupied.add(name)
            return
        may_wait = before and self._may_wait(name, now, before)
        if before and may_wait and not cover.is_beyond_doubt(found, now.depth_mm):
            evidence = np.zeros_like(now.mask)
            evidence[cover.box] = found
            if not now.is_seen_in(before, evidence, cover):
                now.doubts[name] = evidence
                return
        now.occupied.add(name)
        now.mask[cover.box] |= found * np.uint8(255)

    def _may_wait(self, name: str, now: _Frame, before: _Frame) -> bool:
        """Say whether doubtful evidence may wait. The zone must just have been surely clear."""
        was_clear = name not in before.occupied and name not in before.doubts
        return was_clear and now.time_s - before.time_s <= self._longest_wait_s
