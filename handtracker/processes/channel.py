"""Two-way messages over a pair of pipes. Threads do the waiting, as Windows cannot select pipes."""

import contextlib
import itertools
import logging
import pickle
import struct
import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import IO, Any

from handtracker.errors import HandTrackerError
from handtracker.processes.memory import Slots
from handtracker.processes.scheduling import raise_priority

# Whatever Python printed before the child took over its stdout comes before this.
GREETING = b"\0handtracker channel\0\n"
MAX_WAITING = 4096  # messages; beyond this the oldest is dropped
_LENGTH = struct.Struct("<Q")


class PeerGoneError(HandTrackerError):
    """The process at the other end has ended or hung up, and all that it sent has been read."""


@dataclass
class _Envelope:
    """A pickled message. Its arrays are in a slot of shared memory, or else travel with it."""

    pickled: bytes
    topic: str | None
    sizes: list[int]
    slot: int | None
    arrays: list[bytearray]


class Channel:
    """One end of the link between a parent and its child. Any thread may use it."""

    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes], slots: Slots | None) -> None:
        self.wakeup = threading.Event()
        """Set when a message comes or the peer goes. Share one to wait on several channels."""
        self._slots = slots
        lock = threading.RLock()
        self._arrived, self._posted = threading.Condition(lock), threading.Condition(lock)
        self._inbox: dict[Hashable, _Envelope] = {}
        self._outbox: dict[Hashable, _Envelope | logging.LogRecord | int] = {}
        self._serials = itertools.count()
        self._receiving = self._sending = True
        self._writer = start_thread(self._write_all, outgoing)
        start_thread(self._read_all, incoming)

    @property
    def connected(self) -> bool:
        return self._receiving

    def send(self, message: object, topic: str | None = None) -> None:
        """Send anything that pickles, except None. It never blocks, even if the peer is gone.

        A message with a `topic` replaces any earlier one on that topic that is still unread.
        """
        buffers: list[pickle.PickleBuffer] = []
        pickled = pickle.dumps(message, protocol=5, buffer_callback=buffers.append)
        views = [buffer.raw() for buffer in buffers]
        with self._posted:
            slot = self._slots.write(views) if self._slots else None
            arrays = [bytearray(view) for view in views] if slot is None else []
            self._post(_Envelope(pickled, topic, list(map(len, views)), slot, arrays), topic)

    def receive(self, timeout_s: float = 0.0) -> Any:
        """Return the next message, or None if none comes in time.

        Raises PeerGoneError after the last one. A HandTrackerError that was sent, as is the one
        that ends a child's function, is raised here.
        """
        with self._arrived:
            if not self._arrived.wait_for(lambda: self._inbox or not self._receiving, timeout_s):
                return None
            if not self._inbox:
                raise PeerGoneError("The other process has ended.")
            parcel = self._inbox.pop(next(iter(self._inbox)))
            if parcel.slot is not None and self._slots:
                parcel.arrays = self._slots.read(parcel.slot, parcel.sizes)
                self._post(parcel.slot)
        message = pickle.loads(parcel.pickled, buffers=parcel.arrays)
        if isinstance(message, HandTrackerError):
            raise message
        return message

    def put_nowait(self, record: logging.LogRecord) -> None:
        """Send a log record to the peer. This lets `logging`'s QueueHandler use the channel."""
        self._post(record)

    def hang_up(self, flush_s: float = 0.0) -> None:
        """Send nothing more. The peer gets what was posted, and then PeerGoneError."""
        with self._posted:
            self._sending = False
            self._posted.notify()
        self._writer.join(flush_s)

    def stop_listening(self) -> None:
        """Behave as if the peer had hung up."""
        with self._arrived:
            self._receiving = False
            self._arrived.notify_all()
            self.wakeup.set()

    def _unmap(self) -> None:
        with self._arrived:
            self.stop_listening()
            self._inbox = {key: kept for key, kept in self._inbox.items() if kept.slot is None}
            if self._slots:
                self._slots.close()
                self._slots = None

    def _post(self, item: _Envelope | logging.LogRecord | int, topic: str | None = None) -> None:
        """Queue an item for sending. An int gives that slot back to the peer."""
        with self._posted:
            if self._sending:
                slot = self._enqueue(self._outbox, item, topic)
                if slot is not None and self._slots:
                    self._slots.free(slot)
                self._posted.notify()

    def _enqueue(self, box: dict[Hashable, Any], item: object, topic: str | None) -> int | None:
        """Add an item, and return the slot of the one that it pushes out, if any."""
        dropped = box.pop(topic, None)
        if len(box) >= MAX_WAITING:
            dropped = box.pop(next(iter(box)))
        box[next(self._serials) if topic is None else topic] = item
        return dropped.slot if isinstance(dropped, _Envelope) else None

    def _write_all(self, pipe: IO[bytes]) -> None:
        raise_priority()
        with contextlib.suppress(OSError), pipe:
            pipe.write(GREETING)
            while True:
                pipe.flush()
                with self._posted:
                    self._posted.wait_for(lambda: self._outbox or not self._sending)
                    if not self._outbox:
                        break
                    item = self._outbox.pop(next(iter(self._outbox)))
                data = pickle.dumps(item, protocol=5)
                pipe.write(_LENGTH.pack(len(data)) + data)
        self._sending = False

    def _read_all(self, pipe: IO[bytes]) -> None:
        raise_priority()
        try:
            with contextlib.suppress(OSError, EOFError), pipe:
                any(line.endswith(GREETING) for line in pipe)
                while True:
                    (length,) = _LENGTH.unpack(_read_exactly(pipe, _LENGTH.size))
                    self._accept(pickle.loads(_read_exactly(pipe, length)))
        finally:
            self.stop_listening()

    def _accept(self, item: _Envelope | logging.LogRecord | int) -> None:
        if isinstance(item, logging.LogRecord):
            logging.getLogger(item.name).handle(item)
            return
        with self._arrived:
            if isinstance(item, int):
                if self._slots:
                    self._slots.free(item)
            elif self._receiving:
                slot = self._enqueue(self._inbox, item, item.topic)
                if slot is not None:
                    self._post(slot)
                self._arrived.notify_all()
                self.wakeup.set()


def start_thread(function: Callable[..., object], *args: object) -> threading.Thread:
    """Run a function in a thread that never keeps its process alive."""
    thread = threading.Thread(target=function, args=args, daemon=True)
    thread.start()
    return thread


def _read_exactly(pipe: IO[bytes], size: int) -> bytes:
    data = pipe.read(size)
    if len(data) < size:
        raise EOFError
    return data
