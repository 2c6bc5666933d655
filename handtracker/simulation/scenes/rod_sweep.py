"""The daily test on the simulated press: the ram rests, and a rod is drawn across the table."""

import time
from collections.abc import Iterator
from itertools import groupby

import numpy as np

from handtracker.outputs.sim_wires import SimWires
from handtracker.settings import SimRod
from handtracker.simulation.scenes.bench import YELLOW, Prism, block
from handtracker.simulation.scenes.press import BACK_MM, FURNITURE, HALF_WIDTH_MM, Press

SPEED_MM_S = 160
PAUSE_S = 2.0  # before each pass, so that the zones are seen empty
LIFT_MM = 15  # above the surface or its clearance
STEP_MM = 40  # along the rod
START_MM = 600  # in front of the guards


class RodSweep:
    """A script that sweeps a rod. The rod is in pieces, to follow the tooling's height."""

    def __init__(self, rod: SimRod, wires: SimWires | None) -> None:
        self._rod, self._wires, self._press = rod, wires, Press(manned=False)
        self._machine = [thing for thing in self._press.things() if isinstance(thing, Prism)]
        solids = [*FURNITURE, *self._machine]
        self._least_mm = np.array([solid.outline_mm.min(axis=0) for solid in solids])
        self._most_mm = np.array([solid.outline_mm.max(axis=0) for solid in solids])
        self._tops_mm = np.array([solid.top_mm for solid in solids])

    def __call__(self, time_s: float) -> list[Prism]:
        if self._wires:
            for name, on in self._press.signals.items():
                self._wires[name] = on
        pass_s = (START_MM - BACK_MM - self._rod.thickness_mm / 2) / SPEED_MM_S
        moving_s = time_s % (PAUSE_S + pass_s) - PAUSE_S
        if moving_s < 0:
            return self._machine
        return [*self._machine, *self._pieces(START_MM - SPEED_MM_S * moving_s)]

    def by_the_computers_clock(self, _: float) -> list[Prism]:
        """Play the sweep by the computer's clock, so that all cameras see the same rod."""
        return self(time.monotonic())

    def _pieces(self, x_mm: float) -> Iterator[Prism]:
        """Yield a straight piece of rod for each stretch that has one height."""
        thickness_mm = self._rod.thickness_mm
        places_mm = np.arange(-HALF_WIDTH_MM + 0.75 * STEP_MM, HALF_WIDTH_MM - STEP_MM / 2, STEP_MM)
        for base_mm, stretch in groupby(places_mm, lambda y_mm: self._base_mm(x_mm, y_mm)):
            ys_mm = list(stretch)
            outline_mm = block(x_mm, float(np.mean(ys_mm)), thickness_mm, STEP_MM * len(ys_mm))
            yield Prism(outline_mm, base_mm, base_mm + thickness_mm, YELLOW)

    def _base_mm(self, x_mm: float, y_mm: float) -> float:
        centre_mm, half_mm = np.array([x_mm, y_mm]), np.array([self._rod.thickness_mm, STEP_MM]) / 2
        beneath = (self._least_mm < centre_mm + half_mm) & (self._most_mm > centre_mm - half_mm)
        surface_mm = float(self._tops_mm[beneath.all(axis=1)].max(initial=0))
        return surface_mm + self._rod.clearance_mm + LIFT_MM
