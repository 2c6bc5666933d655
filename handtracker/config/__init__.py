"""The monitor's config: its models, and reading and writing the TOML file."""

from handtracker.config.cameras import Camera
from handtracker.config.models import Config, Journal, Robot, Safety, Window
from handtracker.config.plant import Metrics, ModbusServer, Mqtt
from handtracker.config.reading import load_config, parse_config, revise
from handtracker.config.wires import DRIVER_KEYS, Input, Output
from handtracker.config.writing import merge, save_config
from handtracker.config.zones import Guard, Hazard, Zone

__all__ = [
    "DRIVER_KEYS",
    "Camera",
    "Config",
    "Guard",
    "Hazard",
    "Input",
    "Journal",
    "Metrics",
    "ModbusServer",
    "Mqtt",
    "Output",
    "Robot",
    "Safety",
    "Window",
    "Zone",
    "load_config",
    "merge",
    "parse_config",
    "revise",
    "save_config",
]
