"""`handtracker teach`: learn the empty scene, check the zones against it, and store it."""

import argparse
import logging
import math
import threading
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from handtracker.cameras.sources.names import is_simulated
from handtracker.cameras.watchdog import Watchdog
from handtracker.cameras.watchdog.unattended import on_stop_signal
from handtracker.cli.options import (
    add_config_arguments,
    config_path,
    positive_integer,
    positive_number,
)
from handtracker.cli.scenes import UNUSED_FLAGS, follow, put_to_user, save_scene, unconfirmed_path
from handtracker.cli.station import add_station_arguments, station_cameras
from handtracker.commissioning.confirming import large_own_space, moved_view, scene_in_use
from handtracker.commissioning.teaching import (
    LIVE_TEACHING_FRAMES,
    MAX_TEACHING_FRAMES,
    HandSeenError,
    Teaching,
    for_teaching,
    held_back_words,
    hold_outputs_off,
    needs_teaching,
    save_hand_picture,
    warnings_about,
)
from handtracker.config import Config, load_config
from handtracker.detectors.depth.assessment import Assessment
from handtracker.detectors.depth.learning import TEACHING_FRAMES
from handtracker.detectors.scene import TaughtScene, earlier_scenes, restore_scene, scene_path
from handtracker.drawing.resolution import resolution_picture, resolution_text
from handtracker.drawing.saving import save_photo
from handtracker.errors import ConfigError, InputError
from handtracker.settings import CameraSettings
from handtracker.station.cameras import camera_file, naming_camera, swap_risk
from handtracker.station.survey import Survey

log = logging.getLogger(__name__)

SIMULATED_CYCLES_S = 20
CYCLE_ADVICE = (
    "The permit stays off. Move the machine through several strokes in its set-up mode, under its "
    "own guards. Load it between strokes: teaching pauses for that. Ctrl-C ends it."
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser, "the scene is stored beside it")
    add, what = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    what(
        "--frames",
        type=positive_integer,
        metavar="N",
        help=f"how many to learn from; default: {LIVE_TEACHING_FRAMES} of a camera, "
        f"{TEACHING_FRAMES} of a file or a simulation",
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
    what("--confirm", action="store_true", help="save the scene whose picture you were asked about")
    add("--add", action="store_true", help="add that --cycle to the scene that is already taught")
    add("--seconds", type=positive_number, metavar="N", help="of --cycle; default: until Ctrl-C")
    add("--map", type=Path, metavar="FILE.png", help="save the map of the smallest object")
    add_station_arguments(parser, "teach only this one of the [[cameras]]", UNUSED_FLAGS)


def run(args: argparse.Namespace) -> int:
    if args.frames and args.frames > MAX_TEACHING_FRAMES:
        raise InputError(f"--frames is {args.frames}: choose 1 to {MAX_TEACHING_FRAMES}.")
    if args.seconds and not args.cycle:
        raise InputError("--seconds is the length of --cycle: add that, or use --frames.")
    if args.add and not args.cycle:
        raise InputError("--add is for a further cycle: give --cycle too.")
    path = config_path(args)
    config = load_config(path)
    cameras = station_cameras(args, config)
    if args.restore:
        if len(cameras) > 1:
            raise InputError(f"--restore is for one camera: add --camera {next(iter(cameras))}.")
        return _restore(scene_path(path, *cameras), args.restore)
    if args.confirm:
        return _confirm(path, config, list(cameras))
    if why := swap_risk(config, cameras):
        raise ConfigError(f"Not taught. {why}")
    with hold_outputs_off(config, path.parent, cameras):
        for name, settings in cameras.items():
            own = config.for_camera(name)
            if len(cameras) == 1 or needs_teaching(own, settings):
                with naming_camera(name):
                    _teach(scene_path(path, name), name, own, settings, args)
    return 0


def _teach(
    path: Path, name: str, own: Config, settings: CameraSettings, args: argparse.Namespace
) -> None:
    if name:
        print(f"Camera {name!r}:", flush=True)
    unconfirmed_path(path).unlink(missing_ok=True)
    add_to = TaughtScene.load(path) if args.add else None
    teaching = _gather(own, for_teaching(settings, args.cycle), args, add_to)
    held_back = teaching.try_held_back()
    try:
        scene = teaching.finish()
    except HandSeenError as error:
        picture = save_hand_picture(error, own, path)
        shown = f" The picture {picture} shows it." if picture else ""
        raise ConfigError(f"Not taught. {error}{shown}") from None
    survey = Survey(own, scene)
    assert survey.assessment
    _print(survey.assessment, args.map and camera_file(args.map, name))
    for words in teaching.notes:
        print(words)
    if held_back:
        print(*held_back_words(held_back), sep="\n")
    _check(survey)
    before = scene_in_use(path, scene.simulated)
    if questions := [q for q in (moved_view(own, before, scene), large_own_space(survey)) if q]:
        put_to_user(questions, scene, path)
    save_scene(scene, path)


def _check(survey: Survey) -> None:
    try:
        survey.check()
    except ConfigError as error:
        raise ConfigError(f"Not taught. {error}") from None


def _confirm(config_path: Path, config: Config, names: list[str]) -> int:
    paths = {name: scene_path(config_path, name) for name in names}
    waiting = {name: path for name, path in paths.items() if unconfirmed_path(path).exists()}
    if not waiting:
        raise InputError("No scene is waiting to be confirmed: teach without --confirm first.")
    for name, path in waiting.items():
        with naming_camera(name):
            scene = TaughtScene.load(unconfirmed_path(path))
            _check(Survey(config.for_camera(name), scene))
            save_scene(scene, path)
        unconfirmed_path(path).unlink()
        unconfirmed_path(path).with_suffix(".png").unlink(missing_ok=True)
    return 0


def _restore(path: Path, back: int) -> int:
    earlier = earlier_scenes(path)
    if back > len(earlier):
        raise InputError(f"{len(earlier)} earlier scenes are kept beside {path}: teach it instead.")
    restore_scene(path, earlier[back - 1])
    kind = "SIMULATED scene" if TaughtScene.load(path).simulated else "scene"
    print(f"Restored the {kind} {earlier[back - 1].name}. Prove the zones again.")
    return 0


def _gather(
    config: Config, settings: CameraSettings, args: argparse.Namespace, add_to: TaughtScene | None
) -> Teaching:
    seconds = args.seconds or (SIMULATED_CYCLES_S if is_simulated(settings.source) else math.inf)
    stop = threading.Event()
    with Watchdog(settings, wait_for_camera=False) as camera, ExitStack() as stack:
        info = camera.wait_until_open()
        teaching = Teaching(config, info, args.cycle, args.frames, add_to)
        if args.cycle and info.live:
            print(CYCLE_ADVICE, flush=True)
            stack.enter_context(on_stop_signal(stop.set))
        for update in follow(camera, "Not taught."):
            pauses = teaching.pauses
            teaching.add(update)
            if teaching.pauses > pauses and info.live:
                print("Paused until whatever reaches in has left the picture.", flush=True)
            time_is_up = args.cycle and update.capture and update.capture.time_s >= seconds
            if teaching.complete or time_is_up or stop.is_set():
                break
    return teaching


def _print(assessment: Assessment, map_path: Path | None) -> None:
    scene, wanted_mm = assessment.scene, assessment.config.safety.min_object_mm
    noun = "frame" if scene.frames == 1 else "frames"
    if scene.simulated:
        noun = f"SIMULATED {noun}"
    print(f"Learnt from {scene.frames} {noun}.")
    if bench := scene.bench:
        print(f"The bench is {bench.distance_mm:.0f} mm away, tilted {bench.tilt_deg:.0f} degrees.")
    for zone in assessment.rays:
        print(f"Zone {zone!r}: {'; '.join(_about_zone(assessment, zone))}")
    print(resolution_text(assessment.resolution_mm, wanted_mm))
    if map_path:
        save_photo(
            map_path, resolution_picture(scene.thumbnail, assessment.resolution_mm, wanted_mm)
        )
    for trouble in assessment.warnings:
        log.warning("Warning: %s", trouble.words)
    for warning in warnings_about(scene):
        log.warning("Warning: %s", warning)


def _about_zone(assessment: Assessment, zone: str) -> Iterator[str]:
    size_mm = assessment.smallest_object_mm(zone)
    yield f"smallest object {size_mm:.0f} mm" if size_mm else "no size is seen in all of it"
    if gap_mm := assessment.gap_mm(zone):
        yield f"a gap of {gap_mm:.0f} mm under it is not guarded"
    if floor_mm := assessment.floor_clearance_mm(zone):
        yield f"over the floor, it sees from {floor_mm:.0f} mm up"
    if share := assessment.own_share(zone):
        yield f"{share:.0%} of it is the machine's own"
    if share := assessment.left_out_share(zone):
        yield f"{max(share, 0.001):.1%} of it is left out"
