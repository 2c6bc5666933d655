"""`handtracker view`: save a photo from each camera, with a grid and the zones drawn in."""

import argparse
import logging
import time
from dataclasses import replace
from pathlib import Path

import cv2

from handtracker.cameras.watchdog import Watchdog
from handtracker.cameras.watchdog.streaming import log_trouble
from handtracker.cli.options import add_config_arguments, config_path
from handtracker.cli.station import add_station_arguments, station_cameras
from handtracker.cli.terminal import print_error
from handtracker.config import Config, load_config
from handtracker.detectors.scene import TaughtScene, scene_path
from handtracker.drawing import draw_label
from handtracker.drawing.grid import draw_bench_grid, draw_fraction_grid
from handtracker.drawing.marks import CYAN, DARK, RED, VIOLET, YELLOW, draw_lines, draw_zone
from handtracker.drawing.saving import PHOTO_SUFFIXES, PictureFile
from handtracker.errors import CameraError, ConfigError, HandTrackerError, InputError
from handtracker.frames import Capture, Intrinsics, Picture
from handtracker.geometry.bench_plane import BenchPlane, fit_bench
from handtracker.geometry.round_zone import RoundZone, place_any_zone
from handtracker.settings import CameraSettings
from handtracker.station.cameras import camera_file, naming_camera, swap_risk, with_camera_name

log = logging.getLogger(__name__)

POLL_S = 0.1
SETTLE_S = 1.5  # for a live camera's exposure and focus
PATIENCE_S = 30
LEAST_WIDTH_PX = 960
LEVEL_COLOURS = {"stop": RED, "slow": YELLOW, "warning": YELLOW, "ignore": CYAN}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser, "whose cameras and zones to show", optional=True)
    add = parser.add_argument
    add("-o", "--output", type=Path, default="view.jpg", metavar="FILE", help="default: view.jpg")
    add("--mm", action="store_true", help="a grid in mm on the bench, not in tenths of the picture")
    only = "only this one of the [[cameras]]"
    add_station_arguments(parser, only, without=("--crop", "--sim-fault"), tracks=False)


def run(args: argparse.Namespace) -> int:
    if args.output.suffix.lower() not in PHOTO_SUFFIXES:
        raise InputError(f"Cannot save {args.output}: end its name with .jpg or .png.")
    if args.recipe and not args.config:
        raise InputError("A recipe belongs to a config: give that too.")
    path = config_path(args) if args.config else None
    config = load_config(path) if path else Config()
    cameras, code = station_cameras(args, config), 0
    if why := swap_risk(config, cameras):
        raise ConfigError(why)
    for name, settings in cameras.items():
        try:
            with naming_camera(name):
                file = PictureFile(camera_file(args.output, name), settings.source)
                scene = scene_path(path, name) if path else None
                file.write(_view(name, settings, config.for_camera(name), scene, args.mm), fps=1)
                file.close()
            print(f"Saved {file.path}")
        except HandTrackerError as error:  # one unplugged camera must not hide the others
            code = print_error(error)
    return code


def _view(
    name: str, settings: CameraSettings, own: Config, scene: Path | None, in_mm: bool
) -> Picture:
    frame, device_id = _capture(settings)
    if frame.image is None:
        raise InputError(f"{settings.source} gives no picture: choose another source.")
    lens, bench = _lens_and_bench(frame, device_id, scene)
    scale = max(LEAST_WIDTH_PX / frame.size_px[0], 1)
    picture = cv2.resize(frame.image, None, fx=scale, fy=scale)
    if bench:
        lies = f"The bench is {bench.distance_mm:.0f} mm away, tilted {bench.tilt_deg:.0f} degrees."
        print(with_camera_name(name, lies))
    if not in_mm:
        draw_fraction_grid(picture)
    elif bench:
        draw_bench_grid(picture, bench, lens)
    else:
        raise InputError("--mm needs depth, and a flat bench in view: leave it out.")
    for zone in own.zones:
        if zone.core(own.zones).height_mm is not None and bench is None:
            log.warning("Zone %r is not drawn: it stands on a bench, and none is seen.", zone.name)
            continue
        volume, colour = place_any_zone(zone, own.zones, lens, bench), LEVEL_COLOURS[zone.level]
        if isinstance(volume, RoundZone):
            draw_zone(picture, zone.name, volume.outline, colour)
            continue
        # The footprint has the config's corners. The thin line also takes in the zone's top.
        silhouette_px = volume.outline * picture.shape[1::-1]
        draw_lines(picture, [[*silhouette_px, silhouette_px[0]]], colour, 1)
        footprint = lens.to_picture(volume.back_mm) / (lens.width, lens.height)
        draw_zone(picture, zone.name, footprint, colour)
    marks = [name] if name else []
    if frame.simulated:
        marks.append("SIMULATED")
    if marks:
        draw_label(picture, marks, picture.shape[1::-1], DARK, VIOLET)
    return picture


def _capture(settings: CameraSettings) -> tuple[Capture, str | None]:
    frame = None
    with Watchdog(replace(settings, track_hands=False), wait_for_camera=False) as camera:
        info = camera.wait_until_open()
        deadline_s = time.monotonic() + PATIENCE_S
        while time.monotonic() < deadline_s:
            update = camera.poll(POLL_S)
            for event in update.events:
                log_trouble(event)
            frame = update.capture or frame
            if update.ended or (frame and (not info.live or frame.time_s >= SETTLE_S)):
                break
    if frame is None:
        raise CameraError("No frame came: run handtracker doctor.")
    return frame, info.device_id


def _lens_and_bench(
    frame: Capture, device_id: str | None, path: Path | None
) -> tuple[Intrinsics, BenchPlane | None]:
    """Return the taught lens and bench, which the monitor uses, or else the present ones."""
    if path and path.exists():
        try:
            scene = TaughtScene.load(path)
            scene.check_camera(frame, device_id)
        except ConfigError as error:
            log.warning("%s", error)
        else:
            return scene.intrinsics, scene.bench
    lens, depth_mm = frame.intrinsics or Intrinsics.guess(*frame.size_px), frame.depth_mm
    if depth_mm is None:
        return lens, None
    return lens, fit_bench(depth_mm, lens.resized(*depth_mm.shape[::-1]))
