"""One camera's detectors."""

import math
from collections.abc import Iterator
from dataclasses import replace

from handtracker.cameras.watchdog import CameraUpdate
from handtracker.detectors.depth.detector import DepthDetector
from handtracker.detectors.hands.detector import HandDetector
from handtracker.detectors.picture.health import PictureHealth
from handtracker.frames import Capture, Frame, Tracking
from handtracker.monitor.clocks import Clock
from handtracker.safety.causes import Reason
from handtracker.safety.evidence import Evidence, Finding
from handtracker.safety.rules import PICTURE
from handtracker.station.loading import Viewpoint
from handtracker.station.status import View


class Lookout:
    """Turns a camera's news into evidence, and keeps what there is to show of it."""

    def __init__(self, viewpoint: Viewpoint, clock: Clock, of_recipe: bool) -> None:
        config, scene, self._clock = viewpoint.config, viewpoint.scene, clock
        self._name = viewpoint.name
        self._depth = DepthDetector(report) if (report := viewpoint.survey.report) else None
        self._picture = PictureHealth(scene)
        self._hands = HandDetector(config, scene, viewpoint.settings.tracker.max_hands)
        self._stops = [z.name for z in config.zones if (z.level, z.detect) == ("stop", "anything")]
        self._unmatched = scene is not None and of_recipe
        self._capture: Capture | None = None
        self.tracking: Tracking | None = None

    def examine(self, news: CameraUpdate) -> Iterator[Evidence]:
        """The quickest comes first, and the rest is worked out only as it is asked for."""
        for evidence in self._examine(news):
            yield replace(evidence, detector=evidence.detector._replace(camera=self._name))

    @property
    def frozen(self) -> bool:
        return self._capture is not None and self._capture.frozen

    @property
    def distances_mm(self) -> tuple[float | None, float | None]:
        """Of the nearest hand, and object, from a stop zone. Infinite: none. None: unknown."""
        return self._hands.nearest_mm, self._depth.nearest_mm if self._depth else math.inf

    @property
    def view(self) -> View | None:
        if self._capture is None:
            return None
        tracking = self.tracking
        hands = tracking.hands_at(self._capture.time_s) if tracking else ()
        mask = self._depth.mask if self._depth else None
        return View(Frame.of(self._capture, hands=hands), mask, self._name)

    def _examine(self, news: CameraUpdate) -> Iterator[Evidence]:
        self._capture, self.tracking = news.capture or self._capture, news.tracking or self.tracking
        if news.capture and not news.capture.frozen:
            yield from self._examine_capture(news.capture, self._clock.captured_s(news.capture))
        if news.tracking:
            yield self._hands.examine(news.tracking, self._clock.captured_s(news.tracking))

    def _examine_capture(self, capture: Capture, captured_s: float) -> Iterator[Evidence]:
        intruded = False
        if self._depth:
            yield (depth := self._depth.examine(capture, captured_s))
            intruded = Finding.OCCUPIED in map(depth.about, self._stops)
        self._unmatched &= intruded  # a recipe's scene must be seen once as it was taught
        blank = capture.image is None
        problem = Reason.FRAMES_MISSING if blank else self._picture.judge(capture, intruded)
        problem = problem or (Reason.SCENE_DIFFERS if self._unmatched else None)
        yield Evidence(PICTURE, captured_s, faults=frozenset([problem] if problem else []))
