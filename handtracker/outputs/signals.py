"""The monitor's handle on the outputs: it speaks of signals, not pins."""

import dataclasses
import math
import time
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from handtracker.outputs.supervisor import OutputState, Supervisor, wait_until_ready

if TYPE_CHECKING:
    from handtracker.config import Config


class Heartbeat:
    """Pulses that only a beat can start. It rests off, so that a level cannot pass for life."""

    def __init__(self, pulse_ms: float) -> None:
        self.on = False
        self._pulse_s = pulse_ms / 1000
        self._changed_at_s = -math.inf

    def advance(self, beat: bool, now_s: float) -> bool:
        if (self.on or beat) and now_s >= self._changed_at_s + self._pulse_s:
            self.on, self._changed_at_s = not self.on, now_s
        return self.on


class Outputs:
    """Call `poll`, decide, then call `set`, at least every 50 ms. Neither of them blocks.

    Without `drive`, the process runs but touches no hardware. Callbacks are also looked for in
    `folder`. Raises ConfigError if another instance has the outputs, or an extra is missing.
    """

    def __init__(self, config: "Config", *, drive: bool = True, folder: Path | None = None) -> None:
        self._names = [output.name for output in config.outputs]
        self._heartbeat = Heartbeat(config.safety.heartbeat_ms)
        self._permit_pulse = Heartbeat(config.safety.heartbeat_ms)
        self._supervisor = Supervisor(config, drive, folder)

    def poll(self) -> OutputState:
        """After a lapse or a failure, the permit is refused until this has reported it."""
        state = self._supervisor.poll()
        return dataclasses.replace(state, heartbeat=self._heartbeat.on and state.ready)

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
        zones: Iterable[str] = (),
    ) -> None:
        """Hold these levels for 200 ms. `zones` are those proven clear: they, the permit, its
        pulse and `full_speed` last no longer than the monotonic `until_s`.

        `beat` says that a frame was judged. Its `stamp` comes back in `OutputState.writes`.
        """
        now_s = time.monotonic()
        levels = {f"trigger:{name}": True for name in triggers}
        levels |= {f"zone:{name}": True for name in zones}
        levels.update(permit=permit, full_speed=full_speed, warning=warning, fault=fault)
        levels["heartbeat"] = self._heartbeat.advance(beat, now_s)
        levels["permit_pulse"] = self._permit_pulse.advance(beat and permit, now_s) and permit
        on = [index for index, name in enumerate(self._names) if levels.get(name)]
        self._supervisor.command(on, permit, until_s, stamp)

    def wait_until_ready(self) -> OutputState:
        """Raises OutputError if a device cannot be opened."""
        return wait_until_ready(self.poll)

    def close(self) -> None:
        """Leave every output off."""
        self._supervisor.close()

    def __enter__(self) -> "Outputs":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
