"""Commands the output process for the monitor, in terms of signals and not of pins."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from handtracker.errors import OutputError
from handtracker.outputs.devices import lock_devices, plan_devices
from handtracker.outputs.messages import Command, Failure, ProcessState, WriteTime
from handtracker.outputs.modbus_supervisor import ModbusSupervisor
from handtracker.outputs.registers import PlcStatus
from handtracker.processes import Child, PeerGoneError
from handtracker.safety.causes import Cause, Reason
from handtracker.wording import Wording

if TYPE_CHECKING:
    from handtracker.config import Config

log = logging.getLogger(__name__)

MAX_LEASE_S = 0.2  # so that a frozen monitor loses the permit within 300 ms, whatever its config
SLICE_S = 0.05
SILENCE_LIMIT_S = 0.3
START_LIMIT_S = 20.0
RESTART_PAUSE_S = 0.5  # after a process that never became ready
MAX_STAMPS = 256
LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class OutputState:
    """What the monitor must know of the outputs before it decides."""

    ready: bool = False
    """Every device is open and has been switched off. Until then there is no permit."""
    failure: str | None = None
    """What is failing, or has failed since the last poll."""
    replaced: bool = False
    """The output process died or hung and is being replaced. No device has failed."""
    lapsed: bool = False
    """The lease expired since the last poll, while the permit was on."""
    inputs: Mapping[str, bool] = field(default_factory=dict)
    """Whether each input is on, by its `Input.name`. Empty unless ready."""
    inputs_read_at_s: float | None = None
    """The `time.monotonic()` at which the oldest of those readings began."""
    writes: tuple[tuple[float, float], ...] = ()
    """The writes since the last poll, each as a stamp and the time when its stop was on the wire.

    If a command stopped nothing, the time is the latest at which a stop would have been there.
    """
    heartbeat: bool = False
    pid: int | None = None
    server_down: bool = False
    """The Modbus server is being started again."""

    @property
    def faults(self) -> set[Cause]:
        """The faults for `decide`.

        A failed device needs a reset, but a replaced process does not.
        """
        if self.failure and not self.replaced:
            return {Cause(Reason.OUTPUT_FAILED)}
        return set() if self.ready else {Cause(Reason.OUTPUTS_STARTING)}


def wait_until_ready(look: Callable[[], OutputState]) -> OutputState:
    while not (state := look()).ready:
        if state.failure:
            raise OutputError(Wording("Cannot use the outputs: {reason}", reason=state.failure))
        time.sleep(0.01)
    return state


class Heartbeat:
    """A pulse train that runs only while beats arrive. Without beats it stays off."""

    def __init__(self, pulse_ms: float) -> None:
        self.on = False
        self._pulse_s = pulse_ms / 1000
        self._changed_at_s = -math.inf

    def advance(self, beat: bool, now_s: float) -> bool:
        if (self.on or beat) and now_s >= self._changed_at_s + self._pulse_s:
            self.on, self._changed_at_s = not self.on, now_s
        return self.on


class Outputs:
    """Commands the output process, and replaces it when it fails.

    Call `poll`, decide, then call `set`, at least every 50 ms. Neither of them blocks. Without
    `drive`, the process runs but touches no hardware, only `sim_wires`. Callbacks are also looked
    for in `folder`. Raises ConfigError if the outputs are in use, or an extra is missing.

    With `serve`, a PLC may read the config's Modbus server. Without `drive`, only this computer can
    read it, and it reads zeros if the config has real wires that are not being driven.
    """

    def __init__(
        self,
        config: "Config",
        *,
        drive: bool = True,
        folder: Path | None = None,
        sim_wires: Path | None = None,
        serve: bool = False,
    ) -> None:
        self._idle = not drive and any(output.lets_run for output in config.outputs)
        self._zone_bits = {zone.name: 1 << index for index, zone in enumerate(config.zones)}
        self._reading = PlcStatus()
        if sim_wires and all(output.signal != "permit" for output in config.outputs):
            from handtracker.config import Output

            unwired = Output(signal="permit", driver="callback", function="simulated:machine")
            config = config.model_copy(update={"outputs": (*config.outputs, unwired)})
        self._names = [output.name for output in config.outputs]
        self._heartbeat = Heartbeat(config.safety.heartbeat_ms)
        self._permit_pulse = Heartbeat(config.safety.heartbeat_ms)
        self._folder = str(folder.resolve()) if folder else None
        self._devices = plan_devices(config, drive, sim_wires)
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._state = ProcessState()
        self._drops_seen: int | None = None
        self._new_failure: Failure | None = None
        self._ongoing_failure: Failure | None = None
        self._lapsed = False
        self._writes: deque[tuple[float, float]] = deque(maxlen=MAX_STAMPS)
        self._command = Command()
        # For each timed device, the stamps that it has yet to answer, with their commands' numbers.
        self._stamps: dict[str, deque[tuple[int, float]]] = {
            device.label: deque(maxlen=MAX_STAMPS) for device in self._devices if device.timed
        }
        with lock_devices(self._devices, self._folder) as held:
            self._server: ModbusSupervisor | None = None
            if serve and (server := config.modbus_server):
                supervisor = ModbusSupervisor(server.host if drive else LOOPBACK, server.port)
                self._server = held.enter_context(closing(supervisor))
            self._child = self._start()
            self._held = held.pop_all()
        self._thread = threading.Thread(target=self._supervise, name="outputs", daemon=True)
        self._thread.start()

    def poll(self) -> OutputState:
        """Return the state of the outputs and inputs.

        After a lapse or a failure, no permit is accepted until this has been called.
        """
        with self._lock:
            failure = self._new_failure or self._ongoing_failure
            ready = self._state.ready and failure is None
            inputs = self._state.inputs if ready else {}
            state = OutputState(
                ready=ready,
                failure=failure.words if failure else None,
                replaced=failure is not None and failure.kind != "device",
                lapsed=self._lapsed,
                inputs=inputs,
                inputs_read_at_s=self._state.inputs_read_at_s if inputs else None,
                writes=tuple(self._writes),
                heartbeat=self._heartbeat.on and ready,
                pid=self._child.pid,
                server_down=bool(self._server and self._server.down),
            )
            self._new_failure, self._lapsed = None, False
            self._writes.clear()
            self._drops_seen = self._state.drops if ready else None
        return state

    def set(
        self,
        *,
        permit: bool = False,
        until_s: float = 0.0,
        warning: bool = False,
        fault: bool = False,
        beat: bool = False,
        stamp: float | None = None,
        triggers: Iterable[str] = (),
        full_speed: bool = False,
        zones: Collection[str] = (),
        state: str = "fault",
    ) -> None:
        """Set the outputs, for at most 200 ms unless this is called again.

        `zones` are the zones that are proven clear. Their outputs, the permit, its pulse and
        `full_speed` also go off at the monotonic time `until_s`.

        `beat` says that a frame was judged. Its `stamp` comes back in `OutputState.writes`.
        """
        now_s = time.monotonic()
        levels = {f"trigger:{name}": True for name in triggers}
        levels |= {f"zone:{name}": True for name in zones}
        levels.update(permit=permit, full_speed=full_speed, warning=warning, fault=fault)
        levels["heartbeat"] = self._heartbeat.advance(beat, now_s)
        levels["permit_pulse"] = self._permit_pulse.advance(beat and permit, now_s) and permit
        on = [index for index, name in enumerate(self._names) if levels.get(name)]
        if self._server and not self._idle:
            bits = sum(self._zone_bits[name] for name in zones)
            self._reading = replace(self._reading, permit=permit, state=state, clear_zones=bits)
        self.command(on, permit, until_s, stamp)

    def show(self, *, judged: bool, nearest_mm: float, speed_percent: int) -> None:
        """Give the Modbus server the figures measured since `set`, without renewing the lease.

        `nearest_mm` is 0 if inside or unknown, and infinite if nothing is near.
        """
        if not self._server:
            return
        reading = self._reading
        if judged:
            reading = replace(reading, frames=reading.frames + 1)
        if not self._idle:
            reading = replace(reading, nearest_mm=nearest_mm, speed_percent=speed_percent)
        with self._lock:
            self._reading, self._command = reading, replace(self._command, reading=reading)
            self._child.send(self._command, topic="command")

    def wait_until_ready(self) -> OutputState:
        """Wait until every device is open. Raises OutputError if one cannot be opened."""
        return wait_until_ready(self.poll)

    def command(
        self, on: Iterable[int], permit: bool, valid_until_s: float, stamp: float | None = None
    ) -> None:
        """Switch outputs by their index in `config.outputs`, as the wiring test needs."""
        with self._lock:
            before = self._command
            is_stop = before.permit and not permit
            self._command = Command(
                on=frozenset(on),
                until_s=time.monotonic() + MAX_LEASE_S,
                valid_until_s=valid_until_s,
                drops_seen=self._drops_seen,
                permit=permit,
                stops=before.stops + 1 if is_stop else before.stops,
                number=before.number + 1,
                reading=self._reading if self._server else None,
            )
            if stamp is not None and self._state.ready:
                for stamps in self._stamps.values():
                    stamps.append((self._command.number, stamp))
            self._child.send(self._command, topic="command")

    def close(self) -> None:
        """Switch every output off, and end the process."""
        with self._lock:
            if self._closing.is_set():
                return
            self._closing.set()
            self._child.hang_up()
        with self._held:
            self._thread.join()

    def __enter__(self) -> "Outputs":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _start(self) -> Child:
        memory = self._server.handle if self._server else None
        target = "handtracker.outputs.output_process:serve"
        return Child(target, self._devices, self._folder, memory, memory=memory)

    def _supervise(self) -> None:
        while not self._closing.is_set():
            reason, was_ready = self._listen()
            if self._closing.is_set():
                break
            self._child.kill()
            if self._server:  # a pin goes off with its process
                self._server.registers.withdraw()
            with self._lock:
                self._fail(self._new_failure or self._ongoing_failure or reason)
                self._state, self._drops_seen = ProcessState(), None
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

    def _listen(self) -> tuple[Failure, bool]:
        """Follow the process until it fails. Return why, and whether it had ever been ready."""
        was_ready, silent_s = False, 0.0
        # Silence is counted in slices, so that our own freeze is not blamed on the process.
        while silent_s < (SILENCE_LIMIT_S if was_ready else START_LIMIT_S):
            if self._closing.is_set():
                break
            try:
                message = self._child.receive(SLICE_S)
            except PeerGoneError:
                return Failure("ended"), was_ready
            silent_s = silent_s + SLICE_S if message is None else 0.0
            if message is not None:
                self._accept(message)
            was_ready |= self._state.ready
        return Failure("hung"), was_ready

    def _accept(self, message: ProcessState | WriteTime) -> None:
        with self._lock:
            if isinstance(message, WriteTime):
                stamps = self._stamps[message.device]
                while stamps and stamps[0][0] <= message.number:
                    self._writes.append((stamps.popleft()[1], message.at_s))
                return
            if message.failure:
                self._fail(message.failure)
            elif message.ready:
                self._ongoing_failure = None
            self._lapsed |= message.lapses > self._state.lapses
            self._state = message

    def _fail(self, failure: Failure) -> None:
        self._ongoing_failure = self._new_failure = failure
        for stamps in self._stamps.values():  # a failure is a fault, and no response to a frame
            stamps.clear()
