"""Checks the draft again after each edit, away from the window's thread."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from numpy.typing import NDArray

from handtracker.config import Config
from handtracker.detectors.depth.assessment import Assessment
from handtracker.detectors.depth.detector import DepthDetector
from handtracker.detectors.scene import TaughtScene
from handtracker.frames import Picture
from handtracker.safety.evidence import Finding
from handtracker.station.status import View
from handtracker.station.survey import Cure, Survey
from handtracker.station.way_drawing import draw_way_in
from handtracker_gui.background import JobQueue

DRAWING_SIZE_PX = (440, 220)


@dataclass(frozen=True)
class Resolution:
    """The smallest object that depth sees, in each zone and at each pixel."""

    smallest_mm: Mapping[str, float | None]
    gap_mm: Mapping[str, float]
    """How high an object may be that passes under each zone."""
    map_mm: NDArray[Any]


class LiveSurvey:
    """The survey of one camera's part of the draft. All pages share it.

    It runs one job at a time, always for the newest draft, however fast the mouse moves. The
    distances come first. The slower results follow one by one, once the edits have come to rest.
    """

    def __init__(
        self, newest: Callable[[], tuple[Config, TaughtScene | None]], jobs: JobQueue
    ) -> None:
        self.survey: Survey | None = None
        """The last survey that was finished. Unless `current`, it is of an older draft."""
        self.drawing: Picture | None = None
        """The drawing of the worst way in. Once it exists, that way has been computed."""
        self.cures: list[Cure] | None = None
        self.resolution: Resolution | None = None
        self.occupied: Collection[str] = ()
        self._newest, self._jobs = newest, jobs
        self._detector: DepthDetector | None = None
        self._busy = False
        self._judged: tuple[View, View] | None = None

    @property
    def current(self) -> bool:
        survey = self.survey
        return survey is not None and (survey.config, survey.scene) == self._newest()

    @property
    def assessment(self) -> Assessment | None:
        return self.survey.assessment if self.survey else None

    def update(self, with_drawing: bool = False, with_resolution: bool = False) -> None:
        """Start the next job, if none is running. The cures come with the drawing."""
        survey = self.survey
        if self._busy:
            return
        if survey is None or not self.current:
            self._run(partial(_survey, *self._newest()), self._adopt)
        elif with_drawing and self.drawing is None and survey.detection:
            draw = partial(draw_way_in, survey.detection, DRAWING_SIZE_PX)
            self._run(draw, partial(setattr, self, "drawing"))
        elif with_drawing and self.cures is None:
            self._run(lambda: survey.cures, partial(setattr, self, "cures"))
        elif with_resolution and self.resolution is None and survey.assessment:
            self._run(partial(_resolution, survey.assessment), partial(setattr, self, "resolution"))

    def marked(self, view: View | None) -> View | None:
        """Return the same view, with the pixels that would intrude."""
        if not (view and self._detector and self.current) or view.frame.depth_mm is None:
            self.occupied = ()
            return view
        if self._judged is None or self._judged[0] is not view:
            findings = self._detector.examine(view.frame, view.frame.time_s).zones
            self._judged = view, replace(view, intrusion_mask=self._detector.mask)
            self.occupied = {name for name in findings if findings[name] is Finding.OCCUPIED}
        return self._judged[1]

    def _run(self, job: Callable[[], Any], keep: Callable[[Any], object]) -> None:
        def done(result: Any) -> None:
            self._busy = False
            keep(result)

        self._busy = True
        self._jobs.run(job, done)

    def _adopt(self, result: tuple[Survey, DepthDetector | None]) -> None:
        self.survey, self._detector = result
        self.drawing = self.cures = self.resolution = self._judged = None
        self.occupied = ()


def _survey(config: Config, scene: TaughtScene | None) -> tuple[Survey, DepthDetector | None]:
    survey = Survey(config, scene)
    # Compute these here, off the window's thread. The survey caches them.
    _ = survey.refusal, survey.risks, survey.figures
    usable = survey.assessment and survey.assessment.coverages and not survey.assessment.refusals
    return survey, DepthDetector(survey.assessment) if survey.assessment and usable else None


def _resolution(assessment: Assessment) -> Resolution:
    smallest_mm = {zone: assessment.smallest_object_mm(zone) for zone in assessment.rays}
    gap_mm = {zone: assessment.gap_mm(zone) for zone in assessment.rays}
    return Resolution(smallest_mm, gap_mm, assessment.resolution_mm)
