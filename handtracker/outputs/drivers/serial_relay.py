"""Drives USB relay boards with the LCUS protocol.

These boards confirm no command, and keep their last state.
"""

import contextlib
import time
from collections.abc import Sequence

import serial

from handtracker.outputs.drivers import Driver
from handtracker.outputs.messages import Line
from handtracker.wording import Wording

START_BYTE = 0xA0
BAUD = 9600
COMMAND_S = 4 * 10 / BAUD  # four bytes on the wire
TIMEOUT_S = 0.2


class SerialRelay(Driver):
    def __init__(self, lines: Sequence[Line]) -> None:
        port = lines[0].place["port"]
        self._port = serial.Serial(port, BAUD, write_timeout=TIMEOUT_S, exclusive=True)

    def write(self, line: Line, high: bool) -> None:
        """Send a command and wait until it is out, so that none queue up for a stalled board."""
        command = [START_BYTE, line.place["channel"], int(high)]
        deadline_s = time.monotonic() + TIMEOUT_S
        with contextlib.suppress(serial.SerialTimeoutException):
            self._port.write(bytes([*command, sum(command)]))
            while True:
                time.sleep(COMMAND_S)
                if not self._port.out_waiting:
                    return
                if time.monotonic() > deadline_s:
                    break
        self._port.reset_output_buffer()  # or an old "on" would arrive when the board wakes
        raise OSError(Wording("it takes no commands: plug it in again"))

    def close(self) -> None:
        self._port.close()
