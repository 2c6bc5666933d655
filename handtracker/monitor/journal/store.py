"""The journal's file: its tables, its size limit and its queries."""

import json
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from handtracker.config import Config
from handtracker.errors import InputError
from handtracker.monitor.journal.events import Event

VERSION = 1
APPLICATION_ID = int.from_bytes(b"HTrk", "big")
SNAPSHOT_SHARE = 0.75  # of a full journal, so that events outlive their pictures
BUSY_S = 2.0

_SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {VERSION};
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


def journal_path(config_path: Path | str, config: Config) -> Path:
    config_path = Path(config_path)
    if config.journal.path is None:
        return config_path.with_suffix(".journal.sqlite")
    return config_path.parent / Path(config.journal.path).expanduser()


def append(path: Path, entries: Collection[tuple[Event, bytes | None]], max_bytes: float) -> None:
    """Store all of these events, each with its JPEG, or none. The oldest make room."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with _connect(path) as database:
        if not _has_tables(database, path):
            database.executescript(_SCHEMA)
        with database:
            for event, jpeg in entries:
                row = _to_row(event)
                statement = f"INSERT INTO events ({', '.join(row)}) VALUES (:{', :'.join(row)})"
                event_id = database.execute(statement, row).lastrowid
                if jpeg:
                    database.execute("INSERT INTO snapshots VALUES (?, ?)", (event_id, jpeg))
            _make_room(database, max_bytes)


def read_events(
    path: Path | str,
    *,
    since: datetime | None = None,
    until: datetime | None = None,
    states: Collection[str] = (),
    kinds: Collection[str] = (),
    text: str | None = None,
    limit: int | None = None,
) -> list[Event]:
    """The events that pass every filter, newest first. `text` is sought in causes and detail."""
    filters: dict[str, list[Any]] = {
        "at >= ?": [since.timestamp()] if since else [],
        "at <= ?": [until.timestamp()] if until else [],
        f"state IN ({', '.join('?' * len(states))})": list(states),
        f"kind IN ({', '.join('?' * len(kinds))})": list(kinds),
        "instr(lower(causes || ' ' || detail), lower(?))": [_encodable(text)] if text else [],
    }
    conditions = " AND ".join(["1", *(sql for sql, values in filters.items() if values)])
    query = (
        "SELECT *, id IN (SELECT id FROM snapshots) AS has_snapshot FROM events"
        f" WHERE {conditions} ORDER BY id DESC LIMIT ?"
    )
    values = [value for values in filters.values() for value in values]
    rows = _select(Path(path), query, [*values, -1 if limit is None else min(limit, 2**62)])
    return [_from_row(row) for row in rows]


def read_snapshot(path: Path | str, event_id: int) -> bytes | None:
    """The JPEG of an event, if it still has one."""
    rows = _select(Path(path), "SELECT jpeg FROM snapshots WHERE id = ?", [event_id])
    return rows[0]["jpeg"] if rows else None


def _select(path: Path, query: str, values: list[Any]) -> list[sqlite3.Row]:
    if not path.exists():
        return []
    with _connect(path) as database:
        return database.execute(query, values).fetchall() if _has_tables(database, path) else []


@contextmanager
def _connect(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path, timeout=BUSY_S)) as database:
            database.row_factory = sqlite3.Row
            yield database
    except sqlite3.Error as error:
        raise InputError(
            f"The journal {path} cannot be used ({error}): check the path and the free disk "
            "space, or move a damaged file away."
        ) from error


def _has_tables(database: sqlite3.Connection, path: Path) -> bool:
    """False for an empty file. Anything that is not our journal is refused, and left alone."""
    if not database.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
        return False
    if _pragma(database, "application_id") != APPLICATION_ID:
        raise InputError(f"{path} is not a handtracker journal: choose another file.")
    if (version := _pragma(database, "user_version")) > VERSION:
        raise InputError(
            f"The journal {path} has version {version}, but this handtracker reads version "
            f"{VERSION}: upgrade handtracker."
        )
    return True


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
    row = asdict(event) | {
        "at": event.at.timestamp(),
        "causes": json.dumps(event.causes, ensure_ascii=False),
        "report": json.dumps(event.report, default=str),
    }
    del row["id"], row["has_snapshot"]
    return {key: _encodable(v) if isinstance(v, str) else v for key, v in row.items()}


def _from_row(row: sqlite3.Row) -> Event:
    values: dict[str, Any] = dict(row) | {
        "at": datetime.fromtimestamp(row["at"], timezone.utc).astimezone(),
        "causes": tuple(json.loads(row["causes"])),
        "report": json.loads(row["report"]),
        **{flag: bool(row[flag]) for flag in ("simulated", "replay", "has_snapshot")},
    }
    return Event(**values)


def _encodable(text: str) -> str:
    """A file's name need not be valid Unicode."""
    return text.encode(errors="replace").decode()
