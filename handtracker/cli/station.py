"""The flags of the commands that work on a station, and which camera each is meant for."""

import argparse
from collections.abc import Collection
from dataclasses import replace

from handtracker.cameras.sources.names import is_file
from handtracker.cli.options import add_camera_arguments, camera_settings
from handtracker.config import Config
from handtracker.errors import InputError
from handtracker.settings import CameraSettings
from handtracker.station.cameras import camera_that_made, check_name

# A guard must see every finger of everybody, and takes its gestures from the config.
_NEVER = ("--no_lm", "--body_pre_focusing", "--all_hands", "--pose", "--min-score")


def add_station_arguments(
    parser: argparse.ArgumentParser,
    camera_help: str = "",
    without: Collection[str] = (),
    tracks: bool = True,
) -> None:
    """Add the flags of a station's command. With `camera_help`, it also gets `--camera`."""
    if camera_help:
        parser.add_argument("--camera", metavar="NAME", help=camera_help)
    add_camera_arguments(parser, tracks=tracks, without=(*_NEVER, *without))


def station_cameras(args: argparse.Namespace, config: Config) -> dict[str, CameraSettings]:
    """Return the settings of the `--camera`, or of all. Flags override the config."""
    names = config.camera_names
    if getattr(args, "camera", None) is not None:
        check_name(config, args.camera)
        names = (args.camera,)
    elif "camera" in args and "source" in args and is_file(args.source):
        names = (camera_that_made(config, args.source),)
    for flag, key in (("-i", "source"), ("--device", "device")):
        if key in args and len(names) > 1:
            choose = f", or add --camera with one of {', '.join(names)}" if "camera" in args else ""
            raise InputError(
                f"{flag} is for one camera, and there are several: leave it out{choose}."
            )
    return {name: _settings(args, config, name) for name in names}


def _settings(args: argparse.Namespace, config: Config, name: str) -> CameraSettings:
    own = config.for_camera(name).camera.model_dump()
    if "source" in args and is_file(args.source):
        own["mode"] = None  # a file is tracked on this computer, whatever the camera's mode
    settings = camera_settings(args, **own | vars(args))
    faults = []
    for text in settings.sim_faults:  # "left:hang@5" strikes only that camera
        camera, _, fault = text.partition(":")
        if camera == name or camera not in config.camera_names:
            faults.append(fault if camera == name else text)
    return replace(settings, sim_faults=tuple(faults))
