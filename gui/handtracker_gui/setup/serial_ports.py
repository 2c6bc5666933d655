"""The list of this computer's serial ports."""

from collections.abc import Callable
from pathlib import Path

from PyQt6.QtCore import pyqtSlot
from PyQt6.QtSerialPort import QSerialPortInfo
from PyQt6.QtWidgets import QComboBox

from handtracker_gui import language
from handtracker_gui.language import localise, tr

BY_PATH = Path("/dev/serial/by-path")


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
