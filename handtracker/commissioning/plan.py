"""Works out where the camera must hang, and whether a station fits at all.

It lays a station out, and puts it through the same search as a taught one.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handtracker.commissioning import stop_zone
from handtracker.commissioning.mounting import DepthQuality, Mounting
from handtracker.config import Config, revise
from handtracker.config.zones import REACH_HEIGHT_MM, Side
from handtracker.detectors.depth.coverage import COARSEST_OBJECT_MM
from handtracker.detectors.scene import TaughtScene
from handtracker.errors import InputError
from handtracker.geometry.bench_plane import BenchPlane, fit_bench
from handtracker.intrinsics import OAK_STEREO_FOCAL_PX, Intrinsics
from handtracker.station.survey import Survey
from handtracker.wording import Wording

MOST_TILT_DEG = 45
LONGEST_MM = 5000  # of any length in a job
SLOWEST_MS = 10_000
BRACKET_MM = 100  # from the ceiling to the lens

_DEPTH_LENS = Intrinsics.of_oak(640, 360)
_BASELINE_MM, _STEPS_PER_PX = 75, 8
_HEIGHT_STEP_MM = 50
_LEAST_ABOVE_REACH_MM = 300  # stereo measures nothing much nearer
_LEAST_OBJECT_MM = 20
_PICTURE_MARGIN_MM = 30  # between the hazard and the picture's edge
_PAST_DISTANCE_MM = 200  # the guards and the table go this far past the needed distance
_BEHIND_GUARD_MM = 250  # of the bed
_SAME_PLANE_MM = 20
_ESTIMATE_ERROR_MM = 20
_SURROUNDINGS_MM = 2000


@dataclass(frozen=True)
class CameraModel:
    """What the planner assumes about one model of camera."""

    title: str
    noise_px: float
    """The noise of disparity: the simulator's, with a margin.

    It was not measured on this camera.
    """
    grain_px: float
    focal_px: float = OAK_STEREO_FOCAL_PX
    """The focal length of the stereo pair."""

    @property
    def quality(self) -> DepthQuality:
        per_px = 1 / (self.focal_px * _BASELINE_MM)
        return DepthQuality(self.noise_px * per_px, per_px / _STEPS_PER_PX, self.grain_px)


CAMERAS = {
    "oak-d-pro": CameraModel("OAK-D Pro", 0.115, 4.5),
    "oak-d": CameraModel("OAK-D, OAK-D S2", 0.36, 10),
    "oak-d-lite": CameraModel("OAK-D Lite", 0.36, 10, focal_px=432),
}


@dataclass(frozen=True, kw_only=True)
class Job:
    """What is to be guarded, as seen from above with the operator at the bottom."""

    camera: str = "oak-d-pro"
    machine_stop_ms: float
    max_frame_age_ms: float = 120
    opening_mm: float
    """The hazard's width, from left to right."""
    depth_mm: float = 200
    """The hazard's depth, from its back at the top to its front."""
    open_sides: tuple[Side, ...] = ("bottom",)
    """The sides without a guard. A fixed guard runs along each of the others."""
    guard_mm: float | None = None
    """How far those guards go on past the hazard; None for as far as is needed."""
    bed_depth_mm: float | None = None
    """How far the bed or its table goes on past the hazard; None for as far as is needed."""
    bed_height_mm: float = 850
    ceiling_mm: float = 3000
    """The ceiling's height above the floor."""
    headroom_mm: float = 2000
    """The least height of the lens above the floor, as people walk under it."""
    tilt_deg: float = 0
    """The tilt from straight down. The camera looks away from the operator."""
    reach_height_mm: float = REACH_HEIGHT_MM

    @property
    def heights_mm(self) -> range:
        """The heights above the bed at which the lens can hang."""
        above_reach_mm = self.reach_height_mm + _LEAST_ABOVE_REACH_MM
        lowest_mm = max(above_reach_mm, self.headroom_mm - self.bed_height_mm)
        steps = math.ceil(lowest_mm / _HEIGHT_STEP_MM)
        highest_mm = min(self.ceiling_mm - self.bed_height_mm - BRACKET_MM, LONGEST_MM)
        return range(steps * _HEIGHT_STEP_MM, math.floor(highest_mm) + 1, _HEIGHT_STEP_MM)

    def check(self) -> None:
        """Raise InputError, with the cure, if no station can be laid out."""
        lengths_mm = self.opening_mm, self.depth_mm, self.guard_mm, self.bed_depth_mm
        if not all(10 <= length_mm <= LONGEST_MM for length_mm in filter(None, lengths_mm)):
            raise InputError(f"Give the lengths in mm, from 10 to {LONGEST_MM}.")
        if not 10 <= self.max_frame_age_ms <= SLOWEST_MS or self.machine_stop_ms > SLOWEST_MS:
            raise InputError(f"Give the times in ms, from 10 to {SLOWEST_MS}.")
        if not 0 <= self.tilt_deg <= MOST_TILT_DEG:
            raise InputError(f"Give a tilt from 0 to {MOST_TILT_DEG} degrees.")
        if not self.open_sides:
            raise InputError(Wording("Leave a side open: with none, no camera is needed."))
        if not self.heights_mm:
            raise InputError(
                Wording(
                    "The camera must hang above hands and heads, which takes a ceiling at "
                    "{ceiling_mm:.0f} mm or more above the floor.",
                    ceiling_mm=self.bed_height_mm + self.heights_mm.start + BRACKET_MM,
                )
            )


@dataclass(frozen=True)
class Layout:
    """A job's station with the camera at one height. Its bench space is that of a config."""

    job: Job
    height_mm: float
    """The height of the lens above the bed."""
    turned: bool
    """The picture's long side points at the operator, who is then at its right."""

    @cached_property
    def mounting(self) -> Mounting:
        tilt = math.radians(self.job.tilt_deg)
        lean_x, lean_y = (-math.sin(tilt) * self.towards_operator).tolist()
        up = lean_x, lean_y, -math.cos(tilt)
        bench = BenchPlane((0, 0, self.height_mm / math.cos(tilt)), up)
        return Mounting(_DEPTH_LENS, bench, CAMERAS[self.job.camera].quality)

    @property
    def towards_operator(self) -> NDArray[Any]:
        """A unit vector on the bench that points at the operator."""
        return np.array((1.0, 0.0) if self.turned else (0.0, 1.0))

    @cached_property
    def hazard_centre_mm(self) -> NDArray[Any]:
        """The hazard's centre. A guarded side is put at the picture's edge, to save the view."""
        lens, place_mm = self.mounting.lens, self.mounting.place_mm
        edges_px = np.array(
            [[(0, lens.cy), (lens.cx, 0)], [(lens.width, lens.cy), (lens.cx, lens.height)]]
        )
        least_mm, most_mm = self.mounting.bench.under(edges_px, lens).diagonal(axis1=1, axis2=2)
        lifted = self.job.reach_height_mm / self.height_mm
        middle_mm = (1 - lifted) * (least_mm + most_mm) / 2 + lifted * place_mm[:2]
        inset_mm = self._half_hazard_mm + _PICTURE_MARGIN_MM
        low_open, high_open = self._open
        one_sided_mm = np.where(high_open, least_mm + inset_mm, most_mm - inset_mm)
        return np.rint(np.where(low_open == high_open, middle_mm, one_sided_mm))

    @property
    def camera_offset_mm(self) -> tuple[float, float]:
        """The camera's offset from the hazard's middle: to the operator's right, and nearer."""
        x, y = (self.mounting.place_mm[:2] - self.hazard_centre_mm).tolist()
        return (-y, x) if self.turned else (x, y)

    @cached_property
    def extent_mm(self) -> float:
        """How far past the hazard the guards and the table must go, if the job does not say."""
        return 10 * math.ceil((self.estimated_need_mm + _PAST_DISTANCE_MM) / 10)

    @property
    def guard_mm(self) -> float:
        return self.extent_mm if self.job.guard_mm is None else self.job.guard_mm

    @property
    def bed_depth_mm(self) -> float:
        return self.extent_mm if self.job.bed_depth_mm is None else self.job.bed_depth_mm

    @property
    def bed_mm(self) -> NDArray[Any]:
        """The bed's least and greatest x and y."""
        past_mm = np.where(self._open, self.bed_depth_mm, min(self.bed_depth_mm, _BEHIND_GUARD_MM))
        return self.hazard_centre_mm + np.array([[-1], [1]]) * (self._half_hazard_mm + past_mm)

    @cached_property
    def survey(self) -> Survey:
        """The survey of the station with its best stop zone, on the predicted scene."""
        config = self._config(self.hazard_centre_mm, self.guard_mm)
        return stop_zone.fit_stop_zone(config, self._scene)

    @property
    def fits(self) -> bool:
        return self.finds_the_bed and stop_zone.passes(self.survey)

    @cached_property
    def finds_the_bed(self) -> bool:
        """Whether teaching would take the bed for the bench, and not the floor around it."""
        found = fit_bench(self._scene.surface_mm, self._scene.lens)
        off_mm = abs(found.distance_mm - self.mounting.bench.distance_mm) if found else math.inf
        return off_mm < _SAME_PLANE_MM

    @cached_property
    def object_mm(self) -> float:
        """An estimate of the smallest object that depth sees.

        The size that the plan finally uses is `min_object_mm` in the survey's config.
        """
        return max(stop_zone.object_size_mm(self.mounting), _LEAST_OBJECT_MM)

    @cached_property
    def estimated_need_mm(self) -> float:
        return stop_zone.estimate_needed_mm(self._config(np.zeros(2), 0), self.object_mm)

    def surroundings(self) -> stop_zone.BenchAroundHazard:
        """Return the bench with the hazard in the middle, which is the same for every height."""
        guard_mm = _SURROUNDINGS_MM if self.job.guard_mm is None else self.job.guard_mm
        return stop_zone.BenchAroundHazard(self._config(np.zeros(2), guard_mm), _SURROUNDINGS_MM)

    def estimate_spare_mm(self, around: stop_zone.BenchAroundHazard) -> float:
        """Estimate by how much the detection distance would exceed the one that is needed."""
        least_mm, most_mm = self.bed_mm
        if (least_mm > 0).any() or (most_mm < 0).any():  # the middle of the picture shows the floor
            return -math.inf
        mounting = self.mounting.moved(*-self.hazard_centre_mm)
        return around.estimate_mm(mounting) - self.estimated_need_mm

    @cached_property
    def _scene(self) -> TaughtScene:
        return self.mounting.bare_scene(self.bed_mm, self.job.bed_height_mm)

    @property
    def _half_hazard_mm(self) -> NDArray[Any]:
        half_mm = np.array([self.job.opening_mm, self.job.depth_mm]) / 2
        return half_mm[::-1] if self.turned else half_mm

    @property
    def _open(self) -> NDArray[Any]:
        """Which of the hazard's sides have no guard, as a (2, 2) array.

        The first row is for the sides with the least x and y, and the second for those with the
        greatest.
        """
        sides = [("top", "right"), ("bottom", "left")]
        if not self.turned:
            sides = [("left", "top"), ("right", "bottom")]
        return np.isin(sides, self.job.open_sides)

    def _config(self, centre_mm: NDArray[Any], guard_mm: float) -> Config:
        job, signs = self.job, np.array([[-1], [1]])
        hazard_mm = centre_mm + signs * self._half_hazard_mm
        ends_mm = hazard_mm + signs * self._open * guard_mm
        guards = []
        for side, axis in np.argwhere(~self._open):
            line_mm = ends_mm.copy()
            line_mm[:, axis] = hazard_mm[side, axis]
            guards.append({"line_mm": line_mm.tolist()})
        (left, top), (right, bottom) = hazard_mm.tolist()
        outline_mm = [(left, top), (right, top), (right, bottom), (left, bottom)]
        safety = {
            "machine_stop_ms": math.ceil(job.machine_stop_ms),
            "max_frame_age_ms": math.ceil(job.max_frame_age_ms),
            "min_object_mm": min(self.object_mm, COARSEST_OBJECT_MM),
        }
        hazard = {"outline_mm": outline_mm, "reach_height_mm": job.reach_height_mm}
        return revise(Config(), safety=safety, hazard=hazard, guards=guards)


def plan(job: Job) -> Layout:
    """Return the lowest mounting that fits, because a low camera sees the most detail.

    If none fits, return the one that comes nearest.
    """
    job.check()
    spares_mm = _estimate_spares_mm(job)
    return _lowest_that_fits(spares_mm) or max(spares_mm, key=lambda each: spares_mm[each])


def fitting(job: Job) -> Layout | None:
    """Return the lowest mounting that fits, or None if none does."""
    return _lowest_that_fits(_estimate_spares_mm(job))


def _estimate_spares_mm(job: Job) -> dict[Layout, float]:
    spares_mm: dict[Layout, float] = {}
    for turned in (False, True):
        layouts = list(_resolving(job, turned))
        around = layouts[0].surroundings()
        spares_mm |= {layout: layout.estimate_spare_mm(around) for layout in layouts}
    return spares_mm


def _resolving(job: Job, turned: bool) -> Iterator[Layout]:
    """Yield the lowest layout, and each higher one from which depth still resolves an arm."""
    for height_mm in job.heights_mm:
        layout = Layout(job, height_mm, turned)
        if layout.object_mm > COARSEST_OBJECT_MM and height_mm > job.heights_mm[0]:
            return
        yield layout


def _lowest_that_fits(spares_mm: dict[Layout, float]) -> Layout | None:
    promising = [layout for layout in spares_mm if spares_mm[layout] >= -_ESTIMATE_ERROR_MM]
    promising.sort(key=lambda layout: (layout.height_mm, -spares_mm[layout]))
    return next((each for each in promising[: stop_zone.MOST_TRIALS] if each.fits), None)
