"""The form with the switch and the address of the Modbus server."""

import socket
from collections.abc import Callable

import psutil
from PyQt6.QtWidgets import QComboBox, QWidget

from handtracker.config import ModbusServer
from handtracker_gui.fields import amount_for, caption_of
from handtracker_gui.language import tr
from handtracker_gui.widgets import STRETCH, CheckBox, Text, column, row


class ServerForm(QWidget):
    """The Modbus server's form. It calls `edited` with the new table, or None."""

    def __init__(self, edited: Callable[[ModbusServer | None], object]) -> None:
        super().__init__()
        self.on = CheckBox(tr("Let a PLC read the state and distance (Modbus TCP)"))
        self.host, self.port = QComboBox(), amount_for(ModbusServer, "port")
        self.poll, self.timer = (amount_for(ModbusServer, key) for key in ("poll_ms", "timer_ms"))
        self.reports_only = CheckBox(caption_of(ModbusServer, "reports_only"))
        self._hint = Text(role="caption", wrap=True)
        self.host.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        address = _caption("host"), self.host
        self._where = QWidget()
        fields = row(*address, _caption("port"), self.port, STRETCH)
        poll = _caption("poll_ms"), self.poll
        timer = _caption("timer_ms"), self.timer
        times = row(*poll, *timer, self.reports_only, STRETCH)
        self._where.setLayout(column(fields, times, self._hint))
        self.setLayout(column(self.on, self._where))
        changes = [amount.valueChanged for amount in (self.port, self.poll, self.timer)]
        for signal in (self.on.clicked, self.reports_only.clicked, self.host.activated, *changes):
            signal.connect(lambda: edited(self._server()))

    def show_server(self, server: ModbusServer | None) -> None:
        self.on.setChecked(server is not None)
        self._where.setVisible(server is not None)
        server = server or ModbusServer()
        cards = psutil.net_if_addrs().values()
        own = [each.address for card in cards for each in card if each.family == socket.AF_INET]
        self.host.clear()
        self.host.addItems(dict.fromkeys([*own, server.host]))
        self.host.setCurrentText(server.host)
        self.port.show_value(server.port)
        self.poll.show_value(server.poll_ms)
        self.timer.show_value(server.timer_ms)
        self.reports_only.setChecked(server.reports_only)
        for amount in (self.poll, self.timer):
            amount.setEnabled(not server.reports_only)
        hint = tr("Anyone on that network can read registers 0 to 6. Nobody can write.")
        if server.host.startswith("127."):
            hint = tr("Only this computer can read that address: choose one on the PLC's network.")
        self._hint.say(hint)

    def _server(self) -> ModbusServer | None:
        if not self.on.isChecked():
            return None
        return ModbusServer(
            host=self.host.currentText(),
            port=self.port.value(),
            poll_ms=self.poll.value(),
            timer_ms=self.timer.value(),
            reports_only=self.reports_only.isChecked(),
        )


def _caption(key: str) -> Text:
    return Text(caption_of(ModbusServer, key), "caption")
