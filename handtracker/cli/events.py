"""`handtracker events`: list the journal, or export it."""

import argparse
import json
import logging
import re
import sys
from datetime import datetime, time, timedelta
from pathlib import Path
from typing import get_args

from rich.console import Console
from rich.table import Table
from rich.text import Text

from handtracker.cli.options import positive_integer
from handtracker.config import Config, load_config, parse_config
from handtracker.config.reading import MAX_BYTES
from handtracker.errors import ConfigError, InputError
from handtracker.monitor.journal import (
    KINDS,
    Event,
    journal_path,
    read_events,
    read_snapshot,
    write_csv,
)
from handtracker.safety.causes import State

log = logging.getLogger(__name__)

LISTED_BY_DEFAULT = 50
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("config", type=Path, metavar="CONFIG", help="the monitor's config, or the journal itself")
    add("--since", type=_moment, metavar="WHEN", help="2026-03-01, '2026-03-01 14:30', 8h or 7d")
    add("--until", type=lambda text: _moment(text, time.max), metavar="WHEN", help="likewise")
    add("--state", action="append", default=[], type=str.lower, choices=get_args(State))
    add("--kind", action="append", default=[], type=str.lower, choices=KINDS)
    add("--cause", metavar="TEXT", help="only events with this in their causes or detail")
    add(
        "--limit",
        type=positive_integer,
        metavar="N",
        help=f"the newest N; default: {LISTED_BY_DEFAULT} in the table, all in an export",
    )
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument(
        "--csv", nargs="?", const="-", metavar="FILE", help="export CSV; default: to stdout"
    )
    formats.add_argument("--jsonl", action="store_true", help="print a line of JSON an event")
    add("--snapshots", type=Path, metavar="FOLDER", help="also save each snapshot as ID.jpg")


def run(args: argparse.Namespace) -> int:
    path = _find_journal(args.config)
    exporting = args.csv or args.jsonl or args.snapshots
    limit = args.limit or (None if exporting else LISTED_BY_DEFAULT)
    events = read_events(
        path,
        since=args.since,
        until=args.until,
        states=args.state,
        kinds=args.kind,
        text=args.cause,
        limit=limit,
    )[::-1]
    if args.csv:
        _export(events, args.csv, (path, args.config))
    elif args.jsonl:
        for event in events:
            print(json.dumps(event.to_json()))
    else:
        _show(events, path, cut_short=len(events) == limit)
    if args.snapshots:
        args.snapshots.mkdir(parents=True, exist_ok=True)
        for event in events:
            if event.has_snapshot and (jpeg := read_snapshot(path, event.id)):
                (args.snapshots / f"{event.id}.jpg").write_bytes(jpeg)
    return 0


def _find_journal(path: Path) -> Path:
    if not path.is_file():
        raise InputError(f"There is no file {path}: give the monitor's config or its journal.")
    with path.open("rb") as file:
        is_journal = file.read(6) == b"SQLite" or path.suffix.lower() == ".sqlite"
    if is_journal:
        return path
    try:
        return journal_path(path, load_config(path))
    except ConfigError as error:  # that is just when the events are wanted
        text = path.read_bytes()[:MAX_BYTES].decode("utf-8-sig", "replace")
        table = re.search(r"(?ms)^\[journal\].*?(?=^\[|\Z)", text)
        try:
            found = journal_path(path, parse_config(table[0] if table else ""))
        except ConfigError:
            found = journal_path(path, Config())
        if not found.exists():
            raise error from None
        log.warning("%s Its journal is read all the same.", error)
        return found


def _export(events: list[Event], target: str, sources: tuple[Path, ...]) -> None:
    if target == "-":
        sys.stdout.reconfigure(encoding="utf-8", newline="")  # type: ignore[union-attr]
        write_csv(events, sys.stdout)
        return
    if Path(target).resolve() in (source.resolve() for source in sources):
        raise InputError(f"The export would overwrite {target}: choose another file.")
    with Path(target).open("w", encoding="utf-8-sig", newline="") as file:
        write_csv(events, file)
    print(f"Wrote {len(events)} events to {target}.", file=sys.stderr)


def _show(events: list[Event], path: Path, cut_short: bool) -> None:
    if not events:
        print(f"No events found in {path}.")
        return
    table = Table("ID", "Time", "Event", "Why", "Config", box=None, pad_edge=False)
    for column in table.columns:
        column.overflow, column.no_wrap = "fold", column.header != "Why"
    for event in events:
        marks = {"SIMULATED": event.simulated, "REPLAY": event.replay}
        why = [", ".join(event.causes), event.detail, *(mark for mark in marks if marks[mark])]
        cells = (
            str(event.id),
            f"{event.at:%Y-%m-%d %H:%M:%S}",
            event.state if event.kind == "state" else event.kind,
            " ".join(filter(None, why)),
            event.config_checksum,
        )
        table.add_row(*map(Text, cells))
    Console(width=None if sys.stdout.isatty() else 200).print(table)
    if cut_short:
        print(f"These are the newest {len(events)}; --limit gives more.", file=sys.stderr)


def _moment(text: str, time_of_day: time = time.min) -> datetime:
    try:
        if ago := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhd])", text.lower()):
            return (datetime.now() - timedelta(**{_UNITS[ago[2]]: float(ago[1])})).astimezone()
        moment = datetime.fromisoformat(text.replace("Z", "+00:00"))
        is_day = len(text) <= len("2026-03-01")
        return (datetime.combine(moment, time_of_day) if is_day else moment).astimezone()
    except (ValueError, OverflowError, OSError):
        problem = f"{text!r} is not a time such as 2026-03-01, '2026-03-01 14:30', 8h or 7d"
        raise argparse.ArgumentTypeError(problem) from None
