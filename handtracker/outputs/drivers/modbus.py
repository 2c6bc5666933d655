"""A PLC or I/O module over Modbus TCP: outputs are coils, inputs are discrete inputs."""

import logging
from collections.abc import Sequence
from typing import Any

from pymodbus.client import ModbusTcpClient

from handtracker.outputs.drivers import Driver
from handtracker.outputs.messages import Line

TIMEOUT_S = 0.25


class ModbusTcp(Driver):
    def __init__(self, lines: Sequence[Line]) -> None:
        logging.getLogger("pymodbus").setLevel(logging.CRITICAL)  # it would log every retry
        host, port = lines[0].place["host"], lines[0].place["port"]
        self._client = ModbusTcpClient(host, port=port, timeout=TIMEOUT_S, retries=0)
        if not self._client.connect():
            raise ConnectionError("no connection: check the address, the cable and the power")

    def write(self, line: Line, high: bool) -> None:
        address, unit = line.place["address"], line.place["unit"]
        _check(self._client.write_coil(address, high, device_id=unit), line)

    def read(self, line: Line) -> bool:
        address, unit = line.place["address"], line.place["unit"]
        return _check(self._client.read_discrete_inputs(address, device_id=unit), line).bits[0]

    def close(self) -> None:
        self._client.close()


def _check(reply: Any, line: Line) -> Any:
    if reply.isError():
        raise OSError(
            f"unit {line.place['unit']} refuses address {line.place['address']} "
            f"(Modbus exception {reply.exception_code}): addresses count from 0"
        )
    return reply
