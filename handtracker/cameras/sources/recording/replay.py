"""Plays a recording back, frame by frame."""

import itertools
import os
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from functools import cached_property

from handtracker.cameras.sources.recording import messages
from handtracker.cameras.sources.recording.container import DAMAGE, Entry, Reader
from handtracker.cameras.sources.recording.messages import VERSION, Header
from handtracker.cameras.sources.recording.schemas import FRAME
from handtracker.cameras.sources.source import Source, SourceInfo
from handtracker.errors import InputError
from handtracker.frames import Capture

MAX_ENTRIES_BEFORE_A_FRAME = 1000  # so that another program's large file is refused quickly


class Replay:
    """Reads the frames of a recording, and can seek in it."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._reader = reader = Reader(name)
        self._index = 0
        try:
            frame_count = reader.frame_count
            self.heading, self._first_ns, self._first_s = self._read_start()
        except InputError:
            self.close()
            raise
        self._expected = frame_count or 0
        self._frames = self._entries_with_frames()
        cut_off = f"{name} was cut off while recording: it plays up to its last whole frame."
        self.info = SourceInfo(
            name=name,
            live=False,
            fps=self.heading.fps,
            frame_count=frame_count,
            has_depth=self.heading.has_depth,
            simulated=self.heading.simulated,
            warnings=() if reader.complete else (cut_off,),
        )

    @cached_property
    def duration_s(self) -> float:
        """The time from the first frame to the last complete one."""
        for place in reversed(self._reader.places):
            with suppress(*DAMAGE):
                if times_ns := [each.time_ns for each in self._entries_with_frames(place.time_ns)]:
                    return (times_ns[-1] - self._first_ns) / 1e9
        return 0.0

    def read(self) -> Capture | None:
        try:
            entry = next(self._frames, None)
            frame = messages.decode(entry.messages) if entry else None
        except DAMAGE as error:
            if self._reader.ends_here():
                return None
            raise self._damaged() from error
        if frame is None:
            if self._index < self._expected:
                raise self._damaged()
            return None
        index, self._index = self._index, self._index + 1
        time_s = frame.time_s - self._first_s
        return replace(frame, index=index, time_s=time_s, captured_at_s=time.monotonic())

    def seek(self, time_s: float) -> None:
        """Go to the first frame at or after this time, or else to the last frame."""
        from_ns = self._first_ns + round(min(max(time_s, 0), self.duration_s) * 1e9) - 1
        try:
            entry = next(self._entries_with_frames(from_ns), None)
        except DAMAGE as error:
            raise self._damaged() from error
        self._index, self._expected = entry.sequence if entry else 0, 0
        self._frames = self._entries_with_frames(from_ns)

    def close(self) -> None:
        self._reader.close()

    def _entries_with_frames(self, from_ns: int = 0) -> Iterator[Entry]:
        return (entry for entry in self._reader.entries(from_ns) if FRAME in entry.messages)

    def _read_start(self) -> tuple[Header, int, float]:
        """Return the header, and the first frame's log time and source time."""
        reader = self._reader
        try:
            start = itertools.islice(reader.entries(), MAX_ENTRIES_BEFORE_A_FRAME)
            first = next((entry for entry in start if FRAME in entry.messages), None)
            self._check_version()
            if first and reader.metadata:
                heading = Header.model_validate(reader.metadata)
            elif first:
                heading = messages.header_from(first.messages)
            if first:
                return heading, first.time_ns, messages.decode(first.messages).time_s
        except DAMAGE as error:
            self._check_version()
            if reader.metadata and not reader.ends_here():
                raise self._damaged() from error
        if reader.metadata or not reader.complete:
            raise InputError(f"{self._name} holds no whole frame: record it again.")
        raise InputError(f"{self._name} is another program's MCAP file: use handtracker record.")

    def _check_version(self) -> None:
        version = (self._reader.metadata or {}).get("version", "")
        if version.isdecimal() and int(version[:9]) > VERSION:
            raise InputError(
                f"{self._name} is a recording of version {version}, and this handtracker reads up "
                f"to version {VERSION}: upgrade handtracker."
            )

    def _damaged(self) -> InputError:
        return InputError(f"{self._name} is damaged at frame {self._index}: copy it again.")


def seek(source: Source, time_s: float) -> None:
    if not isinstance(source, Replay):
        raise InputError(f"{source.info.name} is not a recording: play it from its start.")
    source.seek(time_s)


def camera_of(path: str | os.PathLike[str]) -> str:
    """Return the name of the camera that made a recording. It is "" for a station's only one."""
    with closing(Replay(os.fspath(path))) as replay:
        return replay.heading.camera
