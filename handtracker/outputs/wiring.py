"""Energising one output at a time, to check the wiring. No zone is guarded meanwhile."""

import math
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING

from handtracker.outputs.outputs import Heartbeat, Outputs, OutputState, wait_until_ready

if TYPE_CHECKING:
    from handtracker.config import Config

STEP_S = 0.02


class WiringTest:
    """Ask the user before each `energise`: the permit may start the machine."""

    def __init__(self, config: "Config", *, drive: bool = True, folder: Path | None = None) -> None:
        self.state = OutputState()
        """The newest state, with the inputs."""
        self._wires = config.outputs
        has_feedback = any(wire.signal == "feedback" for wire in config.inputs)
        pulses = [index for index, wire in enumerate(config.outputs) if wire.pulses]
        self._with_permit = pulses if has_feedback else []  # their timer's contact is in series
        self._heartbeat = Heartbeat(config.safety.heartbeat_ms)
        self._request: tuple[int | None, float] = None, 0.0
        self._closing = threading.Event()
        self._outputs = Outputs(config, drive=drive, folder=folder)
        self._thread = threading.Thread(target=self._renew, name="wiring test", daemon=True)
        self._thread.start()

    @property
    def energised(self) -> int | None:
        index, until_s = self._request
        return index if time.monotonic() < until_s else None

    def wait_until_ready(self) -> OutputState:
        """Raises OutputError if a device is failing."""
        return wait_until_ready(lambda: self.state)

    def energise(self, index: int, seconds: float = 2.0) -> None:
        """Assert `config.outputs[index]`. It goes off by itself, and on any failure.

        Where a contactor's feedback must follow the permit, the pulses run with that.
        """
        self._request = range(len(self._wires))[index], time.monotonic() + seconds

    def release(self) -> None:
        self._request = None, 0.0

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        self._outputs.close()

    def __enter__(self) -> "WiringTest":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _renew(self) -> None:
        while not self._closing.wait(STEP_S):
            self.state = self._outputs.poll()
            if self.state.failure or self.state.lapsed:
                self.release()
            index = self.energised
            on = [] if index is None else [index]
            if index is not None and self._wires[index].signal == "permit":
                on += self._with_permit
            permit = any(self._wires[index].lets_run for index in on)
            if not self._heartbeat.advance(bool(on), time.monotonic()):
                on = [index for index in on if not self._wires[index].pulses]
            self._outputs.command(on, permit, math.inf)
