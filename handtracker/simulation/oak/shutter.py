"""When the simulated cameras take a frame: by the clock, or whenever their reader waits."""

import math
import time

from handtracker.simulation.faults import Faults
from handtracker.simulation.oak.chip import Chip
from handtracker.simulation.oak.sensors import Sensors


class LockStep:
    """Takes a frame whenever the reader waits. Sequence numbers restart with each run."""

    def __init__(self, sensors: Sensors, chip: Chip, faults: Faults, skip: int) -> None:
        self._sensors, self._chip, self._faults = sensors, chip, faults
        self._first = self._next = skip
        faults.start(skip / sensors.fps, restarted=skip > 0)

    def reader_waits(self) -> None:
        self._expose(self._next, time.monotonic())

    def _expose(self, number: int, opened_s: float) -> None:
        time_s, chip = number / self._sensors.fps, self._chip
        if self._next > self._first:  # faults count from the first frame, so that one is spared
            for kind in self._faults.due(time_s):
                chip.strike(kind)
        self._next = number + 1
        if not (chip.stopped.is_set() or chip.hung):
            self._sensors.expose(number - self._first, time_s, opened_s)


class RealTime(LockStep):
    """Takes frames by the clock, from the reader's first wait, and drops those it cannot render."""

    def __init__(
        self, sensors: Sensors, chip: Chip, faults: Faults, first_frame_at_s: float | None
    ) -> None:
        super().__init__(sensors, chip, faults, skip=0)
        self._first_frame_at_s = first_frame_at_s
        self._started = False

    def reader_waits(self) -> None:
        if not self._started:
            self._started = True
            self._chip.start_thread(self._run, "simulated cameras")

    def _run(self) -> None:
        assert self._chip.timeline
        fps, now_s = self._sensors.fps, time.monotonic()
        zero_s = now_s if self._first_frame_at_s is None else self._first_frame_at_s
        self._first = self._next = math.ceil((now_s - zero_s) * fps)
        self._faults.start(now_s - zero_s, self._first_frame_at_s is not None, zero_s)
        while not self._chip.stopped.wait(zero_s + self._next / fps - time.monotonic()):
            number = max(self._next, math.floor((time.monotonic() - zero_s) * fps))
            self._chip.timeline.left_out(number - self._next)
            self._expose(number, zero_s + number / fps)
