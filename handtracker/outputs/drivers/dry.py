"""No hardware, for simulation and replay: nothing is pressed, and the contactor obeys."""

from collections.abc import Sequence

from handtracker.outputs.drivers import Driver
from handtracker.outputs.messages import Line


class Dry(Driver):
    def __init__(self, lines: Sequence[Line]) -> None:
        self._permit = False

    def write(self, line: Line, high: bool) -> None:
        if line.name == "permit":
            self._permit = high

    def read(self, line: Line) -> bool:
        return line.name == "feedback" and not self._permit
