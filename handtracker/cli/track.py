"""`handtracker track`: find the hands in files or a camera, and write JSON, a table or pictures."""

import argparse
import json
import os
import sys
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import islice
from pathlib import Path

import cv2
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from handtracker.cameras.sources.listing import list_sources
from handtracker.cameras.sources.names import is_file, is_same_file
from handtracker.cameras.sources.photo import DEFAULT_FPS, is_photo
from handtracker.cameras.watchdog import CameraEvent
from handtracker.cameras.watchdog.streaming import log_trouble
from handtracker.cli.options import (
    SOURCE_HELP,
    add_camera_arguments,
    add_display_arguments,
    camera_settings,
    positive_integer,
)
from handtracker.cli.terminal import print_error
from handtracker.drawing.hands import draw
from handtracker.drawing.overlay import Overlay, canvas
from handtracker.drawing.saving import PHOTO_SUFFIXES, PictureFile
from handtracker.errors import CameraError, InputError, ModelError
from handtracker.settings import CameraSettings
from handtracker.stream import stream
from handtracker.tracking.table import HandTable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "sources",
        nargs="+",
        metavar="SOURCE",
        help=f"{SOURCE_HELP}; also a folder of photos and clips, or a pattern such as *.jpg",
    )
    add("--csv", type=Path, metavar="FILE", help="write a table with one row for each hand")
    add(
        "-o",
        "--output",
        type=Path,
        metavar="FILE|FOLDER",
        help="save each source with its hands drawn; several sources need a folder",
    )
    add("--frames", type=positive_integer, metavar="N", help="stop each source after N frames")
    add_camera_arguments(parser, source=False)
    add_display_arguments(parser)


def run(args: argparse.Namespace) -> int:
    """Track every source. A bad one is skipped, and sets the exit code."""
    cv2.setNumThreads(1)  # its workers would only spin on the networks' cores
    settings, exit_code = camera_settings(args), 0
    sources: list[str] = []
    for name in args.sources:
        try:
            sources += list_sources(name, leave_out=args.output)
        except InputError as error:
            exit_code = print_error(error)
    outputs = _output_paths(args.output, sources) if args.output and sources else {}
    with ExitStack() as stack:
        table = stack.enter_context(closing(HandTable(args.csv))) if args.csv else None
        progress = stack.enter_context(_progress_bar())
        # If files were asked for, do not flood the terminal as well.
        prints_json = not (sys.stdout.isatty() and (args.csv or args.output))
        job = _Job(args.frames, prints_json, table, progress)
        overall = progress.add_task("All sources", total=len(sources), visible=len(sources) > 1)
        for source in sources:
            try:
                job.track(replace(settings, source=source), outputs.get(source))
            except ModelError:
                raise  # it would be the same for every source
            except (InputError, CameraError) as error:
                exit_code = max(exit_code, print_error(error))
            progress.advance(overall)
    return exit_code


class _Job:
    """Tracks one source at a time, and hands each frame to every result that was asked for."""

    def __init__(
        self, frame_limit: int | None, prints_json: bool, table: HandTable | None, bar: Progress
    ) -> None:
        self._frame_limit, self._prints_json = frame_limit, prints_json
        self._table, self._bar = table, bar
        self._task = bar.add_task("")
        self._fps = DEFAULT_FPS

    def track(self, settings: CameraSettings, output: Path | None) -> None:
        # An ASCII locale leaves a name's UTF-8 undecoded.
        name = settings.source.encode(errors="surrogateescape").decode(errors="surrogateescape")
        self._bar.remove_task(self._task)
        self._task = self._bar.add_task(name, total=self._frame_limit)
        with ExitStack() as stack:
            pictures = None
            if output:
                pictures = stack.enter_context(closing(PictureFile(output, settings.source)))
            frames = stack.enter_context(closing(stream(settings, on_status=self._on_status)))
            for frame in islice(frames, self._frame_limit):
                if self._prints_json:
                    print(json.dumps({"source": name, **frame.to_json()}), flush=True)
                if self._table:
                    self._table.write(name, frame)
                if pictures:
                    picture = draw(canvas(frame), frame.hands)
                    Overlay().stamp(picture, fps=0, simulated=frame.simulated)
                    pictures.write(picture, self._fps, frame.time_s)
                self._bar.advance(self._task)

    def _on_status(self, event: CameraEvent) -> None:
        log_trouble(event)
        if event.info:
            self._fps = event.info.fps
            if count := event.info.frame_count:
                self._bar.update(self._task, total=min(count, self._frame_limit or count))


def _output_paths(output: Path, sources: list[str]) -> dict[str, Path]:
    """Return where each source's annotated copy goes, and make the folders for them."""
    if output.suffix and not output.is_dir():
        if len(sources) > 1:
            raise InputError(f"{output} can hold one source only: give -o a folder's name.")
        return {sources[0]: output}
    folders = [Path(source).absolute().parent for source in sources if is_file(source)]
    one_drive = len({folder.anchor for folder in folders}) == 1
    root = Path(os.path.commonpath(folders)) if one_drive else None
    paths: dict[str, Path] = {}
    taken: set[str] = set()
    for source in dict.fromkeys(sources):
        first_choice = path = output / _annotated_name(source, root)
        number = 1
        while str(path).lower() in taken:  # as with a.heic and a.jpg
            number += 1
            path = first_choice.with_stem(f"{first_choice.stem}-{number}")
        taken.add(str(path).lower())
        paths[source] = path
    inputs = {Path(source).resolve() for source in sources}
    for source, path in paths.items():
        if path.resolve() in inputs or is_same_file(source, path):
            raise InputError(f"{path} is also an input: give -o another folder.")
    for path in paths.values():
        path.parent.mkdir(parents=True, exist_ok=True)
    return paths


def _annotated_name(source: str, root: Path | None) -> Path:
    """Return the source's path below `root`, with a suffix that can be written."""
    if not is_file(source):
        return Path(source.replace(":", "-").replace("/", "-") + ".mp4")
    path = Path(source).absolute()
    name = path.relative_to(root) if root else Path(path.name)
    if ".." in name.parts:  # it must not lead out of the output folder
        name = Path(path.resolve().name)
    if path.suffix.lower() in PHOTO_SUFFIXES:
        return name
    return name.with_suffix(".jpg" if _is_photo(path) else ".mp4")


def _is_photo(path: Path) -> bool:
    try:
        return path.is_file() and is_photo(path)
    except InputError:  # it is reported when its turn comes
        return False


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
