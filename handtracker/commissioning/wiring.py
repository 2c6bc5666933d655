"""The wiring test: each output is energised, and each input operated. No zone is guarded."""

import math
import threading
import time
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from handtracker.cameras.sources.names import is_real
from handtracker.config import Config, Input, Output
from handtracker.errors import OutputError
from handtracker.outputs.outputs import Heartbeat, Outputs, OutputState, wait_until_ready
from handtracker.station.cameras import Cameras
from handtracker.wording import Wording

Wire = Output | Input

ENERGISE_S = 2.0
STEP_S = 0.02
INPUT_SETTLES_S = 0.1
# The contactor drops within this time, even with an external timer before it.
CONTACTOR_DROPS_S = 1.0


class WireVerdict(NamedTuple):
    """Whether a wire passed, and what to tell the user."""

    passed: bool
    words: Wording


def drives_wires(cameras: Cameras, drive_outputs: bool) -> bool:
    """Say whether real wires are driven. A simulation or a file drives them only if asked."""
    return drive_outputs or all(is_real(settings.source) for settings in cameras.values())


def wires_to_test(config: Config, drive: bool) -> list[Wire]:
    """List the wires that must pass before sign-off. Inputs count only if they are driven."""
    inputs = [w for w in config.inputs if w.signal != "feedback" or _contactor_outputs(config)]
    return [*config.outputs, *inputs] if drive else [*config.outputs]


def still_passed(passed: Collection[Wire], before: Config, after: Config) -> set[Wire]:
    """Return the wires whose passed test still counts after an edit.

    If any wire of the contactor has changed, all of its wires must be tested again.
    """
    if _contactor_circuit(before) == _contactor_circuit(after):
        return set(passed)
    return set(passed) - _contactor_circuit(before) - _contactor_circuit(after)


def _contactor_outputs(config: Config) -> list[Output]:
    """List the outputs that the contactor's feedback must follow."""
    permits = [wire for wire in config.outputs if wire.signal == "permit"]
    return permits or [wire for wire in config.outputs if wire.signal == "permit_pulse"]


def _contactor_circuit(config: Config) -> set[Wire]:
    feedback = [wire for wire in config.inputs if wire.signal == "feedback"]
    if not feedback:
        return set()
    return {*feedback, *(wire for wire in config.outputs if wire.signal == "permit" or wire.pulses)}


class WiringTest:
    """Holds the outputs, all off, and tests one wire at a time. It adds each pass to `passed`.

    Ask the user before each `energise`, because the permit may start the machine.

        with WiringTest(config) as test:
            test.energise(output)
            verdict = test.judge_output(output, switched=ask("Did it switch?"))
    """

    def __init__(
        self,
        config: Config,
        *,
        drive: bool = True,
        folder: Path | None = None,
        passed: set[Wire] | None = None,
    ) -> None:
        self.passed = set() if passed is None else passed
        self.state = OutputState()
        """The newest state, with the inputs."""
        self._wires, self._contactor_outputs = config.outputs, _contactor_outputs(config)
        self._feedback = next((w for w in config.inputs if drive and w.signal == "feedback"), None)
        self._feedback_levels: list[bool | None] = []  # before, during and after `energise`
        self._heartbeat = Heartbeat(config.safety.heartbeat_ms)
        self._request: tuple[Output | None, float] = None, 0.0  # what is on, and until when
        self._stopped = threading.Event()
        self._outputs = Outputs(config, drive=drive, folder=folder)
        self._thread = threading.Thread(target=self._renew, name="wiring test", daemon=True)
        self._thread.start()

    def wait_until_ready(self) -> OutputState:
        """Return the state once every device is open. Raises OutputError if one is failing."""
        return wait_until_ready(self._live_state)

    def energise(self, output: Output, seconds: float = ENERGISE_S) -> None:
        """Switch an output on, watch the contactor, and return once the output is off again."""
        self.passed.discard(output)
        levels = self._feedback_levels = [self.wait_until_ready().inputs.get("feedback")]
        self._request = output, time.monotonic() + seconds
        while self._energised and not self._stopped.wait(STEP_S):
            levels.append(self.state.inputs.get("feedback"))
        deadline_s = time.monotonic() + CONTACTOR_DROPS_S
        while self._feedback and time.monotonic() < deadline_s and not self._stopped.wait(STEP_S):
            if self.state.inputs.get("feedback"):
                break
        levels.append(self.wait_until_ready().inputs.get("feedback"))

    def judge_output(self, output: Output, switched: bool) -> WireVerdict:
        """Judge the output that was last energised. `switched` is what the user saw."""
        verdict = self._output_verdict(output, switched)
        self._note(output, verdict)
        if self._feedback and output in self._contactor_outputs:
            self._note(self._feedback, verdict)
        return verdict

    def read_input(self, wire: Input) -> bool:
        """Return whether an input is on, once it has had time to settle."""
        time.sleep(INPUT_SETTLES_S)
        return self.wait_until_ready().inputs[wire.name]

    def judge_input(self, wire: Input, released: bool, held: bool) -> WireVerdict:
        """Judge an input by what it read while the user left it off, and then held it on."""
        if held and not released:
            words = Wording("It works.")
        elif released and not held:
            words = Wording("It reads the wrong way round. Change active_low.")
        elif held:
            words = Wording("It stays on. Check the pin and its pull resistor.")
        else:
            words = Wording("It stays off. Check the pin and its pull resistor.")
        verdict = WireVerdict(held and not released, words)
        self._note(wire, verdict)
        return verdict

    def stop(self) -> None:
        """Switch off at once, and energise nothing more. Any thread may call this."""
        self._stopped.set()

    def close(self) -> None:
        self.stop()
        self._thread.join()
        self._outputs.close()

    def __enter__(self) -> "WiringTest":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def _energised(self) -> Output | None:
        output, until_s = self._request
        return output if time.monotonic() < until_s else None

    def _live_state(self) -> OutputState:
        if self._stopped.is_set():
            raise OutputError(Wording("The wiring test was ended."))
        return self.state

    def _note(self, wire: Wire, verdict: WireVerdict) -> None:
        if verdict.passed:
            self.passed.add(wire)
        else:
            self.passed.discard(wire)

    def _output_verdict(self, output: Output, switched: bool) -> WireVerdict:
        # The feedback is a normally closed contact: it is off while the contactor is in.
        before, *during, after = self._feedback_levels
        pulled_in = False in during
        if not switched:
            words = Wording("Check the pin or channel, the supply, and active_low.")
            return WireVerdict(False, words)
        if self._feedback and output in self._contactor_outputs:
            if before and pulled_in and after:
                return WireVerdict(True, Wording("The contactor's feedback followed it."))
            words = Wording("The feedback input must be on while the permit is off, and only then.")
            return WireVerdict(False, words)
        if self._feedback and self._contactor_outputs and output.pulses and pulled_in:
            words = Wording("The contactor was in with the permit off. Is its relay welded?")
            return WireVerdict(False, words)
        return WireVerdict(True, Wording("It works."))

    def _renew(self) -> None:
        while not self._stopped.wait(STEP_S):
            self.state = self._outputs.poll()
            if self.state.failure or self.state.lapsed:
                self._request = None, 0.0
            output = self._energised
            on = [output] if output else []
            if output and output.signal == "permit" and self._feedback:
                on += [wire for wire in self._wires if wire.pulses]  # their timer is in series
            permit = any(wire.lets_run for wire in on)
            if not self._heartbeat.advance(bool(on), time.monotonic()):
                on = [wire for wire in on if not wire.pulses]
            self._outputs.command([self._wires.index(wire) for wire in on], permit, math.inf)
        self._outputs.command([], False, math.inf)
