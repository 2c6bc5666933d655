"""Plays an event's clip, with seek and single steps, and exports or keeps it."""

import time
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from PyQt6.QtCore import pyqtSlot
from PyQt6.QtGui import QHideEvent
from PyQt6.QtWidgets import QComboBox, QWidget

from handtracker.frames import Picture
from handtracker.history.clips import Playback, clip_files, export_mp4, is_marked, mark
from handtracker.history.clips.playback import Captions
from handtracker.history.journal import Event
from handtracker.station.cameras import camera_file
from handtracker_gui import dialogs, language
from handtracker_gui.background import JobQueue
from handtracker_gui.language import as_message, localise, tr
from handtracker_gui.picture import PictureView
from handtracker_gui.qt import repeat
from handtracker_gui.seeking import Slider
from handtracker_gui.widgets import STRETCH, Button, CheckBox, column, row
from handtracker_gui.wording import cause_and_cure, look_and_word

TICK_MS = 15
CAPTIONS = Captions(
    state=lambda moment: localise(look_and_word(moment.state, moment.causes)[1]),
    cause=lambda cause: localise(cause_and_cure(cause)[0]),
    phrase=lambda text: localise(as_message(text)),
)


class ClipPlayer(QWidget):
    """The clip's player. It asks the `files` queue for one picture at a time, so none pile up."""

    def __init__(self, picture: PictureView, files: JobQueue, exports: JobQueue) -> None:
        super().__init__()
        self._files, self._exports = files, exports
        self._event: Event | None = None
        self._clips: Mapping[str, Path] = {}
        self._playback: Playback | None = None
        self._zero_s: float | None = None  # while it plays: the moment at which the event shows
        self._drawing = self._stale = self._moved = False
        self.picture, self.slider, self.camera = picture, Slider(), QComboBox()
        self.play = Button(tr("Play"), self._toggle)
        self.back, self.on = (Button(s, partial(self._step, n)) for s, n in (("◀", -1), ("▶", 1)))
        self.in_depth, self.keep = CheckBox(tr("Depth")), CheckBox(tr("Keep"))
        self.export = Button(tr("Export MP4…"), self._ask_where)
        for button in (self.back, self.on):
            button.setAutoRepeat(True)
        self.slider.valueChanged.connect(self._redraw)
        self.slider.actionTriggered.connect(self._pause)
        self.camera.activated.connect(lambda: self._open(self._time_s))
        self.in_depth.clicked.connect(self._redraw)
        self.keep.clicked.connect(self._mark)
        language.changed.connect(self._redraw)
        repeat(self._tick, TICK_MS, self)
        self.controls = QWidget()
        steps = row(self.play, self.back, self.on, self.slider)
        self.controls.setLayout(
            column(steps, row(self.camera, self.in_depth, self.keep, STRETCH, self.export))
        )
        self.setLayout(column(self.picture, self.controls))
        self.clear()

    def clear(self) -> None:
        self._event = None
        self._use(None)
        self.picture.show_picture(None)
        self.picture.show_notice("")

    def show_clip(self, journal: Path, event: Event) -> None:
        """Show an event's clip, paused at the event, from the camera that the event concerns."""

        def find() -> tuple[dict[str, Path], bool]:
            clips = clip_files(journal, event.clip)
            return clips, any(map(is_marked, clips.values()))

        self.clear()
        self._event, self._moved = event, False
        self._files.run(find, lambda found: self._found(event, *found))

    def hideEvent(self, event: QHideEvent | None) -> None:
        self._pause()

    @property
    def _time_s(self) -> float:
        return self._playback.times_s[self.slider.value()] if self._playback else 0.0

    def _found(self, event: Event, clips: dict[str, Path], marked: bool) -> None:
        if event is self._event and clips:
            self._clips = clips
            self.keep.setChecked(marked)
            self.camera.clear()
            self.camera.addItems(clips)
            self.camera.setCurrentText(event.camera)
            self.camera.setVisible(len(clips) > 1)
            self._open(0.0)

    def _open(self, time_s: float) -> None:
        def opened(playback: Playback) -> None:
            if event is self._event:
                self._use(playback)
                self.slider.setRange(0, len(playback.times_s) - 1)
                self.slider.setValue(playback.index_at(time_s))
                self._redraw()
            else:
                self._files.run(playback.close)

        if event := self._event:
            path = self._clips[self.camera.currentText()]
            self._files.run(
                partial(Playback, path, event.time_s), opened, partial(self._fail, event)
            )

    def _use(self, playback: Playback | None) -> None:
        if self._playback:
            self._files.run(self._playback.close)
        self._playback, self._zero_s = playback, None
        self.play.say(tr("Play"))
        self.controls.setVisible(playback is not None)

    def _fail(self, event: Event | None, error: Exception) -> None:
        self._drawing = False
        if event is self._event:
            self._pause()
            self.picture.show_notice(localise(as_message(error)))

    @pyqtSlot()
    def _redraw(self) -> None:
        self._stale = True

    def _tick(self) -> None:
        if not (playback := self._playback):
            return
        if self._zero_s is not None:
            self.slider.setValue(playback.index_at(time.monotonic() - self._zero_s))
            if self.slider.value() == self.slider.maximum():
                self._pause()
        if self._stale and not self._drawing:
            self._stale, self._drawing = False, True
            draw = partial(
                playback.picture, self.slider.value(), CAPTIONS, self.in_depth.isChecked()
            )
            self._files.run(draw, partial(self._drawn, playback), partial(self._fail, self._event))

    def _drawn(self, playback: Playback, picture: Picture) -> None:
        self._drawing = False
        if playback is self._playback:
            self.picture.show_picture(picture)
            self.picture.show_notice("")

    def _toggle(self) -> None:
        if self._zero_s is not None:
            self._pause()
            return
        if not self._moved or self.slider.value() == self.slider.maximum():
            self.slider.setValue(0)
        self._zero_s, self._moved = time.monotonic() - self._time_s, True
        self.play.say(tr("Pause"))

    @pyqtSlot()
    def _pause(self) -> None:
        self._zero_s, self._moved = None, True
        self.play.say(tr("Play"))

    def _step(self, moments: int) -> None:
        self._pause()
        self.slider.setValue(self.slider.value() + moments)

    def _mark(self, keep: bool) -> None:
        if self._playback:
            self._files.run(partial(mark, self._playback.path, keep))

    def _ask_where(self) -> None:
        def export(clip: Path, event_s: float, target: Path) -> None:
            self._exports.run(
                partial(export_mp4, clip, event_s, target, CAPTIONS),
                lambda _: dialogs.tell(self, tr("Saved"), str(target)),
            )

        if (playback := self._playback) and (event := self._event):
            offered = playback.path.parent.with_name(f"event-{event.at:%Y%m%d-%H%M%S}.mp4")
            offered = camera_file(offered, playback.camera)
            then = partial(export, playback.path, event.time_s)
            dialogs.choose_file(self, tr("Export MP4…"), offered, then, save=True)
