"""Draws a stop zone around the hazard that passes the check, or says what is lacking."""

import math
from dataclasses import dataclass
from itertools import islice
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from handtracker.commissioning.mounting import Mounting
from handtracker.config import Config, Zone, revise
from handtracker.config.zones import MAX_CORNERS, Corners, check_polygon
from handtracker.detectors.depth.coverage import COARSEST_OBJECT_MM
from handtracker.detectors.scene import TaughtScene
from handtracker.geometry.floor_plan import FloorPlan
from handtracker.safety.distance import WALKING_SPEED_MM_S, indicative_distance
from handtracker.station.survey import Survey
from handtracker.wording import Wording, joined

RESPONSE_MARGIN_MS = 40  # sign-off uses the measured response, which may exceed the config's
_MARGIN_MM = WALKING_SPEED_MM_S * RESPONSE_MARGIN_MS / 1000
MOST_TRIALS = 3  # of mountings that promise to pass: each takes a search

_SIZE_STEP_MM = 5
_RAISES_MM = range(50, 1501, 50)
# What the search rounds off, at the edge of a zone and at the edge of the picture.
_ZONE_LOSS_MM, _VIEW_LOSS_MM = 150, 70
_ARM_RADIUS_MM = 25
# The safety distance's Z is about this many object sizes, where depth resolves that size.
_UNCERTAINTY = 1.2
_NOISY = ("too_noisy", "noisy")
_CURED_BY_SIZE = ("too_coarse", "no_arm", *_NOISY)
_PARTLY_CURED_BY_SIZE = ("flickering", "no_depth", "noisy_place")
_NEIGHBOURS = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class Proposal:
    """The best stop zone that could be drawn."""

    config: Config
    survey: Survey
    """The survey of the proposed config."""
    lacking: str | None = None
    """Why it does not pass, and what would cure that. It is None if it passes."""


def propose_stop_zone(config: Config, scene: TaughtScene | None) -> Proposal:
    """Reshape the first stop zone that depth guards, or add one. `config` has one camera.

    The object size is raised if that is what it takes. Without a hazard, a flat bench or a
    stopping time, the config stays as it is.
    """
    if not (scene and scene.bench):
        missing = Wording("The distance cannot be checked without a flat bench: teach one.")
    elif not config.hazard:
        missing = Wording("Mark the hazard: without it, the safety distance cannot be checked.")
    elif not config.safety.machine_stop_ms:
        missing = Wording("Measure the machine's stopping time: there is no distance without it.")
    else:
        survey = fit_stop_zone(config, scene)
        return Proposal(survey.config, survey, None if passes(survey) else _lacking(survey, scene))
    return Proposal(config, Survey(config, scene), missing)


def fit_stop_zone(config: Config, scene: TaughtScene) -> Survey:
    """Return the survey of the best stop zone, with the smallest object size that serves."""
    least_mm = config.safety.min_object_mm
    if least_mm > COARSEST_OBJECT_MM:
        least_mm = _SIZE_STEP_MM
    hopeless_mm = min(Mounting.of(scene).finest_object_mm, COARSEST_OBJECT_MM)
    sizes_mm = range(_SIZE_STEP_MM, COARSEST_OBJECT_MM + 1, _SIZE_STEP_MM)
    surveys = []
    for size_mm in (least_mm, *(mm for mm in sizes_mm if mm > least_mm)):
        if size_mm < hopeless_mm:
            continue
        survey = Survey(_with_stop_zone(_with_object(config, size_mm)), scene)
        surveys.append(survey)
        if _has_trouble(survey, _CURED_BY_SIZE):
            continue
        if passes(survey):
            return survey
        if not _has_trouble(survey, _PARTLY_CURED_BY_SIZE):
            break

    # A place that no size resolves, such as a bin that filled during teaching, does no harm if
    # watched space surrounds it. So a survey with such a place may still pass.
    if passing := [each for each in surveys if passes(each) and not _has_trouble(each, _NOISY)]:
        usual_mm = Mounting.of(scene).object_mm
        return min(passing, key=lambda each: abs(each.config.safety.min_object_mm - usual_mm))
    quiet = [survey for survey in surveys if not _has_trouble(survey, _CURED_BY_SIZE)]
    return max(quiet or surveys, key=spare_mm)


def needed_mm(survey: Survey) -> float:
    """Return the detection distance that a proposal must have."""
    distance = survey.distance()
    assert distance
    return distance.distance_mm + _MARGIN_MM


def spare_mm(survey: Survey) -> float:
    """Return by how much the detection distance exceeds what a proposal must have."""
    if survey.refusal or survey.detection is None:
        return -math.inf
    return survey.detection.distance_mm - needed_mm(survey)


def passes(survey: Survey) -> bool:
    return spare_mm(survey) >= 0


def estimate_needed_mm(config: Config, size_mm: float) -> float:
    """Estimate what `needed_mm` will be with this object size, before there is a survey."""
    gap_mm = max((zone.clearance_mm for zone in config.zones if zone.level == "stop"), default=0)
    uncertainty_mm = _UNCERTAINTY * size_mm
    distance = indicative_distance(_with_object(config, size_mm), None, 0, gap_mm, uncertainty_mm)
    assert distance
    return distance.distance_mm + _MARGIN_MM


def object_size_mm(mounting: Mounting) -> float:
    """Estimate the object size that a stop zone will need under this mounting."""
    return _SIZE_STEP_MM * math.ceil(mounting.object_mm / _SIZE_STEP_MM)


class BenchAroundHazard:
    """The bench around the hazard, seen from above, with the ways round its guards.

    Its estimates are quick, and only pick what is worth a search.
    """

    def __init__(self, config: Config, radius_mm: float) -> None:
        assert config.hazard
        hazard_mm = np.array(config.hazard.outline_mm)
        self._reach_height_mm = config.reach_height_mm
        self._plan = plan = FloorPlan(
            np.vstack([hazard_mm - radius_mm, hazard_mm + radius_mm]),
            np.array(config.barriers_mm).reshape(-1, 2, 2),
        )
        self._places_mm = plan.clear_of_guards_mm(_ARM_RADIUS_MM)
        self._to_hazard_mm = plan.distances_mm(plan.columns_in(hazard_mm))[0]

    def estimate_mm(self, mounting: Mounting) -> float:
        """Estimate the detection distance, assuming that all columns in view are watched."""
        watched = mounting.sees(self._places_mm, self._reach_height_mm)
        unwatched = np.pad(self._plan.open & ~watched, 1, constant_values=True)
        labels, _ = ndimage.label(unwatched, _NEIGHBOURS)
        flooded = (labels == labels[0, 0])[1:-1, 1:-1]
        return max(float(self._to_hazard_mm[flooded].min(initial=math.inf)) - _VIEW_LOSS_MM, 0)

    def outline_mm(self, distance_mm: float) -> Corners:
        """Return the outline of the columns that are this near to the hazard."""
        near = self._to_hazard_mm <= distance_mm
        near_or_in_guard = cv2.dilate(near.view(np.uint8), _NEIGHBOURS)
        contours, _ = cv2.findContours(near_or_in_guard, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        contour = max(contours, key=cv2.contourArea)
        for tolerance in (1, 2, 4):
            corners = cv2.approxPolyDP(contour, tolerance, closed=True)
            try:
                return check_polygon(self._corners_mm(corners), 1)
            except ValueError:  # it has too many corners, or touches itself
                continue
        hull = cv2.approxPolyDP(cv2.convexHull(contour), 1, closed=True)
        return self._corners_mm(hull[:MAX_CORNERS])

    def _corners_mm(self, contour: NDArray[Any]) -> Corners:
        columns, rows = contour[:, 0].T
        return tuple((round(x), round(y)) for x, y in self._plan.centres_mm[rows, columns].tolist())


def _with_object(config: Config, size_mm: float) -> Config:
    return revise(config, safety=revise(config.safety, min_object_mm=size_mm))


def _first_stop_zone(config: Config) -> Zone | None:
    return next((z for z in config.zones if (z.level, z.detect) == ("stop", "anything")), None)


def _with_stop_zone(config: Config) -> Config:
    radius_mm = estimate_needed_mm(config, config.safety.min_object_mm) + _ZONE_LOSS_MM
    outline_mm = BenchAroundHazard(config, radius_mm).outline_mm(radius_mm)
    shape: dict[str, Any] = {"outline_mm": outline_mm, "height_mm": config.reach_height_mm}
    if old := _first_stop_zone(config):
        new = revise(old, polygon=None, near_mm=None, far_mm=None, **shape)
        return revise(config, zones=[new if zone is old else zone for zone in config.zones])
    name = "stop"
    while any(zone.name == name for zone in config.zones):
        name += " zone"
    return revise(config, zones=[*config.zones, Zone(name=name, **shape)])


def _has_trouble(survey: Survey, kinds: tuple[str, ...]) -> bool:
    zone, assessment = _first_stop_zone(survey.config), survey.assessment
    assert zone and assessment
    troubles = (*assessment.refusals, *assessment.warnings)
    return any(each.zone == zone.name and each.kind in kinds for each in troubles)


def _lacking(survey: Survey, scene: TaughtScene) -> str:
    detection, assessments = survey.detection, (survey.assessment, *survey.set_assessments.values())
    assert detection
    if survey.refusal and (detection.distance_mm > 0 or any(r and r.refusal for r in assessments)):
        return survey.refusal
    figures = Wording(
        "A hand can get within {detection_mm:.0f} mm of the hazard before it is seen. It must be "
        "seen at {needed_mm:.0f} mm, which leaves room for the measured response time.",
        detection_mm=detection.distance_mm,
        needed_mm=needed_mm(survey),
    )
    return joined(figures, _cure(survey, scene))


def _cure(survey: Survey, scene: TaughtScene) -> str:
    config, mounting, wanted_mm = survey.config, Mounting.of(scene), needed_mm(survey)
    zone = _first_stop_zone(config)
    assert zone and survey.detection
    if not zone.belongs_to(zone_set := survey.detection.zone_set):
        return Wording("Enlarge the stop zones of the zone set {name!r}.", name=zone_set)
    around = BenchAroundHazard(config, 2 * wanted_mm)
    in_view_mm = around.estimate_mm(mounting)
    if survey.detection.unseen_way_mm[-1][2] < 0:
        return Wording(
            "The bench ends too near, so a hand can come up at its edge. Extend it, as a fixed "
            "guard, to {length_mm:.0f} mm from the hazard.",
            length_mm=round(wanted_mm + _ZONE_LOSS_MM, -1),
        )
    if survey.detection.distance_mm < in_view_mm - _ZONE_LOSS_MM:
        return Wording(
            "The way in lies in the picture, but depth cannot watch it. It may lead through the "
            "machine's own space, an ignore zone or a blind spot, or under a clearance. Close it "
            "with a fixed guard, or take away its cause."
        )
    if raise_mm := _raise_mm(config, mounting, around):
        return Wording("Mount the camera {raise_mm} mm higher, and teach again.", raise_mm=raise_mm)
    return Wording(
        "No height of the camera is enough. Add fixed guards, so that the way in is longer and "
        "narrower, or shorten the times."
    )


def _raise_mm(config: Config, mounting: Mounting, around: BenchAroundHazard) -> int | None:
    """Return how much higher the camera must go for a stop zone to pass over a bare bench."""

    def is_promising(raise_mm: int) -> bool:
        higher = mounting.moved(up_mm=raise_mm)
        size_mm = max(object_size_mm(higher), config.safety.min_object_mm)
        if size_mm > COARSEST_OBJECT_MM:
            return False
        return around.estimate_mm(higher) >= estimate_needed_mm(config, size_mm)

    for raise_mm in islice(filter(is_promising, _RAISES_MM), MOST_TRIALS):
        if passes(fit_stop_zone(config, mounting.moved(up_mm=raise_mm).bare_scene())):
            return raise_mm
    return None
