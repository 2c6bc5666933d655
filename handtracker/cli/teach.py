"""`handtracker teach`: learn the empty scene, check the zones against it, and store it."""

import argparse
import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

from handtracker.cli.options import add_camera_arguments, camera_settings, positive_integer
from handtracker.config import Config, load_config
from handtracker.detectors.depth.coverage import FEW_FRAMES
from handtracker.detectors.depth.learning import (
    MAX_TEACHING_FRAMES,
    SETTLING_FRAMES,
    TEACHING_FRAMES,
    learn,
)
from handtracker.detectors.depth.teaching import Report, assess
from handtracker.detectors.picture.health import PictureHealth
from handtracker.detectors.scene import TaughtScene, scene_path
from handtracker.errors import CameraError, ConfigError, InputError
from handtracker.frames import Capture
from handtracker.outputs import Outputs
from handtracker.outputs.devices import lock_devices, plan_devices
from handtracker.settings import CameraSettings
from handtracker.sources.names import is_real_oak
from handtracker.watchdog import Watchdog

log = logging.getLogger(__name__)

POLL_S = 0.1
SILENCE_LIMIT_S = 30


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", type=Path, metavar="CONFIG", help="the scene is stored beside it")
    parser.add_argument(
        "--frames",
        type=positive_integer,
        default=TEACHING_FRAMES,
        metavar="N",
        help=f"how many to learn from, up to {MAX_TEACHING_FRAMES}; default: {TEACHING_FRAMES}",
    )
    add_camera_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if args.frames > MAX_TEACHING_FRAMES:
        raise InputError(f"--frames is {args.frames}: choose 1 to {MAX_TEACHING_FRAMES}.")
    config = load_config(args.config)
    options = config.camera.model_dump() | vars(args)  # flags count before the config's [camera]
    settings = camera_settings(args, **options, track_hands=False, empty_scene=True)
    with _permit_off(config, args.config.parent, settings):
        report = assess(config, _learn(settings, args.frames))
        _print(report)
        if report.refusals:
            raise ConfigError("Not taught. " + " ".join(map(str, report.refusals)))
        report.scene.save(scene_path(args.config))
    print(f"Saved {scene_path(args.config)}")
    return 0


def _permit_off(config: Config, folder: Path, settings: CameraSettings) -> ExitStack:
    """Keeps a monitor off the outputs. Only a real camera is a reason to touch them."""
    if not is_real_oak(settings.source):
        try:
            devices = plan_devices(config, drive=True)
        except ConfigError:  # a driver is not installed here, so no monitor here can be using it
            devices = []
        return lock_devices(devices, str(folder.resolve()))
    with ExitStack() as held:
        held.enter_context(Outputs(config, folder=folder)).wait_until_ready()
        return held.pop_all()


def _learn(settings: CameraSettings, count: int) -> TaughtScene:
    with Watchdog(settings, wait_for_camera=False) as camera:
        info = camera.wait_until_open()
        frames = islice(_captures(camera), SETTLING_FRAMES if info.live else 0, None)
        return learn(frames, info.device_id, count)


def _captures(camera: Watchdog) -> Iterator[Capture]:
    deadline_s = time.monotonic() + SILENCE_LIMIT_S
    while time.monotonic() < deadline_s:
        news = camera.poll(POLL_S)
        for event in news.events:
            if event.kind == "crashed":
                raise CameraError(f"Not taught. {event}")
            if event.kind == "warning":
                log.warning("%s", event)
        if news.capture:
            yield news.capture
            deadline_s = time.monotonic() + SILENCE_LIMIT_S
        if news.ended:
            return
    raise CameraError(f"Not taught. No frame came for {SILENCE_LIMIT_S} s: run handtracker doctor.")


def _print(report: Report) -> None:
    scene = report.scene
    noun = "frame" if scene.frames == 1 else "frames"
    print(f"Learnt from {scene.frames} {'SIMULATED ' * scene.simulated}{noun}.")
    if bench := scene.bench:
        print(f"The bench is {bench.distance_mm:.0f} mm away, tilted {bench.tilt_deg:.0f} degrees.")
    for zone, size_mm in report.smallest_object_mm.items():
        seen = "depth sees none of it" if size_mm is None else f"smallest object {size_mm:.0f} mm"
        print(f"Zone {zone!r}: {seen}")
    for finding in report.warnings:
        log.warning("Warning: %s", finding)
    if weakness := PictureHealth(scene).weakness():
        log.warning("Warning: %s", weakness)
    if scene.frames < FEW_FRAMES:
        log.warning(
            "Warning: too few frames to measure the noise well. Use %d or more.", FEW_FRAMES
        )
