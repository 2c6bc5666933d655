"""The detector that checks whether the camera still sees what it was taught."""

import math
from collections.abc import Callable

from handtracker.detectors.picture.health import PictureHealth
from handtracker.detectors.scene import TaughtScene
from handtracker.frames import Capture
from handtracker.safety.causes import Reason
from handtracker.safety.evidence import Evidence
from handtracker.safety.rules import PICTURE


class PictureDetector:
    """Finds the faults that make a whole capture worthless. It reports on no zone.

    `is_intruded` tells whether depth has found something in a stop zone in the same capture. A
    recipe's scene must be seen once without an intrusion, since otherwise the wrong die may be
    fitted.
    """

    nearest_mm = math.inf

    def __init__(
        self, scene: TaughtScene | None, is_intruded: Callable[[], bool], of_recipe: bool
    ) -> None:
        self._health = PictureHealth(scene)
        self._is_intruded = is_intruded
        self._awaits_taught_scene = of_recipe and scene is not None

    def examine(self, capture: Capture, captured_s: float) -> Evidence:
        fault = self._find_fault(capture)
        return Evidence(PICTURE, captured_s, faults=frozenset([fault] if fault else []))

    def _find_fault(self, capture: Capture) -> Reason | None:
        intruded = self._is_intruded()
        if not intruded:
            self._awaits_taught_scene = False
        if capture.image is None:
            return Reason.FRAMES_MISSING
        if fault := self._health.judge(capture, intruded):
            return fault
        return Reason.SCENE_DIFFERS if self._awaits_taught_scene else None
