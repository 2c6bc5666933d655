"""Calls a user's function: `function(signal, high)` to write, `function(signal)` to read."""

import math
import pkgutil
from collections.abc import Sequence

from handtracker.outputs.drivers import Driver
from handtracker.outputs.messages import Line


class Callback(Driver):
    repeat_every_s = math.inf

    def __init__(self, lines: Sequence[Line]) -> None:
        self._function = pkgutil.resolve_name(lines[0].place["function"])

    def write(self, line: Line, high: bool) -> None:
        self._function(line.name, high)

    def read(self, line: Line) -> bool:
        level = self._function(line.name)
        if level not in (True, False):
            raise TypeError(f"it returned {level!r} for {line.name}: return True or False")
        return bool(level)
