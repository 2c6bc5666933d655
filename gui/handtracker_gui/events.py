"""The events page: the journal's incidents, each with its clip and note, and the exports."""

import io
import time
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PyQt6.QtCore import QModelIndex, Qt, pyqtSlot
from PyQt6.QtGui import QHideEvent, QImage, QShowEvent
from PyQt6.QtWidgets import QHeaderView, QLineEdit, QTableView, QWidget

from handtracker.files import write_atomically
from handtracker.frames import Picture
from handtracker.history.clips import clip_marks
from handtracker.history.journal import (
    EVENT_COLUMNS,
    INCIDENT_COLUMNS,
    MAX_NOTE_LENGTH,
    journal_path,
    read_snapshot,
    set_note,
    write_csv,
)
from handtracker.history.report import write_report
from handtracker_gui import dialogs, language, theme
from handtracker_gui.background import JobQueue
from handtracker_gui.clip_player import ClipPlayer
from handtracker_gui.event_filters import FilterBar, Query
from handtracker_gui.event_table import (
    COLUMN_WIDTHS_PX,
    THUMBNAIL_PX,
    WHAT_COLUMN,
    EventRow,
    EventTable,
)
from handtracker_gui.language import as_message, localise, tr
from handtracker_gui.picture import PictureView
from handtracker_gui.qt import repeat
from handtracker_gui.session import Session
from handtracker_gui.widgets import Button, ElidedText, Text, card, column, row

SHOWN = 1000
REFRESH_MS = 1000
REREAD_S = 60  # an unchanged journal is read this often, as "the last hour" moves on
CLIP_FINISHED_S = 2  # show the snapshot until the clip has stopped growing for this long
REPORTED = timedelta(days=7)  # the report's period, if none is chosen


class _Reading(NamedTuple):
    """The rows that a query gave, and the state of the files at that time."""

    journal: Path
    query: Query
    version: object
    rows: list[EventRow]


class EventsPage(QWidget):
    """Lists the journal, and shows the chosen row's clip, details and note."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._is_reading = False
        self._newest: _Reading | None = None
        self._selected: EventRow | None = None
        self.model, self.table = EventTable(self._load_thumbnail), QTableView()
        self.filters = FilterBar()
        self.newer = Button("", self._show_newest, role="primary")
        self.export = Button(tr("Export CSV…"), self._ask_where)
        self.report = Button(tr("Save report…"), self._ask_where_to_report)
        self.snapshot, self.details = PictureView(theme.PANEL), Text(wrap=True)
        self.note, self.summary = QLineEdit(), ElidedText(role="caption")
        self._exports = JobQueue()  # a queue of their own, as exports take seconds
        self._exports.failed.connect(session.files.failed)
        theme.application().aboutToQuit.connect(self._exports.close)
        self.player = ClipPlayer(self.snapshot, session.files, self._exports)
        self.note.setMaxLength(MAX_NOTE_LENGTH)
        self.note.editingFinished.connect(self._save_note)
        self.filters.changed.connect(self.refresh)
        language.changed.connect(self._redraw)
        repeat(self.refresh, REFRESH_MS, self)
        self._set_up_table()
        self._lay_out()

    def showEvent(self, event: QShowEvent | None) -> None:
        self.refresh()
        self._select(self._selected)

    def hideEvent(self, event: QHideEvent | None) -> None:
        self._save_note()

    @pyqtSlot()
    def refresh(self) -> None:
        if self.isVisible() and not self._is_reading:
            self._is_reading = True
            read = partial(_read, self._path(), self.filters.query, self._newest)
            self._session.files.run(read, self._show, self._show_error)

    def _lay_out(self) -> None:
        foot = row(self.summary, self.newer, self.export, self.report)
        foot.setStretch(0, 1)
        self.newer.hide()
        self.details.setAlignment(Qt.AlignmentFlag.AlignTop)
        details = column(self.player, self.details, row(Text(tr("Note"), "caption"), self.note))
        details.setStretch(0, 1)
        layout = row()
        layout.addLayout(column(self.filters, self.table, foot), 3)
        layout.addWidget(card(details), 2)
        self.setLayout(layout)

    def _set_up_table(self) -> None:
        table = self.table
        table.setModel(self.model)
        table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        table.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        table.setAlternatingRowColors(True)
        table.setWordWrap(False)
        header, numbers = table.horizontalHeader(), table.verticalHeader()
        selection = table.selectionModel()
        assert header is not None and numbers is not None and selection
        numbers.hide()
        numbers.setDefaultSectionSize(THUMBNAIL_PX.height() + 4)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        for section, width_px in enumerate(COLUMN_WIDTHS_PX.values()):
            header.resizeSection(section, width_px)
        header.setSectionResizeMode(WHAT_COLUMN, QHeaderView.ResizeMode.Stretch)
        selection.currentRowChanged.connect(self._row_chosen)

    def _path(self) -> Path:
        return journal_path(self._session.path, self._session.config)

    def _show(self, reading: _Reading) -> None:
        """Show new rows. The list stays still while the user points at it or has scrolled it."""
        self._is_reading = False
        before, self._newest = self._newest, reading
        if before is None or (before.journal, before.query) != (reading.journal, reading.query):
            same_journal = before is not None and before.journal == reading.journal
            self.model.replace(reading.rows, same_journal)
            self.table.scrollToTop()
            if not (same_journal and self._selected and self._selected.event in self.model.events):
                self._select(None)
        elif self.table.underMouse() or self.table.rowAt(0) > 0:
            self.model.update_in_place(reading.rows)
        elif reading.rows != self.model.rows:
            self.model.replace(reading.rows)
        self._follow_selection()
        self._summarise(reading)
        if reading.query != self.filters.query:
            self.refresh()

    def _show_newest(self) -> None:
        if self._newest:
            self.model.replace(self._newest.rows)
            self.table.scrollToTop()
            self._follow_selection()
            self._summarise(self._newest)

    def _summarise(self, reading: _Reading) -> None:
        count = len(self.model.rows)
        if count == SHOWN:
            self.summary.say(tr("The newest {count}. The export has them all.", count=count))
        elif reading.query.listing.incidents:
            self.summary.say(tr("Incidents: {count}", count=count))
        else:
            self.summary.say(tr("Events: {count}", count=count))
        shown = {event.id for event in self.model.events}
        waiting = sum(each.event.id not in shown for each in reading.rows)
        self.newer.say(tr("Show {count} new", count=waiting))
        self.newer.setVisible(waiting > 0)

    def _show_error(self, error: Exception) -> None:
        self._is_reading = False
        self.summary.say(as_message(error))

    def _follow_selection(self) -> None:
        """Select the same row again after the list has changed, and update its details."""
        ids = [event.id for event in self.model.events]
        if self._selected and self._selected.event.id in ids:
            index = ids.index(self._selected.event.id)
            self.table.setAutoScroll(False)
            self.table.selectRow(index)
            self.table.setAutoScroll(True)
            self._update_selected(self.model.rows[index])

    def _row_chosen(self, index: QModelIndex) -> None:
        chosen = self.model.rows[index.row()] if index.isValid() else None
        if not (chosen and self._selected and chosen.event.id == self._selected.event.id):
            self._select(chosen)

    def _select(self, chosen: EventRow | None) -> None:
        self._save_note()
        self._selected = chosen
        self.note.setEnabled(chosen is not None)
        self.note.setText(chosen.event.note if chosen else "")
        self.details.say(*chosen.details if chosen else [tr("Choose a row to see more.")])
        self._show_pictures(chosen)

    def _update_selected(self, chosen: EventRow) -> None:
        before, self._selected = self._selected, chosen
        self.details.say(*chosen.details)
        if not self.note.hasFocus():
            self.note.setText(chosen.event.note)
        if before and (before.filmed is None) != (chosen.filmed is None):
            self._show_pictures(chosen)

    def _show_pictures(self, chosen: EventRow | None) -> None:
        def show(picture: Picture | None) -> None:
            if self._selected and self._selected.pictured == pictured:
                self.snapshot.show_picture(picture)

        self.player.clear()
        if chosen and chosen.filmed:
            self.player.show_clip(self._path(), chosen.filmed)
        elif chosen and (pictured := chosen.pictured):
            self._session.files.run(partial(_snapshot, self._path(), pictured.id), show)
        elif chosen:
            self.snapshot.show_notice(localise(tr("No snapshot")))

    def _load_thumbnail(self, event_id: int) -> None:
        show = partial(self.model.show_thumbnail, event_id)
        self._session.files.run(partial(_thumbnail, self._path(), event_id), show, lambda _: None)

    def _save_note(self) -> None:
        if self._selected and self._newest and self.note.isModified():
            self.note.setModified(False)
            save = partial(set_note, self._newest.journal, self._selected.event.id)
            self._session.files.run(partial(save, self.note.text()), lambda _: self.refresh())

    @pyqtSlot()
    def _redraw(self) -> None:
        self.model.replace(self.model.rows)
        self._follow_selection()
        self._show_pictures(self._selected)

    def _ask_where(self) -> None:
        name = "incidents" if self.filters.query.listing.incidents else "events"
        offered = self._session.path.with_name(f"{name}-{datetime.now():%Y%m%d}.csv")
        dialogs.choose_file(self, tr("Export CSV…"), offered, self._export, save=True)

    def _export(self, target: Path) -> None:
        path, query = self._path(), self.filters.query

        def export() -> None:
            text = io.StringIO(newline="")
            columns = INCIDENT_COLUMNS if query.listing.incidents else EVENT_COLUMNS
            write_csv(query.entries(path), text, columns)
            write_atomically(target, text.getvalue().encode("utf-8-sig"))

        self._save(export, target)

    def _ask_where_to_report(self) -> None:
        offered = self._session.path.with_name(f"report-{datetime.now():%Y%m%d}.html")
        dialogs.choose_file(self, tr("Save report…"), offered, self._report, save=True)

    def _report(self, target: Path) -> None:
        since, until = self.filters.query.period()
        since = since or datetime.now().astimezone() - REPORTED
        path, code = self._session.path, language.current_language()
        write = partial(write_report, path, target, since=since, until=until, language=code)
        self._save(write, target)

    def _save(self, write: Callable[[], object], target: Path) -> None:
        self._exports.run(write, lambda _: dialogs.tell(self, tr("Saved"), str(target)))


def _read(journal: Path, query: Query, last: _Reading | None) -> _Reading:
    """Read the rows, unless nothing has changed since the last reading."""
    marks = clip_marks(journal, finished_for_s=CLIP_FINISHED_S)
    written_ns = journal.stat().st_mtime_ns if journal.exists() else None
    version = written_ns, marks, time.monotonic() // REREAD_S
    if last and (last.journal, last.query, last.version) == (journal, query, version):
        return last
    rows = [EventRow.of(entry, marks) for entry in islice(query.entries(journal), SHOWN)]
    return _Reading(journal, query, version, rows)


def _snapshot(journal: Path, event_id: int) -> Picture | None:
    jpeg = read_snapshot(journal, event_id)
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR) if jpeg else None


def _thumbnail(journal: Path, event_id: int) -> QImage | None:
    image = QImage()
    if not image.loadFromData(read_snapshot(journal, event_id) or b""):
        return None
    smoothly = Qt.TransformationMode.SmoothTransformation
    return image.scaled(THUMBNAIL_PX, Qt.AspectRatioMode.KeepAspectRatio, smoothly)
