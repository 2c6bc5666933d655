"""Turns frames into reports for the state machine, and keeps what there is to show of them."""

from dataclasses import replace
from typing import Any, Literal

from numpy.typing import NDArray

from handtracker.config import Config, Zone
from handtracker.detectors.depth.detector import DepthDetector, Intrusion
from handtracker.detectors.hands.contact import HandJudge
from handtracker.detectors.hands.vanishing import VanishingHands
from handtracker.detectors.picture.health import PictureHealth
from handtracker.detectors.scene import TaughtScene
from handtracker.frames import Frame
from handtracker.safety.arming import depth_zones
from handtracker.safety.machine import FrameReport, HandsReport

ZoneState = Literal["clear", "hand", "object", "unknown"]


class Judge:
    def __init__(self, config: Config, scene: TaughtScene | None) -> None:
        self._needs_depth = bool(depth_zones(config))
        self._depth_stops = {
            zone.name for zone in config.zones if (zone.level, zone.detect) == ("stop", "anything")
        }
        self._detector = DepthDetector(config, scene) if scene else None
        self._health = PictureHealth(scene)
        self._contact = HandJudge(config, scene)
        self._vanishing = VanishingHands()
        self.capture: Frame | None = None
        self.tracked: Frame | None = None
        self._intrusion: Intrusion | None = None
        self._hand_zones: frozenset[str] = frozenset()
        self._nearest_hand_mm: float | None = None

    def judge_depth(self, frame: Frame) -> bool:
        """Whether depth trips a stop zone. This is urgent; `judge_picture` completes the report."""
        self.capture, self._intrusion = frame, None
        if self._detector and frame.depth_mm is not None:
            self._intrusion = self._detector.judge(frame)
        return self._tripped

    def judge_picture(self, frame: Frame, captured_s: float) -> FrameReport:
        faults = ["depth_missing"] if self._needs_depth and self._intrusion is None else []
        if frame.image is None:
            faults.append("frames_missing")
        elif problem := self._health.judge(frame, intruded=self._tripped):
            faults.append(problem)
        if self._intrusion is None:
            return FrameReport(captured_s, faults=faults)
        return FrameReport(captured_s, self._intrusion.occupied, self._intrusion.empty, faults)

    def judge_hands(self, frame: Frame, captured_s: float) -> HandsReport:
        contacts = self._contact.judge(frame)
        self.tracked, self._nearest_hand_mm = frame, contacts.nearest_mm
        self._hand_zones = contacts.occupied
        return self._vanishing.follow(frame, captured_s, contacts.touching, contacts.occupied)

    @property
    def _tripped(self) -> bool:
        return bool(self._intrusion and self._intrusion.occupied & self._depth_stops)

    @property
    def nearest_mm(self) -> float | None:
        object_mm = self._intrusion.nearest_mm if self._intrusion else None
        distances_mm = self._nearest_hand_mm, object_mm
        return min((float(d) for d in distances_mm if d is not None), default=None)

    @property
    def mask(self) -> NDArray[Any] | None:
        return self._intrusion.mask if self._intrusion else None

    @property
    def newest(self) -> Frame | None:
        """The newest capture with the newest hands."""
        if self.capture is None or self.tracked is None:
            return self.capture
        return replace(self.capture, hands=self.tracked.hands)

    def what_is_in(self, zone: Zone) -> ZoneState:
        if zone.name in self._hand_zones:
            return "hand"
        by_depth = self._intrusion.occupied if self._intrusion and zone.detect == "anything" else ()
        return "object" if zone.name in by_depth else "clear"
