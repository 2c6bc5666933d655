"""Decides which stops get a clip, and which share one. Its calls never copy or block."""

import math
import secrets
import time
from collections.abc import Mapping
from datetime import datetime
from functools import partial
from pathlib import Path

from handtracker.config import Config
from handtracker.history.clips.buffer import AFTER_S, BEFORE_S, ClipBuffer
from handtracker.history.clips.folders import clips_folder
from handtracker.history.clips.retention import Priority, enforce_limits
from handtracker.history.clips.writer import ClipWriter
from handtracker.history.journal import journal_path
from handtracker.settings import Outline
from handtracker.station.status import Status, View

LONGEST_S = 60.0
SAME_FAULT_EVERY_S = 3600.0  # so that a fault that repeats all night does not wear out the disk
REHEARSAL = "_rehearsal"  # the suffix of a clip from a simulation or a replay
TOLD_S = 60.0  # how long the notice about an incomplete clip stays


class ClipRecorder:
    """Keeps each camera's last seconds in memory, and saves them as a clip when asked to.

    `outlines` has each camera's zones. It deletes old clips and recordings even with clips off.
    """

    def __init__(
        self,
        config_path: Path,
        config: Config,
        outlines: Mapping[str, Mapping[str, Outline]],
        real: bool = True,
    ) -> None:
        self._real = real
        self._writer = ClipWriter(len(outlines), partial(enforce_limits, config_path, config))
        self._new_buffer = partial(
            ClipBuffer, folder=clips_folder(journal_path(config_path, config)), writer=self._writer
        )
        self._outlines = outlines if config.journal.snapshots and config.journal.clips else {}
        self._buffers: dict[str, ClipBuffer] = {}
        self._name, self._began_s, self._until_s = "", -math.inf, -math.inf
        self._now_s = 0.0
        self._priority = Priority.REHEARSAL
        self._fault_kept_s: dict[str, float] = {}

    @property
    def troubled(self) -> bool:
        """Whether the last clip lacks moments, because the disk or the computer fell behind."""
        from_s = self._began_s - BEFORE_S
        thinned = (buffer.dropped_s > from_s for buffer in self._buffers.values())
        return self._writer.failed or (self._now_s < self._until_s + TOLD_S and any(thinned))

    def add(self, status: Status, views: Mapping[str, View | None], wait: bool = False) -> None:
        """Take a status. Call it with every one. With `wait`, it waits for the encoder."""
        self._now_s, self._writer.patient = status.time_s, wait
        for camera, outlines in self._outlines.items():
            if view := views.get(camera):
                if camera not in self._buffers:
                    zero_ns = round((status.unix_time_s - status.time_s) * 1e9)
                    self._buffers[camera] = self._new_buffer(camera, outlines, zero_ns=zero_ns)
                self._buffers[camera].add(status, view, wait)

    def keep(self, status: Status) -> str:
        """Return the name of the clip that will show the status last added, or "" if none will."""
        now_s = status.time_s
        pictured = any(now_s - buffer.pictured_s < BEFORE_S for buffer in self._buffers.values())
        if self._is_repeated_fault(status) or not pictured:
            return self._name if now_s < self._until_s else ""
        if status.state == "fault":
            self._fault_kept_s.update(dict.fromkeys(status.causes, now_s))
        if now_s >= self._until_s or now_s - self._began_s > LONGEST_S - BEFORE_S - AFTER_S:
            ending = "" if self._real else REHEARSAL
            self._name = f"{datetime.now():%Y-%m-%d_%H%M%S}_{secrets.token_hex(2)}{ending}"
            self._began_s, self._priority = now_s, Priority.REHEARSAL
        self._until_s = now_s + AFTER_S
        self._priority = max(self._priority, Priority.of_clip(status.state, self._real))
        for buffer in self._buffers.values():
            buffer.keep(self._name, self._until_s, self._priority)
        return self._name

    def close(self, timeout_s: float = 5.0) -> None:
        """Finish any clip that is being written, and end the threads."""
        end_s = time.monotonic() + timeout_s
        for close in (*(buffer.close for buffer in self._buffers.values()), self._writer.close):
            close(max(end_s - time.monotonic(), 0))

    def _is_repeated_fault(self, status: Status) -> bool:
        """Say whether it is a fault whose every cause has had a clip within the hour."""
        kept_s = min(self._fault_kept_s.get(cause, -math.inf) for cause in status.causes)
        return status.state == "fault" and status.time_s - kept_s < SAME_FAULT_EVERY_S
