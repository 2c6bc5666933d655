"""Step 2: teach the empty scene."""

from dataclasses import replace

from PyQt6.QtWidgets import QProgressBar

from handtracker.detectors.depth.learning import SETTLING_FRAMES, TEACHING_FRAMES, learn
from handtracker.detectors.picture.health import PictureHealth
from handtracker.detectors.scene import TaughtScene
from handtracker.errors import ConfigError
from handtracker.frames import Frame
from handtracker.sources.names import is_simulated
from handtracker_gui.language import Words, tr, translate
from handtracker_gui.session import Session
from handtracker_gui.setup.draft import Draft
from handtracker_gui.setup.preview import Preview
from handtracker_gui.setup.step import Step, panel
from handtracker_gui.views.sight import Sight
from handtracker_gui.widgets import STRETCH, Button, Text, row


class TeachStep(Step):
    title = tr("Teach")

    def __init__(self, session: Session, draft: Draft, preview: Preview) -> None:
        super().__init__(session, draft, preview)
        self.sight = Sight()
        self.start = Button(tr("Teach now"), self._start, "primary")
        self.progress, self.result = QProgressBar(), Text(wrap=True)
        self.weakness = Text(wrap=True)
        self.progress.setRange(0, TEACHING_FRAMES)
        self.progress.setTextVisible(False)
        self._frames: list[Frame] | None = None
        self._learning = False
        advice = tr(
            "Put the machine at rest, take away hands, tools and workpieces, and step out of the "
            "picture. Anything that differs from this scene will count as an intruder."
        )
        parts = self.start, self.progress, self.result, self.weakness, STRETCH, self.sight.depth
        self.sight.depth.picture.setFixedHeight(190)
        self.setLayout(row(self.sight.camera, panel(tr("Teach the empty scene"), advice, *parts)))

    def lacking(self) -> Words:
        if self._frames is not None or self._learning:
            return tr("Teaching. Keep out of the picture.")
        info, view, scene = self.preview.info, self.preview.view, self.draft.scene
        if info and not info.has_depth:
            return ""
        if scene and info and view:
            try:
                scene.check_camera(view.frame, info.device_id)
            except ConfigError:
                return tr("The scene was taught with another camera. Teach it again.")
        return "" if scene else tr("Teach the empty scene.")

    def enter(self) -> None:
        settings = self.draft.settings
        if is_simulated(settings.source):
            settings = replace(settings, empty_scene=True, track_hands=False)
        self.preview.show(settings)

    def leave(self) -> None:
        self._frames = None

    def tick(self) -> None:
        view = self.preview.view
        self.sight.show(view, scene=self.draft.scene, notice=self.preview.problem)
        has_depth = view is not None and view.frame.depth_mm is not None
        if self.preview.problem:
            self._frames = None
        if view and self._frames is not None:
            self._collect(view.frame, self._frames)
        busy = self._frames is not None or self._learning
        self.start.setEnabled(has_depth and not busy)
        if not busy:
            self.progress.setValue(TEACHING_FRAMES if self.draft.scene else 0)
        if view and not has_depth:
            self.result.say(tr("This camera has no depth, so there is nothing to teach."))
        else:
            self.result.say("" if busy else _describe(self.draft.scene))

    def _start(self) -> None:
        self._frames, self.refused = [], ""
        self.weakness.say()

    def _collect(self, frame: Frame, frames: list[Frame]) -> None:
        info = self.preview.info
        settling = info is None or (info.live and frame.index < SETTLING_FRAMES)
        if info is None or settling or (frames and frames[-1] is frame):
            return
        frames.append(frame)
        self.progress.setValue(len(frames))
        if len(frames) == TEACHING_FRAMES:
            self._frames, self._learning = None, True
            self.session.files.run(
                lambda: learn(frames, info.device_id), self._taught, self._failed
            )

    def _taught(self, scene: TaughtScene) -> None:
        self._learning = False
        self.draft.teach(scene)
        self.weakness.say(translate(PictureHealth(scene).weakness() or ""))

    def _failed(self, error: Exception) -> None:
        self._learning, self.refused = False, translate(error)


def _describe(scene: TaughtScene | None) -> Words:
    if scene is None:
        return tr("Not taught yet.")
    if scene.bench is None:
        return tr("Taught. No flat bench was found, so zones take a distance from the camera.")
    return tr(
        "Taught. The bench is {distance_mm:.0f} mm away, seen at {tilt_deg:.0f}° from above.",
        distance_mm=scene.bench.distance_mm,
        tilt_deg=scene.bench.tilt_deg,
    )
