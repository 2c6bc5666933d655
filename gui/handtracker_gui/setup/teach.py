"""The page for teaching the empty scene, or the machine's cycle."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from PyQt6.QtWidgets import QProgressBar

from handtracker.cameras.watchdog import CameraUpdate
from handtracker.commissioning.confirming import Question, moved_view, scene_in_use
from handtracker.commissioning.teaching import (
    HandSeenError,
    Teaching,
    for_teaching,
    held_back_words,
    save_hand_picture,
    warnings_about,
)
from handtracker.config import Config, Zone
from handtracker.detectors.depth.learning import TEACHING_FRAMES
from handtracker.detectors.scene import TaughtScene, earlier_scenes, scene_path
from handtracker.errors import ConfigError
from handtracker_gui import dialogs
from handtracker_gui.language import as_message, tr
from handtracker_gui.session import Session
from handtracker_gui.setup.draft import Draft
from handtracker_gui.setup.preview import Preview
from handtracker_gui.setup.step import Step, panel
from handtracker_gui.setup.trial import MAX_WAITING_FRAMES, TrialControls
from handtracker_gui.views.camera_views import CameraViews
from handtracker_gui.widgets import (
    STRETCH,
    Button,
    ComboBox,
    ElidedText,
    Text,
    column,
    row,
    scrolling,
)
from handtracker_gui.wording import PlaceMarks


class TeachStep(Step):
    title = tr("Teach")

    def __init__(self, session: Session, draft: Draft, preview: Preview) -> None:
        super().__init__(session, draft, preview)
        self.camera_views = CameraViews()
        self.start = Button(tr("Teach now"), partial(self._begin, cycle=False), "primary")
        self.cycle = Button("", self._toggle_cycle)
        self.add = Button(tr("Add a cycle"), partial(self._begin, cycle=True, adds=True))
        self.trial = TrialControls(session.files, draft, preview, partial(setattr, self, "refused"))
        self.earlier = Button(tr("Earlier scene…"), self._offer_earlier)
        self.progress, self.result = QProgressBar(), Text(wrap=True)
        self.weakness = Text(wrap=True)
        self.progress.setTextVisible(False)
        # While frames are being gathered, this says whether they are of a cycle. Otherwise it is
        # None.
        self._of_cycle: bool | None = None
        self._teaching: Teaching | None = None
        self._add_to: TaughtScene | None = None
        self._sent = 0
        self._learning = False
        self._zones: tuple[Zone, ...] = ()
        advice = tr(
            "Take away hands and tools, and step out of the picture. Teach the machine at rest, or "
            "teach its cycle while it is moved in its set-up mode, under its own guards. You may "
            "load it between strokes. Anything else will count as an intruder."
        )
        buttons = row(self.start, self.cycle), row(self.add, self.trial.button, self.earlier)
        findings = scrolling(column(self.trial.count, self.result, self.weakness, STRETCH))
        parts = *buttons, self.progress, findings, self.camera_views.depth
        self.camera_views.depth.picture.setFixedHeight(100)
        self.setLayout(
            row(self.camera_views.camera, panel(tr("Teach the empty scene"), advice, *parts))
        )

    def lacking(self) -> str:
        if self.trial.running:
            return tr("The trial run is watching. Keep out of the picture.")
        if self._teaching and self._teaching.outsider:
            return tr("Teaching is paused until whatever reaches in has left the picture.")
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
        self.preview.listener, self._zones = self._gather, self.draft.own.zones
        self.trial.cancel()
        self._show_findings()
        self.earlier.setEnabled(bool(earlier_scenes(self._scene_path)))

    def leave(self) -> None:
        self._of_cycle = self._teaching = self.preview.listener = None
        self.trial.cancel()

    def tick(self) -> None:
        view = self.preview.view
        zones = self._zones if self.trial.running else ()
        self.camera_views.show(view, zones, self.draft.scene, notice=self.preview.problem)
        has_depth = view is not None and view.frame.depth_mm is not None
        if self.preview.problem:
            self._of_cycle = self._teaching = None
        frames = self._teaching.frames if self._teaching else 0
        if self._teaching and (self._teaching.complete or self.preview.ended):
            self._finish()
        may_start = has_depth and not self._busy and not self.trial.running
        self.trial.tick(may_start)
        texts = self.weakness, self.trial.count
        for text in texts:
            text.setVisible(bool(text.text()))
        # These texts need the room of the depth view.
        self.camera_views.depth.setVisible(not any(text.text() for text in texts))

        self.start.setEnabled(may_start)
        self.add.setEnabled(may_start and self.draft.scene is not None)
        self.cycle.setEnabled(may_start or bool(self._of_cycle and frames >= TEACHING_FRAMES))
        self.cycle.say(tr("End the cycle") if self._of_cycle else tr("Teach the cycle"))

        wanted = self._teaching.wanted_frames if self._teaching else TEACHING_FRAMES
        self.progress.setRange(0, wanted)
        if self._of_cycle is not None:  # a cycle has no fixed length, so the bar starts over
            self.progress.setValue(frames % wanted)
        else:
            self.progress.setValue(wanted if self.draft.scene or self._learning else 0)

        if view and not has_depth:
            self.result.say(tr("This camera has no depth, so there is nothing to teach."))
        elif self._busy:
            self.result.say()
        else:
            self.result.say(*_describe(self.draft.scene))

    @property
    def _busy(self) -> bool:
        return self._of_cycle is not None or self._learning

    @property
    def _scene_path(self) -> Path:
        return scene_path(self.draft.path, self.draft.camera)

    def _toggle_cycle(self) -> None:
        if self._of_cycle:
            self._finish()
        else:
            self._begin(cycle=True)

    def _begin(self, cycle: bool, adds: bool = False) -> None:
        self._of_cycle, self._teaching, self._sent, self.refused = cycle, None, 0, ""
        self._show_findings()
        self._add_to = self.draft.scene if adds else None
        self.trial.cancel()
        self.preview.restart(for_teaching(self.draft.settings, cycle))

    def _gather(self, update: CameraUpdate) -> None:
        info = self.preview.info
        if info is None or not (update.capture or update.tracking):
            return
        self.trial.gather(update, info)
        if self._of_cycle is None:
            return
        if self._teaching is None:
            self._teaching = Teaching(self.draft.own, info, self._of_cycle, add_to=self._add_to)
        teaching = self._teaching
        if self._sent < MAX_WAITING_FRAMES:
            self._sent += 1
            self.session.files.run(partial(teaching.add, update), self._count_off, self._failed)

    def _count_off(self, _: None) -> None:
        self._sent -= 1

    def _finish(self) -> None:
        teaching, self._teaching, self._of_cycle = self._teaching, None, None
        assert teaching
        self._learning = True
        self.session.files.run(
            partial(_review, teaching, self.draft.own, self.draft.scene, self._scene_path),
            partial(self._confirm, self.draft.camera),
            self._failed,
        )

    def _offer_earlier(self) -> None:
        paths = earlier_scenes(self._scene_path)
        choice = ComboBox({path: path.stem.partition("_")[2].replace("_", "  ") for path in paths})

        def load() -> None:
            taught = partial(self._taught, self.draft.camera)
            self.session.files.run(partial(TaughtScene.load, choice.value), taught)

        advice = tr("The present scene is kept too. Prove the zones again afterwards.")
        dialogs.ask(
            self, tr("Earlier scene…"), advice, [dialogs.CANCEL, (tr("OK"), load)], [choice]
        )

    def _confirm(self, camera: str, review: "_Review") -> None:
        question = review.question
        self._learning = False
        take = partial(self._taught, camera, review.scene, review.findings)
        if question is None:
            take()
            return
        answers = [(tr("Use it: I will check the zones"), take), (tr("Discard"), None)]
        heading = tr("Has the camera moved?")
        dialogs.ask(self, heading, as_message(question.words), answers, picture=question.picture)

    def _show_findings(self, findings: Sequence[str] = ()) -> None:
        marks = PlaceMarks()
        self.weakness.say(*map(marks.point_at, findings))
        self.camera_views.camera.marks = marks.boxes

    def _taught(self, camera: str, scene: TaughtScene, findings: Sequence[str] = ()) -> None:
        self.draft.teach(camera, scene)
        self._show_findings([*warnings_about(scene), *findings])

    def _failed(self, error: Exception) -> None:
        self._learning, self._of_cycle, self._teaching = False, None, None
        self.refused = as_message(error)
        if isinstance(error, HandSeenError):
            self.session.files.run(
                partial(save_hand_picture, error, self.draft.own, self._scene_path),
                partial(self._show_hand, error),
            )

    def _show_hand(self, error: HandSeenError, path: Path | None) -> None:
        saved_as = [ElidedText(tr("Saved as {path}", path=path), "caption")] if path else []
        answers = [(tr("OK"), None)]
        dialogs.ask(self, tr("Not taught"), as_message(error), answers, saved_as, error.picture)


class _Review(NamedTuple):
    scene: TaughtScene
    question: Question | None
    findings: list[str]


def _review(teaching: Teaching, config: Config, before: TaughtScene | None, path: Path) -> _Review:
    """Finish the teaching, and compare it with the scene that the zones were drawn on."""
    held_back = teaching.try_held_back()
    scene = teaching.finish()
    findings: list[str] = [*teaching.notes, *(held_back_words(held_back) if held_back else ())]
    if before is None or before.simulated != scene.simulated:
        before = scene_in_use(path, scene.simulated)
    return _Review(scene, moved_view(config, before, scene), findings)


def _describe(scene: TaughtScene | None) -> list[str]:
    if scene is None:
        return [tr("Not taught yet.")]
    if scene.bench is None:
        taught = tr("Taught. No flat bench was found, so zones take a distance from the camera.")
    else:
        taught = tr(
            "Taught. The bench is {distance_mm:.0f} mm away, seen at {tilt_deg:.0f}° from above.",
            distance_mm=scene.bench.distance_mm,
            tilt_deg=scene.bench.tilt_deg,
        )
    if scene.cycle:
        return [taught, tr("What moved is the machine's own space: see the map in Zones.")]
    return [taught]
