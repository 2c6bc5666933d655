"""Choose the camera."""

from functools import partial

from PyQt6.QtWidgets import QLineEdit

from handtracker_gui.language import Words, tr, translate
from handtracker_gui.session import Session
from handtracker_gui.setup.draft import Draft
from handtracker_gui.setup.preview import Preview
from handtracker_gui.setup.step import Step, panel
from handtracker_gui.views.sight import Sight
from handtracker_gui.widgets import STRETCH, Button, Choice, Text, form, row
from handtracker_gui.wording import MODES

SOURCES = {
    "rgb": tr("OAK camera"),
    "0": tr("Webcam"),
    "sim:bench": tr("Simulation"),
    "sim:press": tr("Simulated press"),
}


class CameraStep(Step):
    title = tr("Camera")

    def __init__(self, session: Session, draft: Draft, preview: Preview) -> None:
        super().__init__(session, draft, preview)
        self.sight = Sight()
        self.sources = {
            name: Button(words, partial(self._pick, name)) for name, words in SOURCES.items()
        }
        self.source, self.device = QLineEdit(), QLineEdit()
        self.mode = Choice({None: tr("Automatic"), **MODES})
        self.model = Choice(
            {"full": tr("Full: finds the most"), "lite": tr("Lite: for a slow computer")}
        )
        self.model.activated.connect(self._choose_model)
        self.found = Text(wrap=True)
        for signal in (
            self.source.editingFinished,
            self.device.editingFinished,
            self.mode.activated,
        ):
            signal.connect(self._apply)
        fields = form(
            (tr("Source"), self.source),
            (tr("Mode"), self.mode),
            (tr("Hand model"), self.model),
            (tr("Camera id or address"), self.device),
        )
        advice = tr(
            "Mount the camera firmly, with the hazard in the middle of the picture and room all "
            "around it. With one OAK camera on USB, leave its id empty."
        )
        buttons = [*self.sources.values()]
        parts = row(*buttons[:2]), row(*buttons[2:]), fields, self.found, STRETCH
        self.setLayout(row(self.sight.camera, panel(tr("Choose the camera"), advice, *parts)))

    def lacking(self) -> Words:
        return "" if self.preview.view else tr("Wait for the first picture.")

    def enter(self) -> None:
        super().enter()
        settings = self.draft.settings
        self.source.setText(settings.source)
        self.device.setText(settings.device)
        self.mode.value = settings.mode
        self.model.value = self.draft.config.camera.lm_model
        for name, button in self.sources.items():
            button.setCheckable(True)
            button.setChecked(name == settings.source)

    def tick(self) -> None:
        view, info = self.preview.view, self.preview.info
        self.sight.show(view, notice=self.preview.problem)
        if view is None or info is None:
            self.found.say()
            return
        width, height = view.frame.size_px
        picture = tr(
            "{width} × {height} pixels at {fps:.0f} FPS", width=width, height=height, fps=info.fps
        )
        depth = tr("It has depth, so zones can detect anything.")
        if not info.has_depth:
            depth = tr("It has no depth, so zones can detect bare hands only.")
        self.found.say(picture, depth, *map(translate, info.warnings))

    def _choose_model(self) -> None:
        self.draft.choose_model(self.model.value)
        self.enter()

    def _pick(self, source: str) -> None:
        self.source.setText(source)
        self.device.clear()
        self.mode.value = None
        self._apply()

    def _apply(self) -> None:
        settings = self.draft.settings
        chosen = self.source.text(), self.mode.value, self.device.text().strip() or None
        if chosen != (settings.source, settings.mode, settings.device):
            self.attempt(lambda: self.draft.choose_camera(*chosen))
        if self.isVisible():  # a field also finishes editing when the page is left
            self.enter()
