"""Where the guided set-up saves configs."""

from itertools import count
from pathlib import Path

import platformdirs


def default_config_path() -> Path:
    """Return the path at which the guided set-up saves its first config."""
    return platformdirs.user_config_path("handtracker", appauthor=False) / "station.toml"


def new_config_path() -> Path:
    """Return the default path or, if a station is already there, a free name beside it."""
    path = default = default_config_path()
    numbers = count(2)
    while path.exists():
        path = default.with_stem(f"{default.stem}-{next(numbers)}")
    return path
