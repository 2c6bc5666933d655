"""The journal's file: its tables, its size limit and its queries."""

import json
import logging
import operator
import re
import sqlite3
import tempfile
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from handtracker.config import Config
from handtracker.config.recipes import station_path
from handtracker.errors import InputError
from handtracker.history.journal.events import KINDS, Event

log = logging.getLogger(__name__)

VERSION = 3
APPLICATION_ID = int.from_bytes(b"HTrk", "big")
SNAPSHOT_SHARE = 0.25  # the share of a full journal that snapshots may take
BATCH_ROWS = 2000  # between batches, a reader lets the monitor write
FIRST_BATCH_ROWS = 50  # many readers want only the next few
MAX_NOTE_LENGTH = 1000
BUSY_S = 2.0
PAGE_BYTES = 4096
MAX_ID = 2**32

_EVENT = TypeAdapter(Event)
_FORMAT_1 = f"""
PRAGMA page_size = {PAGE_BYTES};
PRAGMA auto_vacuum = FULL;
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = 1;
CREATE TABLE IF NOT EXISTS events (
    id INTEGER PRIMARY KEY AUTOINCREMENT, at REAL NOT NULL, kind TEXT NOT NULL,
    state TEXT NOT NULL, causes TEXT NOT NULL, detail TEXT NOT NULL, source TEXT NOT NULL,
    frame INTEGER, time_s REAL NOT NULL, nearest_mm REAL, mode TEXT NOT NULL,
    simulated INTEGER NOT NULL, replay INTEGER NOT NULL, config_checksum TEXT NOT NULL,
    report TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS snapshots (id INTEGER PRIMARY KEY, jpeg BLOB NOT NULL);
COMMIT;
"""
# Columns are only ever added at the end, so that the newest schema can salvage every format.
_TO_FORMAT_2 = """
BEGIN IMMEDIATE;
ALTER TABLE events ADD COLUMN camera TEXT NOT NULL DEFAULT '';
ALTER TABLE events ADD COLUMN clip TEXT NOT NULL DEFAULT '';
ALTER TABLE events ADD COLUMN cycles INTEGER NOT NULL DEFAULT 0;
CREATE UNIQUE INDEX tallies ON events (at) WHERE kind = 'tally';
PRAGMA user_version = 2;
COMMIT;
"""
_TO_FORMAT_3 = """
BEGIN IMMEDIATE;
ALTER TABLE events ADD COLUMN note TEXT NOT NULL DEFAULT '';
PRAGMA user_version = 3;
COMMIT;
"""
_UPGRADES = (_FORMAT_1, _TO_FORMAT_2, _TO_FORMAT_3)  # each from the version that is its index
_SCHEMA = "".join(_UPGRADES)
_MISSING_COLUMNS = {1: "'' AS camera, '' AS clip, 0 AS cycles, '' AS note", 2: "'' AS note"}
_RECOUNT = """
ON CONFLICT (at) WHERE kind = 'tally'
DO UPDATE SET (cycles, detail, report, time_s) = (:cycles, :detail, :report, :time_s)
"""


def journal_path(config_path: Path | str, config: Config) -> Path:
    config_path = station_path(Path(config_path))
    if config.journal.path is None:
        return config_path.with_suffix(".journal.sqlite")
    return config_path.parent / Path(config.journal.path).expanduser()


def append(path: Path, entries: Collection[tuple[Event, bytes | None]], max_bytes: float) -> None:
    """Store these events, each with its JPEG, in one transaction.

    The oldest entries are deleted to make room. A tally replaces the one that began at the same
    time. An unchanged config is left out.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        _append(path, entries, max_bytes)
    except _DamageError:
        aside = path.with_suffix(f".damaged-{datetime.now():%Y%m%d-%H%M%S-%f}.sqlite")
        path.rename(aside)
        log.warning("The journal was damaged, and is now %s. A new one carries on.", aside)
        with _salvaged(aside) as rescued, _connect(path) as database:
            rescued.backup(database)
        _append(path, entries, max_bytes)


def _append(path: Path, entries: Collection[tuple[Event, bytes | None]], max_bytes: float) -> None:
    with _connect(path) as database:
        _upgrade(database, path)
        with database:
            for event, jpeg in entries:
                row = _to_row(event)
                if event.kind == "config" and row["report"] == _newest_config(database):
                    continue
                statement = f"INSERT INTO events ({', '.join(row)}) VALUES (:{', :'.join(row)})"
                event_id = database.execute(statement + _RECOUNT, row).lastrowid
                if jpeg:
                    database.execute("INSERT INTO snapshots VALUES (?, ?)", (event_id, jpeg))
            _make_room(database, max_bytes)


def set_note(path: Path, event_id: int, note: str) -> None:
    """Store the user's note on an event, in place of any earlier one. "" removes it."""
    if len(note) > MAX_NOTE_LENGTH:
        raise InputError(f"The note has {len(note)} characters: write at most {MAX_NOTE_LENGTH}.")
    if not read_events(path, kinds=KINDS, first_id=event_id, last_id=event_id):
        raise InputError(f"There is no event {event_id} in {path}: choose an ID from its list.")
    with _connect(path) as database:
        _upgrade(database, path)
        with database:
            statement = "UPDATE events SET note = ? WHERE id = ?"
            database.execute(statement, (_encodable(note.strip()), event_id))


def _upgrade(database: sqlite3.Connection, path: Path) -> None:
    database.executescript("".join(_UPGRADES[_version(database, path) :]))


def _newest_config(database: sqlite3.Connection) -> str | None:
    query = "SELECT report FROM events WHERE kind = 'config' ORDER BY id DESC LIMIT 1"
    return next((report for (report,) in database.execute(query)), None)


def read_events(path: Path | str, **filters: Any) -> list[Event]:
    """Return the events of `iter_events` as a list."""
    return list(iter_events(path, **filters))


def iter_events(
    path: Path | str,
    *,
    since: datetime | None = None,
    until: datetime | None = None,
    states: Collection[str] = (),
    kinds: Collection[str] = (),
    cameras: Collection[str] = (),
    text: str | None = None,
    first_id: int = 0,
    last_id: int | None = None,
    limit: int | None = None,
    oldest_first: bool = False,
) -> Iterator[Event]:
    """Yield the newest `limit` events that pass every filter.

    `text` is sought in the causes, the detail and the note. The state "stop" does not match
    `clearing`. A tally that counted no cycle is given only if `kinds` asks for tallies.
    """
    passing, values = _condition(since, until, states, kinds, cameras, text)
    passing += " AND id BETWEEN ? AND ?"
    query = (
        "SELECT *, id IN (SELECT id FROM snapshots) AS has_snapshot FROM events"
        f" WHERE {passing} ORDER BY id {'' if oldest_first else 'DESC'} LIMIT ?"
    )
    # SQLite refuses a number that is larger than MAX_ID.
    first_id = min(first_id, MAX_ID)
    last_id = MAX_ID if last_id is None else min(last_id, MAX_ID)
    left = min(limit or MAX_ID, MAX_ID)
    batch = min(FIRST_BATCH_ROWS, BATCH_ROWS)
    damaged = 0
    with _Reader(Path(path)) as reader:
        if limit and oldest_first:  # start at the oldest of the newest `limit` events
            oldest = f"SELECT id FROM events WHERE {passing} ORDER BY id DESC LIMIT 1 OFFSET ?"
            for row in reader.select(oldest, [*values, first_id, last_id, left - 1]):
                first_id = row["id"]
        while rows := reader.select(query, [*values, first_id, last_id, min(left, batch)]):
            for row in rows:
                if event := _from_row(row):
                    yield event
                else:
                    damaged += 1
            if len(rows) < batch:
                break
            left, batch = left - len(rows), min(4 * batch, BATCH_ROWS)
            if oldest_first:  # a damaged id must not lead back
                first_id = max(first_id, rows[-1]["id"]) + 1
            else:
                last_id = min(last_id, rows[-1]["id"]) - 1
    if damaged:
        log.warning("%d events in %s are damaged, and left out.", damaged, path)


def _condition(
    since: datetime | None,
    until: datetime | None,
    states: Collection[str],
    kinds: Collection[str],
    cameras: Collection[str],
    text: str | None,
) -> tuple[str, list[Any]]:
    """Return the filters of `iter_events` as SQL, and the values for its question marks."""
    filters: dict[str, list[Any]] = {}
    if since:
        filters["at >= ?"] = [since.timestamp()]
    if until:
        filters["at <= ?"] = [until.timestamp()]
    for column, wanted in (("state", states), ("kind", kinds), ("camera", cameras)):
        if wanted:
            filters[f"{column} IN ({', '.join('?' * len(wanted))})"] = list(wanted)
    if states:
        filters["causes NOT LIKE ?"] = ['["clearing"%']
    if not kinds:
        filters["(kind != 'tally' OR cycles)"] = []
    if text:
        sought = " OR ".join(
            f"instr(lower({column}), lower(?))" for column in ("causes", "detail", "note")
        )
        as_json = json.dumps(text, ensure_ascii=False)[1:-1]
        filters[f"({sought})"] = [_encodable(each) for each in (as_json, text, text)]
    return " AND ".join(filters), [value for values in filters.values() for value in values]


def read_snapshot(path: Path | str, event_id: int) -> bytes | None:
    """Return the JPEG of an event, or None if it has none any more."""
    with _Reader(Path(path)) as reader:
        rows = reader.select("SELECT jpeg FROM snapshots WHERE id = ?", [event_id])
    return rows[0]["jpeg"] if rows and isinstance(rows[0]["jpeg"], bytes) else None


class _Reader(ExitStack):
    """Reads any format without changing the file, and holds no lock between its queries."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        self._rescued: sqlite3.Connection | None = None

    def select(self, query: str, values: list[Any]) -> list[sqlite3.Row]:
        if self._rescued:
            return self._rescued.execute(query, values).fetchall()
        if not self._path.exists():
            return []
        try:
            with _connect(self._path) as database:
                version = _version(database, self._path)
                if missing := _MISSING_COLUMNS.get(version):
                    view = f"SELECT *, {missing} FROM main.events"
                    database.execute(f"CREATE TEMP VIEW events AS {view}")
                return database.execute(query, values).fetchall() if version else []
        except _DamageError:
            log.warning(
                "The journal %s is damaged: these are the events that can be read.", self._path
            )
            self._rescued = self.enter_context(_salvaged(self._path))
            return self.select(query, values)


class _DamageError(InputError):
    """The file is one of our journals, but SQLite cannot read all of it."""


@contextmanager
def _connect(path: Path | str) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path, timeout=BUSY_S)) as database:
            database.row_factory = sqlite3.Row
            database.text_factory = lambda data: data.decode(errors="replace")
            yield database
    except (sqlite3.Error, UnicodeError) as error:
        # A full, locked or missing disk is an OperationalError. So is a mangled name or header.
        mangled = re.search("no such|no column|unsupported file format", str(error))
        if (mangled or not isinstance(error, sqlite3.OperationalError)) and _is_ours(Path(path)):
            raise _DamageError(f"The journal {path} is damaged: move it away.") from error
        raise InputError(
            f"The journal {path} cannot be used ({error}): check the path and the free disk space."
        ) from error


def _is_ours(path: Path) -> bool:
    """Say whether the file has our application id, allowing for one damaged byte."""
    with path.open("rb") as file:
        start = file.read(PAGE_BYTES)
    return sum(map(operator.eq, start[68:72], APPLICATION_ID.to_bytes(4, "big"))) >= 3


@contextmanager
def _salvaged(path: Path) -> Iterator[sqlite3.Connection]:
    """Yield a journal in memory that holds every readable row of a damaged one."""
    with tempfile.TemporaryDirectory() as folder, _connect(":memory:") as sound:
        copy = Path(folder, "copy.sqlite")
        with _connect(copy) as blank:
            blank.executescript(_SCHEMA)
        # Every journal has the same first page, but for its count of pages at byte 28.
        first, rest = bytearray(copy.read_bytes()[:PAGE_BYTES]), path.read_bytes()[PAGE_BYTES:]
        rest += bytes(PAGE_BYTES - len(rest) % PAGE_BYTES)
        first[28:32] = (1 + len(rest) // PAGE_BYTES).to_bytes(4, "big")
        copy.write_bytes(first + rest)
        sound.executescript(_SCHEMA)
        with _connect(copy) as damaged, sound:
            for table in ("events", "snapshots"):
                for row in _readable_rows(damaged, table):
                    marks = ", ".join("?" * len(row))
                    sound.execute(f"INSERT OR IGNORE INTO {table} VALUES ({marks})", row)
        yield sound


def _readable_rows(database: sqlite3.Connection, table: str) -> Iterator[sqlite3.Row]:
    """Yield the readable rows. Reading stops at a bad page, so restart from later ids."""
    last_id, skip = 0, 1
    while skip < MAX_ID:
        with suppress(sqlite3.DatabaseError):
            query = f"SELECT * FROM {table} WHERE id >= ? ORDER BY id LIMIT 1"
            if (row := database.execute(query, [last_id + skip]).fetchone()) is None:
                return
            if last_id < row["id"] < MAX_ID:
                yield row
                last_id, skip = row["id"], 1
                continue
        skip += 1 + skip // 64


def _version(database: sqlite3.Connection, path: Path) -> int:
    """Return the journal's format, or 0 for an empty file. Any other file is refused."""
    if not database.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
        return 0
    if _pragma(database, "application_id") != APPLICATION_ID:
        if _is_ours(path):
            raise sqlite3.DatabaseError("its application id is wrong")
        raise InputError(f"{path} is not a handtracker journal: choose another file.")
    if (version := _pragma(database, "user_version")) > VERSION:
        raise InputError(
            f"The journal {path} has version {version}, but this handtracker reads version "
            f"{VERSION}: upgrade handtracker."
        )
    return version


def _make_room(database: sqlite3.Connection, max_bytes: float) -> None:
    max_pages = max_bytes / _pragma(database, "page_size")
    while _pragma(database, "page_count") - _pragma(database, "freelist_count") > max_pages:
        (jpeg_bytes,) = database.execute("SELECT total(length(jpeg)) FROM snapshots").fetchone()
        table, count = (
            ("snapshots", 1) if jpeg_bytes > SNAPSHOT_SHARE * max_bytes else ("events", 50)
        )
        oldest = f"SELECT id FROM {table} ORDER BY id LIMIT {count}"
        if not database.execute(f"DELETE FROM {table} WHERE id IN ({oldest})").rowcount:
            return
        database.execute("DELETE FROM snapshots WHERE id < (SELECT min(id) FROM events)")


def _pragma(database: sqlite3.Connection, name: str) -> int:
    return database.execute(f"PRAGMA {name}").fetchone()[0]


def _to_row(event: Event) -> dict[str, Any]:
    row = vars(event) | {
        "at": event.at.timestamp(),
        "causes": json.dumps(event.causes, ensure_ascii=False),
        "report": json.dumps(event.report, default=str),
    }
    del row["id"], row["has_snapshot"]
    return {key: _encodable(v) if isinstance(v, str) else v for key, v in row.items()}


def _from_row(row: sqlite3.Row) -> Event | None:
    """Return the row as an event, or None if it is damaged."""
    with suppress(ValueError, TypeError, OverflowError, OSError, IndexError):
        values: dict[str, Any] = dict(row) | {
            "at": datetime.fromtimestamp(row["at"], timezone.utc).astimezone(),
            "causes": json.loads(row["causes"]),
            "report": json.loads(row["report"]),
        }
        return _EVENT.validate_python(values)
    return None


def _encodable(text: str) -> str:
    """Replace what is not valid Unicode, as can occur in a file's name."""
    return text.encode(errors="replace").decode()
