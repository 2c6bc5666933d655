"""`handtracker test`: guide the user through the daily test, in a terminal."""

import argparse

from rich.console import Console
from rich.live import Live
from rich.text import Text

from handtracker.cameras.watchdog.unattended import on_stop_signal
from handtracker.cli.options import add_config_arguments, positive_number
from handtracker.cli.station import add_station_arguments, station_cameras
from handtracker.cli.terminal import FAILED
from handtracker.commissioning.daily_test import DailyTest, with_simulated_rod
from handtracker.config import load_config
from handtracker.errors import HandTrackerError, InputError
from handtracker.history.daily_results import SEEN, UNSEEN, save_result
from handtracker.monitor import Monitor, Status
from handtracker.monitor.process import favour_response
from handtracker.station.loading import load_station, recipe_in_force

PATIENCE_S = 600


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser, "the result goes in its journal")
    add = parser.add_argument
    add("--by", required=True, metavar="NAME", help="who tests")
    add("--seconds", type=positive_number, default=PATIENCE_S, metavar="N", help="give up after N")
    add_station_arguments(parser, without=("--crop", "--start"))


def run(args: argparse.Namespace) -> int:
    if not args.by.strip():
        raise InputError("Say who tests: --by needs a name.")
    path = recipe_in_force(args.config, args.recipe)
    config = load_config(path)
    cameras = with_simulated_rod(config, station_cameras(args, config))
    test, console = DailyTest(load_station(path, cameras)), Console(highlight=False)
    told = ""

    def follow(status: Status) -> None:
        nonlocal told
        test.observe(status)
        test.see(monitor.views)
        if test.wants_reset:
            monitor.reset()
        words = status.causes[0].describe() if status.state == "fault" else test.instruction
        if test.outcome:
            monitor.stop()
        elif words != told:
            told = words
            console.print(
                Text(f"SIMULATED  {words}" if status.simulated else words), soft_wrap=True
            )

    monitor = Monitor(path, cameras, withhold_permit=True, on_status=follow)
    print("Isolate the machine. The permit stays off. Ctrl+C gives up.", flush=True)
    try:
        drawing = Live(console=console, transient=True, get_renderable=lambda: _map(test))
        with monitor, on_stop_signal(monitor.stop), drawing:
            favour_response()
            monitor.run(args.seconds)
    finally:  # a test that an error cuts short is unfinished
        if result := test.result(args.by):
            save_result(test.station, result)
    if result is None:
        raise HandTrackerError("Nothing was tested, as no rod was seen to enter a clear zone.")
    for zone, rows in result.maps.items():
        console.print(Text(f"{zone}\n") + _drawn(rows))
    print(f"SIMULATED. {result.words}." if result.simulated else f"{result.words}.")
    return 0 if result.outcome == "passed" else FAILED


def _map(test: DailyTest) -> Text:
    return _drawn(test.sweep.rows).append(f"\n{test.sweep.share:.0%}")


def _drawn(rows: list[str]) -> Text:
    """Draw the map with two characters for each cell, which makes it about square."""
    text = Text("\n".join("".join(2 * mark for mark in row) for row in rows))
    text.highlight_words([SEEN], "green")
    text.highlight_words([UNSEEN], "yellow")
    return text
