"""Reads and writes the MCAP container. Each frame is one chunk, so a crash loses only one."""

import bisect
import json
import os
import shutil
import struct
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, NamedTuple

import mcap.writer
import zstandard
from google.protobuf.message import DecodeError
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from mcap.records import Channel, Chunk, McapRecord, Message, Metadata
from mcap.stream_reader import StreamReader, breakup_chunk
from mcap.summary import Summary
from mcap.writer import MCAP0_MAGIC

from handtracker.cameras.sources.recording.messages import Header
from handtracker.cameras.sources.recording.schemas import FRAME, SCHEMAS

METADATA_NAME = "handtracker"
DISK_RESERVE_BYTES = 50_000_000  # left free for the journal and the logs
MAX_RECORD_BYTES = 256_000_000
DAMAGE = (
    *(McapError, DecodeError, zstandard.ZstdError, struct.error),
    *(ValueError, LookupError, OverflowError, MemoryError, RuntimeError),  # the last is lz4's
)

_LOOK_AHEAD_BYTES = 2**22
_RECORD_START = struct.Struct("<BQ")
_TIME_AT = {Opcode.CHUNK: 0, Opcode.MESSAGE: 6}  # the offset of the first timestamp in a record


class Writer:
    """Writes the messages of a recording to an MCAP file."""

    def __init__(self, file: BinaryIO, heading: Header, topics: Collection[str]) -> None:
        self._folder = Path(file.name).parent
        self._writer = writer = mcap.writer.Writer(file, chunk_size=MAX_RECORD_BYTES)
        self.frames = self._last_ns = 0
        writer.start()
        texts = {key: v if isinstance(v, str) else json.dumps(v) for key, v in heading}
        writer.add_metadata(METADATA_NAME, texts)
        used = dict.fromkeys(SCHEMAS[topic] for topic in sorted(topics))
        ids = {each: writer.register_schema(each.name, each.encoding, each.data) for each in used}
        self._channels = {
            topic: writer.register_channel(topic, schema.message_encoding, ids[schema])
            for topic, schema in SCHEMAS.items()
            if topic in topics
        }

    def add(self, time_ns: int, messages: Mapping[str, bytes]) -> None:
        """Write one moment's messages. If the disk is nearly full, finish and raise OSError."""
        if shutil.disk_usage(self._folder).free < DISK_RESERVE_BYTES:
            self.finish()
            raise OSError("the disk is nearly full")
        self._last_ns = time_ns = max(time_ns, self._last_ns + 1)  # readers sort by it
        for topic, content in messages.items():
            self._writer.add_message(self._channels[topic], time_ns, content, time_ns, self.frames)
        self._writer.flush()
        if FRAME in messages:
            self.frames += 1

    def finish(self) -> None:
        self._writer.finish()


class Position(NamedTuple):
    """A time in a recording, and its offset in the file."""

    time_ns: int
    offset: int


class Entry(NamedTuple):
    """The messages that share one timestamp, by topic."""

    time_ns: int
    sequence: int
    messages: dict[str, bytes]


class Reader:
    """Reads a recording without needing its index, so a file cut off by a crash still opens."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._file = file = Path(path).open("rb")  # noqa: SIM115  (until close)
        file.seek(max(file.seek(0, os.SEEK_END) - len(MCAP0_MAGIC), 1))
        self.complete = file.read() == MCAP0_MAGIC
        self.metadata: dict[str, str] | None = None
        """The file's metadata. It is known once `entries` has read past it."""
        self.topics: dict[int, str] = {}

    @property
    def frame_count(self) -> int | None:
        if not (self._summary and self._summary.statistics):
            return None
        counts, channels = self._summary.statistics.channel_message_counts, self._summary.channels
        return sum(counts.get(id_, 0) for id_, on in channels.items() if on.topic == FRAME)

    @cached_property
    def places(self) -> list[Position]:
        """The time and offset of each chunk or, in format 1, of each message."""
        if self._summary and (chunks := self._summary.chunk_indexes):
            return sorted(Position(c.message_start_time, c.chunk_start_offset) for c in chunks)
        return list(self._scan())

    def entries(self, from_ns: int = 0) -> Iterator[Entry]:
        """Yield the entries from this time on.

        Damage raises one of DAMAGE, but a cut end does not.
        """
        offset = len(MCAP0_MAGIC)
        if from_ns and self.places:
            # That time may start in the chunk before.
            before = bisect.bisect_left(self.places, (from_ns, 0)) - 1
            offset = self.places[max(before, 0)].offset
        entry = None
        for message in self._messages(offset):
            topic = self.topics.get(message.channel_id, "")
            if message.log_time < from_ns:
                continue
            if entry and (message.log_time != entry.time_ns or topic in entry.messages):
                yield entry
                entry = None
            entry = entry or Entry(message.log_time, message.sequence, {})
            entry.messages[topic] = message.data
            if topic == FRAME:
                yield entry
                entry = None
        if entry:
            yield entry

    def ends_here(self) -> bool:
        """Say whether the file was cut off at the reading position, with at most zeros after it."""
        if self.complete:
            return False
        here = self._file.tell()
        rest = self._file.read(_LOOK_AHEAD_BYTES)
        self._file.seek(here)
        return not rest.strip(b"\0")

    def close(self) -> None:
        self._file.close()

    @cached_property
    def _summary(self) -> Summary | None:
        if not self.complete:
            return None
        summary = None
        self._file.seek(0)
        with suppress(*DAMAGE, OSError):  # the frames may still be whole
            summary = SeekingReader(self._file, record_size_limit=MAX_RECORD_BYTES).get_summary()
        if summary:
            self.topics |= {id_: channel.topic for id_, channel in summary.channels.items()}
        return summary

    def _messages(self, offset: int) -> Iterator[Message]:
        self._file.seek(offset)
        stream = StreamReader(
            self._file, skip_magic=True, emit_chunks=True, record_size_limit=MAX_RECORD_BYTES
        )
        try:
            for outer in stream.records:
                offset = self._file.tell()
                for record in _unpacked(outer):
                    if isinstance(record, Message):
                        yield record
                    elif isinstance(record, Channel):
                        self.topics[record.id] = record.topic
                    elif isinstance(record, Metadata) and record.name == METADATA_NAME:
                        self.metadata = record.metadata
                self._file.seek(offset)  # another call may have read elsewhere meanwhile
        except DAMAGE:
            if not self.ends_here():
                raise

    def _scan(self) -> Iterator[Position]:
        """Yield the position of each record, reading only its first bytes."""
        size = self._file.seek(0, os.SEEK_END)
        offset, wanted = len(MCAP0_MAGIC), _RECORD_START.size + 14
        while offset + wanted <= size:
            self._file.seek(offset)
            opcode, length = _RECORD_START.unpack_from(start := self._file.read(wanted))
            end = offset + _RECORD_START.size + length
            if not opcode or end > size:
                break
            if opcode in _TIME_AT:
                (time_ns,) = struct.unpack_from("<Q", start, _RECORD_START.size + _TIME_AT[opcode])
                yield Position(time_ns, offset)
            offset = end


def _unpacked(record: McapRecord) -> list[McapRecord]:
    if not isinstance(record, Chunk):
        return [record]
    stated = zstandard.frame_content_size(record.data) if record.compression == "zstd" else 0
    if max(stated, record.uncompressed_size) > MAX_RECORD_BYTES:
        raise ValueError("too large")
    return breakup_chunk(record, validate_crc=True)
