"""Runs the detectors of one camera."""

from collections.abc import Iterator
from dataclasses import replace

from handtracker.cameras.watchdog import CameraUpdate
from handtracker.detectors import Detector
from handtracker.detectors.depth.zone_sets import DepthInZoneSets
from handtracker.detectors.hands.detector import HandDetector
from handtracker.detectors.picture.detector import PictureDetector
from handtracker.frames import Capture, DepthMap, Tracking
from handtracker.monitor.clocks import Clock
from handtracker.safety.evidence import DetectorId, Evidence, Finding
from handtracker.safety.rules import DEPTH
from handtracker.station.loading import StationCamera
from handtracker.station.status import View


class CameraDetectors:
    """Turns a camera's updates into evidence, and keeps the newest picture for display."""

    def __init__(self, camera: StationCamera, clock: Clock, of_recipe: bool) -> None:
        config, scene, assessment = camera.config, camera.scene, camera.survey.assessment
        self._name, self._clock = camera.name, clock
        self._depth_stops = [
            zone.name for zone in config.zones if zone.level == "stop" and zone.detect == "anything"
        ]
        self._newest: dict[DetectorId, Evidence] = {}
        self._capture: Capture | None = None
        self.tracking: Tracking | None = None

        # Each list is in the order of urgency. A new detector is added to one of them.
        of_sets = camera.survey.set_assessments
        self._depth = DepthInZoneSets(assessment, of_sets) if assessment else None
        self._of_captures: list[Detector[Capture]] = [self._depth] if self._depth else []
        self._of_captures.append(PictureDetector(scene, self._is_intruded, of_recipe))
        background = assessment.background if assessment else None
        max_hands = camera.settings.tracker.max_hands
        self._of_tracking: list[Detector[Tracking]] = [
            HandDetector(
                config, background, max_hands, self._is_intruded, camera.warns_only, self._depth_mm
            )
        ]

    def examine(self, update: CameraUpdate) -> Iterator[Evidence]:
        """Yield each detector's evidence. The next is worked out only when it is asked for."""
        capture, tracking = update.capture, update.tracking
        self._capture, self.tracking = capture or self._capture, tracking or self.tracking
        if capture and not capture.frozen:
            for of_capture in self._of_captures:
                yield self._keep(of_capture.examine(capture, self._clock.captured_s(capture)))
        if tracking:
            for of_tracking in self._of_tracking:
                yield self._keep(of_tracking.examine(tracking, self._clock.captured_s(tracking)))

    @property
    def frozen(self) -> bool:
        return self._capture is not None and self._capture.frozen

    @property
    def distances_mm(self) -> list[float | None]:
        """Each detector's `nearest_mm`."""
        of_captures = [detector.nearest_mm for detector in self._of_captures]
        return of_captures + [detector.nearest_mm for detector in self._of_tracking]

    @property
    def view(self) -> View | None:
        if self._capture is None:
            return None
        mask = self._depth.mask if self._depth else None
        return View.of(self._capture, self.tracking, mask, self._name)

    def _keep(self, evidence: Evidence) -> Evidence:
        """Remember the evidence, and return it with this camera's name on it."""
        self._newest[evidence.detector] = evidence
        return replace(evidence, detector=DetectorId(evidence.detector.kind, self._name))

    def _depth_mm(self) -> DepthMap | None:
        return self._depth.steadied_mm if self._depth else None

    def _is_intruded(self) -> bool:
        depth = self._newest.get(DEPTH)
        return depth is not None and Finding.OCCUPIED in map(depth.about, self._depth_stops)
