"""A driver without hardware, for simulation and replay. It acts as a working contactor."""

from collections.abc import Sequence

from handtracker.outputs.drivers import Driver
from handtracker.outputs.messages import Line
from handtracker.outputs.sim_wires import SimWires


class Dry(Driver):
    def __init__(self, lines: Sequence[Line]) -> None:
        self._permit = False
        path = lines[0].place.get("sim_wires") if lines else None
        self._machine = SimWires(path) if path else None

    def write(self, line: Line, high: bool) -> None:
        if line.name == "permit":
            self._permit = high
            if self._machine:
                self._machine["permit"] = high

    def read(self, line: Line) -> bool:
        if line.name == "feedback":
            return not self._permit
        return self._machine is not None and self._machine[line.name]
