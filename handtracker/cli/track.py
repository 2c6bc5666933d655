"""`handtracker track`: one line of JSON for each frame."""

import argparse
import json
import sys
from contextlib import closing
from dataclasses import replace
from itertools import islice

import cv2
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from handtracker.cameras.watchdog import CameraEvent
from handtracker.cameras.watchdog.streaming import log_trouble
from handtracker.cli.display_options import add_display_arguments
from handtracker.cli.exits import report
from handtracker.cli.options import (
    SOURCE_HELP,
    add_camera_arguments,
    camera_settings,
    positive_integer,
)
from handtracker.errors import CameraError, InputError, ModelError
from handtracker.settings import CameraSettings
from handtracker.stream import stream


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sources", nargs="+", metavar="SOURCE", help=SOURCE_HELP)
    parser.add_argument(
        "--frames", type=positive_integer, metavar="N", help="stop each source after N frames"
    )
    add_camera_arguments(parser, source=False)
    add_display_arguments(parser)


def run(args: argparse.Namespace) -> int:
    """A bad source costs only its own frames. The exit code is the worst of all."""
    cv2.setNumThreads(1)  # its workers would only spin on the networks' cores
    settings, exit_code = camera_settings(args), 0
    for source in args.sources:
        try:
            with _progress_bar() as progress:
                _track(replace(settings, source=source), args.frames, progress)
        except ModelError:
            raise  # it would be the same for every source
        except (InputError, CameraError) as error:
            exit_code = max(exit_code, report(error))
    return exit_code


def _track(settings: CameraSettings, limit: int | None, progress: Progress) -> None:
    # An ASCII locale leaves a name's UTF-8 undecoded.
    name = settings.source.encode(errors="surrogateescape").decode(errors="surrogateescape")
    task = progress.add_task(name, total=limit)

    def on_status(event: CameraEvent) -> None:
        log_trouble(event)
        if event.info and (count := event.info.frame_count):
            progress.update(task, total=min(count, limit or count))

    with closing(stream(settings, on_status=on_status)) as frames:
        for frame in islice(frames, limit):
            print(json.dumps({"source": name, **frame.to_json()}), flush=True)
            progress.advance(task)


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
