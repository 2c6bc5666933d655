"""`handtracker check`: state the detection distance, the worst way in, and whether it would arm."""

import argparse
import json
import logging
from pathlib import Path

from handtracker.cli.options import add_config_arguments, config_path
from handtracker.commissioning.check import StationCheck
from handtracker.drawing.saving import save_photo
from handtracker.errors import ConfigError
from handtracker.station.cameras import camera_file, with_camera_name
from handtracker.station.way_drawing import KEY, draw_way_in

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser, "its taught scene lies beside it")
    add = parser.add_argument
    add("--json", action="store_true", help="print the result as JSON")
    add("--drawing", type=Path, metavar="FILE.png", help="save a drawing of the worst way in")


def run(args: argparse.Namespace) -> int:
    check = StationCheck(config_path(args))
    if args.json:
        print(json.dumps(check.to_json()))
    else:
        print(*check.findings, sep="\n")
    if args.drawing:
        _draw(check, args.drawing, quiet=args.json)
    if check.refusal:
        raise ConfigError(check.refusal)
    if not args.json:
        print("The monitor would arm.")
    return 0


def _draw(check: StationCheck, path: Path, quiet: bool) -> None:
    for name, survey in check.surveys.items():
        if survey.detection is None:
            log.warning(
                "%s", with_camera_name(name, "There is no way in to draw: mark the hazard first.")
            )
            continue
        save_photo(camera_file(path, name), draw_way_in(survey.detection))
        if not quiet:
            print(f"Saved {camera_file(path, name)}. {KEY}")
