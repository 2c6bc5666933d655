"""Picks the subcommand, and turns errors into one line and an exit code."""

import importlib
import io
import logging
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version

from handtracker.cli.terminal import BAD_INPUT, INTERRUPTED, Parser, print_error
from handtracker.errors import HandTrackerError

# Each is a module here with `add_arguments(parser)` and `run(args) -> int`.
COMMANDS = {
    "demo": "Show tracked hands in a window.",
    "track": "Find the hands in files or a camera: as JSON, a table or drawn in.",
    "alert": "Switch a pin while a hand is near, with no config.",
    "monitor": "Guard zones and drive the outputs.",
    "teach": "Learn the empty scene for a config.",
    "trial": "Watch the empty station, count its false stops, and offer to learn them.",
    "check": "State how near a hand can get unseen, and whether the monitor would arm.",
    "view": "Save the camera's view with a grid and the zones, with no screen.",
    "outputs": "Walk through the wiring of the outputs.",
    "prove": "Test the wiring, prove each zone, and sign off.",
    "test": "Do the daily test: sweep a rod through each stop zone.",
    "plan": "Work out the mounting height and the distance, with no camera.",
    "events": "List or export the journal.",
    "report": "Write a period of the journal as one HTML page.",
    "record": "Record colour and depth to an MCAP file.",
    "doctor": "Check this computer and its camera.",
    "models": "Check or build the models and blobs.",
}
LIBRARY_CURE = (
    "install the Visual C++ runtime and, on an N edition, the Media Feature Pack"
    if sys.platform == "win32"
    else "install it, as with sudo apt install libgl1 libglib2.0-0"
)


def main(argv: Sequence[str] | None = None) -> int:
    logging.basicConfig(format="%(message)s", level=logging.WARNING)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # names may have letters that its encoding lacks
    try:
        return _run(list(sys.argv[1:] if argv is None else argv))
    except BrokenPipeError:
        # The reader has gone, as `| head` does. Keep Python from flushing into the pipe again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (HandTrackerError, OSError) as error:
        return print_error(error)
    except ImportError as error:
        if not str(error.path).endswith((".pyd", ".so")):
            raise
        return print_error(
            HandTrackerError(f"A system library is missing ({error}): {LIBRARY_CURE}.")
        )
    except KeyboardInterrupt:
        return INTERRUPTED


def _run(argv: list[str]) -> int:
    parser = Parser(
        prog="handtracker", description="Hand tracking and safety zones for OAK-D cameras."
    )
    parser.add_argument("--version", action="version", version=version("oak-handtracker"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if argv[:1] == [name]:  # import one command only: some libraries are slow to load
            module = importlib.import_module(f"handtracker.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    if not argv:
        parser.print_help(sys.stderr)
        return BAD_INPUT
    args = parser.parse_args(argv)
    return args.run(args)
