"""Tells what kind of source a name stands for, without opening it."""

import re
from dataclasses import replace
from pathlib import Path

from handtracker.settings import MODEL_SIZES, CameraSettings, Mode

SIMULATION_PREFIX = "sim:"
WEBCAM = re.compile(r"(?:/dev/video)?([0-9]{1,4})")


def is_simulated(source: str) -> bool:
    return source.lower().startswith(SIMULATION_PREFIX)


def has_machine(source: str) -> bool:
    """Say whether the source simulates a machine that obeys the permit and has its own signals."""
    return source.lower().partition("/")[0] == f"{SIMULATION_PREFIX}press"


def is_laconic(source: str) -> bool:
    return source.lower() == "rgb_laconic"


def is_real_oak(source: str) -> bool:
    return source.lower() == "rgb" or is_laconic(source)


def is_real(source: str) -> bool:
    """Say whether the pictures come from a camera, not from a simulation or a file."""
    return is_real_oak(source) or bool(WEBCAM.fullmatch(source))


def is_file(source: str) -> bool:
    return not (is_real(source) or is_simulated(source))


def is_same_file(source: str, path: Path) -> bool:
    """Say whether writing to `path` would destroy the source."""
    return path.exists() and Path(source).exists() and path.samefile(source)


def default_mode(source: str) -> Mode:
    if is_laconic(source):
        return "edge"
    return "host" if is_real_oak(source) or is_simulated(source) else "cpu"


def on_oak_if_needed(settings: CameraSettings) -> CameraSettings:
    """Switch a file or webcam to host mode if a blob is given, since only an OAK runs a blob."""
    blobs = {settings.tracker.lm_model, settings.tracker.palm_model} - {*MODEL_SIZES}
    if blobs and settings.mode is None and default_mode(settings.source) == "cpu":
        return replace(settings, mode="host")
    return settings
