"""`handtracker plan`: work out the mounting and both distances, with no camera."""

import argparse
from pathlib import Path
from typing import get_args

from handtracker.cli.options import positive_number
from handtracker.cli.terminal import FAILED
from handtracker.commissioning.plan import CAMERAS, Job, plan
from handtracker.commissioning.plan_drawing import KEY, draw_layout
from handtracker.commissioning.plan_words import assumptions, describe_layout
from handtracker.config.zones import Side
from handtracker.drawing.saving import save_photo


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    for flag, text in (
        ("--stop-ms", "the machine's measured stopping time"),
        ("--opening-mm", "the hazard's width"),
    ):
        add(flag, type=positive_number, metavar="N", required=True, help=text)
    for flag, default, text in (
        ("--depth-mm", Job.depth_mm, "the hazard from front to back"),
        ("--max-frame-age-ms", Job.max_frame_age_ms, "as in the config"),
        ("--reach-height-mm", Job.reach_height_mm, "how high above the bed a hand can come"),
        ("--ceiling-mm", Job.ceiling_mm, "the ceiling's height above the floor"),
        ("--headroom-mm", Job.headroom_mm, "the camera's least height above the floor"),
        ("--bed-height-mm", Job.bed_height_mm, "the bed's height above the floor"),
        ("--bed-depth-mm", None, "how far the bed or its table goes on past the hazard"),
    ):
        text += f"; default: {default or 'as far as is needed'}"
        add(flag, type=positive_number, metavar="N", default=default, help=text)
    add(
        "--tilt-deg",
        type=float,
        metavar="N",
        default=Job.tilt_deg,
        help="how far the camera leans, to look away from the operator; default: straight down",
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
    add(
        "--guard-mm",
        type=float,
        metavar="N",
        help="how far the guards go on past the hazard; default: as far as is needed",
    )
    add("--drawing", type=Path, metavar="FILE.png", help="save a drawing of it")


def run(args: argparse.Namespace) -> int:
    job = Job(
        camera=args.camera,
        machine_stop_ms=args.stop_ms,
        max_frame_age_ms=args.max_frame_age_ms,
        opening_mm=args.opening_mm,
        depth_mm=args.depth_mm,
        open_sides=tuple(sorted(set(args.open))),
        guard_mm=args.guard_mm,
        bed_depth_mm=args.bed_depth_mm,
        bed_height_mm=args.bed_height_mm,
        ceiling_mm=args.ceiling_mm,
        headroom_mm=args.headroom_mm,
        tilt_deg=args.tilt_deg,
        reach_height_mm=args.reach_height_mm,
    )
    layout = plan(job)
    print(*describe_layout(layout), layout.survey.distance(), sep="\n")
    print("\nThe plan assumes:", *assumptions(layout), sep="\n- ")
    print("\nThese are estimates. Teaching and proving measure the real station.")
    if args.drawing:
        save_photo(args.drawing, draw_layout(layout))
        print(KEY)
    return 0 if layout.fits else FAILED
