"""One camera's detectors."""

from collections.abc import Iterator

from handtracker.detectors.depth.detector import DepthDetector
from handtracker.detectors.hands.detector import HandDetector
from handtracker.detectors.picture.health import PictureHealth
from handtracker.frames import Capture, Frame, Tracking
from handtracker.monitor.clocks import Clock
from handtracker.monitor.preparation import Station
from handtracker.monitor.status import View
from handtracker.safety.evidence import Evidence, Finding
from handtracker.safety.rules import PICTURE
from handtracker.watchdog import News


class Lookout:
    """Turns a camera's news into evidence, and keeps what there is to show of it."""

    def __init__(self, station: Station, clock: Clock) -> None:
        config, scene, self._clock = station.config, station.scene, clock
        self._depth = DepthDetector(config, scene) if scene else None
        self._picture = PictureHealth(scene)
        self._hands = HandDetector(config, scene, station.settings.tracker.max_hands)
        self._stops = [z.name for z in config.zones if (z.level, z.detect) == ("stop", "anything")]
        self._capture: Capture | None = None
        self.tracking: Tracking | None = None

    def examine(self, news: News) -> Iterator[Evidence]:
        """The quickest comes first, and the rest is worked out only as it is asked for."""
        self._capture, self.tracking = news.capture or self._capture, news.tracking or self.tracking
        if news.capture and not news.capture.frozen:
            yield from self._examine_capture(news.capture, self._clock.captured_s(news.capture))
        if news.tracking:
            yield self._hands.examine(news.tracking, self._clock.captured_s(news.tracking))

    @property
    def frozen(self) -> bool:
        return self._capture is not None and self._capture.frozen

    @property
    def nearest_mm(self) -> float | None:
        distances_mm = self._hands.nearest_mm, self._depth.nearest_mm if self._depth else None
        return min((float(d) for d in distances_mm if d is not None), default=None)

    @property
    def view(self) -> View | None:
        if self._capture is None:
            return None
        hands = self.tracking.hands if self.tracking else ()
        return View(Frame.of(self._capture, hands=hands), self._depth.mask if self._depth else None)

    def _examine_capture(self, capture: Capture, captured_s: float) -> Iterator[Evidence]:
        intruded = False
        if self._depth:
            yield (depth := self._depth.examine(capture, captured_s))
            intruded = Finding.OCCUPIED in map(depth.about, self._stops)
        blank = capture.image is None
        problem = "frames_missing" if blank else self._picture.judge(capture, intruded)
        yield Evidence(PICTURE, captured_s, faults=frozenset([problem] if problem else []))
