"""Reads a recording from its start, so that one cut off by a crash needs no repair."""

import os
import struct
import time
from collections.abc import Iterator
from pathlib import Path

from mcap.exceptions import McapError
from mcap.reader import SeekingReader
from mcap.records import Channel, McapRecord, Message, Metadata
from mcap.stream_reader import StreamReader
from zstandard import ZstdError

from handtracker.errors import InputError
from handtracker.frames import Capture
from handtracker.sources.containers import MCAP_MAGIC
from handtracker.sources.recording import messages
from handtracker.sources.recording.messages import FRAME, VERSION, Heading
from handtracker.sources.source import SourceInfo

MAX_RECORD_BYTES = 256_000_000
DAMAGE = (McapError, ZstdError, struct.error, ValueError, KeyError, OverflowError, MemoryError)


class Replay:
    def __init__(self, name: str) -> None:
        self._name = name
        self._file = Path(name).open("rb")  # noqa: SIM115  (until close)
        self._topics: dict[int, str] = {}
        self._index = 0
        try:
            ending_at = self._file.seek(-len(MCAP_MAGIC), os.SEEK_END)
            self._complete = ending_at > 0 and self._file.read() == MCAP_MAGIC
            frame_count = self._frame_count() if self._complete else None
            self._records = self._read_records()
            heading = self._read_heading()
        except InputError:
            self.close()
            raise
        cut_off = f"{name} was cut off while recording: it plays up to its last whole frame."
        self.info = SourceInfo(
            name=name,
            live=False,
            fps=heading.fps,
            frame_count=frame_count,
            has_depth=heading.has_depth,
            simulated=heading.simulated,
            warnings=() if self._complete else (cut_off,),
        )

    def read(self) -> Capture | None:
        by_topic = {}
        for record in self._records:
            if isinstance(record, Message):
                by_topic[self._topics.get(record.channel_id, "")] = record.data
            if FRAME in by_topic:
                try:
                    frame = messages.decode(by_topic, self._index, time.monotonic())
                except DAMAGE as error:
                    self._unless_cut_here(error)
                    break
                self._index += 1
                return frame
        if not self._index:
            raise self._no_frame()
        if self._index < (self.info.frame_count or 0):
            raise self._damaged()
        return None

    def close(self) -> None:
        self._file.close()

    def _frame_count(self) -> int | None:
        self._file.seek(0)
        try:
            summary = SeekingReader(self._file, record_size_limit=MAX_RECORD_BYTES).get_summary()
        except (*DAMAGE, OSError):
            return None  # the frames may still be whole
        if summary is None or summary.statistics is None:
            return None
        counts = summary.statistics.channel_message_counts
        return sum(counts.get(id_, 0) for id_, on in summary.channels.items() if on.topic == FRAME)

    def _read_records(self) -> Iterator[McapRecord]:
        self._file.seek(0)
        # Chunks stay packed: ours has none, and another program's are not worth unpacking.
        reader = StreamReader(self._file, emit_chunks=True, record_size_limit=MAX_RECORD_BYTES)
        try:
            for record in reader.records:
                if isinstance(record, Channel):
                    self._topics[record.id] = record.topic
                yield record
        except DAMAGE as error:
            self._unless_cut_here(error)

    def _read_heading(self) -> Heading:
        for record in self._records:
            if isinstance(record, Metadata) and record.name == messages.METADATA_NAME:
                return self._heading_from(record.metadata)
            if isinstance(record, Message):
                break
        if FRAME in self._topics.values() or not self._complete:
            raise self._no_frame()
        raise InputError(f"{self._name} is another program's MCAP file: use handtracker record.")

    def _heading_from(self, values: dict[str, str]) -> Heading:
        try:
            if (version := int(values["version"])) <= VERSION:
                return Heading.model_validate(values)
        except DAMAGE as error:
            raise self._no_frame() from error
        raise InputError(
            f"{self._name} is a recording of version {version}, and this handtracker reads up to "
            f"version {VERSION}: upgrade handtracker."
        )

    def _unless_cut_here(self, error: Exception) -> None:
        """Trouble is expected where a crash cut the file, and nowhere else."""
        if self._complete or self._file.read(MAX_RECORD_BYTES).strip(b"\0"):
            raise self._damaged() from error  # a power cut can leave zeros at the end

    def _damaged(self) -> InputError:
        return InputError(f"{self._name} is damaged at frame {self._index}: copy it again.")

    def _no_frame(self) -> InputError:
        return InputError(f"{self._name} holds no whole frame: record it again.")
