"""The lamps of the outputs, and the strip of figures on the monitor's health."""

from PyQt6.QtCore import QRectF, Qt
from PyQt6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PyQt6.QtWidgets import QWidget

from handtracker.station.status import Status
from handtracker_gui import theme
from handtracker_gui.language import tr
from handtracker_gui.widgets import ElidedText, Text, card, column, row
from handtracker_gui.wording import CAMERA_HEALTH, MODES, OUTPUTS

FIGURE_PX = 17
LAMP_COLOURS = {
    "permit": theme.BRIGHT_GREEN,
    "warning": theme.YELLOW,
    "fault": theme.BRIGHT_RED,
    "heartbeat": theme.TEXT,
}


class Lamp(QWidget):
    """A lamp, drawn as a disc when on and as a ring when off."""

    def __init__(self, colour: str) -> None:
        super().__init__()
        self.on, self._colour = False, QColor(colour)
        self.setMinimumSize(26, 26)

    def switch(self, on: bool) -> None:
        if on != self.on:
            self.on = on
            self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(self._colour if self.on else QColor("#566170"), 2))
            painter.setBrush(self._colour if self.on else Qt.BrushStyle.NoBrush)
            painter.drawEllipse(QRectF(self.rect()).center(), 10.0, 10.0)


class Lamps(QWidget):
    """A lamp for each output signal, showing what the monitor commands."""

    def __init__(self) -> None:
        super().__init__()
        self.lamps = {signal: Lamp(colour) for signal, colour in LAMP_COLOURS.items()}
        self._named_lamps = {signal: QWidget() for signal in self.lamps}
        for signal, lamp in self.lamps.items():
            name = Text(OUTPUTS[signal], "caption")
            name.setAlignment(Qt.AlignmentFlag.AlignCenter)
            self._named_lamps[signal].setLayout(column(name, lamp, spacing=0))
        self.setLayout(row(*self._named_lamps.values()))

    def show_status(self, status: Status) -> None:
        self._named_lamps["permit"].setVisible(not status.warns_only)
        for signal, lamp in self.lamps.items():
            lamp.switch(status.outputs.get(signal, False))


class HealthStrip(QWidget):
    """A row of figures: frame rate, response time, mode, camera and restarts."""

    def __init__(self) -> None:
        super().__init__()
        self.fps, self.response, self.mode, self.camera, self.restarts = (
            ElidedText() for _ in range(5)
        )
        self.speed, self.zone_set = ElidedText(), ElidedText()
        self._cards = {}
        layout = row()
        for caption, figure, share in (
            (tr("FPS"), self.fps, 3),
            (tr("Response, median / worst"), self.response, 10),
            (tr("Mode"), self.mode, 4),
            (tr("Camera"), self.camera, 5),
            (tr("Restarts"), self.restarts, 4),
            (tr("Zone set"), self.zone_set, 6),
            (tr("Allowed speed"), self.speed, 6),
        ):
            figure.setFont(theme.font(FIGURE_PX, bold=True))
            contents = row(Text(caption, "caption"), figure)
            contents.setStretch(1, 1)
            self._cards[figure] = card(contents)
            contents.setContentsMargins(12, 3, 4, 3)
            layout.addWidget(self._cards[figure], share)
        self.setLayout(layout)
        self.show_speed(False)

    def show_speed(self, shown: bool) -> None:
        self._cards[self.speed].setVisible(shown)

    def show_status(self, status: Status, ended: bool) -> None:
        response: str = "—"
        if status.response:
            response = f"{status.response.median_ms:.0f} / {status.response.worst_ms:.0f} ms"
        self.fps.say(f"{status.fps:.0f}")
        self.response.say(response)
        self.mode.say(MODES[status.mode] if status.camera == "running" else "—")
        self.camera.say("—" if ended else CAMERA_HEALTH[status.camera])
        self.restarts.say(str(status.restarts))
        self.zone_set.say(status.zone_set or "")
        self._cards[self.zone_set].setVisible(status.zone_set is not None)
        self.speed.say(f"{status.speed_percent}%")
        self._cards[self.response].setVisible(not status.warns_only)  # it is the time to a stop
