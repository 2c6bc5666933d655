"""The monitor: joins the camera, the guard, the outputs and the records."""

import math
import os
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from handtracker.errors import CameraError, HandTrackerError
from handtracker.monitor.courier import Courier
from handtracker.monitor.guard import Guard
from handtracker.monitor.preparation import prepare
from handtracker.monitor.records import Records
from handtracker.monitor.reporter import Reporter
from handtracker.monitor.status import Status, View
from handtracker.outputs import Outputs
from handtracker.settings import CameraSettings
from handtracker.sources.names import is_file, is_real
from handtracker.watchdog import News, Watchdog

TURN_S = 0.01  # the longest wait for a frame, and so the delay in noticing that none has come
STATUS_EVERY_S = 0.06
LONGEST_PAUSE_S = 0.5  # at a gap in a file that is played at its own speed


class Monitor:
    """Guards the zones of a config, and drives its outputs.

    `camera` is a source such as "sim:bench", or full settings; by default the config's [camera].
    A simulation or a file drives no real output without `drive_outputs`. `withhold_permit` does
    all but give the permit, for proving zones by hand. `pace` plays a file at its own speed.
    `on_status` gets every status, from another thread. Raises ConfigError if it must not arm.
    """

    def __init__(
        self,
        config_path: str | os.PathLike[str],
        camera: CameraSettings | str | None = None,
        *,
        drive_outputs: bool = False,
        withhold_permit: bool = False,
        pace: bool = False,
        on_status: Callable[[Status], object] | None = None,
    ) -> None:
        self.status = Status()
        """The newest."""
        self.view: View | None = None
        self._station = station = prepare(Path(config_path), camera)
        self.config = station.config
        drives = drive_outputs or is_real(station.settings.source)
        self._pace = pace or (drives and bool(station.config.outputs))
        self._stopping, self._reset_asked = False, threading.Event()
        self._recording_path: Path | None = None
        self._told_at_s = -math.inf
        self._played: tuple[float, float] | None = None  # a frame's time, and when it was due
        notices = ["permit_withheld"] * withhold_permit
        notices += ["outputs_idle"] * bool(station.config.outputs and not drives)
        with ExitStack() as rest, ExitStack() as first:
            folder = station.config_path.parent
            self._outputs = first.enter_context(
                Outputs(station.config, drive=drives, folder=folder)
            )
            self._guard = Guard(
                station, self._outputs, drives=drives, withhold_permit=withhold_permit
            )
            self._courier = Courier(on_status)
            rest.callback(self._courier.close)
            self._records = Records(station)
            rest.callback(lambda: self._records.close(self.status))
            self._camera = rest.enter_context(Watchdog(station.settings))
            self._reporter = Reporter(station, self._guard, self._camera, self._records, notices)
            self._parts = rest.pop_all()
            self._parts.push(first.pop_all())  # the outputs go off before anything else ends

    def run(self, seconds: float | None = None) -> None:
        """Guard until `stop`, the end of a file, or `seconds` after the first frame. Then close."""
        try:
            self._outputs.wait_until_ready()
            self._run(math.inf if seconds is None else seconds)
        except HandTrackerError as error:
            self.status = replace(self.status, detail=str(error))
            raise
        finally:
            self.close()
        if self._courier.error:
            raise self._courier.error

    def reset(self) -> None:
        """Ask for the permit, from any thread. Unless `status.can_reset`, nothing happens."""
        if self.status.can_reset:
            self._reset_asked.set()

    def stop(self) -> None:
        """Make `run` return, from any thread or a signal handler."""
        self._stopping = True

    def record(self, path: str | os.PathLike[str] | None) -> None:
        """Record the frames to a new MCAP file; None ends the recording."""
        self._recording_path = None if path is None else Path(path)

    def close(self) -> None:
        """Switch the outputs off and let go of everything."""
        self._stopping = True
        self.status = self.status.stopped()
        self._parts.close()

    def __enter__(self) -> "Monitor":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, seconds: float) -> None:
        end_s, source = math.inf, self._station.settings.source
        while not (self._stopping or self._courier.error) and time.monotonic() < end_s:
            news = self._camera.poll(TURN_S)
            info = self._camera.info
            live = self._guard.clock.live = info.live if info else not is_file(source)
            if news.ended and not news.capture:
                break
            if live and (news.capture or self._reporter.crash):
                end_s = min(end_s, time.monotonic() + seconds)
            if live:
                self._turn(news)
            elif news.capture and news.capture.time_s >= seconds:
                break
            else:
                self._turn_of_file(news)
        if self.view is None and self._reporter.crash:
            raise CameraError(str(self._reporter.crash))

    def _turn_of_file(self, news: News) -> None:
        """Time stands still between a file's frames, and waits for the listener."""
        if news.capture and self._pace:
            self._wait_until_due(news.capture.time_s)
        if news.capture or any(event.kind == "crashed" for event in news.events):
            self._turn(news)
        else:
            self._reporter.note(news)
            self._tell_camera_events(news)
        while not (self._courier.wait_until_delivered(TURN_S) or self._stopping):
            pass

    def _wait_until_due(self, time_s: float) -> None:
        last_time_s, last_due_s = self._played or (time_s, -math.inf)
        now_s = time.monotonic()
        due_s = max(now_s, last_due_s + min(time_s - last_time_s, LONGEST_PAUSE_S))
        self._played = time_s, due_s
        time.sleep(due_s - now_s)

    def _turn(self, news: News) -> None:
        camera, capture = self._camera, news.capture
        self._reporter.note(news)
        if capture and camera.info:
            self._station.check_camera(capture, camera.info)
        crashes = [event for event in (*news.events, self._reporter.crash) if event]
        faults = {f"camera_failed:{event.name}" for event in crashes if event.kind == "crashed"}
        if reset := self._reset_asked.is_set():
            self._reset_asked.clear()
        verdict = self._guard.decide(capture, news.tracked, faults, reset, camera.frozen)

        # The outputs have been told. From here on, nothing is urgent.
        if (capture or news.tracked) and (newest := self._guard.judge.newest):
            self.view = View(newest, self._guard.judge.mask)
        if capture and camera.info:
            wait = not (camera.info.live or self._pace)
            self._records.record(capture, self._recording_path, camera.info.fps, wait)
        changed = verdict.decision.causes != self.status.causes or news.events
        if capture or changed or time.monotonic() - self._told_at_s >= STATUS_EVERY_S:
            self._told_at_s = time.monotonic()
            self.status = self._reporter.status(verdict, capture.index if capture else None)
            self._courier.send(self.status)
            self._records.status(self.status, self.view, verdict.decision.was_reset)
        self._tell_camera_events(news)
        for gesture in verdict.gestures:
            self._records.plant.event(gesture.to_json() | {"simulated": self.status.simulated})

    def _tell_camera_events(self, news: News) -> None:
        for event in news.events:
            self._records.camera(event, self.status, self.view)
