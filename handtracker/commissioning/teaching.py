"""Teaching, as the command, the window and the example all do it."""

from dataclasses import replace

from handtracker.cameras.sources.source import SourceInfo
from handtracker.cameras.watchdog import CameraUpdate
from handtracker.config import Config
from handtracker.detectors.depth.learning import Learner
from handtracker.detectors.hands.contact import HandJudge
from handtracker.detectors.scene import TaughtScene
from handtracker.errors import ConfigError
from handtracker.frames import Tracking
from handtracker.settings import CameraSettings
from handtracker.wording import Wording

SETTLING_FRAMES = 15  # to skip first on a live camera, while its exposure settles
SIGHTINGS = 2  # in a row: one alone may be a tool that looked like a hand
MAX_SIGHTINGS = 1000


def for_teaching(settings: CameraSettings, cycle: bool) -> CameraSettings:
    """A simulation is shown with nobody at it."""
    return replace(settings, empty_scene=True, machine_runs=cycle, track_hands=True, sim_faults=())


class Lesson:
    """Learns the still scene or, as a `cycle`, all that the running machine sweeps."""

    def __init__(self, config: Config, info: SourceInfo, cycle: bool = False) -> None:
        self._config, self._info, self._cycle = config, info, cycle
        self._learner = Learner(cycle)
        self._sightings: list[Tracking] = []
        self._in_a_row = 0

    @property
    def frames(self) -> int:
        return self._learner.frames

    def add(self, news: CameraUpdate) -> None:
        if news.capture and not (self._info.live and news.capture.index < SETTLING_FRAMES):
            self._learner.add(news.capture)
        if news.tracking:
            self._in_a_row = self._in_a_row + 1 if news.tracking.hands else 0
            sure = self._in_a_row >= min(SIGHTINGS, self._info.frame_count or SIGHTINGS)
            if sure and len(self._sightings) < MAX_SIGHTINGS:
                self._sightings.append(news.tracking)

    def finish(self) -> TaughtScene:
        """Raises ConfigError if a hand would have become a part of the scene."""
        scene = self._learner.scene(self._info.device_id, self._info.stereo)
        placed = [z for z in self._config.zones if z.height_mm is None or scene.bench]
        judge = HandJudge(self._config.model_copy(update={"zones": tuple(placed)}), scene)
        for tracking in self._sightings:
            # Where there are no zones yet, they may come to lie anywhere.
            if self._cycle or not placed or any(judge.judge(tracking).touching.values()):
                raise ConfigError(
                    Wording(
                        "A hand was seen, and would never be noticed there again. "
                        "Keep everybody out of the picture, and teach again."
                    )
                )
        return scene
