"""Live feedback on the zones being edited: what depth resolves in them, and what is in them now."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from handtracker.config import Config
from handtracker.detectors.depth.detector import DepthDetector
from handtracker.detectors.depth.teaching import Report
from handtracker.detectors.scene import TaughtScene
from handtracker.safety.evidence import Finding
from handtracker.station.status import View
from handtracker.station.survey import Survey
from handtracker_gui.background import JobQueue
from handtracker_gui.setup.draft import Draft


@dataclass(frozen=True)
class Details:
    """What takes many trials of each zone, and so waits until the mouse has come to rest."""

    smallest_mm: Mapping[str, float | None]
    resolution_mm: NDArray[Any]


class LiveSurvey:
    """One `Survey` at a time, always of the newest draft, however fast the mouse moves."""

    def __init__(
        self, draft: Draft, jobs: JobQueue, detailed: bool = False, camera: str | None = None
    ) -> None:
        """Of that `camera` or, by default, of whichever is being worked on."""
        self._camera = camera
        self.survey: Survey | None = None
        self.details: Details | None = None
        self.occupied: Collection[str] = ()
        self._draft, self._jobs, self._detailed = draft, jobs, detailed
        self._detector: DepthDetector | None = None
        self._of: tuple[Config, TaughtScene | None] | None = None
        self._surveying = self._detailing = False
        self._judged: tuple[View, View] | None = None

    @property
    def current(self) -> bool:
        return not self._surveying and self._of == self._wanted

    @property
    def _wanted(self) -> tuple[Config, TaughtScene | None]:
        camera = self._draft.camera if self._camera is None else self._camera
        return self._draft.owns[camera], self._draft.scenes[camera]

    @property
    def report(self) -> Report | None:
        return self.survey.report if self.survey else None

    def update(self) -> None:
        if self._surveying or self._detailing:
            return
        if not self.current:
            self._of = config, scene = self._wanted
            self._detector, self._judged, self.occupied, self.details = None, None, (), None
            self._surveying = True
            self._jobs.run(lambda: _survey(config, scene), self._surveyed)
        elif self._detailed and self.details is None and (survey := self.survey) and survey.report:
            self._detailing = True
            self._jobs.run(lambda: _detail(survey), self._keep_details)

    def marked(self, view: View | None) -> View | None:
        """The same view, with the pixels that would intrude."""
        if not (view and self._detector and self.current) or view.frame.depth_mm is None:
            return view
        if self._judged is None or self._judged[0] is not view:
            findings = self._detector.examine(view.frame, view.frame.time_s).zones
            self._judged = view, View(view.frame, self._detector.mask)
            self.occupied = {name for name in findings if findings[name] is Finding.OCCUPIED}
        return self._judged[1]

    def _surveyed(self, result: tuple[Survey, DepthDetector | None]) -> None:
        self._surveying = False
        self.survey, self._detector = result

    def _keep_details(self, details: Details) -> None:
        self._detailing, self.details = False, details


def _survey(config: Config, scene: TaughtScene | None) -> tuple[Survey, DepthDetector | None]:
    survey = Survey(config, scene)
    _ = survey.refusal, survey.risks, survey.distance()  # cached
    usable = survey.report and survey.report.coverages and not survey.report.refusals
    return survey, DepthDetector(survey.report) if survey.report and usable else None


def _detail(survey: Survey) -> Details:
    report, _ = survey.report, survey.cures  # cached
    assert report
    return Details({z: report.smallest_object_mm(z) for z in report.rays}, report.resolution_mm)
