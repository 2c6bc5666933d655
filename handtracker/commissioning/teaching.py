"""Teaching: learns a camera's empty scene, and says what speaks against saving it."""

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
from handtracker.config import Config
from handtracker.detectors.depth.learning import FEW_FRAMES, TEACHING_FRAMES, Learner
from handtracker.detectors.hands.contact import HandJudge
from handtracker.detectors.hands.screening import contradicts_depth
from handtracker.detectors.picture.health import PictureHealth
from handtracker.detectors.scene import TaughtScene
from handtracker.drawing import draw_outline, draw_skeleton
from handtracker.drawing.marks import RED
from handtracker.drawing.saving import save_photo
from handtracker.errors import ConfigError
from handtracker.frames import Capture, Picture, Tracking
from handtracker.outputs import Outputs
from handtracker.outputs.devices import lock_devices, plan_devices
from handtracker.safety.arming import depth_zones
from handtracker.settings import CameraSettings
from handtracker.station.cameras import Cameras
from handtracker.wording import Wording

SETTLING_FRAMES = 15  # to skip first on a live camera, while its exposure settles
SIGHTINGS_IN_A_ROW = 2  # one alone may be a tool that looked like a hand
MAX_SIGHTINGS = 1000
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


def for_teaching(settings: CameraSettings, cycle: bool) -> CameraSettings:
    """Return the settings to teach with. A simulation is shown with nobody at it."""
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
    """A webcam with hands-only zones has no depth to learn, and needs none."""
    return not WEBCAM.fullmatch(settings.source) or bool(depth_zones(config))


def hold_outputs_off(config: Config, folder: Path, cameras: Cameras) -> ExitStack:
    """Keep a monitor off the outputs. Only a real camera is a reason to write them off too."""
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
    """Say what is weak about a scene, whatever zones are drawn on it."""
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


class Teaching:
    """Learns the still scene from so many `frames` or, as a `cycle`, all that the machine sweeps.

    `config` is that of one camera, opened with `for_teaching`. A cycle has no end of its own:
    the user says when it is over.

        teaching = Teaching(config, camera.wait_until_open())
        while not teaching.complete:
            teaching.add(camera.poll(0.1))
        scene = teaching.finish()
    """

    def __init__(
        self, config: Config, info: SourceInfo, cycle: bool = False, frames: int = TEACHING_FRAMES
    ) -> None:
        self._config, self._info = config, info
        self._cycle, self._wanted_frames = cycle, frames
        self._learner = Learner(cycle)
        self._recent: deque[Capture] = deque(maxlen=RECENT_CAPTURES)
        self._sightings: list[_Sighting] = []
        self._in_a_row = 0
        self._source_ended = False

    @property
    def frames(self) -> int:
        """How many it has learnt from so far."""
        return self._learner.frames

    @property
    def complete(self) -> bool:
        """A still scene has all its frames, or a file has ended."""
        return self._source_ended or (not self._cycle and self.frames >= self._wanted_frames)

    def add(self, update: CameraUpdate) -> None:
        """Take in all that one poll of the camera brought."""
        if capture := update.capture:
            self._recent.append(capture)
            if not (self._info.live and capture.index < SETTLING_FRAMES):
                self._learner.add(capture)
        if update.tracking:
            self._note_hands(update.tracking)
        self._source_ended |= update.ended

    def finish(self) -> TaughtScene:
        """Return the scene. Raises HandSeenError if a hand would have become a part of it."""
        scene = self._learner.scene(self._info.device_id, self._info.stereo)
        placed = [z for z in self._config.zones if z.height_mm is None or scene.bench]
        judge = HandJudge(self._config.model_copy(update={"zones": tuple(placed)}), scene)
        # Where there are no zones yet, they may come to lie anywhere.
        anywhere = self._cycle or not placed
        for sighting in self._sightings:
            if anywhere or any(judge.judge(sighting.tracking).touching.values()):
                raise _refusal(sighting)
        return scene

    def _note_hands(self, tracking: Tracking) -> None:
        # What has an impossible size at its measured distance, such as a shadow, is nobody's hand.
        hands = tuple(hand for hand in tracking.hands if not contradicts_depth(hand))
        tracking = replace(tracking, hands=hands)
        self._in_a_row = self._in_a_row + 1 if tracking.hands else 0
        needed = min(SIGHTINGS_IN_A_ROW, self._info.frame_count or SIGHTINGS_IN_A_ROW)
        if self._in_a_row >= needed and len(self._sightings) < MAX_SIGHTINGS:
            nearest = min(self._recent, key=lambda c: abs(c.index - tracking.index), default=None)
            jpeg = _photograph(nearest, tracking) if nearest else None
            self._sightings.append(_Sighting(tracking, jpeg))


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
