"""The page of the job "warn of a near hand": the place, the distance and the pin."""

from collections.abc import Callable

import numpy as np
from PyQt6.QtGui import QColor, QMouseEvent, QPainter, QPen
from PyQt6.QtWidgets import QLineEdit

from handtracker.commissioning import alert
from handtracker.commissioning.wiring import ENERGISE_S, WiringTest
from handtracker.config import Config, Zone
from handtracker.detectors.hands.contact import ContactFinder, Contacts
from handtracker.errors import ConfigError
from handtracker.safety.arming import check_config
from handtracker.station.status import View
from handtracker_gui import theme
from handtracker_gui.banner import Message
from handtracker_gui.jobs.watch import source_choice
from handtracker_gui.language import as_message, tr
from handtracker_gui.qt import Signal
from handtracker_gui.session import Session
from handtracker_gui.setup.draft import Draft
from handtracker_gui.setup.preview import Preview
from handtracker_gui.setup.step import Step, panel
from handtracker_gui.views.camera_view import CameraView
from handtracker_gui.views.camera_views import CameraViews
from handtracker_gui.widgets import STRETCH, Button, CheckBox, SpinBox, Text, column, form, row

MARK_PX = 7.0


class PlacePicker(CameraView):
    """The camera's picture, in which a click chooses a place."""

    picked = Signal(tuple)

    def __init__(self) -> None:
        super().__init__()
        self.place_mm = alert.CAMERA

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        if event and self.picture_rect().contains(event.pos()):
            self.picked.emit(self.to_fraction(event.position()))

    def paint_over(self, painter: QPainter) -> None:
        super().paint_over(painter)
        if self.site and self.place_mm[2] > 0:
            lens = self.site.lens
            x, y = lens.to_picture(np.array(self.place_mm)) / (lens.width, lens.height)
            painter.setPen(QPen(QColor(theme.INK), 2))
            painter.setBrush(QColor(theme.YELLOW))
            painter.drawEllipse(self.to_widget((x, y)), MARK_PX, MARK_PX)


class AlertPage(Step):
    """The alert's set-up page. It stops the monitor, and calls `finish` once it has saved."""

    def __init__(
        self, session: Session, finish: Callable[[], None], back: Callable[[], None]
    ) -> None:
        session.stop()
        super().__init__(session, Draft(session), Preview(session.devices))
        self._finish = finish
        self.picture = PlacePicker()
        self.camera_views = CameraViews(self.picture)
        self.camera_views.small_views = False
        self.source = source_choice(self.draft.settings.source)
        self.place, self.nearest = Text(wrap=True), Text(role="value")
        self.from_camera = Button(tr("Measure from the camera"), self._measure_from_camera)
        self.distance = SpinBox("mm", 10, 5000, 50)
        self.pin, self.active_low = QLineEdit(), CheckBox(tr("Active low"))
        self.pin.setPlaceholderText("C0, GPIO17, COM3")
        self.test = Button(tr("Test the pin"), self._test_pin)
        self.result, self.problem = Text(wrap=True), Text(role="problem", wrap=True)
        self.back = Button(tr("Choose another job"), back)
        self.start = Button(tr("Save and start"), self._save, "primary")
        self._testing = False
        self._judged: View | None = None
        self._contacts = Contacts()
        self._fill_in()
        self._lay_out()
        self.picture.picked.connect(self._measure_from)
        self.source.activated.connect(self._open_source)
        self.distance.valueChanged.connect(lambda mm: self._set_ball(mm, self._ball.centre_mm))
        self.pin.editingFinished.connect(self._set_pin)
        self.active_low.clicked.connect(self._set_pin)
        self.enter()

    def message(self) -> Message:
        return Message("idle", tr("SET-UP"), tr("Warn of a near hand"), has_permit=False)

    def tick(self) -> None:
        self.preview.poll()
        view, draft, centre_mm = self.preview.view, self.draft, self._ball.centre_mm
        if view is not self._judged:
            self._judged = view
            self._contacts = self._judge.judge(view.frame.tracking) if view else Contacts()
        self.picture.place_mm = centre_mm
        lit = self._contacts.occupied
        self.camera_views.show(view, draft.own.zones, draft.scene, lit, self.preview.problem)
        if centre_mm == alert.CAMERA:
            self.place.say(tr("The distance counts from the camera."))
        else:
            self.place.say(tr("The distance counts from the yellow dot."))
        self.nearest.say(self._nearest_words())
        self.problem.say(self.refused)
        self.from_camera.setEnabled(centre_mm != alert.CAMERA)
        self.test.setEnabled(bool(self.pin.text().strip()) and not self._testing)
        self.start.setEnabled(not self._testing)

    def end(self) -> None:
        self.preview.show(None)

    @property
    def _ball(self) -> Zone:
        ball = alert.ball_of(self.draft.config)
        assert ball
        return ball

    def _fill_in(self) -> None:
        config = self.draft.config
        if not alert.ball_of(config):
            config = alert.with_ball(config, alert.USUAL_DISTANCE_MM)
            self.draft.edit(**alert.USUAL_TABLES)
            self.draft.tune("max_hands", alert.USUAL_MAX_HANDS)
        self._adopt(config)
        self.distance.show_value(self._ball.radius_mm)
        if output := alert.pin_of(config):
            self.pin.setText(str(output.pin or output.port))
            self.active_low.setChecked(output.active_low)

    def _lay_out(self) -> None:
        def heading(words: str) -> Text:
            return Text(words, "value")

        advice = tr("The pin is on while a hand is near, and also while the camera cannot see.")
        pin_advice = tr(
            "Write C0 for an FT232H, GPIO17 for a Raspberry Pi, or the port of a USB relay. "
            "Without a pin, the window shows and sounds the warning."
        )
        settings = panel(
            tr("Warn of a near hand"),
            advice,
            form((tr("Source"), self.source)),
            heading(tr("1. Click the place in the picture")),
            self.place,
            self.from_camera,
            heading(tr("2. Set the distance")),
            self.distance,
            heading(tr("3. Choose and test the pin")),
            Text(pin_advice, "caption", wrap=True),
            row(self.pin, self.active_low, self.test),
            self.result,
            STRETCH,
            row(self.back, STRETCH, self.start),
            width_px=440,
        )
        self.setLayout(row(column(self.picture, self.nearest, self.problem), settings))

    def _nearest_words(self) -> str:
        nearest_mm = self._contacts.nearest_mm
        if nearest_mm is None or not np.isfinite(nearest_mm):
            return tr("Show a hand to try it.")
        if self._contacts.occupied:
            return tr("The nearest hand is at {mm:.0f} mm: it would warn.", mm=nearest_mm)
        return tr("The nearest hand is at {mm:.0f} mm.", mm=nearest_mm)

    def _adopt(self, config: Config) -> None:
        self.draft.edit(zones=config.zones, outputs=config.outputs)
        self._judge = ContactFinder(self.draft.config, self.draft.scene, warns_only=True)

    def _open_source(self) -> None:
        self.draft.choose_camera(self.source.value, None, None)
        self.enter()

    def _set_ball(self, radius_mm: float, centre_mm: alert.Place) -> None:
        self.attempt(lambda: self._adopt(alert.with_ball(self.draft.config, radius_mm, centre_mm)))

    def _measure_from_camera(self) -> None:
        self._set_ball(self.distance.value(), alert.CAMERA)

    def _measure_from(self, fraction: tuple[float, float]) -> None:
        if view := self.preview.view:
            try:
                self._set_ball(self.distance.value(), alert.place_at(view.frame, fraction))
            except ConfigError as error:
                self.refused = as_message(error)

    def _set_pin(self) -> bool:
        pin, low = self.pin.text(), self.active_low.isChecked()
        return self.attempt(lambda: self._adopt(alert.with_pin(self.draft.config, pin, low)))

    def _test_pin(self) -> None:
        if not (self._set_pin() and (output := alert.pin_of(self.draft.config))):
            return

        def switch() -> None:
            with WiringTest(Config(outputs=(output,))) as test:
                test.energise(output)

        def passed(_: object) -> None:
            self._testing = False
            self.result.say(tr("It is off again. If nothing switched, check the pin and its wire."))

        def failed(error: Exception) -> None:
            self._testing, self.refused = False, as_message(error)
            self.result.say(tr("The pin could not be switched."))

        self._testing = True
        self.result.say(tr("The pin goes on for {seconds:g} s…", seconds=ENERGISE_S))
        self.session.devices.run(switch, passed, failed)

    def _save(self) -> None:
        self.distance.interpretText()
        if self._set_pin() and self.attempt(lambda: check_config(self.draft.config)):
            self.draft.save(self._finish)
