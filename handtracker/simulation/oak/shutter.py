"""When the simulated cameras take a frame: by the clock, or whenever their reader waits."""

import math
import threading
import time
from collections.abc import Sequence
from datetime import timedelta

from handtracker.oak.library import dai
from handtracker.simulation.faults import Fault, Schedule
from handtracker.simulation.oak.chip import Chip
from handtracker.simulation.oak.sensors import Sensors


class LockStep:
    def __init__(self, sensors: Sensors, chip: Chip, faults: Sequence[Fault], skip: int) -> None:
        self._sensors, self._chip = sensors, chip
        self._first = self._next = skip
        self._schedule = Schedule(faults, skip / sensors.fps, restarted=skip > 0)

    def reader_waits(self) -> None:
        self._expose(self._next, age_s=0)

    def _expose(self, number: int, age_s: float) -> None:
        time_s, chip = number / self._sensors.fps, self._chip
        stamp = dai.Clock.now() - timedelta(seconds=age_s)
        if self._next > self._first:  # faults count from the first frame, so that one is spared
            for fault in self._schedule.due(time_s):
                chip.strike(fault.kind)
        self._next = number + 1
        if not (chip.stopped.is_set() or chip.hung):
            self._sensors.expose(number - self._first, time_s, stamp, chip.frozen)


class RealTime(LockStep):
    """Starts with its reader's first wait. Frames that it has no time to render are dropped."""

    def __init__(
        self, sensors: Sensors, chip: Chip, faults: Sequence[Fault], first_frame_at_s: float | None
    ) -> None:
        super().__init__(sensors, chip, faults, skip=0)
        self._faults, self._first_frame_at_s = faults, first_frame_at_s
        self.thread = threading.Thread(target=self._run, name="simulated cameras", daemon=True)

    def reader_waits(self) -> None:
        if self.thread.ident is None:
            self.thread.start()

    def _run(self) -> None:
        fps, zero_s = self._sensors.fps, self._first_frame_at_s
        if zero_s is None:
            zero_s = time.monotonic()
        else:
            elapsed_s = time.monotonic() - zero_s
            self._first = self._next = math.ceil(elapsed_s * fps)
            self._schedule = Schedule(self._faults, elapsed_s, restarted=True)
        while not self._chip.stopped.wait(zero_s + self._next / fps - time.monotonic()):
            elapsed_s = time.monotonic() - zero_s
            number = max(self._next, math.floor(elapsed_s * fps))
            self._expose(number, age_s=max(0, elapsed_s - number / fps))
