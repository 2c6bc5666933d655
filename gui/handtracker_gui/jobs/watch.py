"""The page of the job "watch hands": the picture, with each hand's side, gesture and distance."""

from collections.abc import Callable
from dataclasses import replace

from PyQt6.QtWidgets import QWidget

from handtracker.cameras.sources.names import is_simulated
from handtracker.drawing.overlay import Overlay
from handtracker.drawing.rate import FrameRate
from handtracker.station.status import View
from handtracker_gui.banner import Message
from handtracker_gui.language import localise, tr
from handtracker_gui.picture import PictureView
from handtracker_gui.session import Session
from handtracker_gui.setup.camera import SOURCES
from handtracker_gui.setup.preview import Preview
from handtracker_gui.widgets import STRETCH, Button, ComboBox, Text, column, row


def source_choice(source: str) -> ComboBox:
    """Return a list of the usual sources, with this one in it and chosen."""
    options: dict[str, str] = {name: SOURCES[name] for name in ("rgb", "0", "sim:bench")}
    choice = ComboBox({source: source} | options)
    choice.value = source
    return choice


class WatchPage(QWidget):
    """Shows a camera's picture with its tracked hands."""

    def __init__(self, session: Session, back: Callable[[], None]) -> None:
        super().__init__()
        self._settings = next(iter(session.cameras.values()))
        self.preview, self.picture = Preview(session.devices), PictureView()
        self.source = source_choice(self._settings.source)
        self.source.activated.connect(self._open_source)
        self.back = Button(tr("Choose another job"), back)
        self._overlay, self._rate = Overlay(show_gesture=True), FrameRate()
        self._shown: View | None = None
        bar = row(Text(tr("Source"), "caption"), self.source, STRETCH, self.back)
        self.setLayout(column(self.picture, bar))
        self.preview.show(self._settings)

    def message(self) -> Message:
        hands = len(self._shown.frame.hands) if self._shown else 0
        count = tr("Hands in view: {count}", count=hands)
        return Message("idle", tr("WATCHING"), count, has_permit=False)

    def tick(self) -> None:
        self.preview.poll()
        view = self.preview.view
        if view is not self._shown:
            self._shown = view
            self._show(view)
        self.picture.show_notice(
            localise(self.preview.problem or ("" if view else tr("No picture yet")))
        )

    def end(self) -> None:
        self.preview.show(None)

    def _show(self, view: View | None) -> None:
        if view is None:
            self.picture.show_picture(None)
            return
        self._rate.count_frame()
        picture = self._overlay.annotated(view.frame)
        self._overlay.stamp(picture, self._rate.recent, is_simulated(self.source.value))
        self.picture.show_picture(picture)

    def _open_source(self) -> None:
        self.preview.show(replace(self._settings, source=self.source.value, mode=None))
