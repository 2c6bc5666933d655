"""`handtracker events`: list the journal's incidents or events, or export them."""

import argparse
import json
import logging
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, time, timedelta, timezone
from itertools import islice
from pathlib import Path
from typing import Any, get_args

from rich.console import Console
from rich.table import Table
from rich.text import Text

from handtracker.cli.options import positive_integer
from handtracker.cli.terminal import print_error
from handtracker.config import Config, load_config, parse_config
from handtracker.config.reading import MAX_BYTES
from handtracker.errors import ConfigError, InputError
from handtracker.history.clips import clip_files, clip_marks, export_mp4, mark
from handtracker.history.journal import (
    EVENT_COLUMNS,
    INCIDENT_COLUMNS,
    KINDS,
    STOPPED_STATES,
    Event,
    Incident,
    format_duration,
    iter_events,
    iter_incidents,
    journal_path,
    read_snapshot,
    set_note,
    write_csv,
)
from handtracker.safety.causes import State
from handtracker.station.cameras import camera_file, with_camera_name

log = logging.getLogger(__name__)

LISTED_BY_DEFAULT = 50
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("config", type=Path, metavar="CONFIG", help="the monitor's config, or the journal itself")
    listed = parser.add_mutually_exclusive_group().add_argument
    listed("--all", action="store_true", help="list every event, not only the incidents")
    listed("--incidents", action="store_true", help="export incidents, not every event")
    add("--since", type=moment, metavar="WHEN", help="2026-03-01, '2026-03-01 14:30', 8h or 7d")
    add("--until", type=lambda text: moment(text, time.max), metavar="WHEN", help="likewise")
    add("--state", action="append", default=[], type=str.lower, choices=get_args(State))
    add("--kind", action="append", default=[], type=str.lower, choices=KINDS)
    add("--camera", action="append", default=[], metavar="NAME", help="only that camera's events")
    add("--cause", metavar="TEXT", help="only those with this in their causes, detail or note")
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
    formats.add_argument("--jsonl", action="store_true", help="print each as a line of JSON")
    add("--snapshots", type=Path, metavar="FOLDER", help="also save each snapshot as ID.jpg")
    add("--clips", type=Path, metavar="FOLDER", help="also save each clip as ID.mp4")
    edits = parser.add_mutually_exclusive_group().add_argument
    edits("--note", nargs=2, metavar=("ID", "TEXT"), help='write a note on it; "" removes the note')
    edits("--keep", type=positive_integer, metavar="ID", help="never delete its clip")
    edits("--release", type=positive_integer, metavar="ID", help="undo --keep")


def run(args: argparse.Namespace) -> int:
    journal = _find_journal(args.config)
    if args.note:
        return _write_note(journal, *args.note)
    if args.keep or args.release:
        return _mark(journal, args.keep or args.release, keep=bool(args.keep))
    only_in_events = args.kind or not set(args.state) <= set(STOPPED_STATES)
    if args.incidents and only_in_events:
        raise InputError("Incidents are stops and faults: leave out --kind and any other --state.")
    if args.csv:
        columns = INCIDENT_COLUMNS if args.incidents else EVENT_COLUMNS
        _write_csv(_exported(journal, args), columns, args.csv, (journal, args.config))
    elif args.jsonl:
        for entry in _exported(journal, args):
            print(json.dumps(entry.to_json()))
    elif args.all or only_in_events:
        _list_events(journal, args)
    else:
        _list_incidents(journal, args)
    if args.snapshots:
        _save_snapshots(_exported(journal, args), journal, args.snapshots)
    return _save_clips(_exported(journal, args), journal, args.clips) if args.clips else 0


def _filters(args: argparse.Namespace) -> dict[str, Any]:
    times = {"since": args.since, "until": args.until}
    return times | {"states": args.state, "cameras": args.camera, "text": args.cause}


def _events(journal: Path, args: argparse.Namespace, limit: int | None) -> Iterator[Event]:
    return iter_events(journal, kinds=args.kind, limit=limit, oldest_first=True, **_filters(args))


def _incidents(journal: Path, args: argparse.Namespace, limit: int | None) -> list[Incident]:
    newest = islice(iter_incidents(journal, **_filters(args)), limit and min(limit, sys.maxsize))
    return list(newest)[::-1]


def _exported(journal: Path, args: argparse.Namespace) -> Iterable[Event | Incident]:
    read = _incidents if args.incidents else _events
    return read(journal, args, args.limit)


def _save_snapshots(entries: Iterable[Event | Incident], journal: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for entry in entries:
        named, shown = (
            (entry.first, entry.pictured) if isinstance(entry, Incident) else (entry, entry)
        )
        if shown and shown.has_snapshot and (jpeg := read_snapshot(journal, shown.id)):
            (folder / f"{named.id}.jpg").write_bytes(jpeg)


def _save_clips(entries: Iterable[Event | Incident], journal: Path, folder: Path) -> int:
    folder.mkdir(parents=True, exist_ok=True)
    present, saved, code = clip_marks(journal), 0, 0
    for name, event in _video_names(entries):
        clips = clip_files(journal, event.clip) if event.clip in present else {}
        for camera, clip in clips.items():
            try:
                export_mp4(clip, event.time_s, camera_file(folder / f"{name}.mp4", camera))
                saved += 1
            except InputError as error:  # one damaged clip must not stop the export of the others
                code = print_error(error)
    print(f"Wrote {saved} {'clip' if saved == 1 else 'clips'} to {folder}", file=sys.stderr)
    return code


def _video_names(entries: Iterable[Event | Incident]) -> Iterator[tuple[str, Event]]:
    """Name each video by its ID. The later clips of a long incident are ID-2, ID-3 and so on."""
    for entry in entries:
        if isinstance(entry, Event):
            yield str(entry.id), entry
            continue
        for number, event in enumerate(entry.filmed, 1):
            yield f"{entry.first.id}-{number}" if number > 1 else str(entry.first.id), event


def _write_note(journal: Path, event_id: str, note: str) -> int:
    if not event_id.isdecimal():
        raise InputError(f"{event_id!r} is no ID: give the number first, as in --note 12 'Jam'.")
    set_note(journal, int(event_id), note)
    print(f"The note on {event_id} is {'saved' if note.strip() else 'removed'}.")
    return 0


def _mark(journal: Path, event_id: int, keep: bool) -> int:
    """Mark the clip of an event, and any others of its incident."""
    events = list(iter_events(journal, first_id=event_id, last_id=event_id))
    for incident in iter_incidents(journal, first_id=event_id, last_id=event_id):
        events += incident.filmed
    clips = {path for event in events for path in clip_files(journal, event.clip).values()}
    if not clips:
        raise InputError(f"Event {event_id} has no clip: choose one that the list gives a clip.")
    for clip in sorted(clips):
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
    except ConfigError as error:  # the events are needed most when the config is broken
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


def _write_csv(
    entries: Iterable[Event | Incident],
    columns: Sequence[str],
    target: str,
    sources: tuple[Path, ...],
) -> None:
    if target == "-":
        sys.stdout.reconfigure(encoding="utf-8", newline="")  # type: ignore[union-attr]
        write_csv(entries, sys.stdout, columns)
        return
    if Path(target).resolve() in (source.resolve() for source in sources):
        raise InputError(f"The export would overwrite {target}: choose another file.")
    with Path(target).open("w", encoding="utf-8-sig", newline="") as file:
        count = write_csv(entries, file, columns)
    print(f"Wrote {count} {'row' if count == 1 else 'rows'} to {target}", file=sys.stderr)


def _list_incidents(journal: Path, args: argparse.Namespace) -> None:
    limit, marks, rows = args.limit or LISTED_BY_DEFAULT, clip_marks(journal), []
    for incident in _incidents(journal, args, limit):
        first = incident.first
        rows.append(
            {
                "ID": str(first.id),
                "Time": f"{first.at:%Y-%m-%d %H:%M:%S}",
                "Duration": "ongoing" if incident.ongoing else format_duration(incident.duration_s),
                "State": first.state,
                "Why": _why(first, incident.causes),
                "Picture": "yes" if incident.pictured else "",
                "Clip": _clip_word(incident.filmed, marks),
                "Note": first.note,
            }
        )
    _print_table(rows, limit, f"No incidents found in {journal}. --all lists every event.")


def _list_events(journal: Path, args: argparse.Namespace) -> None:
    limit, marks, rows = args.limit or LISTED_BY_DEFAULT, clip_marks(journal), []
    for event in _events(journal, args, limit):
        state = "checking" if event.is_clearing else event.state
        summary = (
            with_camera_name(event.camera, event.summary)
            if event.kind == "camera"
            else event.summary
        )
        rows.append(
            {
                "ID": str(event.id),
                "Time": f"{event.at:%Y-%m-%d %H:%M:%S}",
                "Event": state if event.kind == "state" else event.kind,
                "Why": _why(event, event.causes, summary),
                "Config": event.config_checksum,
                "Clip": _clip_word([event], marks),
                "Note": event.note,
            }
        )
    _print_table(rows, limit, f"No events found in {journal}.")


def _why(event: Event, causes: Sequence[str], summary: str = "") -> str:
    origins = {"SIMULATED": event.simulated, "REPLAY": event.replay}
    parts = [", ".join(causes), summary, *(word for word, holds in origins.items() if holds)]
    return " ".join(filter(None, parts))


def _clip_word(events: Iterable[Event], marks: dict[str, bool]) -> str:
    present = [marks[event.clip] for event in events if event.clip in marks]
    if not present:
        return ""
    return "kept" if any(present) else "yes"


def _print_table(rows: list[dict[str, str]], limit: int, if_empty: str) -> None:
    if not rows:
        print(if_empty)
        return
    table = Table(box=None, pad_edge=False)
    for header in rows[0]:
        table.add_column(header, overflow="fold", no_wrap=header not in ("Why", "Note"))
    for row in rows:
        table.add_row(*map(Text, row.values()))
    Console(width=None if sys.stdout.isatty() else 200).print(table)
    if len(rows) == limit:
        print(f"These are the newest {limit}; --limit gives more.", file=sys.stderr)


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
