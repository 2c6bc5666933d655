"""USB relay boards with the LCUS protocol. They never answer, and keep their last state."""

from collections.abc import Sequence

import serial

from handtracker.outputs.drivers import Driver
from handtracker.outputs.messages import Line

START_BYTE = 0xA0


class SerialRelay(Driver):
    def __init__(self, lines: Sequence[Line]) -> None:
        self._port = serial.Serial(lines[0].place["port"], 9600, write_timeout=0.2, exclusive=True)

    def write(self, line: Line, high: bool) -> None:
        command = [START_BYTE, line.place["channel"], int(high)]
        self._port.write(bytes([*command, sum(command)]))

    def close(self) -> None:
        self._port.close()
