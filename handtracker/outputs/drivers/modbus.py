"""Drives a PLC or I/O module over Modbus TCP. Outputs are coils, and inputs are discrete inputs."""

import logging
import socket
import struct
import sys
from collections.abc import Callable, Sequence
from typing import Any

from pymodbus.client import ModbusTcpClient
from pymodbus.exceptions import ModbusException

from handtracker.outputs.drivers import Driver
from handtracker.outputs.messages import Line
from handtracker.wording import Wording

TIMEOUT_S = 0.25
READ_INPUTS, WRITE_COIL = 2, 5
# Abort the connection on close. Otherwise the system would go on sending a write that timed out.
_ABORT_ON_CLOSE = struct.pack("HH" if sys.platform == "win32" else "ii", 1, 0)

_NO_UNIT = Wording("the gateway cannot reach that unit: check its id, cable and power")
_CURES = {
    1: Wording("it lacks this function: outputs must be coils, and inputs discrete inputs"),
    2: Wording("there is no such address: addresses count from 0"),
    4: Wording("it has a fault of its own: see its diagnostics"),
    6: Wording("it is busy: give it less other traffic"),
    10: _NO_UNIT,
    11: _NO_UNIT,
}


class ModbusTcp(Driver):
    """One Modbus TCP connection. It is dropped after any error, with whatever was still unsent."""

    def __init__(self, lines: Sequence[Line]) -> None:
        logging.getLogger("pymodbus").setLevel(logging.CRITICAL)  # it would log every retry
        host, port = lines[0].place["host"], lines[0].place["port"]
        self._client = ModbusTcpClient(host, port=port, timeout=TIMEOUT_S, retries=0)
        self._client.connect()
        if self._client.socket is None:
            raise OSError(Wording("no connection: check the address, the cable and the power"))
        self._client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _ABORT_ON_CLOSE)

    def write(self, line: Line, high: bool) -> None:
        echo = _ask(self._client.write_coil, line, high)
        expected = WRITE_COIL, line.place["address"], [high]
        if (echo.function_code, echo.address, echo.bits[:1]) != expected:
            raise _wrong_reply(line)

    def read(self, line: Line) -> bool:
        reply = _ask(self._client.read_discrete_inputs, line)
        if reply.function_code != READ_INPUTS or not reply.bits:
            raise _wrong_reply(line)
        return reply.bits[0]

    def close(self) -> None:
        self._client.close()


def _ask(request: Callable[..., Any], line: Line, *values: bool) -> Any:
    unit, address = line.place["unit"], line.place["address"]
    try:
        reply = request(address, *values, device_id=unit)
    except (ModbusException, OSError):
        raise OSError(
            Wording(
                "unit {unit} gave no valid answer in {limit_ms:g} ms: check its id and the network",
                unit=unit,
                limit_ms=TIMEOUT_S * 1000,
            )
        ) from None
    if reply.isError():
        raise OSError(
            Wording(
                "unit {unit} refuses address {address} (Modbus exception {code}), as {cause}",
                unit=unit,
                address=address,
                code=reply.exception_code,
                cause=_CURES.get(reply.exception_code, Wording("its manual explains")),
            )
        )
    return reply


def _wrong_reply(line: Line) -> OSError:
    return OSError(
        Wording(
            "the answer for address {address} does not match the request: check the PLC or gateway",
            address=line.place["address"],
        )
    )
