"""Drives pins through Adafruit Blinka. By default they are those of an FT232H on USB."""

import os
from collections.abc import Sequence

from handtracker.outputs.drivers import Driver
from handtracker.outputs.messages import Line
from handtracker.wording import Wording

NO_BOARD = Wording(
    "no FT232H board was found. Plug it in. On Windows, also give it the libusb-win32 driver "
    "with Zadig."
)


class BlinkaPins(Driver):
    def __init__(self, lines: Sequence[Line]) -> None:
        if not any(name.startswith("BLINKA_") for name in os.environ):
            os.environ["BLINKA_FT232H"] = "1"
        try:
            import board  # reads that variable, and opens the USB device
        except RuntimeError as error:
            if "no FT232H device found" in str(error):
                raise LookupError(NO_BOARD) from error
            raise
        import digitalio

        self._pins = {}
        for line in sorted(lines, key=lambda line: line.name != "permit"):
            name = line.place["pin"]
            if not hasattr(board, name):
                raise LookupError(Wording("this board has no pin {pin}", pin=name))
            self._pins[line] = pin = digitalio.DigitalInOut(getattr(board, name))
            if line.index is not None:
                pin.switch_to_output(value=line.active_low)

    def write(self, line: Line, high: bool) -> None:
        self._pins[line].value = high

    def read(self, line: Line) -> bool:
        return bool(self._pins[line].value)
