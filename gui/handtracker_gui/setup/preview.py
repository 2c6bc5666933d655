"""Live pictures for set-up, while no monitor runs."""

from collections.abc import Callable
from dataclasses import replace

from handtracker.errors import HandTrackerError
from handtracker.frames import Frame, Tracking
from handtracker.monitor.status import View
from handtracker.settings import CameraSettings
from handtracker.sources.source import SourceInfo
from handtracker.watchdog import News, Watchdog
from handtracker_gui.background import JobQueue
from handtracker_gui.holder import Holder
from handtracker_gui.language import Words, translate
from handtracker_gui.wording import sentences


class Preview:
    def __init__(self, devices: JobQueue) -> None:
        self.view: View | None = None
        self.problem: Words = ""
        self.listener: Callable[[News], None] | None = None
        self._camera: Holder[Watchdog] = Holder(devices)
        self._settings: CameraSettings | None = None
        self._tracking: Tracking | None = None

    @property
    def info(self) -> SourceInfo | None:
        return self._camera.current.info if self._camera.current else None

    def show(self, settings: CameraSettings | None) -> None:
        """Open this camera, unless it is open already. None lets go of it."""
        if settings != self._settings:
            self._settings, self.view, self._tracking, self.problem = settings, None, None, ""
            live = replace(settings, real_time=True) if settings else None
            self._camera.open(lambda: Watchdog(live) if live else None)

    def poll(self) -> None:
        camera = self._camera.current
        if camera is None:
            self.problem = self.problem or translate(self._camera.error or "")
            return
        try:
            news = camera.poll(0)
        except HandTrackerError as error:
            self.problem = translate(error)
            self._camera.close()
            return
        for event in news.events:
            if event.kind == "crashed":
                self.problem = sentences(translate(event.text), translate(event.advice))
        if self.listener:
            self.listener(news)
        self._tracking = news.tracking or self._tracking
        if news.capture:
            self.problem = ""
            hands = self._tracking.hands_at(news.capture.time_s) if self._tracking else ()
            self.view = View(Frame.of(news.capture, hands=hands))
