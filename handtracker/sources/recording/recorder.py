"""Writes frames to a recording from a thread of its own, so that the disk holds nobody up."""

import json
import os
import queue
import shutil
import threading
import time
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from mcap.writer import Writer

from handtracker.errors import HandTrackerError, InputError
from handtracker.frames import Capture
from handtracker.sources.recording import messages
from handtracker.sources.recording.messages import COLOUR, DEPTH, FRAME, FrameMessage, Heading

DISK_RESERVE_BYTES = 50_000_000  # left free for the journal and the logs


class Recorder:
    """No call waits for the disk, except `close` and `add(wait=True)`. Failures go to `error`."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        fps: float,
        overwrite: bool = False,
        backlog_frames: int = 30,
    ) -> None:
        self.path = Path(path)
        self.written = 0
        self.dropped = 0
        self.error: HandTrackerError | None = None
        self._fps = fps
        self._overwrite = overwrite
        # A recording is replaced only by a whole one.
        replaces = overwrite and self.path.is_file()
        self._draft = self.path.with_suffix(f".{os.getpid()}.mcap") if replaces else self.path
        self._stopped = self._opened = False
        self._start_s: float | None = None
        self._room = threading.Semaphore(backlog_frames)
        self._frames: queue.SimpleQueue[Capture | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._run, name="recorder", daemon=True)
        self._thread.start()

    def add(self, frame: Capture, wait: bool = False) -> None:
        """Record a frame. While the disk is behind, drop it or, with `wait`, wait for room."""
        if self._stopped or not self._room.acquire(blocking=wait):
            self.dropped += 1
            return
        if self._start_s is None:
            self._start_s = frame.time_s
        own = replace(
            frame,
            time_s=frame.time_s - self._start_s,
            image=None if frame.image is None else frame.image.copy(),
            depth_mm=None if frame.depth_mm is None else frame.depth_mm.copy(),
        )
        self._frames.put(own)

    def stop(self) -> None:
        """Take no more frames. Those already taken are written in the background."""
        self._stopped = True
        self._frames.put(None)

    def close(self, timeout_s: float | None = None) -> None:
        """Stop, and wait until the file is complete."""
        self.stop()
        self._thread.join(timeout_s)

    def _run(self) -> None:
        try:
            with self._open() as file:
                self._opened = True
                self._write(file)
            if self.written and self._draft != self.path:
                self._draft.replace(self.path)
        except InputError as error:
            self.error = error
        except OSError as error:
            self.error = HandTrackerError(
                f"Recording to {self._draft} stopped after {self.written} frames: "
                f"{error.strerror or error}. Make room, or choose another disk."
            )
        finally:
            if not self.written and self._opened and self._draft.is_file():
                self._draft.unlink()
            self._stopped = True
            self._room.release()  # wakes a caller that waits for room

    def _open(self) -> BinaryIO:
        try:
            return self._draft.open("wb" if self._overwrite else "xb")
        except FileExistsError as error:
            raise InputError(f"{self.path} exists: choose another name, or delete it.") from error
        except OSError as error:
            message = f"Cannot write {self.path}: {error.strerror}. Choose another place."
            raise InputError(message) from error

    def _write(self, file: BinaryIO) -> None:
        # Without chunks, a crash costs only the frame being written, and no index grows in memory.
        writer = Writer(file, use_chunking=False)
        writer.start()
        channels = _register_channels(writer)
        started_ns = time.time_ns()
        for frame in iter(self._frames.get, None):
            if shutil.disk_usage(self.path.parent).free < DISK_RESERVE_BYTES:
                writer.finish()
                raise OSError("the disk is nearly full")
            if not self.written:
                has_depth = frame.depth_mm is not None
                heading = Heading(fps=self._fps, simulated=frame.simulated, has_depth=has_depth)
                values = {key: json.dumps(value) for key, value in heading}
                writer.add_metadata(messages.METADATA_NAME, values)
            time_ns = started_ns + round(frame.time_s * 1e9)
            for topic, content in messages.encode(frame).items():
                writer.add_message(channels[topic], time_ns, content, time_ns, self.written)
            file.flush()
            self.written += 1
            self._room.release()
        writer.finish()


def _register_channels(writer: Writer) -> dict[str, int]:
    schema = json.dumps(FrameMessage.model_json_schema()).encode()
    schema_id = writer.register_schema("handtracker.Frame", "jsonschema", schema)
    return {
        COLOUR: writer.register_channel(COLOUR, messages.PICTURE_ENCODING, schema_id=0),
        DEPTH: writer.register_channel(DEPTH, messages.PICTURE_ENCODING, schema_id=0),
        FRAME: writer.register_channel(FRAME, "json", schema_id),
    }
