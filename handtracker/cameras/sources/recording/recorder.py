"""Writes frames to a recording on its own thread, so that a slow disk delays nothing."""

import math
import os
import queue
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from handtracker.cameras.sources.recording import messages
from handtracker.cameras.sources.recording.container import Writer
from handtracker.cameras.sources.recording.messages import Header
from handtracker.cameras.sources.recording.schemas import SCHEMAS, STATUS
from handtracker.errors import HandTrackerError, InputError
from handtracker.frames import Capture


class Recorder:
    """Records frames. Only `close` and `add(wait=True)` wait for the disk. Failures set `error`.

    Unless `exact`, colour is kept as JPEG alone. At `max_bytes` the recording ends, with an error.
    `on_open` is called from the recorder's thread, once it has made the file.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        fps: float,
        overwrite: bool = False,
        backlog_frames: int = 30,
        *,
        camera: str = "",
        exact: bool = True,
        on_open: Callable[[], None] = lambda: None,
        max_bytes: float = math.inf,
    ) -> None:
        self.path = Path(path)
        self.written = 0
        self.dropped = 0
        self.error: HandTrackerError | None = None
        self._heading_of = partial(Header.of, fps=fps, camera=camera)
        self._on_open = on_open
        self._exact, self._max_bytes = exact, max_bytes
        self._overwrite = overwrite
        # An existing recording is replaced only once the new one is complete.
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
                self._on_open()
                self._write(file)
            if self.written and self._draft != self.path:
                self._draft.replace(self.path)
        except HandTrackerError as error:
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
        frames = iter(self._frames.get, None)
        if (first := next(frames, None)) is None:
            return
        heading, started_ns = self._heading_of(first), time.time_ns()
        writer = Writer(file, heading, SCHEMAS.keys() - {STATUS})
        for frame in chain([first], frames):
            time_ns = started_ns + round(frame.time_s * 1e9)
            writer.add(time_ns, messages.encode(frame, time_ns, heading, self._exact))
            self.written += 1
            self._room.release()
            if file.tell() >= self._max_bytes:
                writer.finish()
                raise HandTrackerError(
                    f"Recording to {self.path} stopped at {self._max_bytes / 1e6:.0f} MB: "
                    "raise recordings_mb under [journal] for longer ones."
                )
        writer.finish()
