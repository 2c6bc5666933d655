"""The trial run: watches a station with nobody at it, and counts the stops that it would make."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.cameras.sources.source import SourceInfo
from handtracker.cameras.watchdog import CameraUpdate
from handtracker.commissioning.confirming import Question, picture_with_zones
from handtracker.detectors.depth.assessment import PLACE, Assessment, bounds
from handtracker.detectors.depth.background import Mask, square
from handtracker.detectors.depth.detector import DepthDetector
from handtracker.detectors.depth.learning import Extremes
from handtracker.detectors.depth.outsiders import OutsiderWatch
from handtracker.detectors.hands.detector import HandDetector
from handtracker.detectors.picture.detector import PictureHealth
from handtracker.drawing.marks import RED, draw_outline
from handtracker.errors import ConfigError
from handtracker.frames import Capture, DepthMap, Picture, Tracking
from handtracker.safety.causes import Reason
from handtracker.safety.evidence import Evidence, Finding
from handtracker.station.survey import Survey
from handtracker.wording import Wording, as_wording, joined, words_of

SETTLING_FRAMES = 15  # to skip first on a live camera, while its exposure settles
LONGEST_FLICKER_S = 1.0  # what stays for longer is a thing, and not noise
AFTER_A_VISIT_S = 0.5  # the hand model still reports a hand that has just left
NAMED_PLACES = 5
_MAX_HANDS = 2
_SAME_PLACE_PX = 15
_LONGEST_STEP_S = 1.0  # a longer gap between frames was not watched


@dataclass(frozen=True)
class TrialResult:
    """What a trial run has measured so far."""

    frames: int = 0
    seconds: float = 0.0
    """The time watched. Like `frames`, it counts only while nothing reached in."""
    flickers: int = 0
    """The stops by depth that were short enough to be noise."""
    lasting: int = 0
    """The stops by depth that were too long for that."""
    hands: int = 0
    """The stops by the hand model alone."""
    faults: Mapping[Reason, int] = field(default_factory=dict)
    visits: int = 0
    """How often something reached into a zone from outside. Such stops are not false."""
    shift_px: float = 0.0
    """The largest shake."""
    offset_mm: float = 0.0
    """The largest offset of the whole depth, at the scene's usual distance."""

    @property
    def false_stops(self) -> int:
        return self.flickers + self.lasting + self.hands + sum(self.faults.values())

    @property
    def words(self) -> list[Wording]:
        """A sentence for the count, and one for each kind of stop that needs its own cure."""
        said = [
            Wording(
                "False stops: {stops} in {frames} frames, which took {seconds:.0f} s.",
                stops=self.false_stops,
                frames=self.frames,
                seconds=self.seconds,
            )
        ]
        if self.lasting:
            said.append(
                Wording(
                    "Stops that lasted too long for noise: {count}. Take away what has changed, "
                    "or teach it.",
                    count=self.lasting,
                )
            )
        if self.hands:
            said.append(
                Wording(
                    "Stops by a hand that depth did not see: {count}. Cover what looks like one.",
                    count=self.hands,
                )
            )
        for reason, count in self.faults.items():
            text = as_wording(reason.text)
            said.append(Wording("{fault} ({count} times).", fault=text, count=count))
        if self.visits:
            said.append(
                Wording(
                    "Times that something reached in from outside, which do not count: {count}.",
                    count=self.visits,
                )
            )
        return said


@dataclass
class _Stop:
    """A stop that is still going on."""

    began_s: float
    mask: Mask
    frames: list[tuple[DepthMap, Mask]]
    """The depth and the evidence of each frame, for as long as the stop may be a flicker."""
    visited: bool = False


class TrialRun:
    """Judges frames as the monitor would, but drives nothing. All zone sets count at once.

    It raises ConfigError if depth cannot guard the zones.

        trial = TrialRun(Survey(config, scene).assessment)
        while wanted:
            trial.add(camera.poll(0.1))
        print(*trial.finish().words)
    """

    def __init__(self, assessment: Assessment, info: SourceInfo | None = None) -> None:
        """Start the trial. Given the source's `info`, it refuses any camera but the taught one."""
        self._info = info
        self._config, self._scene = config, scene = assessment.config, assessment.scene
        self._zones = [z.name for z in config.zones if z.level != "ignore" and config.acts_on(z)]
        self._depth, self._health = DepthDetector(assessment), PictureHealth(scene)
        self._hands = HandDetector(config, assessment.background, _MAX_HANDS, self._is_intruded)
        self._outsiders = OutsiderWatch(
            config, scene.surface_mm, scene.intrinsics, assessment.background.given_up
        )
        self._in_zones = np.zeros(scene.surface_mm.shape, bool)
        for name in assessment.rays.keys() & self._zones:
            self._in_zones |= assessment.rays[name].inside
        self._distance_mm = float(np.median(assessment.background.usual_mm))
        self._extremes = Extremes(scene.surface_mm.shape)
        self._stops_at = np.zeros(scene.surface_mm.shape, np.int32)
        self._counts, self._faults = Counter[str](), Counter[Reason]()
        self._seconds = self._shift_px = self._offset_mm = 0.0
        self._now_s = np.inf
        self._visited_s = -np.inf
        self._stop: _Stop | None = None
        self._doubt: list[tuple[DepthMap, Mask]] = []
        self._fault: Reason | None = None
        self._hand_was_in = False

    def add(self, update: CameraUpdate) -> None:
        """Take in all that one poll of the camera brought."""
        capture, info = update.capture, self._info
        if capture and info:
            self._scene.check_camera(capture, info.device_id, info.stereo)
            if info.live and capture.index < SETTLING_FRAMES:
                return
        if capture and not capture.frozen:
            self._judge(capture)
        if update.tracking:
            self._judge_hands(update.tracking)

    @property
    def result(self) -> TrialResult:
        return TrialResult(
            seconds=self._seconds,
            faults=dict(self._faults),
            shift_px=self._shift_px,
            offset_mm=self._offset_mm,
            **self._counts,
        )

    def finish(self) -> TrialResult:
        """End the stop that may be going on, and return the result."""
        self._end_stop()
        return self.result

    def places(self) -> list[Wording]:
        """Say where depth stopped the machine, the worst place first."""
        return [
            Wording("Stops {place}: {count}.", place=Wording(PLACE, **place), count=count)
            for count, place in self._places()[:NAMED_PLACES]
        ]

    def picture(self) -> Picture:
        """Return the taught view with its zones, and a red box round each place of a stop."""
        picture = picture_with_zones(self._config, self._scene)
        size_px = picture.shape[1::-1]
        stopped = cv2.resize((self._stops_at > 0).view(np.uint8), size_px)
        picture[stopped > 0] = RED
        for _, place in self._places():
            left, top, right, bottom = place.values()
            corners = [(left, top), (right, top), (right, bottom), (left, bottom)]
            draw_outline(picture, np.multiply(corners, size_px), RED)
        return picture

    def learn(self) -> tuple[Survey, Question]:
        """Return the station with the flickers learnt, and what to ask before it is saved.

        It raises ConfigError if the station would then fail the check that teaching makes.
        """
        survey = Survey(self._config, self._extremes.added_to(self._scene))
        try:
            survey.check()
        except ConfigError as error:
            refusal = Wording("These stops cannot be learnt, as the station would then be refused.")
            raise ConfigError(joined(refusal, as_wording(words_of(error)))) from None
        said = [
            Wording("The short stops can be learnt as noise. Depth then sees less at those places.")
        ]
        if survey.has_figures:
            said += survey.figures
        said.append(
            Wording("If the zones were really empty, do you want to learn these stops as noise?")
        )
        return survey, Question(as_wording(joined(*said)), self.picture())

    def _judge(self, capture: Capture) -> None:
        step_s = min(max(capture.time_s - self._now_s, 0), _LONGEST_STEP_S)
        self._now_s = capture.time_s
        evidence = self._depth.examine(capture, capture.time_s)
        intruded = self._stops_the_machine(evidence)
        fault = next(iter(evidence.faults), None) or self._health.judge(capture, intruded)
        depth_mm, mask = self._depth.steadied_mm, self._depth.mask
        reaches_in = depth_mm is not None and not fault and self._outsiders.find(depth_mm)
        if reaches_in and self._outsiders.is_near(self._in_zones):
            if not self._is_visited():
                self._counts["visits"] += 1
            self._visited_s = self._now_s
        if not self._is_visited():
            self._seconds += step_s
            self._counts["frames"] += 1
            if fault and fault != self._fault:
                self._faults[fault] += 1
        self._fault = fault
        if depth_mm is None or mask is None or fault:
            self._stop = None
            return
        if intruded:
            self._go_on_stopping(depth_mm, mask)
        else:
            self._end_stop()
        self._doubt = [(depth_mm.copy(), doubt) for doubt in self._depth.doubts.values()]
        self._note_corrections()

    def _go_on_stopping(self, depth_mm: DepthMap, mask: Mask) -> None:
        self._stop = stop = self._stop or _Stop(self._now_s, np.zeros_like(mask), self._doubt)
        stop.visited |= self._is_visited()
        stop.mask |= mask
        if self._now_s - stop.began_s <= LONGEST_FLICKER_S:
            stop.frames.append((depth_mm.copy(), mask))

    def _end_stop(self) -> None:
        stop, self._stop = self._stop, None
        if stop is None or stop.visited:
            return
        is_flicker = self._now_s - stop.began_s <= LONGEST_FLICKER_S
        self._counts["flickers" if is_flicker else "lasting"] += 1
        for depth_mm, evidence in stop.frames if is_flicker else ():
            stop.mask |= evidence
            # The evidence ends at the zone's rim, but what caused it does not.
            self._extremes.note_false_evidence(depth_mm, cv2.dilate(evidence, square(5)))
        self._stops_at += stop.mask > 0

    def _judge_hands(self, tracking: Tracking) -> None:
        is_in = self._stops_the_machine(self._hands.examine(tracking, tracking.time_s))
        if is_in and self._stop:  # depth and the hand model agree, so a person is there
            if not (self._stop.visited or self._is_visited()):
                self._counts["visits"] += 1
            self._stop.visited, self._visited_s = True, self._now_s
        elif is_in and not self._hand_was_in and not self._is_visited():
            self._counts["hands"] += 1
        self._hand_was_in = is_in

    def _note_corrections(self) -> None:
        corrector = self._depth.corrector
        self._shift_px = max(self._shift_px, float(np.hypot(*corrector.shift_px)))
        offset_mm = abs(corrector.offset_per_mm) * self._distance_mm**2
        self._offset_mm = max(self._offset_mm, offset_mm)

    def _places(self) -> list[tuple[int, dict[str, float]]]:
        near: NDArray[Any] = cv2.dilate((self._stops_at > 0).view(np.uint8), square(_SAME_PLACE_PX))
        count, labels = cv2.connectedComponents(near)
        masks = (labels == label for label in range(1, count))
        places = [(int(self._stops_at[mask].max()), bounds(mask)) for mask in masks]
        return sorted(places, key=lambda place: place[0], reverse=True)

    def _stops_the_machine(self, evidence: Evidence) -> bool:
        return any(evidence.about(name) is Finding.OCCUPIED for name in self._zones)

    def _is_intruded(self) -> bool:
        return self._stop is not None

    def _is_visited(self) -> bool:
        return self._now_s - self._visited_s <= AFTER_A_VISIT_S
