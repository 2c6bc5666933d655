"""Teaching: learns a camera's empty scene, and gives any reasons not to save it."""

from collections import deque
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
from numpy.typing import NDArray

from handtracker.cameras.sources.names import WEBCAM, is_real_oak
from handtracker.cameras.sources.source import SourceInfo
from handtracker.cameras.watchdog import CameraUpdate
from handtracker.commissioning.trial_run import SETTLING_FRAMES, TrialRun
from handtracker.config import Config
from handtracker.detectors.depth.adding import CycleAdder
from handtracker.detectors.depth.assessment import PLACE, Assessment
from handtracker.detectors.depth.background import Background
from handtracker.detectors.depth.learning import FEW_FRAMES, TEACHING_FRAMES, Learner
from handtracker.detectors.depth.outsiders import Outsider, OutsiderWatch
from handtracker.detectors.hands.contact import ContactFinder
from handtracker.detectors.hands.screening import (
    contradicts_depth,
    depths_under_mm,
    is_taught_thing,
)
from handtracker.detectors.picture import thumbnails
from handtracker.detectors.picture.detector import PictureHealth
from handtracker.detectors.scene import TaughtScene
from handtracker.drawing import draw_outline, draw_skeleton
from handtracker.drawing.marks import RED
from handtracker.drawing.saving import save_photo
from handtracker.errors import ConfigError
from handtracker.frames import Capture, DepthMap, Intrinsics, Picture, Tracking
from handtracker.outputs import Outputs
from handtracker.outputs.devices import lock_devices, plan_devices
from handtracker.safety.arming import depth_zones
from handtracker.settings import CameraSettings
from handtracker.station.cameras import Cameras
from handtracker.wording import Wording, joined

LIVE_TEACHING_FRAMES = 300
MAX_TEACHING_FRAMES = 100_000
# Up to a quarter of the frames are held back, within these limits.
LEAST_HELD_BACK, MOST_HELD_BACK = 5, 75
PAUSE_MARGIN_S = 0.25  # fingertips are in the picture before an arm is
SIGHTINGS_IN_A_ROW = 2  # one alone may be a tool that looked like a hand
MAX_SIGHTINGS = 1000
STEADY_SHARE = 0.25  # of the frames: a hand that is held still is seen at least this often
RECENT_CAPTURES = 16  # a live camera's hands can arrive this many pictures late
PICTURE_SIDE_PX = 800


class HandSeenError(ConfigError):
    """Teaching was refused because of a hand. `picture` shows it, unless the camera sent none."""

    def __init__(self, message: str, picture: Picture | None = None) -> None:
        super().__init__(message)
        self.picture = picture


@dataclass(frozen=True)
class _Sighting:
    tracking: Tracking
    jpeg: NDArray[Any] | None
    depths_mm: list[NDArray[Any]] | None
    """The depth under each hand. It is None if that capture's depth was no longer available."""

    def shows_taught_things(self, background: Background) -> bool:
        """Say whether every "hand" in it is a thing that stood there all through the teaching."""
        return self.depths_mm is not None and all(
            is_taught_thing(hand, self.tracking.lens, depths_mm, background)
            for hand, depths_mm in zip(self.tracking.hands, self.depths_mm, strict=True)
        )


def for_teaching(settings: CameraSettings, cycle: bool) -> CameraSettings:
    """Return the settings to teach with.

    A simulation then shows nobody, except for a person who loads the press.
    """
    # Nobody is meant to be there, so a "hand" of the wrong size says nothing about the depth.
    tracker = replace(settings.tracker, check_depth_unit=False)
    return replace(
        settings,
        tracker=tracker,
        track_hands=True,
        empty_scene=True,
        machine_runs=cycle,
        sim_faults=(),
    )


def needs_teaching(config: Config, settings: CameraSettings) -> bool:
    """Say whether to teach this camera. A webcam with hands-only zones needs none."""
    return not WEBCAM.fullmatch(settings.source) or bool(depth_zones(config))


def hold_outputs_off(config: Config, folder: Path, cameras: Cameras) -> ExitStack:
    """Lock the outputs against a monitor. With a real camera, also switch them off."""
    if not any(is_real_oak(settings.source) for settings in cameras.values()):
        try:
            devices = plan_devices(config, drive=True)
        except ConfigError:  # a driver is not installed here, so no monitor here can be using it
            devices = []
        return lock_devices(devices, str(folder.resolve()))
    with ExitStack() as held:
        held.enter_context(Outputs(config, folder=folder)).wait_until_ready()
        return held.pop_all()


def save_hand_picture(error: HandSeenError, config: Config, scene_path: Path) -> Path | None:
    """Save the hand's picture beside the scene, unless the station keeps no pictures of people."""
    if error.picture is None or not config.journal.snapshots:
        return None
    path = scene_path.with_suffix(".hand.jpg")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        save_photo(path, error.picture)
    except OSError:  # the refusal matters more than its picture
        return None
    return path


def warnings_about(scene: TaughtScene) -> list[Wording]:
    """List the weaknesses of a scene that do not depend on its zones."""
    warnings = []
    if weakness := PictureHealth(scene).weakness():
        warnings.append(weakness)
    if scene.frames < FEW_FRAMES:
        warnings.append(
            Wording(
                "There were too few frames to measure the noise well. Use {frames} or more.",
                frames=FEW_FRAMES,
            )
        )
    return warnings


def frames_to_teach(info: SourceInfo) -> int:
    """Return how many frames a still scene is taught from, unless the user says otherwise."""
    return LIVE_TEACHING_FRAMES if info.live and not info.simulated else TEACHING_FRAMES


def held_back_words(trial: TrialRun) -> list[Wording]:
    """Say what the frames that were held back showed."""
    result = trial.finish()
    said = [
        Wording(
            "False stops in {frames} frames that were held back: {stops}.",
            frames=result.frames,
            stops=result.false_stops,
        ),
        *trial.places(),
    ]
    if result.false_stops:
        said.append(
            Wording(
                "Those frames have now been learnt, but more false stops may follow: teach for "
                "longer."
            )
        )
    return [*said, Wording("That is too few frames to predict a whole shift: do a trial run.")]


class Teaching:
    """Learns the still scene from so many `frames` or, as a `cycle`, all that the machine sweeps.

    `config` is that of one camera, opened with `for_teaching`. A cycle has no end of its own:
    the user says when it is over. It pauses while anything reaches in from outside, so blanks may
    be loaded by hand. With `add_to`, the cycle is added to that scene.

        teaching = Teaching(config, camera.wait_until_open())
        while not teaching.complete:
            teaching.add(camera.poll(0.1))
        scene = teaching.finish()
    """

    def __init__(
        self,
        config: Config,
        info: SourceInfo,
        cycle: bool = False,
        frames: int | None = None,
        add_to: TaughtScene | None = None,
    ) -> None:
        self._config, self._info, self._add_to = config, info, add_to
        self._cycle = cycle or add_to is not None
        self.wanted_frames = frames or frames_to_teach(info)
        self.outsider: Outsider | None = None
        """What keeps the teaching paused just now."""
        self.pauses = 0
        self._last_outsider: Outsider | None = None
        self._recent: deque[Capture] = deque(maxlen=RECENT_CAPTURES)
        self._in_a_row = 0
        self._source_ended = False
        self._pauses_s: list[list[float]] = []  # when each began and ended
        self._begin_anew()

    @property
    def frames(self) -> int:
        """How many frames it has taken so far."""
        return self._learner.frames + len(self._held)

    @property
    def complete(self) -> bool:
        """Whether a still scene has all its frames, or a file has ended."""
        return self._source_ended or (not self._cycle and self.frames >= self.wanted_frames)

    @property
    def notes(self) -> list[Wording]:
        """What the user should know about the pauses."""
        if self._last_outsider is None:
            return []
        return [
            Wording(
                "Pauses, while something reached in from outside: {count}. The last was {place}. "
                "If that was the machine, mark the hazard so that it covers where the machine "
                "crosses the edge of the picture, and teach again.",
                count=self.pauses,
                place=Wording(PLACE, **self._last_outsider.place),
            )
        ]

    def add(self, update: CameraUpdate) -> None:
        """Take in all that one poll of the camera brought."""
        if capture := update.capture:
            self._recent.append(capture)
            if not (self._info.live and capture.index < SETTLING_FRAMES):
                self._learner.check(capture)
                if not (self._cycle and self._pauses_for(capture)):
                    self._hold(capture)
        if update.tracking:
            self._note_hands(update.tracking)
        self._source_ended |= update.ended

    def try_held_back(self) -> TrialRun | None:
        """Judge the last frames by what the others taught. Call it before `finish`, if at all.

        It returns None if there were too few frames, or if depth guards no zone in that scene.
        """
        if self._learner.frames < FEW_FRAMES or len(self._held) < LEAST_HELD_BACK:
            return None
        if not depth_zones(self._config):
            return None
        assessment = Assessment(self._config, self._scene())
        if assessment.refusal:
            return None
        trial = TrialRun(assessment)
        for capture in self._held:
            trial.add(CameraUpdate(capture=capture))
        return trial

    def finish(self) -> TaughtScene:
        """Return the scene. Raises HandSeenError if a hand would have become a part of it."""
        while self._held:
            self._learner.add(self._held.popleft())
        if self.pauses and self.frames < FEW_FRAMES:
            paused = Wording("Teaching was paused nearly all the time.")
            raise ConfigError(joined(paused, *self.notes))
        scene, zones = self._scene(), self._config.zones
        placed = [z for z in zones if z.core(zones).height_mm is None or scene.bench]
        contacts = ContactFinder(self._config.model_copy(update={"zones": tuple(placed)}), scene)
        # Where there are no zones yet, they may come to lie anywhere.
        anywhere = self._cycle or not placed
        # The hand model glimpses a hand now and then in some things, such as a robot at rest.
        glimpses = len(self._sightings) < min(STEADY_SHARE * self._tracked_frames, MAX_SIGHTINGS)
        background = Background(scene) if self._sightings and glimpses else None
        for sighting in self._sightings:
            if self._was_paused(sighting.tracking.time_s):
                continue
            if background and sighting.shows_taught_things(background):
                continue
            if anywhere or any(contacts.judge(sighting.tracking).touching.values()):
                raise _refusal(sighting)
        return scene

    def _scene(self) -> TaughtScene:
        return self._learner.scene(self._info.device_id, self._info.stereo)

    def _begin_anew(self) -> None:
        self._learner = CycleAdder(self._add_to) if self._add_to else Learner(self._cycle)
        self._held: deque[Capture] = deque()
        self._sightings: list[_Sighting] = []
        self._tracked_frames = 0
        self._outsiders: OutsiderWatch | None = None

    def _hold(self, capture: Capture) -> None:
        """Keep the newest frames out of the learning for now.

        They are used to check the result, and are dropped if a pause follows.
        """
        assert capture.depth_mm is not None
        image = None if capture.image is None else thumbnails.reduce(capture.image)
        self._held.append(replace(capture, image=image, depth_mm=capture.depth_mm.copy()))
        while len(self._held) > min(self.frames // 4, MOST_HELD_BACK):
            may_be_dropped = 0 <= capture.time_s - self._held[0].time_s <= PAUSE_MARGIN_S
            if self._cycle and may_be_dropped and len(self._held) <= MOST_HELD_BACK:
                break
            self._learner.add(self._held.popleft())

    def _pauses_for(self, capture: Capture) -> bool:
        """Say whether teaching must pause, because something reaches in or has just done so.

        The frames from just before it was noticed are dropped too.
        """
        assert capture.depth_mm is not None
        self._outsiders = self._outsiders or self._watch_from(capture, capture.depth_mm)
        now_s, self.outsider = capture.time_s, self._outsiders.find(capture.depth_mm)
        if self.outsider is None:
            return self._was_paused(now_s)
        self._last_outsider = self.outsider
        if not self._was_paused(now_s):
            self.pauses += 1
            self._pauses_s.append([now_s, now_s])
        self._pauses_s[-1][1] = now_s
        while self._held and self._was_paused(self._held[-1].time_s):
            self._held.pop()
        # What has now left was there from the start, and so has spoilt all that was learnt.
        if self.outsider.has_left and self._add_to is None:
            self._begin_anew()
        return True

    def _watch_from(self, capture: Capture, depth_mm: DepthMap) -> OutsiderWatch:
        if scene := self._add_to:
            own = Background(scene).given_up
            return OutsiderWatch(self._config, scene.surface_mm, scene.intrinsics, own)
        lens = capture.intrinsics or Intrinsics.guess(*capture.size_px)
        return OutsiderWatch(self._config, depth_mm, lens)

    def _was_paused(self, time_s: float) -> bool:
        return any(
            began_s - PAUSE_MARGIN_S <= time_s <= ended_s + PAUSE_MARGIN_S
            for began_s, ended_s in self._pauses_s
        )

    def _note_hands(self, tracking: Tracking) -> None:
        # What has an impossible size at its measured distance, such as a shadow, is nobody's hand.
        hands = tuple(hand for hand in tracking.hands if not contradicts_depth(hand))
        tracking = replace(tracking, hands=hands)
        self._tracked_frames += 1
        self._in_a_row = self._in_a_row + 1 if tracking.hands else 0
        needed = min(SIGHTINGS_IN_A_ROW, self._info.frame_count or SIGHTINGS_IN_A_ROW)
        paused = self._was_paused(tracking.time_s)
        if self._in_a_row >= needed and not paused and len(self._sightings) < MAX_SIGHTINGS:
            nearest = min(self._recent, key=lambda c: abs(c.index - tracking.index), default=None)
            jpeg = _photograph(nearest, tracking) if nearest else None
            depths_mm = None
            if nearest and nearest.index == tracking.index and nearest.depth_mm is not None:
                depths_mm = [depths_under_mm(h, tracking.lens, nearest.depth_mm) for h in hands]
            self._sightings.append(_Sighting(tracking, jpeg, depths_mm))


def _photograph(capture: Capture, tracking: Tracking) -> NDArray[Any] | None:
    """Return a small JPEG of the capture, with a box round each hand."""
    if capture.image is None:
        return None
    picture = capture.image.copy()
    for hand in tracking.hands:
        (left, top), (right, bottom) = hand.landmarks.min(axis=0), hand.landmarks.max(axis=0)
        draw_outline(picture, [(left, top), (right, top), (right, bottom), (left, bottom)], RED)
        draw_skeleton(picture, hand)
    scale = min(PICTURE_SIDE_PX / max(capture.size_px), 1)
    small = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", small)[1]


def _refusal(sighting: _Sighting) -> HandSeenError:
    words = Wording(
        "A hand was seen after {seconds:.1f} s, and would never be noticed there again. Keep "
        "everybody out of the picture, and teach again. If it was a thing that looks like a hand, "
        "cover it or take it away.",
        seconds=sighting.tracking.time_s,
    )
    if sighting.jpeg is None:
        return HandSeenError(words)
    return HandSeenError(words, cv2.imdecode(sighting.jpeg, cv2.IMREAD_COLOR))
