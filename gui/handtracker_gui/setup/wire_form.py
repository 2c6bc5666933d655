"""The form for one output or input, with its list of this computer's serial ports."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from PyQt6.QtCore import pyqtSlot
from PyQt6.QtSerialPort import QSerialPortInfo
from PyQt6.QtWidgets import QComboBox, QLineEdit, QWidget

from handtracker.config import DRIVER_KEYS, Config, Input, Output
from handtracker_gui import language
from handtracker_gui.language import localise, tr
from handtracker_gui.widgets import CheckBox, ComboBox, form
from handtracker_gui.wording import INPUTS, OUTPUTS

INPUT_SIGNALS = INPUTS | {"at_rest": tr("Input: machine at rest"), "set": tr("Input: zone set")}
SIGNALS = {
    "permit": OUTPUTS["permit"],
    "permit_pulse": tr("Permit pulse"),
    **OUTPUTS,
    "full_speed": tr("Full speed"),
    "zone": tr("Zone is clear"),
    **INPUT_SIGNALS,
}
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


BY_PATH = Path("/dev/serial/by-path")


class WireForm(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.signal, self.driver = ComboBox(SIGNALS), ComboBox(DRIVERS)
        self.subject = QComboBox()
        """The zone of a "zone" output, or the set of a "set" input."""
        self._config = Config()
        self.keys = {key: QLineEdit() for key in KEYS}
        self.ports = PortList(self.keys["port"].setText)
        self.keys["port"].textChanged.connect(self.ports.show_port)
        self.active_low = CheckBox(tr("Active low"))
        self._form = form(
            (tr("Signal"), self.signal),
            (tr("Which one"), self.subject),
            (tr("Driver"), self.driver),
            (tr("Attached"), self.ports),
            *((KEYS[key], field) for key, field in self.keys.items()),
            ("", self.active_low),
        )
        self._form.setContentsMargins(0, 0, 0, 0)
        self.setLayout(self._form)
        self.driver.currentIndexChanged.connect(self._show_keys)
        self.signal.currentIndexChanged.connect(self._show_subjects)
        self._show_keys()
        self._show_subjects()

    def offer(self, config: Config) -> None:
        """Let the user choose among this config's zones and zone sets."""
        self._config = config
        self._show_subjects()

    def show_wire(self, wire: Output | Input | None) -> None:
        if wire is None:
            return
        if wire.signal != "trigger":
            self.signal.value = wire.signal
        self.subject.setCurrentText(wire.name.partition(":")[2])
        self.driver.value = wire.driver
        self.active_low.setChecked(wire.active_low)
        for key, value in wire.place.items():
            self.keys[key].setText(str(value))

    def values(self) -> dict[str, Any]:
        """Return the keys as they would stand in the config, which has yet to check them."""
        driver = self.driver.value
        values = {"signal": self.signal.value, "driver": driver}
        if self.signal.value in ("zone", "set"):
            values[self.signal.value] = self.subject.currentText() or None
        for key in DRIVER_KEYS[driver]:
            values[key] = self.keys[key].text().strip() or None
            if key in ("port", "channel", "unit", "address"):
                with suppress(TypeError, ValueError):
                    values[key] = int(values[key])
        return values | {"active_low": self.active_low.isChecked()}

    def _show_keys(self) -> None:
        driver = self.driver.value
        self._form.setRowVisible(self.ports, driver == "serial_relay")
        for key, field in self.keys.items():
            default = DRIVER_KEYS[driver].get(key)
            self._form.setRowVisible(field, key in DRIVER_KEYS[driver])
            field.setText("" if default is None else str(default))
            field.setPlaceholderText(EXAMPLES[driver].get(key))

    def _show_subjects(self) -> None:
        zones, signal = self._config.zones, self.signal.value
        names = {
            "zone": [zone.name for zone in zones if zone.level != "ignore"],
            "set": sorted({wire.set for wire in self._config.inputs if wire.set}),
        }
        self._form.setRowVisible(self.subject, signal in names)
        self.subject.clear()
        self.subject.addItems(names.get(signal, []))
        self.subject.setEditable(signal == "set")  # a set may have no zone, as for an up-stroke


def serial_ports() -> dict[str, str]:
    """Return a label for each serial port, by its name in a config. USB ports come first.

    On Linux that name is the USB socket's: ttyUSB numbers change places, and by-id cannot tell
    two boards apart, as a CH340 has no serial number.
    """
    sockets = {link.resolve().name: str(link) for link in sorted(BY_PATH.glob("*"), reverse=True)}
    ports = {}
    for port in sorted(QSerialPortInfo.availablePorts(), key=lambda p: not p.hasVendorIdentifier()):
        name = sockets.get(port.portName(), port.systemLocation().removeprefix("\\\\.\\"))
        ports[name] = " · ".join(filter(None, (port.portName(), port.description())))
    return ports


class PortList(QComboBox):
    """A list of serial ports. It is refreshed each time that it opens."""

    def __init__(self, chosen: Callable[[str], object]) -> None:
        super().__init__()
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.activated.connect(lambda: self.currentData() and chosen(self.currentData()))
        self._port = ""
        self._look()
        language.changed.connect(self._look)

    def show_port(self, port: str) -> None:
        self._port = port
        self.setCurrentIndex(max(self.findData(port), 0))

    def showPopup(self) -> None:
        self._look()
        super().showPopup()

    @pyqtSlot()
    def _look(self) -> None:
        ports = serial_ports()
        self.clear()
        self.addItem(
            localise(tr("Choose a port") if ports else tr("None found: plug the board in"))
        )
        for name, label in ports.items():
            self.addItem(label, name)
        self.show_port(self._port)
