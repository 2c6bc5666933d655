"""`handtracker trial`: watch the empty station, count its false stops, and offer to learn them."""

import argparse
import math
import threading
from pathlib import Path

from handtracker.cameras.sources.names import is_simulated
from handtracker.cameras.watchdog import Watchdog
from handtracker.cameras.watchdog.unattended import on_stop_signal
from handtracker.cli.options import add_config_arguments, config_path, positive_number
from handtracker.cli.scenes import UNUSED_FLAGS, follow, put_to_user, save_scene, unconfirmed_path
from handtracker.cli.station import add_station_arguments, station_cameras
from handtracker.cli.terminal import FAILED
from handtracker.commissioning.confirming import large_own_space
from handtracker.commissioning.teaching import for_teaching, hold_outputs_off
from handtracker.commissioning.trial_run import TrialRun
from handtracker.config import Config, load_config
from handtracker.detectors.scene import TaughtScene, scene_path
from handtracker.drawing.saving import save_photo
from handtracker.errors import ConfigError, InputError
from handtracker.settings import CameraSettings
from handtracker.station.survey import Survey

SIMULATED_S = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser, "with its taught scene")
    add = parser.add_argument
    add("--seconds", type=positive_number, metavar="N", help="default: until Ctrl-C")
    add("--map", type=Path, metavar="FILE.png", help="save a picture of where the stops were")
    add_station_arguments(parser, "which of the [[cameras]] to watch", UNUSED_FLAGS)


def run(args: argparse.Namespace) -> int:
    path = config_path(args)
    config = load_config(path)
    cameras = station_cameras(args, config)
    if len(cameras) > 1:
        raise InputError(f"A trial run is for one camera: add --camera {next(iter(cameras))}.")
    ((name, settings),) = cameras.items()
    stored = scene_path(path, name)
    scene = TaughtScene.load(stored)
    with hold_outputs_off(config, path.parent, cameras):
        trial = _watch(config.for_camera(name), scene, settings, args.seconds)
    result = trial.finish()
    print(*result.words, *trial.places(), sep="\n")
    print(
        f"The view shook by up to {result.shift_px:.0f} pixels, and the whole depth was off by "
        f"up to {result.offset_mm:.0f} mm."
    )
    if args.map:
        save_photo(args.map, trial.picture())
    if result.flickers:
        _offer_to_learn(trial, stored)
    return FAILED if result.false_stops or not result.frames else 0


def _watch(
    config: Config, scene: TaughtScene, settings: CameraSettings, seconds: float | None
) -> TrialRun:
    survey = Survey(config, scene)
    survey.check()
    assert survey.assessment
    seconds = seconds or (SIMULATED_S if is_simulated(settings.source) else math.inf)
    stop = threading.Event()
    with Watchdog(for_teaching(settings, scene.cycle), wait_for_camera=False) as camera:
        info = camera.wait_until_open()
        trial, told = TrialRun(survey.assessment, info), 0
        if info.live:
            print("Watching, with the permit off. Keep everybody away. Ctrl-C ends it.", flush=True)
        with on_stop_signal(stop.set):
            for update in follow(camera, "The trial run has ended."):
                trial.add(update)
                if (result := trial.result).false_stops > told and info.live:
                    told = result.false_stops
                    print(f"False stop {told}, after {result.seconds:.0f} s.", flush=True)
                if stop.is_set() or (update.capture and update.capture.time_s >= seconds):
                    break
    return trial


def _offer_to_learn(trial: TrialRun, path: Path) -> None:
    unconfirmed_path(path).unlink(missing_ok=True)
    try:
        survey, question = trial.learn()
        assert survey.scene
        put_to_user([q for q in (question, large_own_space(survey)) if q], survey.scene, path)
    except ConfigError as error:  # the scene stays as it was, and the trial's result still counts
        print(error)
        return
    save_scene(survey.scene, path)
    print("Do another trial run, and prove the zones again.")
