"""The daily test's page: the user sweeps a rod through each stop zone, with the permit off."""

from collections import deque
from collections.abc import Callable
from functools import partial

import numpy as np
from PyQt6.QtCore import QRectF
from PyQt6.QtGui import QColor, QPainter
from PyQt6.QtWidgets import QLineEdit, QWidget

from handtracker.commissioning.daily_test import DailyTest, with_simulated_rod
from handtracker.commissioning.sweep import Sweep
from handtracker.history.daily_results import DailyTestResult, save_result
from handtracker.station.loading import load_station
from handtracker.station.status import Status
from handtracker_gui import theme
from handtracker_gui.banner import Message
from handtracker_gui.language import as_message, tr
from handtracker_gui.session import Session
from handtracker_gui.setup.step import panel
from handtracker_gui.views.camera_view import CameraView
from handtracker_gui.views.camera_views import CameraViews
from handtracker_gui.widgets import STRETCH, Button, Text, form, row
from handtracker_gui.wording import labelled

TITLE = tr("Daily test")


class SweepView(CameraView):
    """The camera's picture, with a map of the cells that have been swept."""

    sweep: Sweep | None = None

    def paint_over(self, painter: QPainter) -> None:
        if sweep := self.sweep:
            left, top, width, height = QRectF(self.picture_rect()).getRect()
            rows, columns = sweep.wanted.shape
            cell = QRectF(left, top, width / columns, height / rows)
            for y, x in np.argwhere(sweep.wanted).tolist():
                seen = sweep.seen[y, x]
                colour = QColor(theme.BRIGHT_GREEN if seen else theme.TEXT)
                colour.setAlpha(150 if seen else 90)
                # A cell that is still to do is smaller, so that it does not differ by colour alone.
                gap = 1 if seen else cell.width() / 4
                place = cell.translated(x * cell.width(), y * cell.height())
                painter.fillRect(place.adjusted(gap, gap, -gap, -gap), colour)
        super().paint_over(painter)


class DailyTestPage(QWidget):
    """The daily test's page. The permit is off while it exists. It calls `done` to leave."""

    def __init__(self, session: Session, done: Callable[[], object]) -> None:
        super().__init__()
        self._session = session
        self._statuses: deque[Status] = deque()
        self._test: DailyTest | None = None
        self._testing = False
        self._verdict: Message | None = None
        self.view = SweepView()
        self._sight = CameraViews(self.view)
        self.by, self.progress = QLineEdit(), Text(wrap=True)
        self.by.setMaxLength(64)
        self.start = Button(tr("Start the test"), self._start, "primary")
        self.give_up = Button(tr("Give up"), self._conclude)
        self.back = Button(tr("Back to the monitor"), done)
        self.by.returnPressed.connect(self.start.click)
        advice = tr(
            "Isolate the machine. Take a matt rod, {rod_mm:g} mm thick and long enough to keep "
            "your hand out of the zone. Sweep it slowly over every square, just above the surface "
            "or its clearance. If the zone reads clear for a moment, the test fails.",
            rod_mm=session.config.safety.min_object_mm,
        )
        parts = form((tr("Tested by"), self.by)), row(self.start, self.give_up), self.progress
        self.setLayout(row(self.view, panel(TITLE, advice, *parts, STRETCH, self.back)))
        session.start_monitor(
            withhold_permit=True, on_status=self._statuses.append, adapt=with_simulated_rod
        )

    def tick(self) -> None:
        session, test = self._session, self._test
        camera = test.sweep.camera if test else session.config.camera_names[0]
        view = session.newest_view(camera)
        while self._statuses:
            status = self._statuses.popleft()
            if test and self._testing:
                test.observe(status)
        if test and self._testing:
            test.see({camera: view} if view else {})
            self.progress.say(*(_progress(sweep, test) for sweep in test.sweeps))
            if test.wants_reset:
                session.reset()
            if test.outcome or session.ended:
                self._conclude()
        self.view.sweep = test.sweep if test else None
        zones = session.config.for_camera(camera).zones
        self._sight.show(view, zones, session.scenes.get(camera))
        self.start.setEnabled(bool(self.by.text().strip()) and not (self._testing or session.ended))
        self.give_up.setEnabled(self._testing)
        self.by.setEnabled(not self._testing)

    def message(self) -> Message:
        """Return what the banner is to say."""
        own = self._session.message()
        if self._verdict or self._session.status.state == "fault" or self._session.error:
            return self._verdict or own
        if self._test and self._testing:
            return Message("idle", tr("TEST"), as_message(self._test.instruction))
        return Message("idle", tr("TEST"), tr("Type your name, and start the test."))

    def end(self) -> None:
        self._conclude()
        self._session.stop()

    def _start(self) -> None:
        path, cameras = self._session.path, self._session.cameras
        self._test, self._testing, self._verdict = None, True, None
        self._session.files.run(
            lambda: DailyTest(load_station(path, cameras)),
            partial(setattr, self, "_test"),
            self._refuse,
        )

    def _conclude(self) -> None:
        test, testing, self._testing = self._test, self._testing, False
        if test and testing and (result := test.result(self.by.text())):
            # In the devices' queue, so that the next monitor finds it in the journal.
            self._session.devices.run(
                partial(save_result, test.station, result),
                lambda _: self._announce(result),
                self._refuse,
            )

    def _announce(self, result: DailyTestResult) -> None:
        if result.outcome == "passed":
            self._verdict = Message("idle", tr("PASSED"), as_message(result.words))
        else:
            cure = tr("Test again. If the rod did not leave the zone, do not use the machine.")
            self._verdict = Message("stop", tr("FAILED"), as_message(result.words), cure)

    def _refuse(self, error: Exception) -> None:
        self._testing = False
        self._verdict = Message("fault", tr("FAILED"), tr("That did not work"), as_message(error))


def _progress(sweep: Sweep, test: DailyTest) -> str:
    if sweep.share == 1:
        mark = "✓"
    elif sweep is test.sweep:
        mark = "✗" if test.outcome == "missed" else "▶"
    else:
        mark = "○"
    return labelled(f"{mark}  {sweep.zone}", f"{sweep.share:.0%}")
