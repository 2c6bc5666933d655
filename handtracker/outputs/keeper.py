"""The output process: it keeps the lease, and gives each device a thread of its own."""

import sys
import threading
import time
from collections.abc import Sequence

from handtracker.outputs.lease import Lease
from handtracker.outputs.messages import Command, Device, Report, Written
from handtracker.outputs.worker import Worker
from handtracker.processes import Channel
from handtracker.processes.priority import hurry

REPORT_EVERY_S = 0.04
OFF_WITHIN_S = 1.2  # at the end; less than the time after which an orphan is killed


def keep(parent: Channel, devices: Sequence[Device], folder: str | None) -> None:
    """Serve until the monitor goes, or until only a new process can help. End with all off."""
    if folder:
        sys.path.append(folder)  # where callbacks live
    keeper = Keeper(parent, devices)
    try:
        keeper.run()
    finally:
        keeper.switch_off()


class Keeper:
    def __init__(self, parent: Channel, devices: Sequence[Device]) -> None:
        self._parent = parent
        self._lock = threading.RLock()
        self._lease = Lease(line for device in devices for line in device.lines)
        self._report = Report()
        self._reported_at_s = 0.0
        self._slept_s = _slept_s()
        self._workers = [Worker(device, self) for device in devices]
        self._timed = [worker for worker in self._workers if worker.permits] or self._workers

    def run(self) -> None:
        hurry()
        for worker in self._workers:
            worker.start()
        while not any(worker.needs_new_process for worker in self._workers):
            left_s = self._lease.ends_at_s - time.monotonic()
            command = self._parent.receive(
                left_s if 0 < left_s < REPORT_EVERY_S else REPORT_EVERY_S
            )
            with self._lock:
                if _slept_s() > self._slept_s + 0.5:
                    self._slept_s = _slept_s()
                    self._lease.lapse()
                if command is not None:
                    self._lease.renew(command, time.monotonic())
            self.publish()
            self._wake_workers()
        self.publish()

    def switch_off(self) -> None:
        with self._lock:
            self._lease.command = Command()
        for worker in self._workers:
            worker.finish()
        deadline_s = time.monotonic() + OFF_WITHIN_S
        for worker in self._workers:
            if not worker.is_hung:
                worker.join(max(deadline_s - time.monotonic(), 0))
        self.publish()
        if any(worker.is_alive() for worker in self._workers):
            sys.exit(1)  # tells the monitor that an output may still be on

    def wanted(self) -> tuple[frozenset[int], float | None]:
        """The outputs that are to be on at this very moment, and the stamp of that decision."""
        with self._lock:
            on = self._lease.outputs_on(time.monotonic(), self._report.ready)
            return on, self._lease.command.stamp

    def confirm(self, worker: Worker, stamp: float) -> None:
        if worker in self._timed:
            self._parent.send(Written(stamp, time.monotonic()))

    def publish(self) -> None:
        """Take in the workers' news, and tell the monitor."""
        with self._lock:
            now_s = time.monotonic()
            failure = next(filter(None, (worker.failure for worker in self._workers)), None)
            ready = failure is None and all(worker.ready for worker in self._workers)
            if self._report.ready and not ready:
                self._lease.withdraw()
                self._wake_workers()
            self._lease.expire(now_s)
            inputs = {name: on for worker in self._workers for name, on in worker.inputs.items()}
            counts = self._lease.drops, self._lease.lapses
            report = Report(ready, failure, *counts, inputs if ready else {})
            if report != self._report or now_s >= self._reported_at_s + REPORT_EVERY_S:
                self._report, self._reported_at_s = report, now_s
                self._parent.send(report)

    def _wake_workers(self) -> None:
        for worker in self._workers:
            worker.wake()


def _slept_s() -> float:
    """Linux stops the monotonic clock while the computer sleeps, so a lease would outlive it."""
    if sys.platform == "linux":
        return time.clock_gettime(time.CLOCK_BOOTTIME) - time.monotonic()
    return 0.0
