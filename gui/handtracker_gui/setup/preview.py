"""Live pictures for set-up, while no monitor runs."""

import math
import time
from collections.abc import Callable
from dataclasses import replace

from handtracker.cameras.sources.names import is_file, is_simulated
from handtracker.cameras.sources.source import SourceInfo
from handtracker.cameras.watchdog import CameraUpdate, Watchdog
from handtracker.errors import HandTrackerError
from handtracker.frames import Tracking
from handtracker.settings import CameraSettings
from handtracker.station.status import View
from handtracker_gui.background import ExclusiveResource, JobQueue
from handtracker_gui.language import as_message
from handtracker_gui.wording import sentences


class Preview:
    """Runs a camera without a monitor, and holds its newest view."""

    def __init__(self, devices: JobQueue) -> None:
        self.view: View | None = None
        self.problem: str = ""
        self.ended = False
        """Whether a file has ended. Its last picture stays, to draw on."""
        self._due_s = 0.0
        self.listener: Callable[[CameraUpdate], None] | None = None
        self._camera: ExclusiveResource[Watchdog] = ExclusiveResource(devices)
        self._settings: CameraSettings | None = None
        self._tracking: Tracking | None = None

    @property
    def info(self) -> SourceInfo | None:
        return self._camera.current.info if self._camera.current else None

    def show(self, settings: CameraSettings | None) -> None:
        """Open this camera, unless it is open already. None lets go of it."""
        if settings != self._settings:
            self._settings, self.view, self._tracking, self.problem = settings, None, None, ""
            self.ended = False
            live = replace(settings, real_time=True) if settings else None
            self._camera.open(lambda: Watchdog(live) if live else None)

    def rewind(self) -> None:
        settings, self._settings = self._settings, None
        self.show(settings)

    def restart(self, settings: CameraSettings) -> None:
        """Restart a file, or a simulation with these settings. A real camera keeps running."""
        if is_simulated(settings.source):
            self.show(settings)
        elif is_file(settings.source):
            self.rewind()

    def poll(self) -> None:
        camera = self._camera.current
        if self.ended or time.monotonic() < self._due_s:
            return
        if camera is None:
            self.problem = self.problem or as_message(self._camera.error or "")
            return
        try:
            update = camera.poll(0)
        except HandTrackerError as error:
            self.problem = as_message(error)
            self._camera.close()
            return
        for event in update.events:
            if event.kind == "crashed":
                self.problem = sentences(as_message(event.text), as_message(event.advice))
        if self.listener:
            self.listener(update)
        self._tracking = update.tracking or self._tracking
        if update.capture:
            self.problem = ""
            self.view = View.of(update.capture, self._tracking)
            # Play a file at about its own speed, and never show it as stale.
            if camera.info and not camera.info.live:
                self._due_s = time.monotonic() + min(0.75 / camera.info.fps, 1)
                frame = replace(self.view.frame, captured_at_s=math.inf)
                self.view = replace(self.view, frame=frame)
        self.ended = update.ended
