"""The monitor's config: its models, and reading and writing the TOML file."""

from handtracker.safety.config.models import (
    Camera,
    Config,
    Journal,
    Metrics,
    Mqtt,
    Safety,
    Trigger,
    Window,
    Zone,
)
from handtracker.safety.config.reading import load_config, parse_config, revise
from handtracker.safety.config.wires import DRIVER_KEYS, Input, Output
from handtracker.safety.config.writing import save_config

__all__ = [
    "DRIVER_KEYS",
    "Camera",
    "Config",
    "Input",
    "Journal",
    "Metrics",
    "Mqtt",
    "Output",
    "Safety",
    "Trigger",
    "Window",
    "Zone",
    "load_config",
    "parse_config",
    "revise",
    "save_config",
]
