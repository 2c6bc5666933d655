"""Keeps one camera's last seconds in memory, compressed by a thread of its own."""

import math
import queue
import threading
from collections import deque
from collections.abc import Mapping
from itertools import dropwhile
from pathlib import Path
from typing import NamedTuple

from handtracker.cameras.sources.photo import DEFAULT_FPS
from handtracker.cameras.sources.recording import messages
from handtracker.cameras.sources.recording.messages import Header
from handtracker.cameras.sources.recording.schemas import FRAME, STATUS
from handtracker.history.clips.folders import clip_path
from handtracker.history.clips.moment import Moment
from handtracker.history.clips.retention import Priority
from handtracker.history.clips.writer import ClipWriter, PackedMoment
from handtracker.processes.channel import start_thread
from handtracker.settings import Outline
from handtracker.station.status import Status, View

BEFORE_S = AFTER_S = 5.0
MAX_RING_BYTES = 100_000_000
MAX_WAITING = 16  # each holds a whole frame in memory
KEPT_FOR_CHANGES = 4  # places reserved for changes, so that a busy computer never drops the stop
PATIENCE_S = 10.0
WITHOUT_PICTURE_EVERY_S = 0.2


class _PendingMoment(NamedTuple):
    status: Status
    view: View
    is_new: bool


class _ClipRequest(NamedTuple):
    name: str
    until_s: float
    priority: Priority


class ClipBuffer:
    """Holds one camera's last seconds, and passes them on when a clip is wanted."""

    def __init__(
        self,
        camera: str,
        outlines: Mapping[str, Outline],
        folder: Path,
        writer: ClipWriter,
        zero_ns: int,
    ) -> None:
        """Start the thread. `zero_ns` is the log time of a status whose `time_s` is 0."""
        self.pictured_s = self.dropped_s = -math.inf
        """`pictured_s` is the `time_s` of the last status that had a new picture.

        `dropped_s` is that of the last status that was dropped.
        """
        self._camera, self._outlines, self._folder = camera, outlines, folder
        self._writer, self._zero_ns = writer, zero_ns
        self._last: _PendingMoment | None = None
        self._room = threading.Semaphore(MAX_WAITING)
        self._work: queue.SimpleQueue[_PendingMoment | _ClipRequest | None] = queue.SimpleQueue()
        # Only the thread uses the fields below.
        self._ring: deque[PackedMoment] = deque()
        self._open_until_s: dict[Path, float] = {}
        self._heading: Header | None = None
        self._picture_ns = self._last_ns = self._ring_bytes = 0
        self._thread = start_thread(self._run)

    def add(self, status: Status, view: View, wait: bool) -> None:
        last = self._last
        is_new = last is None or view.frame.index != last.view.frame.index
        changed = last is None or status.causes != last.status.causes
        due = last is None or status.time_s - last.status.time_s >= WITHOUT_PICTURE_EVERY_S
        if not (is_new or changed or due):
            return
        if is_new:
            self.pictured_s = status.time_s
        patience_s = PATIENCE_S if wait and self._thread.is_alive() else 0
        spare = wait or changed or self._work.qsize() < MAX_WAITING - KEPT_FOR_CHANGES
        if spare and self._room.acquire(timeout=patience_s):
            self._last = seen = _PendingMoment(status, view, is_new)
            self._work.put(seen)
        else:
            self.dropped_s = status.time_s

    def keep(self, name: str, until_s: float, priority: Priority) -> None:
        """Start the clip of this name with what is in memory, or extend it if it has started."""
        self._work.put(_ClipRequest(name, until_s, priority))

    def close(self, timeout_s: float) -> None:
        self._work.put(None)
        self._thread.join(timeout_s)

    def _run(self) -> None:
        try:
            for work in iter(self._work.get, None):
                if isinstance(work, _ClipRequest):
                    self._begin(work)
                else:
                    self._take(self._pack(work))
                    self._room.release()
        finally:
            for path in self._open_until_s:
                self._writer.finish(path)

    def _pack(self, seen: _PendingMoment) -> PackedMoment:
        status, frame, contents = seen.status, seen.view.frame, {}
        time_ns = self._last_ns = max(self._zero_ns + round(status.time_s * 1e9), self._last_ns + 1)
        if seen.is_new:
            self._heading = Header.of(frame, self._fps(), self._camera)
            self._picture_ns = time_ns
            contents = messages.encode(frame, time_ns, self._heading, exact=False)
        moment = Moment.of(status, seen.view, self._outlines)
        moment.picture_ns = self._picture_ns
        return PackedMoment.of(
            time_ns, status.time_s, {STATUS: moment.model_dump_json().encode()} | contents
        )

    def _take(self, packed: PackedMoment) -> None:
        ring = self._ring
        ring.append(packed)
        self._ring_bytes += packed.size_bytes
        while len(ring) > 1 and (
            ring[1].time_s <= packed.time_s - BEFORE_S or self._ring_bytes > MAX_RING_BYTES
        ):
            self._ring_bytes -= ring.popleft().size_bytes
        for path, until_s in list(self._open_until_s.items()):
            self._writer.add(path, packed)
            if packed.time_s >= until_s:
                self._writer.finish(path)
                del self._open_until_s[path]

    def _begin(self, wanted: _ClipRequest) -> None:
        path = clip_path(self._folder, wanted.name, self._camera)
        if path in self._open_until_s:
            self._writer.set_priority(path, wanted.priority)
        else:
            before = list(dropwhile(lambda packed: FRAME not in packed.messages, self._ring))
            if not (before and self._heading):
                return
            self._writer.begin(path, self._heading, wanted.priority)
            for packed in before:
                self._writer.add(path, packed)
        self._open_until_s[path] = wanted.until_s

    def _fps(self) -> float:
        times_s = [packed.time_s for packed in self._ring if FRAME in packed.messages]
        span_s = times_s[-1] - times_s[0] if times_s else 0
        return (len(times_s) - 1) / span_s if span_s > 0 else DEFAULT_FPS
