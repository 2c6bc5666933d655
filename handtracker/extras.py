"""Libraries that are installed only on request."""

import sys
from importlib.util import find_spec

from handtracker.errors import ConfigError


def require(module: str, extra: str) -> None:
    """Check for a top-level module without importing it: some open hardware when imported."""
    if find_spec(module) is None:
        raise ConfigError(
            f"This config needs the {extra} extra, which is not installed. "
            f'Run: {sys.executable} -m pip install "oak-handtracker[{extra}]"'
        )
