"""The flags that choose what is shown. Depth, 3D and gestures are computed with or without them."""

import argparse

from handtracker.cli.options import whole_number


def add_display_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("what demo shows")
    group.add_argument("-g", "--gesture", action="store_true", help="show gestures")
    group.add_argument("-xyz", "--xyz", action="store_true", help="show where each wrist is, in mm")
    group.add_argument(
        "--use_world_landmarks",
        action="store_true",
        help="no effect: world landmarks are always computed",
    )
    group.add_argument(
        "--dont_force_same_image",
        action="store_true",
        help="no effect: all hands are always taken from one picture",
    )
    group.add_argument(
        "-t",
        "--trace",
        type=whole_number,
        nargs="?",
        const=1,
        default=0,
        metavar="BITS",
        help="print the palms and hands of each frame (1) and debug messages (2)",
    )
