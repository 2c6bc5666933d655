"""`handtracker track`: one line of JSON for each frame."""

import argparse
import json
import sys
from contextlib import closing
from itertools import islice

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from handtracker.cli.display_options import add_display_arguments
from handtracker.cli.options import (
    SOURCE_HELP,
    add_camera_arguments,
    camera_settings,
    positive_integer,
)
from handtracker.stream import stream
from handtracker.watchdog import CameraEvent
from handtracker.watchdog.streaming import log_trouble


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sources", nargs="+", metavar="SOURCE", help=SOURCE_HELP)
    parser.add_argument(
        "--frames", type=positive_integer, metavar="N", help="stop each source after N frames"
    )
    add_camera_arguments(parser, source=False)
    add_display_arguments(parser)


def run(args: argparse.Namespace) -> int:
    with _progress_bar() as progress:
        for source in args.sources:
            _track(source, args, progress)
    return 0


def _track(source: str, args: argparse.Namespace, progress: Progress) -> None:
    task = progress.add_task(source, total=args.frames)

    def on_status(event: CameraEvent) -> None:
        log_trouble(event)
        if event.info and (count := event.info.frame_count):
            progress.update(task, total=min(count, args.frames or count))

    with closing(stream(camera_settings(args, source=source), on_status=on_status)) as frames:
        for frame in islice(frames, args.frames):
            print(json.dumps({"source": source, **frame.to_json()}), flush=True)
            progress.advance(task)
    progress.remove_task(task)


def _progress_bar() -> Progress:
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        console=Console(stderr=True, soft_wrap=True),
        disable=not sys.stderr.isatty(),
        redirect_stdout=sys.stdout.isatty(),  # so that lines on the terminal go above the bar
        transient=True,
    )
