"""A slider for time, and the bar that seeks in a replay."""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from PyQt6.QtCore import QSignalBlocker, Qt
from PyQt6.QtGui import QMouseEvent
from PyQt6.QtWidgets import QSlider, QStyle, QWidget

from handtracker.cameras.sources.recording import Replay
from handtracker.history.clips import expires, is_marked, mark
from handtracker_gui.language import tr
from handtracker_gui.session import Session
from handtracker_gui.widgets import CheckBox, Text, row

STEPS_A_S = 10


class Slider(QSlider):
    """A slider whose handle jumps straight to a click."""

    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Horizontal)

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        if event and event.button() == Qt.MouseButton.LeftButton:
            self.setSliderDown(True)
            self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        if event and self.isSliderDown():
            span = self.minimum(), self.maximum(), event.pos().x(), self.width()
            self.setSliderPosition(QStyle.sliderValueFromPosition(*span))

    def mouseReleaseEvent(self, event: QMouseEvent | None) -> None:
        self.setSliderDown(False)


class ReplayBar(QWidget):
    """The bar that seeks in a replay. Seeking restarts the monitor, which forgets its latches."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._path: Path | None = None
        self.slider, self.time, self.keep = Slider(), Text(), CheckBox(tr("Keep"))
        self.slider.setTracking(False)
        self.slider.setSingleStep(STEPS_A_S)
        self.slider.setPageStep(10 * STEPS_A_S)
        self.slider.valueChanged.connect(self._seek)
        self.keep.clicked.connect(self._mark)
        self.setLayout(row(self.slider, self.time, self.keep))
        self.hide()

    def tick(self) -> None:
        session, slider = self._session, self.slider
        # The previous monitor may still be writing the recording until it has closed.
        path = session.replaying
        if path != self._path and not (path and session.monitor.changing):
            self._path = path
            self.hide()
            if path:  # if it cannot be read, the banner says why
                session.files.run(partial(_about, path), partial(self._show, path), lambda _: None)
        begun = session.status.replay and session.status.time_s and not session.monitor.changing
        if begun and not slider.isSliderDown():
            self._quietly(slider.setValue, round(session.status.time_s * STEPS_A_S))
        self.time.say(f"{_clock(slider.sliderPosition())} / {_clock(slider.maximum())}")

    def _show(self, path: Path, about: tuple[float, bool, bool]) -> None:
        duration_s, can_expire, marked = about
        if path == self._path:
            self._quietly(self.slider.setValue, 0)
            self._quietly(self.slider.setMaximum, round(duration_s * STEPS_A_S))
            self.keep.setVisible(can_expire)
            self.keep.setChecked(marked)
            self.show()
            self.tick()

    def _quietly(self, setter: Callable[[int], None], value: int) -> None:
        """Change the slider without `valueChanged`, which is kept for the user's changes."""
        with QSignalBlocker(self.slider):
            setter(value)

    def _seek(self, steps: int) -> None:
        if self._path:
            self._session.replay(self._path, steps / STEPS_A_S)

    def _mark(self, keep: bool) -> None:
        if self._path:
            self._session.files.run(partial(mark, self._path, keep))


def _about(path: Path) -> tuple[float, bool, bool]:
    with closing(Replay(str(path))) as replay:
        return replay.duration_s, expires(path), is_marked(path)


def _clock(steps: int) -> str:
    minutes, seconds = divmod(steps / STEPS_A_S, 60)
    return f"{minutes:.0f}:{seconds:04.1f}"
