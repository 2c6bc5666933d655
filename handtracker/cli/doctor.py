"""`handtracker doctor`: check this computer and its camera, and name the cure for each fault."""

import argparse
from pathlib import Path

from handtracker.cli.options import add_camera_arguments, camera_settings, positive_number
from handtracker.commissioning.doctor import Doctor

DEFAULT_REPORT = Path("handtracker-doctor.txt")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--seconds", type=positive_number, default=5, help="to measure each mode; default: 5")
    add(
        "-o",
        "--report",
        type=Path,
        metavar="FILE",
        help=f"write the findings there; default, if there is a camera: {DEFAULT_REPORT}. "
        "FILE.zip also measures and records depth, and forces a restart",
    )
    add(
        "--warm-up",
        type=positive_number,
        metavar="MINUTES",
        help="first measure for so long how the depth of a cold camera shifts",
    )
    add("--pictures", action="store_true", help="put colour pictures into that recording")
    add_camera_arguments(parser, without=["--start"])


def run(args: argparse.Namespace) -> int:
    path = args.report or DEFAULT_REPORT
    doctor = Doctor(camera_settings(args), path, args.seconds, args.pictures, args.warm_up)
    if doctor.measures_depth or args.warm_up:
        print("Depth will be measured: keep everything in view still.\n", flush=True)
    for check in doctor.examine():
        print(check, flush=True)
    if args.report or doctor.found_a_camera:
        doctor.write_report()
        held = "colour pictures" if args.pictures else "no colour pictures"
        print(f"\nWrote {path}. It holds {held}, and you can attach it to a bug report.")
    return int(doctor.failed)
