"""The page for choosing the camera, or several."""

from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from PyQt6.QtWidgets import QComboBox, QLineEdit

from handtracker.cameras.sources.names import is_real_oak, is_simulated
from handtracker.cameras.watchdog import attached_ids
from handtracker.config import Camera
from handtracker.config.cameras import MAX_CAMERAS
from handtracker.frames import Mode
from handtracker.history.clips import recordings_folder
from handtracker.station.cameras import swap_risk
from handtracker_gui import dialogs
from handtracker_gui.fields import TableForm
from handtracker_gui.language import as_message, localise, tr
from handtracker_gui.session import Session
from handtracker_gui.setup.doctor import DoctorDialog
from handtracker_gui.setup.draft import Draft
from handtracker_gui.setup.preview import Preview
from handtracker_gui.setup.step import Step, panel
from handtracker_gui.views.camera_views import CameraViews
from handtracker_gui.widgets import STRETCH, Button, Text, column, form, row

PANEL_PX = 440
SOURCES = {
    "rgb": tr("OAK camera"),
    "0": tr("Webcam"),
    "sim:bench": tr("Simulation"),
    "sim:press": tr("Simulated press"),
}
MAINS: dict[int, str] = {50: "50 Hz", 60: tr("60 Hz: Taiwan, the Americas")}


class CameraStep(Step):
    title = tr("Camera")

    def __init__(self, session: Session, draft: Draft, preview: Preview) -> None:
        super().__init__(session, draft, preview)
        self.camera_views, self.found = CameraViews(), Text(wrap=True)
        self.sources = {
            name: Button(words, partial(self._pick, name)) for name, words in SOURCES.items()
        }
        self.recording = Button(tr("Recording…"), self._ask_for_recording)
        self.add = Button(tr("Add a camera"), self._add)
        self.remove = Button(tr("Remove this camera"), self._remove)
        self.check = Button(tr("Check the camera…"), self._check)
        self.name, self.source, self.device = QLineEdit(), QLineEdit(), QLineEdit()
        self._attached = QComboBox()
        self._attached.setEditable(True)
        self._attached.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self._attached.setLineEdit(self.device)
        self.mains = TableForm(Camera, ["mains_hz"], {"mains_hz": MAINS})
        self.mains.edited.connect(lambda keys: self._tune("mains_hz", keys["mains_hz"]))
        self.name.editingFinished.connect(self._rename)
        for signal in (
            self.source.editingFinished,
            self.device.editingFinished,
            self._attached.activated,
        ):
            signal.connect(self._apply)
        self._lay_out()

    def lacking(self) -> str:
        if not self.preview.view:
            return tr("Wait for the first picture.")
        names = self.draft.config.camera_names
        so_far = names[: names.index(self.draft.camera) + 1]
        cameras = {name: self.draft.cameras[name] for name in so_far}
        return as_message(swap_risk(self.draft.config, cameras) or "")

    def enter(self) -> None:
        self._show()
        if is_real_oak(self.draft.settings.source):
            self.session.files.run(attached_ids, self._offer)

    def tick(self) -> None:
        view, info = self.preview.view, self.preview.info
        self.camera_views.show(view, notice=self.preview.problem)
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
        self.found.say(picture, depth, *map(as_message, info.warnings))

    def _lay_out(self) -> None:
        self._fields = form(
            (tr("Name"), self.name),
            (tr("Source"), self.source),
            (tr("Camera id or address"), self._attached),
        )
        advice = tr(
            "Mount the camera firmly, with the hazard in the middle of the picture and room all "
            "around it. With one OAK camera on USB, leave its id empty."
        )
        parts = self._fields, self.mains, self.check, STRETCH
        side = panel(tr("Choose the camera"), advice, *parts, width_px=PANEL_PX)
        tools = row(*self.sources.values(), self.recording, STRETCH)
        below = row(self.found, self.add, self.remove)
        below.setStretch(0, 1)
        self.setLayout(row(column(tools, self.camera_views.camera, below), side))

    def _show(self) -> None:
        super().enter()
        settings, cameras = self.draft.settings, self.draft.config.cameras
        self.name.setText(self.draft.camera)
        self.source.setText(settings.source)
        self.device.setText(settings.device)
        self.mains.show_table(self.draft.own.camera)
        for name, button in self.sources.items():
            button.setCheckable(True)
            button.setChecked(name == settings.source)
        self._fields.setRowVisible(self.name, bool(cameras))
        self.mains.setEnabled(is_real_oak(settings.source) or is_simulated(settings.source))
        self.add.setEnabled(len(cameras) < MAX_CAMERAS)
        self.remove.setVisible(len(cameras) > 1)

    def _offer(self, ids: list[str]) -> None:
        """Offer these OAKs. With several cameras, bind each to an id that no other has."""
        draft, typed = self.draft, self.device.text()
        self._attached.clear()
        self._attached.addItems(ids)
        self.device.setText(typed)
        free = (id_ for id_ in ids if all(row.device != id_ for row in draft.config.cameras))
        if (
            self.isVisible()
            and not typed
            and swap_risk(draft.config, {draft.camera: draft.settings})
        ):
            self.device.setText(next(free, ""))
            self._apply()

    def _add(self) -> None:
        draft, info = self.draft, self.preview.info
        if is_real_oak(draft.settings.source) and info and not draft.settings.device:
            draft.choose_camera(draft.settings.source, draft.settings.mode, info.device_id)
        self.attempt(
            lambda: draft.add_camera(f"{localise(self.title)} {number}" for number in count(1))
        )
        self.enter()

    def _remove(self) -> None:
        self.attempt(self.draft.remove_camera)
        self.enter()

    def _rename(self) -> None:
        if self.name.isModified():
            self.name.setModified(False)
            self.attempt(lambda: self.draft.rename_camera(self.name.text()))
            self.name.setText(self.draft.camera)

    def _tune(self, key: str, value: Any) -> None:
        self.attempt(lambda: self.draft.tune(key, value))
        self._show()

    def _check(self) -> None:
        self.preview.show(None)
        self.draft.path.parent.mkdir(parents=True, exist_ok=True)
        report = self.draft.path.with_suffix(".doctor.txt")
        DoctorDialog(self, self.session.devices, self.draft.settings, report, self._show).open()

    def _ask_for_recording(self) -> None:
        def pick(path: Path) -> None:
            self._pick(str(path))

        start = recordings_folder(self.draft.path) / "any.mcap"
        dialogs.choose_file(self, tr("Recording…"), start, pick)

    def _pick(self, source: str) -> None:
        # A simulated camera's networks run on this computer anyway: other modes only add delay.
        mode: Mode | None = "cpu" if is_simulated(source) else None
        self.attempt(lambda: self.draft.choose_camera(source, mode, None))
        self.enter()

    def _apply(self) -> None:
        settings = self.draft.settings
        source, device = self.source.text(), self.device.text().strip() or None
        if not self.isVisible():  # a field also finishes editing when the page is left
            return
        if (source, device) != (settings.source, settings.device):
            self.attempt(lambda: self.draft.choose_camera(source, settings.mode, device))
        self._show()
