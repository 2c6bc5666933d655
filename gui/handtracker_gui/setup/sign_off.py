"""The page that shows the sign-off record, and saves it."""

from functools import partial
from pathlib import Path

from PyQt6.QtCore import QUrl
from PyQt6.QtGui import QDesktopServices
from PyQt6.QtWidgets import QLineEdit, QPlainTextEdit

from handtracker.history.report.sign_off_page import CAPTIONS, CAUTION, figures
from handtracker.history.sign_off import SignOffRecord
from handtracker.station.way_drawing import KEY
from handtracker_gui import theme
from handtracker_gui.language import as_message, current_language, localise, tr
from handtracker_gui.picture import PictureView
from handtracker_gui.session import Session
from handtracker_gui.setup.draft import Draft
from handtracker_gui.setup.preview import Preview
from handtracker_gui.setup.step import Step, panel
from handtracker_gui.widgets import Button, ElidedText, Text, card, column, form, row

KEY_WIDTH_PX = 380


class SignOffStep(Step):
    title = tr("Sign off")

    def __init__(self, session: Session, draft: Draft, preview: Preview) -> None:
        super().__init__(session, draft, preview)
        self.figures = [Text() for _ in CAPTIONS]
        self.too_near, self.saved_as = Text(role="problem", wrap=True), ElidedText(role="caption")
        self.drawing, self.key = PictureView(theme.BACKGROUND), Text(role="caption", wrap=True)
        self.by, self.notes = QLineEdit(), QPlainTextEdit()
        self.by.setMaxLength(100)
        self.save = Button(tr("Save the record"), self._save, "primary")
        self.print = Button(tr("Open the page to print"), self._open_page)
        self._page: Path | None = None  # once it is saved
        table = form(*zip(map(as_message, CAPTIONS), self.figures, strict=True))
        table.setHorizontalSpacing(30)
        table.setVerticalSpacing(2)
        heading = Text(tr("Commissioning record"), "heading")
        self.key.setFixedWidth(KEY_WIDTH_PX)
        summary = column(heading, table, self.too_near, row(self.drawing, self.key), spacing=4)
        summary.setStretch(3, 1)
        advice = tr(
            "The record is kept beside the config. It lapses if the config or scene changes."
        )
        fields = form((tr("Your name"), self.by), (tr("Notes"), self.notes))
        caution = Text(as_message(CAUTION), "caption", wrap=True)
        parts = caution, fields, row(self.save, self.print), self.saved_as
        self.setLayout(row(card(summary), panel(tr("Sign off"), advice, *parts)))

    def lacking(self) -> str:
        return "" if self._page else tr("Type your name, and save the record.")

    def enter(self) -> None:
        self._page = None
        self.saved_as.say()
        record = self._record()
        for text, words in zip(self.figures, figures(record), strict=True):
            text.say(as_message(words))
        self.too_near.say(*map(as_message, record.too_near))
        self.too_near.setVisible(bool(record.too_near))
        ways = record.ways_in.values()
        worst = (way for way in ways if way.detection_distance_mm == record.detection_distance_mm)
        way = next(worst, None)
        self.drawing.show_picture(way.drawing if way else None)
        self.drawing.show_notice("" if way else localise(tr("No hazard is marked")))
        self.key.say(as_message(KEY) if way else "")
        self.by.setFocus()

    def tick(self) -> None:
        self.save.setEnabled(bool(self.by.text().strip()) and not self._page)
        self.print.setEnabled(self._page is not None)

    def _record(self) -> SignOffRecord:
        assert self.draft.proving
        return self.draft.proving.record(
            self.by.text(), self.notes.toPlainText()[:10_000], self.draft.tested
        )

    def _save(self) -> None:
        assert self.draft.proving
        sign_off = partial(self.draft.proving.sign_off, self._record(), current_language())
        self.session.files.run(sign_off, self._show_saved)

    def _show_saved(self, paths: tuple[Path, Path]) -> None:
        path, self._page = paths
        self.saved_as.say(tr("Saved as {path}", path=Path(path.parent.name) / path.name))

    def _open_page(self) -> None:
        if self._page:
            QDesktopServices.openUrl(QUrl.fromLocalFile(str(self._page.absolute())))
