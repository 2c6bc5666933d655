"""The operating view."""

from collections.abc import Callable

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QFrame, QWidget

from handtracker.safety.causes import Reason
from handtracker.station.status import Status
from handtracker_gui.language import tr, translate
from handtracker_gui.operating.alarm import Alarm
from handtracker_gui.operating.health import HealthStrip
from handtracker_gui.operating.history import DistanceHistory, NearestDistance
from handtracker_gui.views.wall import Wall
from handtracker_gui.widgets import STRETCH, Button, Check, Line, Text, card, column, row

CURED_BY_RESTART = (Reason.FILES_CHANGED, Reason.STEPPED_DOWN)


class OperatingPage(QWidget):
    def __init__(
        self, reset: Callable[[], None], restart: Callable[[], None], *bars: QWidget
    ) -> None:
        """`bars` go under the pictures."""
        super().__init__()
        self.wall = Wall()
        self.alarm = Alarm()
        self.nearest, self.history = NearestDistance(), DistanceHistory()
        self.health, self.speed_limit = HealthStrip(), Line()
        self.reset = Button(tr("Reset"), reset, "primary")
        self.restart = Button(tr("Start again"), restart)
        for button in (self.reset, self.restart):
            button.setProperty("large", True)
            button.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # a stray key must not start a machine
        self.silence = Button(tr("Silence"), self.alarm.silence)
        self.sound, self.blend = Check(tr("Alarm sound")), Check(tr("Blend into the picture"))
        self.sound.setChecked(True)
        self.blend.toggled.connect(self._blend)

        alarm = row(self.sound, self.silence)
        top = row()
        top.addWidget(self.wall, 11)
        self._depth_card = card(
            column(row(Text(tr("Depth"), "caption"), STRETCH, self.blend), self.wall.depths)
        )
        side = card(column(Text(tr("Side view"), "caption"), self.wall.sides, spacing=2))
        self._views = column(self._depth_card, side)
        top.addLayout(self._views, 5)
        top.addLayout(column(self._distance_card(), self.reset, self.restart, alarm), 4)
        layout = column(top, *bars, self.speed_limit, self.health)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        self._blend(False)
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
        self.speed_limit.say(translate(status.speed_limit.words) if status.speed_limit else "")
        self.reset.setEnabled(status.can_reset)
        self.silence.setEnabled(self.alarm.sounding)

    def _distance_card(self) -> QFrame:
        layout = column(Text(tr("Nearest distance"), "heading"), spacing=2)
        layout.addWidget(self.nearest, 4)
        layout.addWidget(self.history, 5)
        return card(layout)

    def _blend(self, blended: bool) -> None:
        self.wall.blend(blended)
        self.wall.depths.setVisible(not blended)
        self._views.setStretch(0, 0 if blended else 1)
        self._views.setStretch(1, 1)
