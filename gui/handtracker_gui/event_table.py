"""The table of the events page. Each row is an incident or a single event."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from PyQt6.QtCore import QAbstractTableModel, QModelIndex, QSize, Qt
from PyQt6.QtGui import QColor, QImage

from handtracker.history.journal import Event, Incident, format_duration
from handtracker.safety.causes import Cause
from handtracker.wording import from_json
from handtracker_gui import theme
from handtracker_gui.banner import COLOURS
from handtracker_gui.language import as_message, localise, tr
from handtracker_gui.wording import (
    MODES,
    cause_and_cure,
    labelled,
    look_and_word,
    of_camera,
    sentences,
)

THUMBNAIL_PX = QSize(80, 45)
COLUMN_WIDTHS_PX = {
    tr("ID"): 60,
    tr("Picture"): 88,
    tr("Time"): 95,
    tr("Duration"): 85,
    tr("State"): 115,
    tr("What happened"): 0,
    tr("Clip"): 50,
}
PICTURE_COLUMN, STATE_COLUMN, WHAT_COLUMN, CLIP_COLUMN = 1, 4, 5, 6
MOST_CAUSES = 4  # in the details, where the picture needs the room
KINDS = {
    "start": tr("The monitor started"),
    "state": tr("All zones are clear"),
    "reset": tr("Reset"),
    "camera": tr("Camera"),
    "notice": tr("Notice"),
    "end": tr("The monitor ended"),
}


@dataclass(frozen=True)
class EventRow:
    """One row of the table: an incident or a single event."""

    event: Event
    """The event or, for an incident, its first event."""
    incident: Incident | None
    pictured: Event | None
    """The event whose snapshot shows it."""
    filmed: Event | None
    """The event whose clip shows it, if that is still there."""
    kept: bool

    @classmethod
    def of(cls, entry: Event | Incident, clip_marks: dict[str, bool]) -> "EventRow":
        incident = entry if isinstance(entry, Incident) else None
        events = entry.events if isinstance(entry, Incident) else (entry,)
        pictured = next((event for event in events if event.has_snapshot), None)
        filmed = next((event for event in events if event.clip in clip_marks), None)
        return cls(events[0], incident, pictured, filmed, bool(filmed and clip_marks[filmed.clip]))

    @property
    def duration(self) -> str:
        if self.incident is None:
            return ""
        return tr("Ongoing") if self.incident.ongoing else format_duration(self.incident.duration_s)

    @property
    def story(self) -> list[str]:
        """The lines that tell what happened, the main thing first, and then what to do."""
        event = self.event
        if event.kind not in KINDS:
            return [as_message(event.summary)]
        if event.kind == "camera" and event.report:
            text = from_json(event.report.get("wording")) or event.report["text"]
            return [of_camera(event.camera, as_message(text)), as_message(event.report["advice"])]
        causes = self.incident.causes if self.incident else event.causes
        if event.kind not in ("state", "notice") or not causes:
            return [KINDS[event.kind]]
        main, *others = map(_cause_and_cure, causes[:MOST_CAUSES])
        return [*main, *(sentences(*other) for other in others)]

    @property
    def details(self) -> list[str]:
        event, lines = self.event, self.story
        if self.incident and self.incident.downtime_s is not None:
            downtime = format_duration(self.incident.downtime_s)
            lines.append(labelled(tr("Time until the machine could run again"), downtime))
        distance = "—" if event.nearest_mm is None else f"{event.nearest_mm:.0f} mm"
        lines += [
            labelled(tr("Nearest distance"), distance),
            labelled(tr("Mode"), MODES.get(event.mode, event.mode)),
            labelled(tr("Config checksum"), event.config_checksum),
        ]
        events = self.incident.events if self.incident else (event,)
        if said := next(filter(None, map(_words_of_device, events)), None):
            lines.append(as_message(said[:200]))
        return lines


class EventTable(QAbstractTableModel):
    """Gives Qt the rows of the events page.

    `ask_for_thumbnail` is called once for each picture that comes into view.
    """

    def __init__(self, ask_for_thumbnail: Callable[[int], None]) -> None:
        super().__init__()
        self.rows: list[EventRow] = []
        self._ask_for_thumbnail = ask_for_thumbnail
        self._thumbnails: dict[int, QImage | None] = {}

    @property
    def events(self) -> list[Event]:
        return [row.event for row in self.rows]

    def replace(self, rows: list[EventRow], same_journal: bool = True) -> None:
        self.beginResetModel()
        self.rows = rows
        needed = {row.pictured.id for row in rows if row.pictured and same_journal}
        self._thumbnails = {key: image for key, image in self._thumbnails.items() if key in needed}
        self.endResetModel()

    def update_in_place(self, rows: list[EventRow]) -> None:
        """Update the rows that are shown, without adding, moving or removing any."""
        by_id = {row.event.id: row for row in rows}
        self.rows = [by_id.get(row.event.id, row) for row in self.rows]
        self._repaint()

    def show_thumbnail(self, event_id: int, image: QImage | None) -> None:
        self._thumbnails[event_id] = image
        self._repaint()

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.rows)

    def columnCount(self, parent: QModelIndex | None = None) -> int:
        return len(COLUMN_WIDTHS_PX)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        shown = role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return localise(list(COLUMN_WIDTHS_PX)[section]) if shown else None

    def data(self, index: QModelIndex, role: int = 0) -> Any:
        row, column, roles = self.rows[index.row()], index.column(), Qt.ItemDataRole
        if role == roles.DisplayRole:
            return _cells(row)[column]
        if role == roles.ToolTipRole and column == WHAT_COLUMN:
            return theme.plain_tip(_cells(row)[column])
        if role == roles.DecorationRole and column == PICTURE_COLUMN and row.pictured:
            return self._thumbnail(row.pictured.id)
        if role in (roles.BackgroundRole, roles.ForegroundRole) and column == STATE_COLUMN:
            ground, ink = COLOURS[_look_and_word(row.event)[0]]
            return QColor(ground if role == roles.BackgroundRole else ink)
        return None

    def _thumbnail(self, event_id: int) -> QImage | None:
        if event_id not in self._thumbnails:
            self._thumbnails[event_id] = None
            self._ask_for_thumbnail(event_id)
        return self._thumbnails[event_id]

    def _repaint(self) -> None:
        if self.rows:
            last = self.index(self.rowCount() - 1, self.columnCount() - 1)
            self.dataChanged.emit(self.index(0, 0), last)


def _cells(row: EventRow) -> tuple[str, ...]:
    event = row.event
    state, what, clip = [_look_and_word(event)[1]], [row.story[0]], ""
    if event.replay or event.simulated:
        origin = tr("Replay") if event.replay else tr("Simulation")
        state.append(f"({localise(origin)})")
    if event.note:
        what.append(labelled(tr("Note"), " ".join(event.note.split())))
    if row.filmed:
        clip = "▶ ★" if row.kept else "▶"
    time = f"{event.at:%Y-%m-%d}\n{event.at:%H:%M:%S}"
    return str(event.id), "", time, localise(row.duration), _lines(state), _lines(what), clip


def _lines(words: list[str]) -> str:
    return "\n".join(filter(None, map(localise, words)))


def _look_and_word(event: Event) -> tuple[str, str]:
    if event.kind == "test":
        return (event.state, tr("PASSED")) if event.state == "clear" else ("fault", tr("FAILED"))
    if event.kind in ("end", "tally", "config"):
        return "idle", ""
    if event.is_clearing:
        return "idle", tr("CHECKING")
    return look_and_word(event.state, event.causes)


def _cause_and_cure(stored: str) -> tuple[str, str]:
    """Return the words for a stored cause, or its bare name if only a later version knows it."""
    cause = Cause.parse(stored)
    return cause_and_cure(cause) if cause else (stored, "")


def _words_of_device(event: Event) -> str:
    """Return what a camera or an output said about its failure."""
    if event.kind == "end" or "output_failed" in event.causes:
        return event.detail
    return event.report["detail"] if event.kind == "camera" and event.report else ""
