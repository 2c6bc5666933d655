"""The doctor in a dialog, for those who have no terminal."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QFontDatabase
from PyQt6.QtWidgets import QDialog, QPlainTextEdit, QWidget

from handtracker.commissioning.doctor import Check, Doctor
from handtracker.settings import CameraSettings
from handtracker_gui.background import JobQueue
from handtracker_gui.language import as_message, localise, tr
from handtracker_gui.widgets import Button, ElidedText, column, row


class DoctorDialog(QDialog):
    """Shows each of the doctor's checks as it is made. `done` is called when the dialog closes.

    The checks run in the `devices` queue, so that they take turns with other users of the camera.
    """

    def __init__(
        self,
        parent: QWidget,
        devices: JobQueue,
        settings: CameraSettings,
        report: Path,
        done: Callable[[], object],
    ) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(localise(tr("Check the camera…")))
        self.findings, self.state = QPlainTextEdit(), ElidedText(tr("Checking…"), "caption")
        self.findings.setReadOnly(True)
        self.findings.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        layout = column(self.findings, row(self.state, Button(tr("OK"), self.close)))
        layout.setContentsMargins(12, 12, 12, 12)
        self.setLayout(layout)
        self.resize(960, 520)
        self._devices, self._closed = devices, False
        self._doctor = Doctor(replace(settings, mode=None), report)  # with no mode, it tries all
        self._checks = self._doctor.examine()
        self.finished.connect(self._stop)
        self.finished.connect(lambda: done())
        self._make_next_check()

    def _make_next_check(self) -> None:
        self._devices.run(partial(next, self._checks, None), self._show_check, self._show_error)

    def _show_check(self, check: Check | None) -> None:
        if self._closed:
            return
        if check:
            self.findings.appendPlainText(str(check))
            self._make_next_check()
        else:
            self._devices.run(self._doctor.write_report, self._show_report, self._show_error)

    def _show_report(self, _: None) -> None:
        if not self._closed:
            self.state.say(tr("Saved as {path}", path=self._doctor.report))

    def _show_error(self, error: Exception) -> None:
        if not self._closed:
            self.state.say(as_message(error))

    def _stop(self) -> None:
        self._closed = True
        self._devices.run(self._checks.close)
