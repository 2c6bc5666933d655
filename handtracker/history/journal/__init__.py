"""The journal: what the monitor did and why, in an SQLite file of bounded size."""

from handtracker.history.journal.events import EVENT_COLUMNS, KINDS, Event, write_csv
from handtracker.history.journal.incidents import (
    INCIDENT_COLUMNS,
    STOPPED_STATES,
    Incident,
    format_duration,
    iter_incidents,
)
from handtracker.history.journal.store import (
    MAX_NOTE_LENGTH,
    iter_events,
    journal_path,
    read_events,
    read_snapshot,
    set_note,
)
from handtracker.history.journal.writer import JournalWriter

__all__ = [
    "EVENT_COLUMNS",
    "INCIDENT_COLUMNS",
    "KINDS",
    "MAX_NOTE_LENGTH",
    "STOPPED_STATES",
    "Event",
    "Incident",
    "JournalWriter",
    "format_duration",
    "iter_events",
    "iter_incidents",
    "journal_path",
    "read_events",
    "read_snapshot",
    "set_note",
    "write_csv",
]
