"""`handtracker outputs test CONFIG`: walks through the wiring, one wire at a time."""

import argparse
import time
from pathlib import Path

from handtracker.cli.options import positive_number
from handtracker.config import Config, Input, Output, load_config
from handtracker.errors import ConfigError
from handtracker.outputs import WiringTest

SETTLE_S = 0.1
CAUTION = "Make sure that nobody can reach the machine: no zone is guarded during this test."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=["test"])
    parser.add_argument("config", type=Path)
    parser.add_argument(
        "--seconds",
        type=positive_number,
        default=2.0,
        help="how long each output stays on (default: 2)",
    )


def run(args: argparse.Namespace) -> int:
    config = load_config(args.config)
    if not (config.outputs or config.inputs):
        raise ConfigError(f"{args.config} has no [[outputs]] or [[inputs]] to test: add one.")
    results = list(walk_through(config, args.config.parent, args.seconds).values())
    passed, failed, skipped = (results.count(result) for result in (True, False, None))
    print(f"\n{passed} passed, {failed} failed, {skipped} skipped. Every output is off.")
    return 1 if failed else 0


def walk_through(
    config: Config, folder: Path, seconds: float = 2.0, drive: bool = True
) -> dict[Output | Input, bool | None]:
    """For each wire, whether it passed; None if the user skipped it."""
    results: dict[Output | Input, bool | None] = {}
    with WiringTest(config, drive=drive, folder=folder) as test:
        test.wait_until_ready()
        print(f"Every output is off. {CAUTION}")
        for index, output in enumerate(config.outputs):
            results[output] = _test_output(test, config, index, seconds)
        for wire in config.inputs if drive else ():
            if wire.signal != "feedback":
                results[wire] = _test_input(test, wire)
    return results


def _test_output(test: WiringTest, config: Config, index: int, seconds: float) -> bool | None:
    output = config.outputs[index]
    has_permit = any(wire.signal == "permit" for wire in config.outputs)
    print(f"\nOutput {output.name}: {output.label}")
    caution = " THE MACHINE MAY START." if output.lets_run else ""
    if not _ask(f"Energise it for {seconds:g} s?{caution}"):
        return None
    feedback = [test.wait_until_ready().inputs.get("feedback")]
    test.energise(index, seconds)
    while test.energised is not None:
        feedback.append(test.state.inputs.get("feedback"))
        time.sleep(0.02)
    test.wait_until_ready()
    passed = _ask(f"Did it {'pulse' if output.pulses else 'switch on'}, then off?")
    if not passed:
        print("FAILED: check the pin or channel, the supply, and active_low.")
    if output.signal == "permit" and feedback[0] is not None:
        passed &= _judge_feedback(test, feedback)
    elif output.pulses and has_permit and False in feedback:
        print("FAILED: the contactor was in with the permit off. Is the permit's relay welded?")
        passed = False
    return passed


def _judge_feedback(test: WiringTest, levels: list[bool | None]) -> bool:
    deadline_s = time.monotonic() + 1.0
    while not test.state.inputs.get("feedback") and time.monotonic() < deadline_s:
        time.sleep(0.02)
    if levels[0] and False in levels and test.state.inputs.get("feedback"):
        print("The contactor's feedback followed it.")
        return True
    print("FAILED: the feedback input must be on while the permit is off, and only then.")
    return False


def _test_input(test: WiringTest, wire: Input) -> bool | None:
    print(f"\nInput {wire.name}: {wire.label}")
    if not _ask("Test it? Leave it off for now."):
        return None
    released = test.wait_until_ready().inputs[wire.name]
    if not _ask("Hold it on. Ready?"):
        return None
    time.sleep(SETTLE_S)
    held = test.wait_until_ready().inputs[wire.name]
    if released and not held:
        print("FAILED: it reads the wrong way round. Change active_low.")
    elif released == held:
        print(f"FAILED: it stays {'on' if held else 'off'}. Check the pin and its pull resistor.")
    else:
        print("It works.")
    return held and not released


def _ask(question: str) -> bool:
    """Only a yes is a yes: the end of the input is a no."""
    try:
        return input(f"{question} [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        print()
        return False
