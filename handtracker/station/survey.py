"""Checks a config against its taught scene: how near can a hand get, and may the monitor arm?"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from handtracker.config import Config
from handtracker.config.models import Risk
from handtracker.detectors.depth.assessment import Adjustment, Assessment, Trouble
from handtracker.detectors.depth.correction import shake_mm
from handtracker.detectors.depth.coverage import RIM, lets_an_arm_under
from handtracker.detectors.picture.detector import UNMARKED, PictureHealth
from handtracker.detectors.scene import TaughtScene
from handtracker.errors import ConfigError
from handtracker.safety.arming import check_risks, wrong_unit
from handtracker.safety.distance import ResponseTime, SafetyDistance, indicative_distance
from handtracker.station.detection import Detection
from handtracker.station.watched_space import WatchedSpace
from handtracker.wording import Wording, joined

UNCERTAIN_SIGMAS = 3
_NOTABLE_LOSS = 0.1  # of the detection distance


@dataclass(frozen=True)
class Cure:
    """A change of settings with which a refused station would pass the check."""

    adjustment: Adjustment
    zones: frozenset[str]
    """The zones whose clearance the change raises, if it raises any."""
    survey: "Survey"
    """The survey of the config after the change."""

    @property
    def words(self) -> str:
        works = Wording("It works with {values}.", values=str(self.adjustment))
        return joined(works, *self.survey.figures) if self.survey.has_figures else works


class Survey:
    """The check of one camera's config and scene, shared by teaching, arming and sign-off."""

    def __init__(self, config: Config, scene: TaughtScene | None) -> None:
        """Assess the zones. `config` must have one camera, as `Config.for_camera` gives it."""
        self.config, self.scene = config, scene
        self.assessment = Assessment(config, scene) if scene else None
        self.set_assessments = {
            name: Assessment(config, scene, name)
            for name in config.set_names
            if scene and config.ignored_in(name) != config.ignored_in(None)
        }
        """The assessment of each zone set that has `ignore` zones of its own."""
        placed = self.assessment.rays if self.assessment else {}
        self._stops = [z.name for z in config.zones if z.level == "stop" and z.name in placed]

    def check(self) -> None:
        """Raise ConfigError, with the cure, unless the monitor may arm on this scene."""
        if self.refusal:
            raise ConfigError(joined(self.refusal, *(cure.words for cure in self.cures)))
        check_risks(self.config, self.risks)

    @cached_property
    def refusal(self) -> str | None:
        """What keeps the station from arming, whatever risks are accepted."""
        if why := wrong_unit(self.config):
            return why
        for assessment in (self.assessment, *self.set_assessments.values()):
            if assessment and assessment.refusal:
                return assessment.refusal
        if self.config.hazard and not (self.scene and self.scene.bench):
            return Wording("The distance cannot be checked without a flat bench: teach one.")
        if self.detection and self.detection.distance_mm == 0:
            return self._unguarded_way(self.detection)
        return None

    @cached_property
    def risks(self) -> dict[Risk, Wording]:
        """The risks that the scene adds to those of the config."""
        found = self.assessment.risks if self.assessment else {}
        server = self.config.modbus_server
        serves_permit = server is not None and not server.reports_only
        drives = serves_permit or any(wire.lets_run for wire in self.config.outputs)
        if self.scene and drives and not PictureHealth(self.scene).notices_a_move:
            found["unmarked_scene"] = UNMARKED
        if why := self._arm_passes_under():
            found.setdefault("gap_under_zone", why)
        if why := self.too_near(self.distance()):
            found["too_near"] = why
        return found

    @cached_property
    def cures(self) -> list[Cure]:
        """The changes of object size or clearance with which this refused station would pass."""
        troubles = self._blinding_troubles if self.refusal else []
        zones = frozenset(trouble.zone for trouble in troubles)
        adjustments = dict.fromkeys(each for t in troubles for each in t.find_adjustments())
        cures = []
        for adjustment in adjustments:
            survey = Survey(adjustment.applied(self.config, zones), self.scene)
            weakened = survey.too_near(survey.distance()) or survey._arm_passes_under()
            if not survey.refusal and not weakened:
                cures.append(Cure(adjustment, zones, survey))
        return cures[:2]

    @cached_property
    def detection(self) -> Detection | None:
        """The result of the search in the worst zone set. None if there is no hazard."""
        return self._search(with_cycle=True)

    @cached_property
    def distance_without_cycle_mm(self) -> float | None:
        """The detection distance without the taught cycle, if that is over a tenth longer."""
        if not (self.scene and self.scene.cycle and self.config.hazard and self.detection):
            return None
        without = self._search(with_cycle=False)
        if without and self.detection.distance_mm < (1 - _NOTABLE_LOSS) * without.distance_mm:
            return without.distance_mm
        return None

    def distance(
        self, response: ResponseTime | None = None, fps: float = 0
    ) -> SafetyDistance | None:
        """Return the safety distance, or None without the machine's stopping time."""
        return indicative_distance(self.config, response, fps, *self._gap_and_uncertainty_mm)

    def distance_with(
        self, max_frame_age_ms: float, response: ResponseTime | None, fps: float
    ) -> SafetyDistance | None:
        """Return what the safety distance would be with another `max_frame_age_ms`."""
        safety = self.config.safety.model_copy(update={"max_frame_age_ms": max_frame_age_ms})
        config = self.config.model_copy(update={"safety": safety})
        return indicative_distance(config, response, fps, *self._gap_and_uncertainty_mm)

    def too_near(self, distance: SafetyDistance | None) -> Wording | None:
        """Describe the problem if the detection distance is less than this safety distance."""
        if not (distance and self.detection) or self.detection.distance_mm >= distance.distance_mm:
            return None
        return Wording(
            "A hand can get within {detection_mm:.0f} mm of the hazard before it is seen, but the "
            "machine needs {distance_mm:.0f} mm to stop in time. Enlarge the stop zone, add fixed "
            "guards, mount the camera higher, or shorten the times.",
            detection_mm=self.detection.distance_mm,
            distance_mm=distance.distance_mm,
        )

    def objection(self, distance: SafetyDistance | None) -> Wording | None:
        """Say why the distances cannot be signed off, given the measured safety distance."""
        if self.config.hazard and distance is None and not self._is_enclosed:
            return Wording("Measure the machine's stopping time: there is no distance without it.")
        if "too_near" in self.config.safety.accept:
            return None
        if distance and self.detection is None:
            return Wording("Mark the hazard: without it, the safety distance cannot be checked.")
        return self.too_near(distance)

    @property
    def has_figures(self) -> bool:
        """Whether there is a detection distance or a safety distance to state."""
        return bool(self.detection or self.distance())

    @property
    def figures(self) -> list[Wording]:
        """A sentence for the detection distance, and one for the safety distance."""
        if self.detection is None:
            detection = Wording("There is no detection distance, as no hazard is marked.")
        elif self._is_enclosed:
            detection = Wording("Guards enclose the hazard, so no hand can get to it.")
        else:
            detection = Wording(
                "The detection distance is {distance_mm:.0f} mm.",
                distance_mm=self.detection.distance_mm,
            )
        if distance := self.distance():
            safety = Wording(
                "The safety distance is {distance_mm:.0f} mm.", distance_mm=distance.distance_mm
            )
        else:
            safety = Wording("There is no safety distance without the machine's stopping time.")
        return [detection, safety]

    @property
    def _is_enclosed(self) -> bool:
        return self.detection is not None and math.isinf(self.detection.distance_mm)

    @property
    def _blinding_troubles(self) -> list[Trouble]:
        """The troubles that cause a refusal or, if there are none, the stop zones' blind spots."""
        if self.assessment is None:
            return []
        islands = [t for t in self.assessment.warnings if t.blinds and t.zone in self._stops]
        return self.assessment.refusals or islands

    def _arm_passes_under(self) -> Wording | None:
        """Describe a zone under which an arm could pass, if no hazard is marked."""
        size_mm = self.config.safety.min_object_mm
        for zone in self.config.zones:
            stands = zone.name in self._stops and zone.height_mm and zone.detect == "anything"
            if stands and not self.config.hazard and lets_an_arm_under(zone.clearance_mm, size_mm):
                return Wording(
                    'An arm can pass under zone "{zone}", as its clearance is {clearance_mm:g} mm. '
                    "Lower the clearance.",
                    zone=zone.name,
                    clearance_mm=zone.clearance_mm,
                )
        return None

    def _search(self, with_cycle: bool) -> Detection | None:
        if self.assessment is None or (self.config.hazard and not self.assessment.scene.bench):
            return None
        found, searched = [], []
        for name in self.config.set_names or (None,):
            assessment = self.set_assessments.get(name or "", self.assessment)
            zones = [z for z in self.config.zones if z.name in self._stops and z.belongs_to(name)]
            # A set with no stop zone guards nothing by design, and only for a limited time.
            if (self._stops and not zones) or (assessment, zones) in searched:
                continue
            searched.append((assessment, zones))
            if self.config.hazard or assessment.background.given_up.any():
                found.append(Detection(WatchedSpace(assessment, zones, with_cycle), name))
        found = [detection for detection in found if detection.hazard_mm.any()]
        return min(found, key=lambda detection: detection.distance_mm, default=None)

    def _unguarded_way(self, detection: Detection) -> str:
        said: list[str] = []
        if self.config.hazard:
            said.append(
                Wording(
                    "A hand can get to the hazard without being seen. Close that way in with a "
                    "fixed guard, enlarge the stop zone, or mount the camera higher."
                )
            )
        else:
            said.append(
                Wording(
                    "A hand can get into the machine's own space without being seen. Enlarge the "
                    "stop zone around that space, or mark the hazard and its guards."
                )
            )
        if detection.zone_set:
            said.append(Wording("This is so in the zone set {name!r}.", name=detection.zone_set))
        return joined(*said, *(trouble.words for trouble in self._blinding_troubles[:1]))

    @cached_property
    def _gap_and_uncertainty_mm(self) -> tuple[float, float]:
        if self.assessment is None:
            return 0.0, 0.0
        background, rays = self.assessment.background, self.assessment.rays
        in_zones = np.zeros(background.usual_mm.shape, bool)
        for name in self._stops:
            in_zones |= rays[name].inside
        in_zones |= not in_zones.any()
        uncertainty_mm = (
            RIM * self.config.safety.min_object_mm
            + UNCERTAIN_SIGMAS * float(np.median(background.noise_mm[in_zones]))
            + shake_mm(float(np.median(background.usual_mm[in_zones])))
        )
        return max(map(self.assessment.gap_mm, self._stops), default=0), round(uncertainty_mm)
