"""`handtracker events`: list the journal, or export it."""

import argparse
import json
import logging
import re
import sys
from collections.abc import Iterable
from datetime import datetime, time, timedelta, timezone
from functools import partial
from pathlib import Path
from typing import get_args

from rich.console import Console
from rich.table import Table
from rich.text import Text

from handtracker.cli.exits import report
from handtracker.cli.options import positive_integer
from handtracker.config import Config, load_config, parse_config
from handtracker.config.reading import MAX_BYTES
from handtracker.errors import ConfigError, InputError
from handtracker.history.clips import clip_files, clip_marks, export_mp4, mark
from handtracker.history.journal import (
    KINDS,
    Event,
    iter_events,
    journal_path,
    read_snapshot,
    write_csv,
)
from handtracker.safety.causes import State
from handtracker.station.cameras import about, camera_file

log = logging.getLogger(__name__)

LISTED_BY_DEFAULT = 50
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("config", type=Path, metavar="CONFIG", help="the monitor's config, or the journal itself")
    add("--since", type=moment, metavar="WHEN", help="2026-03-01, '2026-03-01 14:30', 8h or 7d")
    add("--until", type=lambda text: moment(text, time.max), metavar="WHEN", help="likewise")
    add("--state", action="append", default=[], type=str.lower, choices=get_args(State))
    add("--kind", action="append", default=[], type=str.lower, choices=KINDS)
    add("--camera", action="append", default=[], metavar="NAME", help="only that camera's events")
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
    add("--clips", type=Path, metavar="FOLDER", help="also save each clip as ID.mp4")
    marks = parser.add_mutually_exclusive_group().add_argument
    marks("--keep", type=positive_integer, metavar="ID", help="never delete this event's clip")
    marks("--release", type=positive_integer, metavar="ID", help="undo --keep")


def run(args: argparse.Namespace) -> int:
    path = _find_journal(args.config)
    if args.keep or args.release:
        return _mark(path, args.keep or args.release, keep=bool(args.keep))
    exporting = args.csv or args.jsonl or args.snapshots or args.clips
    limit = args.limit or (None if exporting else LISTED_BY_DEFAULT)
    events = partial(
        iter_events,
        path,
        since=args.since,
        until=args.until,
        states=args.state,
        kinds=args.kind,
        cameras=args.camera,
        text=args.cause,
        limit=limit,
        oldest_first=True,
    )
    if args.csv:
        _export(events(), args.csv, (path, args.config))
    elif args.jsonl:
        for event in events():
            print(json.dumps(event.to_json()))
    else:
        listed = list(events(limit=args.limit or LISTED_BY_DEFAULT))
        _show(listed, path, cut_short=len(listed) == (args.limit or LISTED_BY_DEFAULT))
    if args.snapshots:
        args.snapshots.mkdir(parents=True, exist_ok=True)
        for event in events():
            if event.has_snapshot and (jpeg := read_snapshot(path, event.id)):
                (args.snapshots / f"{event.id}.jpg").write_bytes(jpeg)
    return _save_clips(events(), path, args.clips) if args.clips else 0


def _save_clips(events: Iterable[Event], journal: Path, folder: Path) -> int:
    folder.mkdir(parents=True, exist_ok=True)
    kept, saved, code = clip_marks(journal), 0, 0
    for event in (event for event in events if event.clip in kept):
        for camera, clip in clip_files(journal, event.clip).items():
            try:
                export_mp4(clip, event.time_s, camera_file(folder / f"{event.id}.mp4", camera))
                saved += 1
            except InputError as error:  # one that a power cut spoilt must not cost the others
                code = report(error)
    print(f"Wrote {saved} {'clip' if saved == 1 else 'clips'} to {folder}.", file=sys.stderr)
    return code


def _mark(journal: Path, event_id: int, keep: bool) -> int:
    event = next((event for event in iter_events(journal) if event.id == event_id), None)
    if not (event and (clips := clip_files(journal, event.clip).values())):
        raise InputError(f"Event {event_id} has no clip: choose one that the list gives a clip.")
    for clip in clips:
        mark(clip, keep)
        print(f"{clip} {'is kept for good' if keep else 'will go when it is old or in the way'}.")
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


def _export(events: Iterable[Event], target: str, sources: tuple[Path, ...]) -> None:
    if target == "-":
        sys.stdout.reconfigure(encoding="utf-8", newline="")  # type: ignore[union-attr]
        write_csv(events, sys.stdout)
        return
    if Path(target).resolve() in (source.resolve() for source in sources):
        raise InputError(f"The export would overwrite {target}: choose another file.")
    with Path(target).open("w", encoding="utf-8-sig", newline="") as file:
        count = write_csv(events, file)
    print(f"Wrote {count} events to {target}.", file=sys.stderr)


def _show(events: list[Event], path: Path, cut_short: bool) -> None:
    if not events:
        print(f"No events found in {path}.")
        return
    table = Table("ID", "Time", "Event", "Why", "Config", "Clip", box=None, pad_edge=False)
    for column in table.columns:
        column.overflow, column.no_wrap = "fold", column.header != "Why"
    kept = clip_marks(path)
    for event in events:
        marks = {"SIMULATED": event.simulated, "REPLAY": event.replay}
        detail = about(event.camera * (event.kind == "camera"), event.summary)
        why = [", ".join(event.causes), detail, *(word for word in marks if marks[word])]
        cells = (
            str(event.id),
            f"{event.at:%Y-%m-%d %H:%M:%S}",
            event.state if event.kind == "state" else event.kind,
            " ".join(filter(None, why)),
            event.config_checksum,
            "kept" if kept.get(event.clip) else "yes" * (event.clip in kept),
        )
        table.add_row(*map(Text, cells))
    Console(width=None if sys.stdout.isatty() else 200).print(table)
    if cut_short:
        print(f"These are the newest {len(events)}; --limit gives more.", file=sys.stderr)


def moment(text: str, time_of_day: time = time.min) -> datetime:
    try:
        if ago := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhd])", text.lower()):
            return (
                datetime.now(timezone.utc) - timedelta(**{_UNITS[ago[2]]: float(ago[1])})
            ).astimezone()
        moment = datetime.fromisoformat(text.replace("Z", "+00:00"))
        is_day = len(text) <= len("2026-03-01")
        return (datetime.combine(moment, time_of_day) if is_day else moment).astimezone()
    except (ValueError, OverflowError, OSError):
        problem = f"{text!r} is not a time such as 2026-03-01, '2026-03-01 14:30', 8h or 7d"
        raise argparse.ArgumentTypeError(problem) from None
