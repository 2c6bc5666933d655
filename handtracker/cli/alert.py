"""`handtracker alert`: switch a pin while a hand is near, with no config to write."""

import argparse
import logging
from pathlib import Path

from handtracker.cameras.sources.names import is_file
from handtracker.cli import monitor
from handtracker.cli.options import camera_settings, positive_number
from handtracker.cli.station import add_station_arguments
from handtracker.commissioning.alert import (
    CAMERA,
    USUAL_DISTANCE_MM,
    USUAL_MAX_HANDS,
    USUAL_TABLES,
    with_ball,
    with_pin,
)
from handtracker.commissioning.example import example_folder
from handtracker.config import Camera, Config, load_config, revise, save_config
from handtracker.errors import InputError
from handtracker.safety.arming import check_config

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--within-mm",
        type=positive_number,
        default=USUAL_DISTANCE_MM,
        metavar="MM",
        help=f"how near a hand must come; default: {USUAL_DISTANCE_MM}",
    )
    add(
        "--centre-mm",
        type=float,
        nargs=3,
        default=CAMERA,
        metavar=("X", "Y", "Z"),
        help="measure from this place in camera space; default: from the camera",
    )
    add("--pin", default="", help="C0 on an FT232H, GPIO17 on a Pi, or a USB relay's port")
    add("--active-low", action="store_true", help="the pin is low while a hand is near")
    add("--save", type=Path, metavar="FILE", help="also keep these settings as a config")
    monitor.add_run_arguments(parser)
    add_station_arguments(parser)


def run(args: argparse.Namespace) -> int:
    """Write the config that the flags stand for, and run the monitor on it."""
    config = with_pin(_bare_config(args), args.pin, args.active_low)
    config = with_ball(config, args.within_mm, args.centre_mm)
    check_config(config)
    if args.save:
        path = args.save
        if path.exists() and load_config(path) != config:
            raise InputError(f"{path} holds other settings: remove it, or give --save a new name.")
    else:
        path = example_folder() / "alert.toml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
    save_config(path, config)
    if args.save:
        log.warning("Saved. Next time, run: handtracker monitor %s", path)
    args.config, args.recipe = path, None
    return monitor.run(args)


def _bare_config(args: argparse.Namespace) -> Config:
    """Return a config that has only the camera from the flags."""
    given = {key: value for key, value in vars(args).items() if key in Camera.model_fields}
    # A file is only a try-out, so the config keeps the OAK.
    if is_file(camera_settings(args).source):
        del given["source"]
    return revise(Config(), camera={"max_hands": USUAL_MAX_HANDS, **given}, **USUAL_TABLES)
