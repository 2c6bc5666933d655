"""Fills a journal with a year of two-shift work, then times listing, export and the report.

The statuses are scripted; from there on, the monitor's own code counts, stores and reads.
"""

import argparse
import contextlib
import io
import os
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from handtracker.cli.main import main as handtracker
from handtracker.commissioning.example import example_config
from handtracker.history.event_builder import EventBuilder
from handtracker.history.journal import Event, journal_path, read_events, store
from handtracker.history.writer import make_snapshot
from handtracker.monitor import Status, View
from handtracker.monitor.clocks import DailyTestTimer
from handtracker.safety.causes import Cause, Reason
from handtracker.safety.distance import ResponseTime
from handtracker.simulation.scenes import open_scene
from handtracker.station.loading import Station, load_station

CYCLES_A_DAY, DAY_S = 12_000, 16 * 3600
PICTURED = 10  # one loading in so many is given a view, to keep this short
REACH: dict[str, Any] = {
    "state": "stop",
    "causes": (Cause(Reason.INTRUSION, "front"),),
    "seen_by": {"front": ("depth",)},
    "nearest_mm": 0,
}
CLEAR: dict[str, Any] = {"state": "clear", "causes": ()}
LOADING = (REACH | {"loading": True, "at_rest": True}, CLEAR | {"at_rest": True}, CLEAR)
INCIDENT = (REACH, {"state": "await_reset", "causes": (Cause(Reason.RESTART_INTERLOCK),)}, CLEAR)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=250, help=f"of {CYCLES_A_DAY} cycles")
    parser.add_argument("--stop-every", type=int, default=200, metavar="CYCLES")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the files there")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = args.keep or Path(temporary)
        station = load_station(example_config("sim:press", folder), None)
        journal = journal_path(station.config_path, station.config)
        journal.unlink(missing_ok=True)
        fill(journal, station, args.days, args.stop_every)
        events = read_events(journal)
        print(
            f"{sum(event.cycles for event in events):,} of {args.days * CYCLES_A_DAY:,} cycles, in "
            f"{len(events):,} events from id {events[-1].id} on, with "
            f"{sum(event.has_snapshot for event in events)} snapshots: "
            f"{journal.stat().st_size / 1e6:.1f} MB of {station.config.journal.max_mb:g}."
        )
        del events
        measure(station, journal, folder)


def fill(journal: Path, station: Station, days: int, stop_every: int) -> None:
    rng, frame = np.random.default_rng(0), open_scene("press").render(0).frame()
    views = [View(frame, arm(rng)) for _ in range(200)]
    jpeg = make_snapshot(views[0], Status(), station.cameras[""].outlines)
    morning = datetime.now().replace(hour=6, minute=0, second=0)
    for day in range(days, 0, -1):
        start_s = (morning - timedelta(days=day)).timestamp()
        events = working_day(EventBuilder(station), start_s, views, stop_every, rng)
        # A tally is stored each minute, over the one before.
        newest = {(e.kind, e.at): (e, jpeg if e.kind == "state" else None) for e in events}
        store.append(journal, newest.values(), station.config.journal.max_mb * 1e6)


def arm(rng: np.random.Generator) -> np.ndarray:
    mask, x = np.zeros((360, 640), np.uint8), int(rng.normal(320, 90))
    return cv2.line(
        mask, (x, 330), (int(rng.normal(320, 20)), int(rng.integers(110, 200))), (255,), 28
    )


def working_day(
    event_builder: EventBuilder,
    start_s: float,
    views: list[View],
    stop_every: int,
    rng: np.random.Generator,
) -> Iterator[Event]:
    response = ResponseTime(rng.normal(45, 2), 120, recent_worst_ms=rng.uniform(70, 120))
    fixed: dict[str, Any] = {"simulated": True, "response": response, "config_checksum": "0" * 12}
    status = Status(unix_time_s=start_s, **fixed | CLEAR)
    yield from event_builder.events(status, {}, False)
    for cycle, luck in enumerate(rng.integers(stop_every, size=CYCLES_A_DAY).tolist()):
        steps = LOADING if luck else LOADING + INCIDENT
        seen = {"": views[rng.integers(len(views))]} if not (luck and cycle % PICTURED) else {}
        for number, step in enumerate(steps, 1):
            time_s = DAY_S * (cycle + number / len(steps)) / CYCLES_A_DAY
            status = Status(time_s=time_s, unix_time_s=start_s + time_s, **fixed, **step)
            anew = {name: replace(view) for name, view in seen.items()}
            yield from event_builder.events(status, anew, was_reset=number == 6)
    yield from event_builder.last_events(status.stopped())


def measure(station: Station, journal: Path, folder: Path) -> None:
    config, page = str(station.config_path), str(folder / "report.html")

    def command(*words: str) -> None:
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            assert handtracker(words) == 0

    event = Event(at=datetime.now().astimezone(), kind="reset", state="clear", simulated=True)
    jobs = {
        "list the newest 50": lambda: command("events", config),
        "the window's 1000": lambda: read_events(journal, limit=1000),
        "search all, in vain": lambda: command("events", config, "--cause", "nothing"),
        "export a week": lambda: command("events", config, "--since", "7d", "--csv", os.devnull),
        "export all": lambda: command("events", config, "--csv", str(folder / "all.csv")),
        "report all": lambda: command("report", config, "--since", "400d", "-o", page),
        "report a week": lambda: command("report", config, "-o", page),
        "look for the daily test": lambda: DailyTestTimer(station),
        "store an event": lambda: store.append(journal, [(event, None)], 1e8),
    }
    for name, job in jobs.items():
        job()  # the first run imports
        start_s = time.perf_counter()
        job()
        print(f"{name:25}{time.perf_counter() - start_s:7.3f} s")


if __name__ == "__main__":
    main()
