"""Checks for the optional libraries that are installed as extras."""

import sys
from importlib.util import find_spec

from handtracker.errors import ConfigError
from handtracker.wording import Wording


def require(module: str, extra: str) -> None:
    """Raise ConfigError if a module is missing.

    The module is not imported, because some open their hardware on import.
    """
    if find_spec(module) is None:
        raise ConfigError(
            Wording(
                "This config needs the {extra} extra, which is not installed. Run: {command}",
                extra=extra,
                command=f'{sys.executable} -m pip install "oak-handtracker[{extra}]"',
            )
        )
