"""One module for each kind of hardware, imported only in the output process and only if used."""

import math
import os
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

from handtracker.errors import ConfigError
from handtracker.outputs.messages import Device, Line


class Driver(ABC):
    """The base of all drivers. One instance serves all lines of a device. True means high."""

    repeat_every_s = 0.25
    """Each level is written again this often, to notice an unplugged device or a lost command."""

    @abstractmethod
    def write(self, line: Line, high: bool) -> None:
        """Set a line, and return once it is on the wire. A write that raised must never arrive."""

    def read(self, line: Line) -> bool:
        raise NotImplementedError("it has no inputs")

    def close(self) -> None:  # noqa: B027
        """Release the device, and leave its levels as they are."""


class DriverInfo(NamedTuple):
    """The facts about a driver that are needed without importing it."""

    class_name: str
    claim: Callable[[Line, str | None], str | None]
    """Returns the name of what must be locked for a line, given the config's folder."""
    device_keys: tuple[str, ...] = ()
    """Lines that agree in these keys are on one device."""
    module: str | None = None
    """The library that it needs."""
    extra: str = ""
    patience_s: float = math.inf
    """How long to keep reopening a failed device before trying from a new process."""


def _claim_board(line: Line, folder: str | None) -> str:
    return os.environ.get("BLINKA_FT232H", "1")


def _claim_pin(line: Line, folder: str | None) -> str:
    return str(line.place["pin"])


def _claim_port(line: Line, folder: str | None) -> str:
    port = str(line.place["port"])
    return port.upper() if os.name == "nt" else os.path.realpath(port)


def _claim_coil(line: Line, folder: str | None) -> str | None:
    return None if line.index is None else str(line.place).lower()  # anyone may read an input


def _claim_function(line: Line, folder: str | None) -> str:
    return f"{folder} {line.place['function']}"


DRIVERS = {
    # Blinka holds on to a dead USB handle for as long as its process lives.
    "blinka": DriverInfo("BlinkaPins", _claim_board, (), "digitalio", "blinka", patience_s=2.0),
    "gpiozero": DriverInfo("GpiozeroPins", _claim_pin, (), "gpiozero", "gpiozero"),
    "serial_relay": DriverInfo("SerialRelay", _claim_port, ("port",), "serial", "serial"),
    "modbus": DriverInfo("ModbusTcp", _claim_coil, ("host", "port"), "pymodbus", "modbus"),
    "callback": DriverInfo("Callback", _claim_function, ("function",)),
    "dry": DriverInfo("Dry", lambda line, folder: None),
}


def driver_info(driver: str) -> DriverInfo:
    """Look a driver up by its name. Raises ConfigError if there is no such driver."""
    if driver not in DRIVERS:
        raise ConfigError(
            f"There is no driver {driver!r}: enter it in handtracker.outputs.drivers."
        )
    return DRIVERS[driver]


def open_driver(device: Device) -> Driver:
    name = f"{__name__}.{device.driver}:{driver_info(device.driver).class_name}"
    return pkgutil.resolve_name(name)(device.lines)
