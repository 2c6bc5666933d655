"""Live pictures for set-up, while no monitor runs."""

from dataclasses import replace

from handtracker.errors import HandTrackerError
from handtracker.frames import Frame
from handtracker.hands import Hand
from handtracker.monitor.status import View
from handtracker.settings import CameraSettings
from handtracker.sources.source import SourceInfo
from handtracker.watchdog import Watchdog
from handtracker_gui.background import JobQueue
from handtracker_gui.holder import Holder
from handtracker_gui.language import Words, translate
from handtracker_gui.wording import sentences


class Preview:
    def __init__(self, devices: JobQueue) -> None:
        self.view: View | None = None
        self.problem: Words = ""
        self._camera: Holder[Watchdog] = Holder(devices)
        self._settings: CameraSettings | None = None
        self._hands: tuple[Hand, ...] = ()

    @property
    def info(self) -> SourceInfo | None:
        return self._camera.current.info if self._camera.current else None

    def show(self, settings: CameraSettings | None) -> None:
        """Open this camera, unless it is open already. None lets go of it."""
        if settings != self._settings:
            self._settings, self.view, self._hands, self.problem = settings, None, (), ""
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
        self._hands = news.tracking.hands if news.tracking else self._hands
        if news.capture:
            self.problem = ""
            self.view = View(Frame.of(news.capture, hands=self._hands))
