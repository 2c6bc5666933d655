"""The journal: what the monitor did and why, in an SQLite file of bounded size."""

from handtracker.history.journal.events import KINDS, Event, write_csv
from handtracker.history.journal.store import iter_events, journal_path, read_events, read_snapshot
from handtracker.history.journal.writer import JournalWriter

__all__ = [
    "KINDS",
    "Event",
    "JournalWriter",
    "iter_events",
    "journal_path",
    "read_events",
    "read_snapshot",
    "write_csv",
]
