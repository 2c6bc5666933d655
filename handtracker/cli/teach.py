"""`handtracker teach`: learn the empty scene, check the zones against it, and store it."""

import argparse
import logging
import math
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from handtracker.cameras.sources.names import WEBCAM, is_real_oak, is_simulated
from handtracker.cameras.watchdog import CameraUpdate, Watchdog
from handtracker.cameras.watchdog.unattended import on_stop_signal
from handtracker.cli.options import (
    add_config_arguments,
    config_path,
    positive_integer,
    positive_number,
)
from handtracker.cli.station import add_station_arguments, station_cameras
from handtracker.commissioning.teaching import Lesson, for_teaching
from handtracker.config import Config, load_config
from handtracker.detectors.depth.learning import FEW_FRAMES, MAX_TEACHING_FRAMES, TEACHING_FRAMES
from handtracker.detectors.depth.teaching import Report
from handtracker.detectors.picture.health import PictureHealth
from handtracker.detectors.scene import TaughtScene, earlier_scenes, restore_scene, scene_path
from handtracker.drawing.resolution import resolution_picture, resolution_text
from handtracker.drawing.saving import save_photo
from handtracker.errors import CameraError, ConfigError, InputError
from handtracker.outputs import Outputs
from handtracker.outputs.devices import lock_devices, plan_devices
from handtracker.safety.arming import depth_zones
from handtracker.settings import CameraSettings
from handtracker.station.cameras import Cameras, blaming, camera_file, unbound
from handtracker.station.survey import Survey

log = logging.getLogger(__name__)

POLL_S = 0.1
SILENCE_LIMIT_S = 30
SIMULATED_CYCLES_S = 20
# Teaching needs depth, and asks of the tracker only whether there is a hand.
_NO_USE_HERE = (
    *("--no-depth", "--crop", "--sim-fault", "--max-hands", "--solo", "--mirror"),
    *("--use_last_handedness", "--single_hand_tolerance_thresh"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser, "the scene is stored beside it")
    add, what = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    what(
        "--frames",
        type=positive_integer,
        default=TEACHING_FRAMES,
        metavar="N",
        help=f"how many to learn from, up to {MAX_TEACHING_FRAMES}; default: {TEACHING_FRAMES}",
    )
    what("--cycle", action="store_true", help="learn what the running machine sweeps")
    what(
        "--restore",
        nargs="?",
        const=1,
        type=positive_integer,
        metavar="N",
        help="go back to the scene before, or to the Nth before",
    )
    add("--seconds", type=positive_number, metavar="N", help="of --cycle; default: until Ctrl-C")
    add("--map", type=Path, metavar="FILE.png", help="save the map of the smallest object")
    add_station_arguments(parser, "teach only this one of the [[cameras]]", _NO_USE_HERE)


def run(args: argparse.Namespace) -> int:
    if args.frames > MAX_TEACHING_FRAMES:
        raise InputError(f"--frames is {args.frames}: choose 1 to {MAX_TEACHING_FRAMES}.")
    if args.seconds and not args.cycle:
        raise InputError("--seconds is the length of --cycle: add that, or use --frames.")
    path = config_path(args)
    config = load_config(path)
    cameras = station_cameras(args, config)
    if args.restore:
        if len(cameras) > 1:
            raise InputError(f"--restore is for one camera: add --camera {next(iter(cameras))}.")
        return _restore(scene_path(path, *cameras), args.restore)
    if why := unbound(config, cameras):
        raise ConfigError(f"Not taught. {why}")
    with _permit_off(config, path.parent, cameras):
        for name, settings in cameras.items():
            own = config.for_camera(name)
            if len(cameras) > 1 and _sees_hands_only(own, settings):
                continue
            with blaming(name):
                _teach(scene_path(path, name), name, own, for_teaching(settings, args.cycle), args)
    return 0


def _sees_hands_only(own: Config, settings: CameraSettings) -> bool:
    """A webcam beside the OAKs has no depth to learn."""
    return bool(WEBCAM.fullmatch(settings.source)) and not depth_zones(own)


def _teach(
    path: Path, name: str, own: Config, settings: CameraSettings, args: argparse.Namespace
) -> None:
    if name:
        print(f"Camera {name!r}:", flush=True)
    survey = Survey(own, scene := _learn(own, settings, args))
    assert survey.report
    _print(survey.report, args.map and camera_file(args.map, name))
    try:
        survey.check()
    except ConfigError as error:
        raise ConfigError(f"Not taught. {error}") from None
    scene.save(path)
    print(f"Saved {path}")
    if earlier_scenes(path):
        print("The scene before is kept: --restore goes back to it.")


def _restore(path: Path, back: int) -> int:
    earlier = earlier_scenes(path)
    if back > len(earlier):
        raise InputError(f"{len(earlier)} earlier scenes are kept beside {path}: teach it instead.")
    restore_scene(path, earlier[back - 1])
    simulated = "SIMULATED " * TaughtScene.load(path).simulated
    print(f"Restored the {simulated}scene {earlier[back - 1].name}. Prove the zones again.")
    return 0


def _permit_off(config: Config, folder: Path, cameras: Cameras) -> ExitStack:
    """Keeps a monitor off the outputs. Only a real camera is a reason to touch them."""
    if not any(is_real_oak(settings.source) for settings in cameras.values()):
        try:
            devices = plan_devices(config, drive=True)
        except ConfigError:  # a driver is not installed here, so no monitor here can be using it
            devices = []
        return lock_devices(devices, str(folder.resolve()))
    with ExitStack() as held:
        held.enter_context(Outputs(config, folder=folder)).wait_until_ready()
        return held.pop_all()


def _learn(config: Config, settings: CameraSettings, args: argparse.Namespace) -> TaughtScene:
    seconds = args.seconds or (SIMULATED_CYCLES_S if is_simulated(settings.source) else math.inf)
    stop = threading.Event()
    with Watchdog(settings, wait_for_camera=False) as camera, ExitStack() as stack:
        info = camera.wait_until_open()
        lesson = Lesson(config, info, args.cycle)
        if args.cycle and info.live:
            print("Run the machine through several cycles, with nobody near. Ctrl-C ends it.")
            stack.enter_context(on_stop_signal(stop.set))
        for news in _follow(camera):
            lesson.add(news)
            over = args.cycle and news.capture and news.capture.time_s >= seconds
            if stop.is_set() or over or (not args.cycle and lesson.frames >= args.frames):
                break
    return lesson.finish()


def _follow(camera: Watchdog) -> Iterator[CameraUpdate]:
    deadline_s = time.monotonic() + SILENCE_LIMIT_S
    while time.monotonic() < deadline_s:
        news = camera.poll(POLL_S)
        for event in news.events:
            if event.kind == "crashed":
                raise CameraError(f"Not taught. {event}")
            if event.kind == "warning":
                log.warning("%s", event)
        yield news
        if news.capture:
            deadline_s = time.monotonic() + SILENCE_LIMIT_S
        if news.ended:
            return
    raise CameraError(f"Not taught. No frame came for {SILENCE_LIMIT_S} s: run handtracker doctor.")


def _print(report: Report, map_path: Path | None) -> None:
    scene, wanted_mm = report.scene, report.config.safety.min_object_mm
    noun = "frame" if scene.frames == 1 else "frames"
    print(f"Learnt from {scene.frames} {'SIMULATED ' * scene.simulated}{noun}.")
    if bench := scene.bench:
        print(f"The bench is {bench.distance_mm:.0f} mm away, tilted {bench.tilt_deg:.0f} degrees.")
    for zone in report.rays:
        size_mm, gap_mm = report.smallest_object_mm(zone), report.gap_mm(zone)
        seen = f"smallest object {size_mm:.0f} mm" if size_mm else "no size is seen in all of it"
        gap = f"; a gap of {gap_mm:.0f} mm under it is not guarded" if gap_mm else ""
        own = (
            f"; {share:.0%} of it is the machine's own" if (share := report.own_share(zone)) else ""
        )
        print(f"Zone {zone!r}: {seen}{gap}{own}")
    print(resolution_text(report.resolution_mm, wanted_mm))
    if map_path:
        save_photo(map_path, resolution_picture(scene.thumbnail, report.resolution_mm, wanted_mm))
    for trouble in report.warnings:
        log.warning("Warning: %s", trouble.advice)
    if weakness := PictureHealth(scene).weakness():
        log.warning("Warning: %s", weakness)
    if scene.frames < FEW_FRAMES:
        log.warning(
            "Warning: too few frames to measure the noise well. Use %d or more.", FEW_FRAMES
        )
