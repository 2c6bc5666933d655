"""One module for each kind of hardware, imported only in the output process and only if used."""

import math
import pkgutil
from abc import ABC, abstractmethod
from typing import NamedTuple

from handtracker.outputs.messages import Device, Line


class Driver(ABC):
    """Is given all of one device's lines when made. Levels are electrical: True is high."""

    repeat_every_s = 0.25
    """Writing a level again finds an unplugged device, and mends a command that was lost."""

    @abstractmethod
    def write(self, line: Line, high: bool) -> None:
        """Return once the level is on its wire. After raising, it must never get there."""

    def read(self, line: Line) -> bool:
        raise NotImplementedError("it has no inputs")

    def close(self) -> None:  # noqa: B027
        """Let go of the device, and leave its levels as they are."""


class Kind(NamedTuple):
    class_name: str
    device_keys: tuple[str, ...] = ()
    """Lines that agree in these keys are on one device."""
    module: str | None = None
    """The library that it needs."""
    extra: str = ""
    patience_s: float = math.inf
    """How long to keep reopening a failed device before trying from a new process."""


KINDS = {
    # Blinka holds on to a dead USB handle for as long as its process lives.
    "blinka": Kind("BlinkaPins", (), "digitalio", "blinka", patience_s=2.0),
    "gpiozero": Kind("GpiozeroPins", (), "gpiozero", "gpiozero"),
    "serial_relay": Kind("SerialRelay", ("port",), "serial", "serial"),
    "modbus": Kind("ModbusTcp", ("host", "port"), "pymodbus", "modbus"),
    "callback": Kind("Callback", ("function",)),
    "dry": Kind("Dry"),
}


def open_driver(device: Device) -> Driver:
    name = f"{__name__}.{device.driver}:{KINDS[device.driver].class_name}"
    return pkgutil.resolve_name(name)(device.lines)
