"""Adds a further cycle of the machine to a scene that is already taught."""

from dataclasses import replace

import numpy as np

from handtracker.detectors.depth.background import Background
from handtracker.detectors.depth.correction import Corrector
from handtracker.detectors.depth.learning import Extremes
from handtracker.detectors.picture.detector import PictureHealth
from handtracker.detectors.scene import TaughtScene, on_grid
from handtracker.errors import ConfigError, InputError
from handtracker.frames import Capture
from handtracker.settings import StereoSetup
from handtracker.wording import Wording, as_wording

_DRIFT_HEIGHT_MM = 20  # nothing that is this high is taken for drift


class CycleAdder:
    """Takes frames as a `Learner` does, and adds what moves in them to the machine's own space."""

    def __init__(self, taught: TaughtScene) -> None:
        self.frames, self._taught = 0, taught
        no_zones = np.zeros(taught.surface_mm.shape, bool)
        self._corrector = Corrector(Background(taught), no_zones, _DRIFT_HEIGHT_MM)
        self._health, self._extremes = PictureHealth(taught), Extremes(taught.surface_mm.shape)
        self._last: Capture | None = None

    def check(self, frame: Capture) -> None:
        """Raise an error unless this frame could come from the camera that was taught."""
        if frame.depth_mm is None:
            raise InputError("Teaching needs depth, and this source has none: use a stereo camera.")
        self._taught.check_camera(frame)
        if self._last is None:
            self._check_view(frame)
        self._last = frame

    def add(self, frame: Capture) -> None:
        assert frame.depth_mm is not None
        self._check_view(frame)
        lens = self._taught.lens
        depth_mm = on_grid(frame.depth_mm, (lens.width, lens.height))
        self._extremes.note(self._corrector.steadied(depth_mm))
        self.frames += 1

    def scene(self, device_id: str | None = None, stereo: StereoSetup | None = None) -> TaughtScene:
        if self._last is None:
            raise InputError("There are no frames to teach from: check the source.")
        self._taught.check_camera(self._last, device_id, stereo)
        widened = self._extremes.added_to(self._taught)
        return replace(widened, cycle=True, frames=widened.frames + self.frames)

    def _check_view(self, frame: Capture) -> None:
        if fault := self._health.judge(frame, intruded=True):
            raise ConfigError(
                Wording(
                    "{fault}, so no cycle can be added. Put that right, or teach the scene again.",
                    fault=as_wording(fault.text),
                )
            )
