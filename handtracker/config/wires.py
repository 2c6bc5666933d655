"""The `[[outputs]]` and `[[inputs]]` tables: which signal is on which pin."""

import re
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator, model_validator

from handtracker.config.fields import (
    ANY_CASE,
    BadKeyError,
    Flag,
    Name,
    Table,
    Text,
    Whole,
)
from handtracker.config.plant import Host
from handtracker.wording import Wording

OutputSignal = Literal[
    "permit", "permit_pulse", "full_speed", "zone", "heartbeat", "warning", "fault", "trigger"
]
InputSignal = Literal["reset", "muting_a", "muting_b", "feedback", "at_rest", "set"]

# For each driver, the keys that say where its wire is, with their defaults. None: required.
DRIVER_KEYS: dict[str, dict[str, int | None]] = {
    "blinka": {"pin": None},
    "gpiozero": {"pin": None},
    "serial_relay": {"port": None, "channel": 1},
    "modbus": {"host": None, "port": 502, "unit": 1, "address": None},
    "callback": {"function": None},
}
_PLACE_KEYS = sorted({key for keys in DRIVER_KEYS.values() for key in keys})

_WHY_NO_LOW_PERMIT = {
    "blinka": "Blinka drives a pin low when it opens it, which would be a pulse of permit",
    "serial_relay": "a relay without power would give the permit",
    "modbus": "a coil that is cleared by a power cut would give the permit",
}


class Wire(Table):
    """The keys that outputs and inputs share: a signal, a driver and a place."""

    signal: str
    """What the wire carries: one of the [signals](wiring.md#signals)."""
    driver: Annotated[Literal["blinka", "gpiozero", "serial_relay", "modbus", "callback"], ANY_CASE]
    """The kind of device: "blinka", "gpiozero", "serial_relay", "modbus" or "callback"."""
    pin: Name | None = None
    """The pin, such as "C0" for blinka, or 17 for gpiozero."""
    host: Host | None = None
    """For modbus: the device's name or address."""
    port: str | int | None = None
    """For serial_relay, a port such as "COM3". For modbus, the TCP port, by default 502."""
    channel: Annotated[Whole, Field(ge=1, le=16)] | None = None
    """For serial_relay: the relay's number, by default 1."""
    unit: Annotated[Whole, Field(ge=0, le=255)] | None = None
    """For modbus: the unit id, by default 1."""
    address: Annotated[Whole, Field(ge=0, le=65535)] | None = None
    """For modbus: the address of the coil or the input, counted from 0."""
    function: Text | None = None
    """For callback: the Python function, as "module:name"."""
    active_low: Flag = False
    """Set this if the signal is on while the pin is low."""

    @property
    def place(self) -> dict[str, Any]:
        """The driver's own keys, with defaults filled in."""
        return {
            key: default if getattr(self, key) is None else getattr(self, key)
            for key, default in DRIVER_KEYS[self.driver].items()
        }

    @property
    def label(self) -> str:
        """A description for people, such as "serial_relay port COM3 channel 1"."""
        return " ".join([self.driver, *(f"{key} {value}" for key, value in self.place.items())])

    @field_validator("pin", mode="before")
    @classmethod
    def _spell_pin_one_way(cls, pin: Any) -> Any:
        """Normalise a pin's name, so that 17, "gpio17" and "BCM17" count as the same pin."""
        if type(pin) not in (int, str):
            return pin
        return re.sub(r"^(?:GPIO|BCM)?0*(\d+)$", r"GPIO\1", str(pin).strip().upper())

    @field_validator("port", mode="before")
    @classmethod
    def _check_port(cls, port: Any) -> Any:
        if port is None or (type(port) is int and 1 <= port <= 65535):
            return port
        if isinstance(port, str) and port.strip() and port.isprintable():
            return port.strip()
        raise ValueError("must be the name of a serial port, or a TCP port from 1 to 65535")

    @model_validator(mode="after")
    def _check_driver_keys(self) -> "Wire":
        place = self.place
        for key in _PLACE_KEYS:
            if key in place and place[key] is None:
                raise BadKeyError(
                    key,
                    problem=Wording("is missing: the {driver} driver needs it", driver=self.driver),
                )
            if key not in place and getattr(self, key) is not None:
                takes = ", ".join(place)
                raise BadKeyError(key, problem=f"is not for {self.driver}, which takes {takes}")
        if self.driver == "serial_relay" and not isinstance(self.port, str):
            raise BadKeyError("port", problem='must be a name such as "COM3" or "/dev/ttyUSB0"')
        if self.driver == "modbus" and isinstance(self.port, str):
            raise BadKeyError("port", problem="must be a number such as 502, without quotes")
        if self.function and not re.fullmatch(r"\w+(\.\w+)*:\w+", self.function):
            raise BadKeyError("function", problem='must be "module:name", such as "lamp:show"')
        return self

    def _check_subject(self, key: str) -> None:
        """Check that the key "zone" or "set" is given exactly with the signal of the same name."""
        if self.signal == key and getattr(self, key) is None:
            raise BadKeyError(key, problem="is missing: give its name")
        if self.signal != key and getattr(self, key) is not None:
            raise BadKeyError(key, problem=f'needs signal = "{key}"')


class Output(Wire):
    signal: Annotated[OutputSignal, ANY_CASE]
    trigger: Name | None = None
    """With signal "trigger", the name of the gesture trigger that this output follows."""
    zone: Name | None = None
    """With signal "zone", the zone that is proven clear while this output is on."""

    @property
    def name(self) -> str:
        """The signal, "trigger:NAME" or "zone:NAME"."""
        subject = self.trigger or self.zone
        return f"{self.signal}:{subject}" if subject else self.signal

    @property
    def lets_run(self) -> bool:
        """Whether a machine may move, or move faster, because this output is on."""
        return self.signal in ("permit", "permit_pulse", "full_speed", "zone")

    @property
    def pulses(self) -> bool:
        return self.signal in ("heartbeat", "permit_pulse")

    @model_validator(mode="after")
    def _check_signal(self) -> "Output":
        if self.signal == "trigger" and self.trigger is None:
            raise BadKeyError("trigger", problem="is missing: name one of the [[triggers]]")
        if self.signal != "trigger" and self.trigger is not None:
            problem = f'needs signal = "trigger": a gesture cannot drive the {self.signal}'
            raise BadKeyError("trigger", problem=problem)
        self._check_subject("zone")
        if self.lets_run and self.active_low and self.driver in _WHY_NO_LOW_PERMIT:
            problem = f"is unsafe here: {_WHY_NO_LOW_PERMIT[self.driver]}. Wire it active high"
            raise BadKeyError("active_low", problem=problem)
        return self


class Input(Wire):
    signal: Annotated[InputSignal, ANY_CASE]
    set: Name | None = None
    """With signal "set", the zone set that this input selects."""

    @property
    def name(self) -> str:
        """The signal, or "set:NAME"."""
        return f"set:{self.set}" if self.set else self.signal

    @model_validator(mode="after")
    def _check_signal(self) -> "Input":
        self._check_subject("set")
        if self.driver == "serial_relay":
            problem = "has no inputs: choose blinka, gpiozero, modbus or callback"
            raise BadKeyError("driver", problem=problem)
        return self
