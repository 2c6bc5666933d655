"""Writes the journal on its own thread, so that a slow disk cannot delay a stop."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from handtracker.errors import HandTrackerError
from handtracker.history.journal import store
from handtracker.history.journal.events import Event
from handtracker.processes.channel import start_thread

log = logging.getLogger(__name__)

MAX_WAITING_EVENTS = 10_000
MAX_WAITING_SNAPSHOTS = 16  # each holds a whole frame in memory
SLOW_S = 2.0
RETRY_S = 1.0


@dataclass(frozen=True)
class _Entry:
    event: Event
    snapshot: Callable[[], bytes | None] | None
    added_s: float


class JournalWriter:
    """Queues events for the journal. They wait in memory while the disk cannot take them."""

    def __init__(self, path: Path, max_mb: float) -> None:
        self._path, self._max_bytes = path, max_mb * 1e6
        self._waiting: list[_Entry] = []
        self._changed = threading.Condition()
        self._closing = threading.Event()
        self._failed = False
        self._thread = start_thread(self._write_all)

    @property
    def troubled(self) -> bool:
        """Whether the disk is full, slow or gone."""
        oldest = self._waiting[:1]
        return self._failed or any(time.monotonic() - entry.added_s > SLOW_S for entry in oldest)

    def add(self, event: Event, snapshot: Callable[[], bytes | None] | None = None) -> None:
        """Queue an event without blocking. The writing thread calls `snapshot` for its JPEG."""
        with self._changed:
            if len(self._waiting) >= MAX_WAITING_EVENTS:
                return
            if snapshot and sum(bool(e.snapshot) for e in self._waiting) >= MAX_WAITING_SNAPSHOTS:
                snapshot = None
            self._waiting.append(_Entry(event, snapshot, time.monotonic()))
            self._changed.notify()

    def close(self, timeout_s: float = 5.0) -> None:
        with self._changed:
            self._closing.set()
            self._changed.notify()
        self._thread.join(timeout_s)

    def _write_all(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._closing.is_set())
                entries, last_try = list(self._waiting), self._closing.is_set()
            if entries and self._write(entries):
                with self._changed:
                    del self._waiting[: len(entries)]
            elif not last_try:
                self._closing.wait(RETRY_S)
            if last_try:
                return

    def _write(self, entries: list[_Entry]) -> bool:
        try:
            rows = [(e.event, e.snapshot() if e.snapshot else None) for e in entries]
            store.append(self._path, rows, self._max_bytes)
        except (HandTrackerError, OSError) as error:
            if not self._failed:
                log.warning("Events are not being saved. %s", error)
            self._failed = True
        else:
            self._failed = False
        return not self._failed
