"""Teaching the empty scene, or the machine's cycle."""

from functools import partial

from PyQt6.QtWidgets import QProgressBar

from handtracker.cameras.sources.names import is_file, is_simulated
from handtracker.cameras.watchdog import CameraUpdate
from handtracker.commissioning.teaching import Lesson, for_teaching
from handtracker.detectors.depth.learning import TEACHING_FRAMES
from handtracker.detectors.picture.health import PictureHealth
from handtracker.detectors.scene import TaughtScene, earlier_scenes, scene_path
from handtracker.errors import ConfigError
from handtracker_gui import dialogs
from handtracker_gui.language import Words, tr, translate
from handtracker_gui.session import Session
from handtracker_gui.setup.draft import Draft
from handtracker_gui.setup.preview import Preview
from handtracker_gui.setup.step import Step, panel
from handtracker_gui.views.sight import Sight
from handtracker_gui.widgets import STRETCH, Button, Choice, Text, row

MAX_WAITING_FRAMES = 60


class TeachStep(Step):
    title = tr("Teach")

    def __init__(self, session: Session, draft: Draft, preview: Preview) -> None:
        super().__init__(session, draft, preview)
        self.sight = Sight()
        self.start = Button(tr("Teach now"), partial(self._begin, cycle=False), "primary")
        self.cycle = Button("", self._toggle_cycle)
        self.earlier = Button(tr("Earlier scene…"), self._offer_earlier)
        self.progress, self.result = QProgressBar(), Text(wrap=True)
        self.weakness = Text(wrap=True)
        self.progress.setRange(0, TEACHING_FRAMES)
        self.progress.setTextVisible(False)
        self._of_cycle: bool | None = None  # while frames are being gathered
        self._lesson: Lesson | None = None
        self._sent = 0
        self._learning = False
        advice = tr(
            "Take away hands and tools, and step out of the picture. Teach the machine at rest, or "
            "teach its cycle while it runs several times. Anything else will count as an intruder."
        )
        buttons = row(self.start, self.cycle, self.earlier)
        parts = buttons, self.progress, self.result, self.weakness, STRETCH, self.sight.depth
        self.sight.depth.picture.setFixedHeight(170)
        self.setLayout(row(self.sight.camera, panel(tr("Teach the empty scene"), advice, *parts)))

    def lacking(self) -> Words:
        if self._busy:
            return tr("Teaching. Keep out of the picture.")
        info, view, scene = self.preview.info, self.preview.view, self.draft.scene
        if info and not info.has_depth:
            return ""
        if scene and info and view:
            try:
                scene.check_camera(view.frame, info.device_id, info.stereo)
            except ConfigError:
                return tr("The scene was taught with another camera. Teach it again.")
        return "" if scene else tr("Teach the empty scene.")

    def enter(self) -> None:
        self.preview.show(for_teaching(self.draft.settings, cycle=False))
        self.preview.listener = self._gather
        self.weakness.say()
        self.earlier.setEnabled(
            bool(earlier_scenes(scene_path(self.draft.path, self.draft.camera)))
        )

    def leave(self) -> None:
        self._of_cycle = self._lesson = self.preview.listener = None

    def tick(self) -> None:
        view = self.preview.view
        self.sight.show(view, scene=self.draft.scene, notice=self.preview.problem)
        has_depth = view is not None and view.frame.depth_mm is not None
        if self.preview.problem:
            self._of_cycle = self._lesson = None
        frames = self._lesson.frames if self._lesson else 0
        enough = self._of_cycle is False and frames >= TEACHING_FRAMES
        if enough or (self._lesson and self.preview.ended):
            self._finish()
        self.start.setEnabled(has_depth and not self._busy)
        self.cycle.setEnabled(frames >= TEACHING_FRAMES if self._busy else has_depth)
        self.cycle.say(tr("End the cycle") if self._of_cycle else tr("Teach the cycle"))
        idle = TEACHING_FRAMES if self.draft.scene or self._learning else 0
        self.progress.setValue(idle if self._of_cycle is None else frames % TEACHING_FRAMES)
        if view and not has_depth:
            self.result.say(tr("This camera has no depth, so there is nothing to teach."))
        else:
            self.result.say(*() if self._busy else _describe(self.draft.scene))

    @property
    def _busy(self) -> bool:
        return self._of_cycle is not None or self._learning

    def _toggle_cycle(self) -> None:
        if self._of_cycle:
            self._finish()
        else:
            self._begin(cycle=True)

    def _begin(self, cycle: bool) -> None:
        self._of_cycle, self._lesson, self._sent, self.refused = cycle, None, 0, ""
        self.weakness.say()
        if is_simulated(self.draft.settings.source):
            self.preview.show(for_teaching(self.draft.settings, cycle))
        elif is_file(self.draft.settings.source):
            self.preview.rewind()

    def _gather(self, news: CameraUpdate) -> None:
        info = self.preview.info
        if self._of_cycle is None or info is None or not (news.capture or news.tracking):
            return
        self._lesson = lesson = self._lesson or Lesson(self.draft.own, info, self._of_cycle)
        if self._sent < MAX_WAITING_FRAMES:
            self._sent += 1
            self.session.files.run(partial(lesson.add, news), self._count_off, self._failed)

    def _count_off(self, _: None) -> None:
        self._sent -= 1

    def _finish(self) -> None:
        lesson, self._lesson, self._of_cycle = self._lesson, None, None
        assert lesson
        self._learning = True
        self.session.files.run(
            lesson.finish, partial(self._taught, self.draft.camera), self._failed
        )

    def _offer_earlier(self) -> None:
        paths = earlier_scenes(scene_path(self.draft.path, self.draft.camera))
        choice = Choice({path: path.stem.partition("_")[2].replace("_", "  ") for path in paths})

        def load() -> None:
            taught = partial(self._taught, self.draft.camera)
            self.session.files.run(partial(TaughtScene.load, choice.value), taught)

        advice = tr("The present scene is kept too. Prove the zones again afterwards.")
        dialogs.ask(
            self, tr("Earlier scene…"), advice, [dialogs.CANCEL, (tr("OK"), load)], [choice]
        )

    def _taught(self, camera: str, scene: TaughtScene) -> None:
        self._learning = False
        self.draft.teach(camera, scene)
        self.weakness.say(translate(PictureHealth(scene).weakness() or ""))

    def _failed(self, error: Exception) -> None:
        self._learning, self._of_cycle, self._lesson = False, None, None
        self.refused = translate(error)


def _describe(scene: TaughtScene | None) -> list[Words]:
    if scene is None:
        return [tr("Not taught yet.")]
    own: list[Words] = [tr("What moved is the machine's own space: see the map in Zones.")]
    if scene.bench is None:
        taught = tr("Taught. No flat bench was found, so zones take a distance from the camera.")
    else:
        taught = tr(
            "Taught. The bench is {distance_mm:.0f} mm away, seen at {tilt_deg:.0f}° from above.",
            distance_mm=scene.bench.distance_mm,
            tilt_deg=scene.bench.tilt_deg,
        )
    return [taught, *own * scene.cycle]
