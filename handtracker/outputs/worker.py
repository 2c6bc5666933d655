"""One device's thread, so that a slow or dead device delays no other."""

import contextlib
import math
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from handtracker.outputs.drivers import KINDS, Driver, open_driver
from handtracker.outputs.messages import Device, Line
from handtracker.processes.priority import hurry

if TYPE_CHECKING:
    from handtracker.outputs.keeper import Keeper

READ_EVERY_S = 0.01
IDLE_S = 0.05
RETRY_EVERY_S = 0.2
CALL_LIMIT_S = 0.5
OPEN_LIMIT_S = 15.0  # importing a driver's library takes seconds on a small computer


class Worker(threading.Thread):
    def __init__(self, device: Device, keeper: "Keeper") -> None:
        super().__init__(daemon=True)
        self.ready = False
        self.inputs: dict[str, bool] = {}
        outputs = [line for line in device.lines if line.index is not None]
        self.permits = [line for line in outputs if line.name == "permit"]
        self._others = [line for line in outputs if line.name != "permit"]
        self._input_lines = [line for line in device.lines if line.index is None]
        self._device, self._keeper = device, keeper
        self._woken, self._finishing = threading.Event(), threading.Event()
        self._written: dict[Line, tuple[bool, float]] = {}
        self._stamp: float | None = None
        self._read_at_s = -math.inf
        self._call_due_s = self._failing_since_s = math.inf
        self._error: str | None = None

    @property
    def is_hung(self) -> bool:
        return time.monotonic() > self._call_due_s

    @property
    def failure(self) -> str | None:
        error = "it does not answer" if self.is_hung else self._error
        return error and f"{self._device.label}: {error}"

    @property
    def needs_new_process(self) -> bool:
        patience_s = KINDS[self._device.driver].patience_s
        return self.is_hung or time.monotonic() > self._failing_since_s + patience_s

    def wake(self) -> None:
        self._woken.set()

    def finish(self) -> None:
        """Bring the outputs to what is wanted one last time, and close the device."""
        self._finishing.set()
        self.wake()

    def run(self) -> None:
        while True:
            last_try = self._finishing.is_set()
            try:
                return self._serve()
            except BaseException as error:  # a user's callback may raise anything, or exit
                was_ready, self.ready = self.ready, False
                self._error = " ".join(str(error).split()) or type(error).__name__
                self._failing_since_s = min(self._failing_since_s, time.monotonic())
                self._keeper.publish()
            if last_try:
                return None
            # What has only just failed may still hold the permit: try again at once.
            self._finishing.wait(0 if was_ready else RETRY_EVERY_S)

    def _serve(self) -> None:
        self._written.clear()
        self._read_at_s = -math.inf
        driver = self._call(open_driver, self._device, limit_s=OPEN_LIMIT_S)
        hurry()
        try:
            while True:
                self._woken.clear()
                last_round = self._finishing.is_set()
                self._round(driver)
                if not self.ready:
                    self.ready, self._error, self._failing_since_s = True, None, math.inf
                    self._keeper.publish()
                if last_round:
                    return
                self._woken.wait(READ_EVERY_S if self._input_lines else IDLE_S)
        finally:
            with contextlib.suppress(Exception):
                self._call(driver.close)

    def _round(self, driver: Driver) -> None:
        """Serve every line once. The permit never waits for more than one other call."""
        self._write_permits(driver)
        for line in self._others:
            if self._write(driver, line, self._keeper.wanted()[0]):
                self._write_permits(driver)
        if self._input_lines and time.monotonic() >= self._read_at_s + READ_EVERY_S:
            self._read_at_s = time.monotonic()
            inputs = {}
            for line in self._input_lines:
                inputs[line.name] = self._call(driver.read, line) != line.active_low
                self._write_permits(driver)
            if inputs != self.inputs:
                self.inputs = inputs
                self._keeper.publish()

    def _write_permits(self, driver: Driver) -> None:
        stamp = self._keeper.wanted()[1]
        for line in self.permits:
            self._write(driver, line, self._keeper.wanted()[0])
        if stamp is not None and stamp != self._stamp:
            self._stamp = stamp
            self._keeper.confirm(self, stamp)

    def _write(self, driver: Driver, line: Line, outputs_on: frozenset[int]) -> bool:
        """Write a line if it has changed, or is due again. The first write is always off."""
        was_on, written_at_s = self._written.get(line, (None, 0.0))
        on = line.index in outputs_on and was_on is not None
        if on == was_on and time.monotonic() < written_at_s + driver.repeat_every_s:
            return False
        self._call(driver.write, line, on != line.active_low)
        self._written[line] = on, time.monotonic()
        return True

    def _call(
        self, function: Callable[..., Any], *args: object, limit_s: float = CALL_LIMIT_S
    ) -> Any:
        self._call_due_s = time.monotonic() + limit_s
        try:
            return function(*args)
        finally:
            self._call_due_s = math.inf
