"""The journal as a table, with filters, clips, snapshots and export."""

import io
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PyQt6.QtCore import QAbstractTableModel, QModelIndex, Qt, pyqtSlot
from PyQt6.QtGui import QColor, QShowEvent
from PyQt6.QtWidgets import QHeaderView, QLineEdit, QTableView, QWidget

from handtracker.files import write_atomically
from handtracker.frames import Picture
from handtracker.history.clips import clip_marks
from handtracker.history.journal import (
    Event,
    iter_events,
    journal_path,
    read_events,
    read_snapshot,
    write_csv,
)
from handtracker.history.report import write_report
from handtracker.safety.causes import Cause
from handtracker.wording import from_json
from handtracker_gui import dialogs, language, theme
from handtracker_gui.background import JobQueue
from handtracker_gui.banner import COLOURS
from handtracker_gui.clip_player import ClipPlayer
from handtracker_gui.language import Words, tr, translate
from handtracker_gui.picture import PictureView
from handtracker_gui.qt import repeat
from handtracker_gui.session import Session
from handtracker_gui.widgets import Button, Choice, Line, Text, card, column, row
from handtracker_gui.wording import (
    MODES,
    cause_and_cure,
    labelled,
    look_and_word,
    of_camera,
    sentences,
)

SHOWN = 1000
REFRESH_MS = 1000
COLUMNS = (tr("Time"), tr("State"), tr("What happened"), tr("Clip"), tr("Source"))
WIDTHS_PX = (145, 125, 0, 55, 90)
STATE_COLUMN, WHAT_COLUMN = 1, 2
REPORTED_H = 168  # where no period is chosen
KINDS = {
    "start": tr("The monitor started"),
    "state": tr("All zones are clear"),
    "reset": tr("Reset"),
    "camera": tr("Camera"),
    "notice": tr("Notice"),
    "end": tr("The monitor ended"),
}
FILTERS: dict[Words, dict[str, list[str]]] = {
    tr("All events"): {},
    tr("Stops"): {"kinds": ["state"], "states": ["stop"]},
    tr("Warnings"): {"kinds": ["state"], "states": ["warning"]},
    tr("Faults"): {"kinds": ["state"], "states": ["fault"]},
    tr("Muting"): {"kinds": ["state"], "states": ["muted"]},
    tr("Resets"): {"kinds": ["reset"]},
    tr("Camera"): {"kinds": ["camera"]},
    tr("Daily tests"): {"kinds": ["test"]},
}
PERIODS_H = {None: tr("Any time"), 1: tr("Last hour"), 24: tr("Last day"), 168: tr("Last week")}


class EventTable(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.events: list[Event] = []
        self.clips: dict[str, bool] = {}
        """Whether each clip that is still there is marked."""

    def replace(self, events: list[Event], clips: dict[str, bool]) -> None:
        self.beginResetModel()
        self.events, self.clips = events, clips
        self.endResetModel()

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.events)

    def columnCount(self, parent: QModelIndex | None = None) -> int:
        return len(COLUMNS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        shown = role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return str(COLUMNS[section]) if shown else None

    def data(self, index: QModelIndex, role: int = 0) -> Any:
        event, roles = self.events[index.row()], Qt.ItemDataRole
        look, word = _look_and_word(event)
        if role == roles.DisplayRole:
            time = f"{event.at:%Y-%m-%d %H:%M:%S}"
            clip = {None: "", False: "▶", True: "▶ ★"}[self.clips.get(event.clip)]
            return str((time, word, _story(event)[0], clip, _origin(event))[index.column()])
        if index.column() == STATE_COLUMN and role in (roles.BackgroundRole, roles.ForegroundRole):
            return QColor(COLOURS[look][role == roles.ForegroundRole])
        return None


class EventsPage(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._reading = False
        self._selected: Event | None = None
        self.model, self.table = EventTable(), QTableView()
        self.kind, self.period = Choice(dict(enumerate(FILTERS))), Choice(PERIODS_H)
        self.search = QLineEdit()
        self.export = Button(tr("Export CSV…"), self._ask_where)
        self.snapshot, self.details = PictureView(theme.PANEL), Text(wrap=True)
        self.report = Button(tr("Save report…"), self._ask_where_to_report)
        self._exports = JobQueue()  # they take seconds, which nothing else is to wait for
        self._exports.failed.connect(session.files.failed)
        theme.application().aboutToQuit.connect(self._exports.close)
        self.player = ClipPlayer(self.snapshot, session.files, self._exports)
        self.summary = Line(role="caption")
        self._set_up_table()
        for signal in (self.kind.activated, self.period.activated, self.search.textChanged):
            signal.connect(self.refresh)
        language.changed.connect(self._redraw)
        repeat(self.refresh, REFRESH_MS, self)

        filters = row(self.kind, self.period, Text(tr("Zone name"), "caption"), self.search)
        foot = row(self.summary, self.export, self.report)
        foot.setStretch(0, 1)
        self.details.setAlignment(Qt.AlignmentFlag.AlignTop)
        details = column()
        details.addWidget(self.player, 1)
        details.addWidget(self.details)
        layout = row()
        layout.addLayout(column(filters, self.table, foot), 8)
        layout.addWidget(card(details), 7)
        self.setLayout(layout)

    def showEvent(self, event: QShowEvent | None) -> None:
        self.refresh()
        self._select(self._selected)

    @pyqtSlot()
    def refresh(self) -> None:
        if self.isVisible() and not self._reading:
            self._reading = True
            path, query = self._path(), self._query()
            self._session.files.run(
                lambda: (read_events(path, limit=SHOWN, **query), clip_marks(path)),
                lambda found: self._show(*found),
                self._show_error,
            )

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
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        for section, width_px in enumerate(WIDTHS_PX):
            header.resizeSection(section, width_px)
        header.setSectionResizeMode(WHAT_COLUMN, QHeaderView.ResizeMode.Stretch)
        selection.currentRowChanged.connect(
            lambda index: self._select(self.model.events[index.row()] if index.isValid() else None)
        )

    def _path(self) -> Path:
        return journal_path(self._session.path, self._session.config)

    def _query(self) -> dict[str, Any]:
        hours = self.period.value
        return {
            "since": hours and datetime.now().astimezone() - timedelta(hours=hours),
            "text": self.search.text().strip(),
            **list(FILTERS.values())[self.kind.value],
        }

    def _show(self, events: list[Event], clips: dict[str, bool]) -> None:
        self._reading = False
        more = tr("The newest {count} events. The export has them all.", count=SHOWN)
        self.summary.say(more if len(events) == SHOWN else tr("Events: {count}", count=len(events)))
        if (events, clips) != (self.model.events, self.model.clips):
            self._fill(events, clips)

    def _fill(self, events: list[Event], clips: dict[str, bool]) -> None:
        self.model.replace(events, clips)
        if self._selected in events and (selection := self.table.selectionModel()):
            # Selected but not made current, which would scroll the table back to it.
            flags = selection.SelectionFlag.Select | selection.SelectionFlag.Rows
            selection.select(self.model.index(events.index(self._selected), 0), flags)

    def _show_error(self, error: Exception) -> None:
        self._reading = False
        self.summary.say(translate(error))

    def _select(self, event: Event | None) -> None:
        self._selected = event
        self.player.clear()
        self.snapshot.show_notice("" if event and event.has_snapshot else str(tr("No snapshot")))
        self.details.say(*_details(event) if event else [tr("Choose an event to see more.")])
        if event and event.clip in self.model.clips:
            self.player.show_clip(self._path(), event)
        elif event and event.has_snapshot:
            read = partial(_snapshot, self._path(), event)
            self._session.files.run(read, partial(self._show_snapshot, event))

    def _show_snapshot(self, event: Event, picture: Picture | None) -> None:
        if event is self._selected:
            self.snapshot.show_picture(picture)

    @pyqtSlot()
    def _redraw(self) -> None:
        self._fill(self.model.events, self.model.clips)
        self._select(self._selected)

    def _ask_where(self) -> None:
        offered = self._session.path.with_name(f"events-{datetime.now():%Y%m%d}.csv")
        dialogs.choose_file(self, tr("Export CSV…"), offered, self._export, save=True)

    def _export(self, target: Path) -> None:
        path, query = self._path(), self._query()

        def export() -> None:
            text = io.StringIO(newline="")
            write_csv(iter_events(path, **query), text)
            write_atomically(target, text.getvalue().encode("utf-8-sig"))

        self._save(export, target)

    def _ask_where_to_report(self) -> None:
        offered = self._session.path.with_name(f"report-{datetime.now():%Y%m%d}.html")
        dialogs.choose_file(self, tr("Save report…"), offered, self._report, save=True)

    def _report(self, target: Path) -> None:
        since = datetime.now().astimezone() - timedelta(hours=self.period.value or REPORTED_H)
        path, code = self._session.path, language.current_language()
        self._save(partial(write_report, path, target, since=since, language=code), target)

    def _save(self, write: Callable[[], object], target: Path) -> None:
        self._exports.run(write, lambda _: dialogs.tell(self, tr("Saved"), str(target)))


def _look_and_word(event: Event) -> tuple[str, Words]:
    if event.kind == "test":
        return (event.state, tr("PASSED")) if event.state == "clear" else ("fault", tr("FAILED"))
    if event.kind in ("end", "tally", "config"):
        return "idle", ""
    return look_and_word(event.state, event.causes)


def _story(event: Event) -> list[Words]:
    """What happened, the main thing first, and then what to do."""
    if event.kind not in KINDS:
        return [translate(event.summary)]
    if event.kind == "camera" and event.report:
        text = from_json(event.report.get("wording")) or event.report["text"]
        return [of_camera(event.camera, translate(text)), translate(event.report["advice"])]
    # A later version may have written causes that this one does not know.
    told = [cause_and_cure(known) if (known := Cause.parse(c)) else (c, "") for c in event.causes]
    if event.kind not in ("state", "notice") or not told:
        return [KINDS[event.kind]]
    return [*told[0], *(sentences(*other) for other in told[1:])]


def _origin(event: Event) -> Words:
    return tr("Replay") if event.replay else tr("Simulation") if event.simulated else tr("Camera")


def _details(event: Event) -> list[Words]:
    # By the device, in its own words.
    said = event.report["detail"] if event.kind == "camera" and event.report else ""
    if event.kind == "end" or "output_failed" in event.causes:
        said = event.detail
    distance = "—" if event.nearest_mm is None else f"{event.nearest_mm:.0f} mm"
    return [
        *_story(event),
        labelled(tr("Nearest distance"), distance),
        labelled(tr("Mode"), MODES.get(event.mode, event.mode)),
        labelled(tr("Config checksum"), event.config_checksum),
        translate(said[:200]),
    ]


def _snapshot(path: Path, event: Event) -> Picture | None:
    jpeg = read_snapshot(path, event.id)
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR) if jpeg else None
