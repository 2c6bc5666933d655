"""The fields of one output or input."""

from contextlib import suppress
from typing import Any

from PyQt6.QtWidgets import QLineEdit, QWidget

from handtracker.config import DRIVER_KEYS, Input, Output
from handtracker_gui.language import tr
from handtracker_gui.widgets import Check, Choice, form
from handtracker_gui.wording import INPUTS, OUTPUTS

DRIVERS = {
    "serial_relay": tr("USB serial relay"),
    "gpiozero": tr("Raspberry Pi GPIO"),
    "blinka": tr("FT232H (Blinka)"),
    "modbus": tr("Modbus TCP"),
    "callback": tr("Python function"),
}
KEYS = {
    "pin": tr("Pin"),
    "host": tr("Host name"),
    "port": tr("Port"),
    "channel": tr("Channel"),
    "unit": tr("Unit id"),
    "address": tr("Address"),
    "function": tr("Function"),
}
EXAMPLES = {
    "serial_relay": {"port": "COM3, /dev/ttyUSB0"},
    "gpiozero": {"pin": "GPIO17"},
    "blinka": {"pin": "C0"},
    "modbus": {"host": "192.168.0.10", "address": "0"},
    "callback": {"function": "lamp:show"},
}


class WireForm(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.signal, self.driver = Choice(OUTPUTS | INPUTS), Choice(DRIVERS)
        self.keys = {key: QLineEdit() for key in KEYS}
        self.active_low = Check(tr("Active low"))
        self._form = form(
            (tr("Signal"), self.signal),
            (tr("Driver"), self.driver),
            *((KEYS[key], field) for key, field in self.keys.items()),
            ("", self.active_low),
        )
        self._form.setContentsMargins(0, 0, 0, 0)
        self.setLayout(self._form)
        self.driver.currentIndexChanged.connect(self._show_keys)
        self._show_keys()

    def show_wire(self, wire: Output | Input | None) -> None:
        if wire is None:
            return
        if wire.signal != "trigger":
            self.signal.value = wire.signal
        self.driver.value = wire.driver
        self.active_low.setChecked(wire.active_low)
        for key, value in wire.place.items():
            self.keys[key].setText(str(value))

    def values(self) -> dict[str, Any]:
        """As they would stand in the config. Whether they are valid is for the config to say."""
        driver = self.driver.value
        values = {"signal": self.signal.value, "driver": driver}
        for key in DRIVER_KEYS[driver]:
            values[key] = self.keys[key].text().strip() or None
            if key in ("port", "channel", "unit", "address"):
                with suppress(TypeError, ValueError):
                    values[key] = int(values[key])
        return values | {"active_low": self.active_low.isChecked()}

    def _show_keys(self) -> None:
        driver = self.driver.value
        for key, field in self.keys.items():
            default = DRIVER_KEYS[driver].get(key)
            self._form.setRowVisible(field, key in DRIVER_KEYS[driver])
            field.setText("" if default is None else str(default))
            field.setPlaceholderText(EXAMPLES[driver].get(key))
