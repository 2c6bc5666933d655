"""The monitor's side of the output process: it commands it, and replaces it when it fails."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from handtracker.errors import OutputError
from handtracker.outputs.devices import lock_devices, plan_devices
from handtracker.outputs.messages import Command, Report, Written
from handtracker.processes import Child, PeerGoneError

if TYPE_CHECKING:
    from handtracker.config import Config

log = logging.getLogger(__name__)

MAX_LEASE_S = 0.2  # so that a frozen monitor loses the permit within 300 ms, whatever its config
SLICE_S = 0.05
SILENCE_LIMIT_S = 0.3
START_LIMIT_S = 20.0
RESTART_PAUSE_S = 0.5  # after a process that never became ready
ENDED = "the output process ended"
HUNG = "the output process hung"


@dataclass(frozen=True)
class OutputState:
    ready: bool = False
    """Every device is open and has been switched off. Until then there is no permit."""
    failure: str | None = None
    """What is failing, or has failed since the last poll."""
    replaced: bool = False
    """That failure is the death or hang of the process, and no device has failed."""
    lapsed: bool = False
    """The lease ran out under a permit since the last poll."""
    inputs: Mapping[str, bool] = field(default_factory=dict)
    """Whether each input signal is on. Empty unless ready."""
    writes: tuple[tuple[float, float], ...] = ()
    """Since the last poll: a stamp, and when the permit was at the level decided with it."""
    heartbeat: bool = False
    pid: int | None = None


def wait_until_ready(look: Callable[[], OutputState]) -> OutputState:
    while not (state := look()).ready:
        if state.failure:
            raise OutputError(f"Cannot use the outputs: {state.failure.rstrip('.')}.")
        time.sleep(0.01)
    return state


class Supervisor:
    def __init__(self, config: "Config", drive: bool, folder: Path | None) -> None:
        self._folder = str(folder.resolve()) if folder else None
        self._devices = plan_devices(config, drive)
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._report = Report()
        self._drops_seen: int | None = None
        self._new_failure: str | None = None
        self._standing_failure: str | None = None
        self._lapsed = False
        self._writes: deque[tuple[float, float]] = deque(maxlen=256)
        with lock_devices(self._devices, self._folder) as locks:
            self._child = self._start()
            self._locks = locks.pop_all()
        self._thread = threading.Thread(target=self._supervise, name="outputs", daemon=True)
        self._thread.start()

    def poll(self) -> OutputState:
        with self._lock:
            failure = self._new_failure or self._standing_failure
            ready = self._report.ready and failure is None
            state = OutputState(
                ready=ready,
                failure=failure,
                replaced=failure in (ENDED, HUNG),
                lapsed=self._lapsed,
                inputs=self._report.inputs if ready else {},
                writes=tuple(self._writes),
                pid=self._child.pid,
            )
            self._new_failure, self._lapsed = None, False
            self._writes.clear()
            self._drops_seen = self._report.drops if ready else None
        return state

    def command(self, on: Iterable[int], permit_until_s: float | None, stamp: float | None) -> None:
        with self._lock:
            until_s = time.monotonic() + MAX_LEASE_S
            command = Command(frozenset(on), until_s, permit_until_s, self._drops_seen, stamp)
            self._child.send(command, topic="command")

    def close(self) -> None:
        """Leave every output off."""
        with self._lock:
            if self._closing.is_set():
                return
            self._closing.set()
            self._child.hang_up()
        with self._locks:
            self._thread.join()

    def _start(self) -> Child:
        return Child("handtracker.outputs.keeper:keep", self._devices, self._folder)

    def _supervise(self) -> None:
        while not self._closing.is_set():
            reason, was_ready = self._listen()
            if self._closing.is_set():
                break
            self._child.kill()
            with self._lock:
                self._fail(self._new_failure or self._standing_failure or reason)
                self._report, self._drops_seen = Report(), None
            self._child.wait(SILENCE_LIMIT_S)  # for it to let go of the ports
            self._closing.wait(0 if was_ready else RESTART_PAUSE_S)
            self._replace()
        self._child.close(grace_s=1.5 if self._child.connected else 0.5)
        if self._child.exit_code != 0:  # it may have left a relay on
            self._start().close(grace_s=5.0)

    def _replace(self) -> None:
        try:
            child = self._start()
        except OSError as error:  # out of memory or descriptors; the next round tries again
            log.error("Cannot start the output process: %s", error)
            return
        with self._lock:
            self._child = child

    def _listen(self) -> tuple[str, bool]:
        """Follow the process until it fails. Return why, and whether it had ever been ready."""
        was_ready, silent_s = False, 0.0
        # Silence is counted in slices, so that our own freeze is not blamed on the process.
        while silent_s < (SILENCE_LIMIT_S if was_ready else START_LIMIT_S):
            if self._closing.is_set():
                break
            try:
                message = self._child.receive(SLICE_S)
            except PeerGoneError:
                return ENDED, was_ready
            silent_s = silent_s + SLICE_S if message is None else 0.0
            if message is not None:
                self._accept(message)
            was_ready |= self._report.ready
        return HUNG, was_ready

    def _accept(self, message: Report | Written) -> None:
        with self._lock:
            if isinstance(message, Written):
                self._writes.append((message.stamp, message.at_s))
                return
            if message.failure:
                self._fail(message.failure)
            elif message.ready:
                self._standing_failure = None
            self._lapsed |= message.lapses > self._report.lapses
            self._report = message

    def _fail(self, reason: str) -> None:
        self._standing_failure = self._new_failure = reason
