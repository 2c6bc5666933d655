"""Shows the page that an operator watches while the monitor runs."""

from collections.abc import Callable, Sequence

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QWidget

from handtracker.safety.causes import Reason
from handtracker.station.status import Status
from handtracker_gui import theme
from handtracker_gui.language import as_message, tr
from handtracker_gui.operating.alarm import Alarm
from handtracker_gui.operating.health import HealthStrip, Lamps
from handtracker_gui.operating.history import DistanceHistory, NearestDistance
from handtracker_gui.views.camera_grid import CameraGrid
from handtracker_gui.widgets import Button, CheckBox, ElidedText, Tabs, Text, card, column, row
from handtracker_gui.wording import labelled

CURED_BY_RESTART = (Reason.FILES_CHANGED, Reason.STEPPED_DOWN)


class OperatingPage(QWidget):
    """The operator's page: pictures, distances, lamps and the reset button."""

    def __init__(
        self, reset: Callable[[], None], restart: Callable[[], None], *bars: QWidget
    ) -> None:
        """Build the page, with `bars` under the pictures."""
        super().__init__()
        self.camera_grid = CameraGrid()
        self.alarm = Alarm()
        self.nearest, self.history = NearestDistance(), DistanceHistory()
        self.health, self.speed_limit = HealthStrip(), ElidedText()
        self.lamps, self.protection = Lamps(), Text(role="note", wrap=True)
        self.reset = Button(tr("Reset"), reset, "primary")
        self.restart = Button(tr("Start again"), restart)
        for button in (self.reset, self.restart):
            button.setProperty("large", True)
            button.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # a stray key must not start a machine
        self.silence = Button(tr("Silence"), self.alarm.silence)
        self.sound, self.blend = CheckBox(tr("Alarm sound")), CheckBox(tr("Blend into the picture"))
        self.sound.setChecked(True)
        self.blend.toggled.connect(self.camera_grid.blend)
        self._lay_out(bars)
        self.show_speed(False)
        self.show_status(Status())

    def show_speed(self, shown: bool) -> None:
        """Show the allowed speed and why it is limited, for a machine that can slow down."""
        self.health.show_speed(shown)
        self.speed_limit.setVisible(shown)

    def show_status(self, status: Status, ended: bool = False) -> None:
        self.reset.setVisible(not (ended or status.warns_only))
        self.restart.setVisible(
            ended or any(notice.reason in CURED_BY_RESTART for notice in status.notices)
        )
        self.alarm.enabled = self.sound.isChecked()
        self.nearest.show_distance(status.nearest_mm)
        self.history.add(status)
        self.health.show_status(status, ended)
        self.lamps.show_status(status)
        self.protection.say(_protection(status))
        detection_mm, safety_mm = status.detection_distance_mm, status.safety_distance_mm
        too_near = detection_mm is not None and detection_mm < (safety_mm or 0)
        colours = f"color: {theme.YELLOW}" if too_near else ""
        if colours != self.protection.styleSheet():
            self.protection.setStyleSheet(colours)
        self.protection.setVisible(status.detection_distance_mm is not None)
        self.speed_limit.say(as_message(status.speed_limit.words) if status.speed_limit else "")
        self.reset.setEnabled(status.can_reset)
        self.silence.setEnabled(self.alarm.sounding)

    def _lay_out(self, bars: Sequence[QWidget]) -> None:
        depth = QWidget()
        depth.setLayout(column(self.camera_grid.depths, self.blend, spacing=0))
        self.charts = Tabs(
            (tr("Depth"), depth),
            (tr("Side view"), self.camera_grid.sides),
            (tr("History"), self.history),
        )
        caption = Text(tr("Nearest distance"), "caption")
        nearest = column(row(caption, self.nearest), self.protection, spacing=0)
        beside = column()
        beside.addWidget(card(nearest), 1)
        beside.addWidget(card(column(self.charts)), 4)
        beside.addWidget(card(column(self.lamps)))
        beside.addLayout(row(self.reset, self.restart))
        beside.addLayout(row(self.sound, self.silence))
        top = row()
        top.addWidget(self.camera_grid, 7)
        top.addLayout(beside, 3)
        layout = column(top, *bars, self.speed_limit, self.health)
        layout.setStretch(0, 1)
        self.setLayout(layout)


def _protection(status: Status) -> str:
    """Return a sentence with the detection and safety distances, as far as they are known."""
    detection_mm, safety_mm = status.detection_distance_mm, status.safety_distance_mm
    if detection_mm is None:
        return ""
    if safety_mm is None:
        return labelled(tr("Detection distance"), f"{detection_mm:.0f} mm")
    return tr(
        "Detection distance {detection_mm:.0f} mm, safety distance {safety_mm:.0f} mm",
        detection_mm=detection_mm,
        safety_mm=safety_mm,
    )
