"""The output process: it keeps the lease, and gives each device a thread of its own."""

import math
import sys
import threading
import time
from collections.abc import Sequence

from handtracker.outputs.device_thread import DeviceThread, WantedLevels
from handtracker.outputs.lease import Lease
from handtracker.outputs.messages import Command, Device, ProcessState
from handtracker.outputs.registers import Registers
from handtracker.processes import Channel
from handtracker.processes.memory import Handle
from handtracker.processes.scheduling import StallDetector, raise_priority

REPORT_EVERY_S = 0.04
OFF_WITHIN_S = 1.2  # when closing; shorter than the time after which an orphan is killed


def serve(
    parent: Channel, devices: Sequence[Device], folder: str | None, memory: Handle | None
) -> None:
    """Run the output process until the monitor goes or a device hangs. Then switch all off."""
    if folder:
        sys.path.append(folder)  # where callbacks live
    process = OutputProcess(parent, devices, None if memory is None else Registers(memory))
    if sys.platform == "win32":
        from handtracker.processes.windows import before_session_ends

        before_session_ends(process.end)
    try:
        process.run()
    finally:
        process.switch_off()


class OutputProcess:
    """Renews the lease with the monitor's commands, and reports what the devices' threads find."""

    def __init__(
        self, parent: Channel, devices: Sequence[Device], registers: Registers | None
    ) -> None:
        self._parent, self._registers = parent, registers
        self._lock = threading.RLock()
        self._lease = Lease([line for device in devices for line in device.lines])
        self._state = ProcessState()
        self._reported_at_s = self._received_at_s = 0.0
        self._stalls = StallDetector()
        self._switched_off = threading.Event()
        self._threads = [
            DeviceThread(device, self.wanted, self.publish, parent.send) for device in devices
        ]

    def run(self) -> None:
        raise_priority()
        for thread in self._threads:
            thread.start()
        while not any(thread.needs_new_process for thread in self._threads):
            left_s = self._lease.ends_at_s - time.monotonic()
            command = self._parent.receive(
                left_s if 0 < left_s < REPORT_EVERY_S else REPORT_EVERY_S
            )
            with self._lock:
                if self._stalls.stalled():  # a sleep stops Linux's clock, and the lease's with it
                    self._lease.lapse()
                if command is not None:
                    self._received_at_s = time.monotonic()
                    self._lease.renew(command, self._received_at_s)
            self.publish()
            self._wake_threads()
        self.publish()

    def end(self) -> None:
        """End the process from another thread. The outputs are off when this returns."""
        self._parent.stop_listening()
        self._switched_off.wait(2 * OFF_WITHIN_S)

    def switch_off(self) -> None:
        with self._lock:
            self._lease.command = Command()
        for thread in self._threads:
            thread.finish()
        deadline_s = time.monotonic() + OFF_WITHIN_S
        for thread in self._threads:
            if not thread.is_hung:
                thread.join(max(deadline_s - time.monotonic(), 0))
        self.publish()
        self._switched_off.set()
        if any(thread.is_alive() for thread in self._threads):
            sys.exit(1)  # tells the monitor that an output may still be on

    def wanted(self) -> WantedLevels:
        with self._lock:
            on = self._lease.outputs_on(time.monotonic(), self._state.ready)
            return WantedLevels(on, self._lease.command, self._received_at_s)

    def publish(self) -> None:
        """Collect the state of the device threads, and send it to the PLC and the monitor."""
        with self._lock:
            now_s = time.monotonic()
            failure = next(filter(None, (thread.failure for thread in self._threads)), None)
            ready = failure is None and all(thread.ready for thread in self._threads)
            if self._state.ready and not ready:
                self._lease.withdraw()
                self._wake_threads()
            self._lease.expire(now_s)
            if self._registers:
                self._post(self._registers, ready)
            readings = [thread.readings for thread in self._threads] if ready else []
            state = ProcessState(
                ready=ready,
                failure=failure,
                drops=self._lease.drops,
                lapses=self._lease.lapses,
                inputs={name: on for each in readings for name, on in each.levels.items()},
                inputs_read_at_s=min((each.began_at_s for each in readings), default=math.inf),
            )
            if state != self._state or now_s >= self._reported_at_s + REPORT_EVERY_S:
                self._state, self._reported_at_s = state, now_s
                self._parent.send(state)

    def _post(self, registers: Registers, ready: bool) -> None:
        if (reading := self._lease.command.reading) is None:
            registers.withdraw()
        else:
            values = reading.registers(wired=all(thread.has_permit for thread in self._threads))
            registers.post(values, self._lease.ends_at_s if ready and self._lease.is_known else 0.0)

    def _wake_threads(self) -> None:
        for thread in self._threads:
            thread.wake()
