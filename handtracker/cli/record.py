"""`handtracker record`: save colour, depth, intrinsics and times to an MCAP file, without loss."""

import argparse
import logging
import threading
from contextlib import closing
from pathlib import Path

from handtracker.cameras.sources import SourceInfo
from handtracker.cameras.sources.names import is_same_file
from handtracker.cameras.sources.recording import Recorder
from handtracker.cameras.watchdog import Watchdog
from handtracker.cameras.watchdog.streaming import log_trouble
from handtracker.cameras.watchdog.unattended import on_stop_signal
from handtracker.cli.limits import Limits, add_limit_arguments
from handtracker.cli.options import add_camera_arguments, camera_settings
from handtracker.errors import CameraError, InputError

log = logging.getLogger(__name__)

POLL_S = 0.1
LIVE_BACKLOG_S = 5  # how long the disk may stall before a live camera's frames are lost
FILE_BACKLOG_FRAMES = 4


def add_arguments(parser: argparse.ArgumentParser) -> None:
    file = parser.add_mutually_exclusive_group(required=True)
    file.add_argument("file", nargs="?", type=Path, metavar="FILE.mcap", help="where to record")
    file.add_argument("-o", "--output", type=Path, metavar="FILE.mcap", help="the same")
    parser.add_argument("--overwrite", action="store_true", help="replace the file if it exists")
    parser.add_argument(
        "--compact", action="store_true", help="keep colour as JPEG only; depth stays exact"
    )
    add_limit_arguments(parser)
    add_camera_arguments(parser)


def run(args: argparse.Namespace) -> int:
    path: Path = args.file or args.output
    # With no limit, a simulated scene keeps to the clock, or it would race to fill the disk.
    endless = not (args.seconds or args.frames)
    settings = camera_settings(args, track_hands=False, real_time=endless)
    if is_same_file(settings.source, path):
        raise InputError(f"{path} is also the input: record under another name.")
    with Watchdog(settings, wait_for_camera=False) as camera:
        info = camera.wait_until_open()
        backlog = round(LIVE_BACKLOG_S * info.fps) + 1 if info.live else FILE_BACKLOG_FRAMES
        recorder = Recorder(path, info.fps, args.overwrite, backlog, exact=not args.compact)
        stop = threading.Event()
        with on_stop_signal(stop.set), closing(recorder):
            missed = _record(camera, info, recorder, Limits(args.seconds, args.frames), stop)
    if recorder.error:
        raise recorder.error
    if not recorder.written:
        raise CameraError("No frame came, so nothing was recorded.")
    if missed:
        log.warning("%d frames were missed: the camera, computer or disk fell behind.", missed)
    simulated = ", SIMULATED" if info.simulated else ""
    print(f"Recorded {recorder.written} frames ({path.stat().st_size / 1e6:.1f} MB{simulated}).")
    return 0


def _record(
    camera: Watchdog, info: SourceInfo, recorder: Recorder, limits: Limits, stop: threading.Event
) -> int:
    """Record until stopped, and return how many of a live camera's frames were missed."""
    missed, previous = 0, None
    while not (stop.is_set() or recorder.error or limits.reached()):
        update = camera.poll(POLL_S)
        limits.notice(update, info)
        for event in update.events:
            log_trouble(event)
        if update.capture and limits.admit(update.capture, info):
            recorder.add(update.capture, wait=True)
            if previous is not None:
                missed += update.capture.index - previous - 1
            elif info.live:
                log.warning("Recording to %s. Ctrl-C stops it.", recorder.path)
            previous = update.capture.index
        if update.ended:
            break
    return missed
