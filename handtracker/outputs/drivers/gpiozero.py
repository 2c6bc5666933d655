"""Drives a Raspberry Pi's pins. Once closed they float, so each output needs a pull resistor."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from importlib.util import find_spec

from gpiozero import Device, InputDevice, OutputDevice

from handtracker.outputs.drivers import Driver
from handtracker.outputs.messages import Line


class GpiozeroPins(Driver):
    def __init__(self, lines: Sequence[Line]) -> None:
        wanted = os.environ.get("GPIOZERO_PIN_FACTORY", "lgpio").lower()
        if wanted == "lgpio" and not Device.pin_factory and find_spec("lgpio"):
            from handtracker.outputs.drivers.lgpio_pins import open_factory

            Device.pin_factory = open_factory()
        self._pins = {}
        with ExitStack() as opened:
            for line in sorted(lines, key=lambda line: line.name != "permit"):
                if line.index is None:  # pulled towards off, so that a broken wire is off
                    device = InputDevice(line.place["pin"], pull_up=line.active_low)
                else:
                    device = OutputDevice(line.place["pin"], initial_value=line.active_low)
                self._pins[line] = opened.enter_context(device).pin
            self._opened = opened.pop_all()

    def write(self, line: Line, high: bool) -> None:
        self._pins[line].state = high

    def read(self, line: Line) -> bool:
        return bool(self._pins[line].state)

    def close(self) -> None:
        self._opened.close()
