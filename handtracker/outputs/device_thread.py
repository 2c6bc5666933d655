"""Drives each device from its own thread, so that a slow or dead device delays no other."""

import contextlib
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

from handtracker.outputs.drivers import DRIVERS, Driver, open_driver
from handtracker.outputs.messages import (
    PROVEN,
    Command,
    Device,
    Failure,
    InputReadings,
    Line,
    WriteTime,
)
from handtracker.processes.scheduling import raise_priority
from handtracker.wording import Wording, words_of

READ_EVERY_S = 0.01
IDLE_S = 0.05
RETRY_EVERY_S = 0.2
CALL_LIMIT_S = 0.5
OPEN_LIMIT_S = 15.0  # importing a driver's library takes seconds on a small computer
RECENT_CALLS = 16


class WantedLevels(NamedTuple):
    """The outputs that may be on, and the command that they come from."""

    on: frozenset[int]
    """The outputs that the lease allows at this very moment."""
    command: Command
    received_at_s: float


class DeviceThread(threading.Thread):
    """Keeps one device open, and sets its lines to the levels that `wanted` returns.

    A stop waits for at most one driver call. The thread calls `changed` when its readiness,
    failure, readings or `has_permit` change, and `written` to report when a command reached the
    wire.
    """

    def __init__(
        self,
        device: Device,
        wanted: Callable[[], WantedLevels],
        changed: Callable[[], None],
        written: Callable[[WriteTime], object],
    ) -> None:
        super().__init__(daemon=True)
        self.ready = False
        self.readings = InputReadings({}, math.inf)
        self._device, self._wanted, self._changed, self._written = device, wanted, changed, written
        self._proven = [line for signal in PROVEN for line in device.lines if line.signal == signal]
        self._permits = [line for line in self._proven if line.signal == "permit"]
        others = [line for line in device.lines if line not in self._proven]
        self._output_lines = self._proven + [line for line in others if line.index is not None]
        self._input_lines = [line for line in others if line.index is None]
        self._woken, self._finishing = threading.Event(), threading.Event()
        self._levels: dict[Line, tuple[bool, float]] = {}
        self._permits_on: set[Line] = set()
        self._served = Command()
        self._recent_calls_s: deque[float] = deque([0.0], maxlen=RECENT_CALLS)
        self._read_at_s = -math.inf
        self._call_due_s = self._failing_since_s = math.inf
        self._error: str | None = None

    @property
    def is_hung(self) -> bool:
        return time.monotonic() > self._call_due_s

    @property
    def has_permit(self) -> bool:
        """Whether all of this device's permit lines are surely on."""
        return len(self._permits_on) == len(self._permits)

    @property
    def failure(self) -> Failure | None:
        error = Wording("it does not answer") if self.is_hung else self._error
        return Failure("device", self._device.label, error) if error else None

    @property
    def needs_new_process(self) -> bool:
        patience_s = DRIVERS[self._device.driver].patience_s
        return self.is_hung or time.monotonic() > self._failing_since_s + patience_s

    def wake(self) -> None:
        self._woken.set()

    def finish(self) -> None:
        """Write the wanted levels one last time, and close the device."""
        self._finishing.set()
        self.wake()

    def run(self) -> None:
        while True:
            last_try = self._finishing.is_set()
            try:
                return self._serve()
            except BaseException as error:  # a user's callback may raise anything, or exit
                was_ready, self.ready = self.ready, False
                self._error = _on_one_line(error)
                self._failing_since_s = min(self._failing_since_s, time.monotonic())
                self._changed()
            if last_try:
                return None
            # What has only just failed may still hold the permit: try again at once.
            self._finishing.wait(0 if was_ready else RETRY_EVERY_S)

    def _serve(self) -> None:
        self._levels.clear()
        self._read_at_s = -math.inf
        driver = self._call(open_driver, self._device, limit_s=OPEN_LIMIT_S)
        raise_priority()
        try:
            for line in self._output_lines:
                self._write(driver, line, False)
            while True:
                self._woken.clear()
                last_round = self._finishing.is_set()
                self._round(driver)
                if not self.ready:
                    self.ready, self._error, self._failing_since_s = True, None, math.inf
                    self._changed()
                if last_round:
                    return
                self._woken.wait(READ_EVERY_S if self._input_lines else IDLE_S)
        finally:
            with contextlib.suppress(Exception):
                self._call(driver.close)

    def _round(self, driver: Driver) -> None:
        """Write or read every line once, and check for a stop before each driver call."""
        for line in self._output_lines:
            on = line.index in self._write_stops(driver)
            was_on, written_at_s = self._levels[line]
            if on != was_on or time.monotonic() >= written_at_s + driver.repeat_every_s:
                self._write(driver, line, on)
        if self._input_lines and time.monotonic() >= self._read_at_s + READ_EVERY_S:
            self._read_inputs(driver)
        self._write_stops(driver)

    def _read_inputs(self, driver: Driver) -> None:
        self._read_at_s = time.monotonic()
        levels = {}
        for line in self._input_lines:
            self._write_stops(driver)
            levels[line.name] = self._exchange(driver.read, line) != line.active_low
        self.readings = InputReadings(levels, self._read_at_s)
        self._changed()

    def _write_stops(self, driver: Driver) -> frozenset[int]:
        """Switch off the safety signals that may no longer be on, the permit first.

        Returns the indexes of the outputs that may be on.
        """
        while True:
            on, command, received_at_s = self._wanted()
            stopped = command.stops != self._served.stops
            switched_on = [line for line in self._proven if self._levels[line][0]]
            permits = [
                line
                for line in switched_on
                if line in self._permits and (stopped or line.index not in on)
            ]
            for line in permits:
                self._write(driver, line, False)
            if command.number != self._served.number and self._device.timed:
                at_s = time.monotonic() if permits else self._stop_would_end_s(received_at_s)
                self._written(WriteTime(self._device.label, command.number, at_s))
            self._served = command
            if permits:
                continue
            if not (unproven := [line for line in switched_on if line.index not in on]):
                return on
            self._write(driver, unproven[0], False)

    def _stop_would_end_s(self, received_at_s: float) -> float:
        """Estimate when a stop would have reached the wire, had every call been a slow one."""
        call_s = max(self._recent_calls_s)
        return max(time.monotonic(), received_at_s + call_s) + call_s * max(len(self._permits), 1)

    def _write(self, driver: Driver, line: Line, on: bool) -> None:
        if not on and line in self._permits_on:
            self._permits_on.remove(line)
            self._changed()
        self._exchange(driver.write, line, on != line.active_low)
        self._levels[line] = on, time.monotonic()
        if on and line in self._permits:
            self._permits_on.add(line)
            self._changed()

    def _exchange(self, function: Callable[..., Any], *args: object) -> Any:
        began_s = time.monotonic()
        result = self._call(function, *args)
        self._recent_calls_s.append(time.monotonic() - began_s)
        return result

    def _call(
        self, function: Callable[..., Any], *args: object, limit_s: float = CALL_LIMIT_S
    ) -> Any:
        self._call_due_s = time.monotonic() + limit_s
        try:
            return function(*args)
        finally:
            self._call_due_s = math.inf


def _on_one_line(error: BaseException) -> str:
    words = words_of(error)
    return words if isinstance(words, Wording) else " ".join(words.split()) or type(error).__name__
