"""Writes clips to the disk on one thread, with a limit on the data that waits."""

import logging
import os
import queue
import threading
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

import zstandard

from handtracker.cameras.sources.recording.container import Writer
from handtracker.cameras.sources.recording.messages import Header
from handtracker.cameras.sources.recording.schemas import DEPTH, SCHEMAS
from handtracker.errors import InputError
from handtracker.history.clips.retention import Priority, make_room, register
from handtracker.processes.channel import start_thread

log = logging.getLogger(__name__)

MAX_WAITING_BYTES_A_CAMERA = 150_000_000
TIDY_EVERY_S = 60.0


class PackedMoment(NamedTuple):
    """The messages of one moment, with the depth compressed while they are in memory."""

    time_ns: int
    time_s: float
    messages: dict[str, bytes]

    @classmethod
    def of(cls, time_ns: int, time_s: float, messages: dict[str, bytes]) -> "PackedMoment":
        return cls(time_ns, time_s, _with_depth(messages, _compressed))

    @property
    def size_bytes(self) -> int:
        return sum(map(len, self.messages.values()))


def _compressed(data: bytes) -> bytes:
    """Compress the data into a copy, as the library's own result keeps its worst-case memory."""
    return bytes(memoryview(zstandard.compress(data, 1)))


def _with_depth(messages: dict[str, bytes], change: Callable[[bytes], bytes]) -> dict[str, bytes]:
    return messages | {DEPTH: change(messages[DEPTH])} if DEPTH in messages else messages


class ClipWriter:
    """Writes clips on its own thread, and has old ones deleted."""

    def __init__(self, cameras: int, tidy: Callable[[Collection[Path]], None]) -> None:
        """Start the thread. It calls `tidy` with the open files after each clip and each minute."""
        self.failed = False
        """Whether the last clip is incomplete."""
        self.patient = False
        """If true, `add` waits for the disk instead of dropping a moment."""
        self._tidy, self._room_bytes = tidy, cameras * MAX_WAITING_BYTES_A_CAMERA
        self._changed = threading.Condition()
        self._jobs: queue.SimpleQueue[tuple[Path, Callable[[], None]] | None] = queue.SimpleQueue()
        self._open: dict[Path, tuple[BinaryIO, Writer]] = {}
        self._tidy_at_s = 0.0
        self._thread = start_thread(self._run)

    def begin(self, path: Path, heading: Header, priority: Priority) -> None:
        self._jobs.put((path, partial(self._begin, path, heading, priority)))

    def set_priority(self, path: Path, priority: Priority) -> None:
        self._jobs.put((path, partial(self._set_priority, path, priority)))

    def add(self, path: Path, packed: PackedMoment) -> None:
        with self._changed:
            if not self._changed.wait_for(
                lambda: self._room_bytes > 0, None if self.patient else 0
            ):
                self.failed = True
                return
            self._room_bytes -= packed.size_bytes
        self._jobs.put((path, partial(self._add, path, packed)))

    def finish(self, path: Path) -> None:
        self._jobs.put((path, partial(self._finish, path)))

    def close(self, timeout_s: float) -> None:
        self._jobs.put(None)
        self._thread.join(timeout_s)

    def _run(self) -> None:
        while True:
            if time.monotonic() >= self._tidy_at_s:
                self._tidy_at_s = time.monotonic() + TIDY_EVERY_S
                with suppress(
                    OSError, InputError
                ):  # a file was moved or locked: the next round will do
                    self._tidy(self._open)
            with suppress(queue.Empty):
                if (job := self._jobs.get(timeout=TIDY_EVERY_S)) is None:
                    return
                self._do(*job)

    def _do(self, path: Path, job: Callable[[], None]) -> None:
        try:
            job()
        except OSError as error:
            log.warning("The clip %s is not saved whole: %s.", path, error.strerror or error)
            self.failed = True
            if opened := self._open.pop(path, None):
                with suppress(OSError):
                    opened[0].close()
                if not opened[1].frames:
                    with suppress(OSError):
                        path.unlink()

    def _begin(self, path: Path, heading: Header, priority: Priority) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._make_room(path, priority)
        file = path.open("xb")
        self._open[path] = file, Writer(file, heading, SCHEMAS)
        register(path, priority)
        self.failed = False

    def _set_priority(self, path: Path, priority: Priority) -> None:
        if path in self._open:
            self._make_room(path, priority)
            register(path, priority)

    def _make_room(self, path: Path, priority: Priority) -> None:
        with suppress(OSError):  # a file was moved meanwhile
            make_room(path, priority, in_use=self._open)

    def _add(self, path: Path, packed: PackedMoment) -> None:
        with self._changed:
            self._room_bytes += packed.size_bytes
            self._changed.notify_all()
        if path in self._open:
            messages = _with_depth(packed.messages, zstandard.decompress)
            self._open[path][1].add(packed.time_ns, messages)

    def _finish(self, path: Path) -> None:
        if path in self._open:
            file, writer = self._open[path]
            writer.finish()
            file.flush()
            os.fsync(file.fileno())  # after an accident, the power is often cut
            file.close()
            del self._open[path]
        self._tidy_at_s = 0.0
