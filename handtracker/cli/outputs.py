"""`handtracker outputs test CONFIG`: walks through the wiring, one wire at a time."""

import argparse
from pathlib import Path

from handtracker.cli.options import positive_number
from handtracker.cli.terminal import ask
from handtracker.commissioning.wiring import (
    ENERGISE_S,
    Wire,
    WireVerdict,
    WiringTest,
    wires_to_test,
)
from handtracker.config import Config, Input, Output, load_config
from handtracker.errors import ConfigError

CAUTION = "Make sure that nobody can reach the machine: no zone is guarded during this test."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=["test"])
    parser.add_argument("config", type=Path)
    parser.add_argument(
        "--seconds",
        type=positive_number,
        default=ENERGISE_S,
        help="how long each output stays on (default: 2)",
    )


def run(args: argparse.Namespace) -> int:
    config = load_config(args.config)
    if not (config.outputs or config.inputs):
        raise ConfigError(f"{args.config} has no [[outputs]] or [[inputs]] to test: add one.")
    verdicts = walk_through(config, args.config.parent, args.seconds)[1]
    passed = sum(verdict.passed for verdict in verdicts if verdict)
    skipped = verdicts.count(None)
    failed = len(verdicts) - passed - skipped
    print(f"\n{passed} passed, {failed} failed, {skipped} skipped. Every output is off.")
    return 1 if failed else 0


def walk_through(
    config: Config, folder: Path, seconds: float = ENERGISE_S, drive: bool = True
) -> tuple[set[Wire], list[WireVerdict | None]]:
    """Return the wires that passed, and each test's verdict: None if the user skipped it."""
    verdicts = []
    with WiringTest(config, drive=drive, folder=folder) as test:
        test.wait_until_ready()
        print(f"Every output is off. {CAUTION}")
        for wire in wires_to_test(config, drive):
            if isinstance(wire, Output):
                verdict = _test_output(test, wire, seconds)
            elif wire.signal != "feedback":  # which is tested with the permit
                verdict = _test_input(test, wire)
            else:
                continue
            verdicts.append(verdict)
            if verdict:
                print(verdict.words if verdict.passed else f"FAILED. {verdict.words}")
    return test.passed, verdicts


def _test_output(test: WiringTest, output: Output, seconds: float) -> WireVerdict | None:
    print(f"\nOutput {output.name}: {output.label}")
    caution = " THE MACHINE MAY START." if output.lets_run else ""
    if not ask(f"Energise it for {seconds:g} s?{caution}"):
        return None
    test.energise(output, seconds)
    switched = ask(f"Did it {'pulse' if output.pulses else 'switch on'}, then off?")
    return test.judge_output(output, switched)


def _test_input(test: WiringTest, wire: Input) -> WireVerdict | None:
    print(f"\nInput {wire.name}: {wire.label}")
    if not ask("Test it? Leave it off for now."):
        return None
    released = test.read_input(wire)
    if not ask("Hold it on. Ready?"):
        return None
    return test.judge_input(wire, released, held=test.read_input(wire))
