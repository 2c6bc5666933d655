"""`handtracker plan`: the mounting height and the distance, with no camera."""

import argparse
from pathlib import Path
from typing import get_args

from handtracker.cli.exits import FAILED
from handtracker.cli.options import positive_number
from handtracker.commissioning.plan import CAMERAS, Job, plan, tell
from handtracker.commissioning.plan_drawing import draw_layout
from handtracker.config.zones import Side
from handtracker.drawing.saving import save_photo


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    for flag, default, text in (
        ("--stop-ms", None, "the machine's measured stopping time"),
        ("--opening-mm", None, "the hazard's width"),
        ("--depth-mm", Job.depth_mm, "the hazard from front to back"),
        ("--max-frame-age-ms", Job.max_frame_age_ms, "as in the config"),
    ):
        text += f"; default: {default}" if default else ""
        add(
            flag,
            type=positive_number,
            metavar="N",
            default=default,
            required=not default,
            help=text,
        )
    add(
        "--camera", choices=CAMERAS, type=str.lower, default=Job.camera, help="default: %(default)s"
    )
    add(
        "--open",
        nargs="+",
        choices=get_args(Side),
        default=Job.open_sides,
        help="the sides without fixed guards; default: bottom, where the operator stands",
    )
    add("--drawing", type=Path, metavar="FILE.png", help="save a drawing of it")


def run(args: argparse.Namespace) -> int:
    job = Job(
        camera=args.camera,
        machine_stop_ms=args.stop_ms,
        max_frame_age_ms=args.max_frame_age_ms,
        opening_mm=args.opening_mm,
        depth_mm=args.depth_mm,
        open_sides=tuple(set(args.open)),
    )
    layout = plan(job)
    print(*tell(layout), layout.distance, sep="\n")
    print("These are estimates. Teaching and proving measure the real station.")
    if args.drawing:
        save_photo(args.drawing, draw_layout(layout))
    return 0 if layout.fits else FAILED
