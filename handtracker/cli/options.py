"""The flags that several commands share: for the source, the tracker and what is shown."""

import argparse
import math
from collections.abc import Callable, Collection
from dataclasses import fields
from pathlib import Path
from typing import Any

from handtracker.inference.cpu import PROVIDERS
from handtracker.settings import BODY_FOCUSES, MAX_HANDS, CameraSettings, TrackerSettings

SOURCE_HELP = (
    "rgb (the OAK), rgb_laconic, a webcam number, a photo, a clip, a .mcap recording, "
    "an RGB-D folder or sim:SCENE"
)


def add_config_arguments(
    parser: argparse.ArgumentParser, help: str, optional: bool = False
) -> None:
    parser.add_argument(
        "config", nargs="?" if optional else None, type=Path, metavar="CONFIG", help=help
    )
    parser.add_argument(
        "--recipe", metavar="NAME", help='use that recipe\'s zones and scene; "" for none'
    )


def config_path(args: argparse.Namespace) -> Path:
    from handtracker.config.recipes import find_recipe  # not every command loads the config's parts

    return find_recipe(args.config, args.recipe)


def add_camera_arguments(
    parser: argparse.ArgumentParser,
    source: bool = True,
    tracks: bool = True,
    without: Collection[str] = (),
) -> None:
    """Add the camera's flags. Each is stored under its setting's name, and only if it is given.

    `without` lists, by their long names, the flags that the command does not take.
    """
    without = without if tracks else (*without, "--max-crop-px", "--no-step-down")
    group = parser.add_argument_group("camera", argument_default=argparse.SUPPRESS)
    add = _adder(group, without)
    if source:
        add("-i", "--input", dest="source", help=f"{SOURCE_HELP}; default: rgb")
        add(
            "--start",
            dest="start_s",
            type=positive_number,
            metavar="SECONDS",
            help="play a recording from this many seconds in",
        )
    if tracks:
        _add_mode_arguments(group)
    add("--device", metavar="ID_OR_IP", help="the OAK to use; default: the first on USB")
    add("--search-network", action="store_true", help="also look for the OAK on the network")
    add("--no-depth", dest="depth", action="store_false", help="leave the stereo cameras off")
    add("-f", "--internal_fps", dest="fps", type=positive_number, help="the OAK's frame rate")
    add(
        "-r",
        "--resolution",
        choices=("full", "ultra"),
        help="the OAK's sensor mode: full is 1080p, and ultra is 4K",
    )
    add(
        "--internal_frame_height",
        dest="frame_height_px",
        type=positive_integer,
        metavar="PX",
        help="the height of the OAK's picture; the nearest possible one is used",
    )
    add(
        "--projector-percent",
        type=float,
        metavar="N",
        help="the strength of the dot projector; default: 60",
    )
    add(
        "--confidence",
        type=int,
        metavar="N",
        help="up to 255; higher gives fewer holes in depth, but more wrong readings; default: 200",
    )
    add(
        "--stereo-resolution",
        choices=("400p", "800p"),
        type=str.lower,
        help="the resolution of the OAK's stereo cameras",
    )
    add(
        "--mains-hz",
        type=int,
        choices=(50, 60),
        help="the mains frequency, so that lamps do not flicker; default: 50",
    )
    add(
        "-c",
        "--crop",
        dest="square",
        action="store_true",
        help="keep only the middle square of the picture",
    )
    add(
        "--max-crop-px",
        type=lambda text: None if text == "off" else positive_integer(text),
        metavar="PX|off",
        help="the largest turned crop that the OAK is asked for; default: 448",
    )
    add(
        "--no-step-down",
        dest="step_down",
        action="store_false",
        help="keep the mode even after repeated crashes or a failed self-check",
    )
    add("--allow-any-depthai", action="store_true", help="accept a refused version of depthai")
    add(
        "--sim-fault",
        dest="sim_faults",
        action="append",
        metavar="KIND@SECONDS",
        help="inject a fault into a sim: source; KIND@always strikes after every start",
    )
    if tracks:
        _add_tracker_arguments(parser, without)


def _add_mode_arguments(group: argparse._ArgumentGroup) -> None:
    modes = group.add_mutually_exclusive_group()
    for flags, mode, text in (
        (("-e", "--edge"), "edge", "track on the camera"),
        (("--oak",), "host", "run the networks on the OAK, also for a file or webcam"),
        (("--cpu",), "cpu", "run the networks on this computer"),
    ):
        modes.add_argument(*flags, dest="mode", action="store_const", const=mode, help=text)


def _adder(group: argparse._ArgumentGroup, without: Collection[str]) -> Callable[..., object]:
    return lambda *flags, **options: flags[-1] in without or group.add_argument(*flags, **options)


def _add_tracker_arguments(parser: argparse.ArgumentParser, without: Collection[str]) -> None:
    group = parser.add_argument_group("tracker", argument_default=argparse.SUPPRESS)
    add = _adder(group, without)
    add(
        "--max-hands",
        type=int,
        metavar="N",
        help=f"how many hands to track, from 1 to {MAX_HANDS}; default: 4",
    )
    add("-s", "--solo", dest="max_hands", action="store_const", const=1, help="track one hand only")
    add("--min-score", type=float, metavar="0..1", help="leave out hands with a lower score")
    add("--lm_model", help="the landmark model: full (default), fast, lite or a .blob file")
    add(
        "--pd_model",
        help="the palm model: full (default), lite (not tuned for gloves) or a .blob file",
    )
    add(
        "--models-dir",
        type=Path,
        metavar="FOLDER",
        help="a folder with models and blobs of your own",
    )
    add(
        "--provider",
        choices=PROVIDERS,
        type=str.lower,
        help="the processor on which onnxruntime runs the networks",
    )
    add("--mirror", action="store_true", help="the picture is mirrored, as a selfie is")
    add("--no_lm", dest="palms_only", action="store_true", help="find palms, but no landmarks")
    add(
        "-lh",
        "--use_last_handedness",
        dest="vote_handedness",
        action="store_false",
        help="take the side from each frame instead of voting over the track",
    )
    add(
        "-bpf",
        "--body_pre_focusing",
        dest="body_focus",
        choices=BODY_FOCUSES,
        help="find far hands by way of the body's pose",
    )
    add(
        "-ah",
        "--all_hands",
        dest="raised_hands_only",
        action="store_false",
        help="with -bpf, also find hands that are not raised",
    )
    add(
        "--pose",
        dest="poses",
        action="append",
        type=lambda text: text.partition("=")[::2],
        metavar="NAME=01100",
        help="a gesture of your own: thumb first, 1 stretched, 0 curled, ? either",
    )
    add("--no-shortcuts", dest="shortcuts", action="store_false", help="never skip a network run")
    add(
        "--single_hand_tolerance_thresh",
        dest="search_every_frames",
        type=whole_number,
        metavar="FRAMES",
        help="search for further hands at least once in this many frames; default: 10",
    )
    add(
        "-lmt",
        "--lm_nb_threads",
        dest="threads",
        type=positive_integer,
        help="how many networks may run side by side; default: 2",
    )


def camera_settings(args: argparse.Namespace, **overrides: Any) -> CameraSettings:
    """Return the settings that the flags ask for, with any camera or tracker `overrides`."""
    given = vars(args) | overrides
    given["poses"] = dict(given.get("poses", ()))
    given["sim_faults"] = tuple(given.get("sim_faults", ()))
    known = {field.name for field in (*fields(CameraSettings), *fields(TrackerSettings))}
    return CameraSettings.from_options(**{name: given[name] for name in known & set(given)})


def whole_number(text: str, least: int = 0) -> int:
    if not text.isdecimal() or int(text) < least:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from {least} up")
    return int(text)


def positive_integer(text: str) -> int:
    return whole_number(text, least=1)


def positive_number(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not 0 < number < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0")
    return number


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
