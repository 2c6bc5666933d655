"""The demo's loop. It takes a frame only when the last has been shown, so none can queue up."""

import logging
import math
import time
from typing import TYPE_CHECKING

from handtracker.cameras.sources import SourceInfo
from handtracker.cameras.watchdog import CameraEvent, Watchdog
from handtracker.cameras.watchdog.streaming import log_trouble
from handtracker.cli.limits import Limits
from handtracker.cli.status_lines import StatusLines
from handtracker.drawing.overlay import Overlay
from handtracker.drawing.saving import SNAPSHOT, PictureFile, save_photo
from handtracker.errors import CameraError
from handtracker.frames import Frame, Picture
from handtracker.settings import CameraSettings

if TYPE_CHECKING:
    from handtracker_gui.demo import DemoWindow

log = logging.getLogger(__name__)

TICK_S = 0.02
MAX_LATE_S = 0.1  # a clip that is later than this goes on from there, without catching up
QUIT_KEYS = ("q", "\x1b")


class Player:
    """Shows a camera's frames, obeys the keys, and saves what is shown."""

    def __init__(
        self,
        overlay: Overlay,
        lines: StatusLines,
        window: "DemoWindow | None",
        output: PictureFile | None,
        limits: Limits,
    ) -> None:
        self._overlay = overlay
        self._lines = lines
        self._window = window
        self._output = output
        self._limits = limits
        self._shown: Frame | None = None
        self._stopped = self._paused = False
        self._clock_zero_s = -math.inf

    def stop(self) -> None:
        self._stopped = True

    def say(self, text: str) -> None:
        log.warning("%s", text)
        if self._window:
            self._window.show_message(text)

    def play(self, settings: CameraSettings) -> None:
        if self._window:
            self._window.show_source(settings.source)
        with Watchdog(settings, wait_for_camera=False, paired=True) as camera:
            ended = self._follow(camera)
        if self._output:
            self._output.close()
        self._lines.summarise()
        if not (self._shown or self._stopped):
            raise CameraError("No frame came in the time given: allow more --seconds.")
        if ended and self._lines.rate.frames == 1:
            self._hold_photo()

    def _follow(self, camera: Watchdog) -> bool:
        """Show the frames. Return whether the source ended before anything else stopped it."""
        while not (self._stopped or self._limits.reached()):
            update = camera.poll(TICK_S)
            self._limits.notice(update, camera.info)
            for event in update.events:
                self._report(event)
            if update.frame and camera.info:
                self._take(update.frame, camera.info)
            if update.ended:
                return True
            self._obey_keys()
        return False

    def _report(self, event: CameraEvent) -> None:
        log_trouble(event)
        if self._window:
            self._window.show_event(event)

    def _take(self, frame: Frame, info: SourceInfo) -> None:
        if self._window and not info.live:
            self._wait_until_due(frame)
        if self._paused or self._stopped or not self._limits.admit(frame, info):
            return
        self._shown = frame
        self._lines.add(frame)
        if self._window or self._output:
            picture = self._show(frame)
            if self._output:
                self._output.write(self._stamped(picture, frame), info.fps, frame.time_s)

    def _wait_until_due(self, frame: Frame) -> None:
        """Wait until a file's frame is due, and for as long as the demo is paused."""
        while not self._stopped:
            early_s = self._clock_zero_s + frame.time_s - time.monotonic()
            if early_s < -MAX_LATE_S:
                self._clock_zero_s = time.monotonic() - frame.time_s
            if early_s <= 0 and not self._paused:
                return
            time.sleep(TICK_S if self._paused else min(early_s, TICK_S))
            self._obey_keys()

    def _show(self, frame: Frame) -> Picture:
        picture = self._overlay.annotated(frame)
        if self._window:
            self._window.show_frame(frame, picture, self._lines.rate.recent)
        return picture

    def _stamped(self, picture: Picture, frame: Frame) -> Picture:
        picture = picture.copy()
        self._overlay.stamp(picture, self._lines.rate.recent, frame.simulated)
        return picture

    def _hold_photo(self) -> None:
        until_s = time.monotonic() + self._limits.seconds
        while self._window and self._window.watched and time.monotonic() < until_s:
            if self._stopped:
                return
            time.sleep(TICK_S)
            self._obey_keys()

    def _obey_keys(self) -> None:
        if not self._window:
            return
        for key in self._window.take_keys():
            if key in QUIT_KEYS:
                self.stop()
            elif key == " ":
                self._paused = not self._paused
                self._window.show_paused(self._paused)
            elif key == "s" and self._paused and self._shown:
                self._save_snapshot(self._shown)
            else:
                self._overlay.press(key)
                if self._shown and not self._window.picture.notice:
                    self._show(self._shown)

    def _save_snapshot(self, frame: Frame) -> None:
        try:
            save_photo(SNAPSHOT, self._stamped(self._overlay.annotated(frame), frame))
        except OSError as error:
            self.say(f"Cannot save {SNAPSHOT}: {error.strerror}.")
        else:
            self.say(f"Saved {SNAPSHOT.absolute()}")
