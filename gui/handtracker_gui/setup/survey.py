"""Live feedback on the zones being edited: what depth resolves in them, and what is in them now."""

from collections.abc import Collection

from handtracker.config import Config
from handtracker.detectors.depth.detector import DepthDetector
from handtracker.detectors.depth.teaching import Report, assess
from handtracker.detectors.scene import TaughtScene
from handtracker.monitor.status import View
from handtracker_gui.background import JobQueue
from handtracker_gui.setup.draft import Draft


class Survey:
    """One assessment at a time, always of the newest draft, however fast the mouse moves."""

    def __init__(self, draft: Draft, jobs: JobQueue) -> None:
        self.report: Report | None = None
        self.occupied: Collection[str] = ()
        self._draft, self._jobs = draft, jobs
        self._detector: DepthDetector | None = None
        self._of: tuple[Config, TaughtScene | None] | None = None
        self._running = False
        self._judged: tuple[View, View] | None = None

    @property
    def current(self) -> bool:
        return not self._running and self._of == (self._draft.config, self._draft.scene)

    def update(self) -> None:
        if self._running or self.current:
            return
        self._of = config, scene = self._draft.config, self._draft.scene
        self._detector, self._judged, self.occupied = None, None, ()
        if scene is None:
            self.report = None
        else:
            self._running = True
            self._jobs.run(lambda: _assess(config, scene), self._done)

    def marked(self, view: View | None) -> View | None:
        """The same view, with the pixels that would intrude."""
        if view is None or self._detector is None or view.frame.depth_mm is None:
            return view
        if self._judged is None or self._judged[0] is not view:
            intrusion = self._detector.judge(view.frame)
            self._judged, self.occupied = (
                (view, View(view.frame, intrusion.mask)),
                intrusion.occupied,
            )
        return self._judged[1]

    def _done(self, result: tuple[Report, DepthDetector | None]) -> None:
        self._running = False
        self.report, self._detector = result


def _assess(config: Config, scene: TaughtScene) -> tuple[Report, DepthDetector | None]:
    report = assess(config, scene)
    return report, None if report.refusals else DepthDetector(config, scene)
