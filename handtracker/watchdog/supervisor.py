"""The watchdog: runs the camera in a child process, and replaces that process when it fails."""

import atexit
import contextlib
import functools
import importlib.metadata
import logging
import math
import platform
import time
from dataclasses import dataclass, replace
from typing import Any

import psutil

from handtracker.errors import CameraError, HandTrackerError
from handtracker.frames import Frame, Mode
from handtracker.processes import Child, PeerGoneError
from handtracker.settings import CameraSettings
from handtracker.sources.source import SourceInfo
from handtracker.watchdog import diagnosis
from handtracker.watchdog.deadlines import SILENCE_S, Deadlines
from handtracker.watchdog.diagnosis import UNREACHABLE
from handtracker.watchdog.events import CameraEvent, Kind
from handtracker.watchdog.messages import Evidence, Failed, Live, Opened, ProviderLost, Step, Stream
from handtracker.watchdog.numbering import Numbering
from handtracker.watchdog.recovery import Recovery

log = logging.getLogger(__name__)

CAMERA_PROCESS = "handtracker.watchdog.camera_process:serve"
CHECK_EVERY_S = 0.05
EXIT_CODE_WAIT_S = 0.05
ATTEMPTS_AT_A_FRAME = 4  # of a file, unless stepping down brings new hope


@dataclass(frozen=True)
class News:
    capture: Frame | None = None
    """The newest picture and depth, without hands."""
    tracked: Frame | None = None
    """The newest frame whose hands are known. On a live camera it may be an older one."""
    events: tuple[CameraEvent, ...] = ()
    ended: bool = False


class Watchdog:
    """A camera that comes back by itself. Use it from one thread.

    Without `wait_for_camera`, `poll` raises if the camera cannot be reached at the first start.
    """

    def __init__(self, settings: CameraSettings, *, wait_for_camera: bool = True) -> None:
        self.info: SourceInfo | None = None
        self.mode: Mode | None = settings.mode or default_mode(settings.source)
        self.restarts = 0
        self.running = False
        self._wait_for_camera = wait_for_camera
        self._recovery, self._numbering = Recovery(settings), Numbering()
        self._news = News()
        self._steps = 0
        self._outage: str | None = None
        self._warned: set[str] = set()
        self._start_at_s = math.inf
        self._child: Child | None = None
        self._condemned: Child | None = None
        self._start()
        _versions()  # while the camera starts, so that reporting a crash need not read the disk
        atexit.register(self.close)  # any later, and the threads that closing needs are gone

    @property
    def pid(self) -> int | None:
        return self._child.pid if self._child else None

    @property
    def frozen(self) -> bool:
        """Frames are coming, but are withheld because they repeat."""
        return self._deadlines.repeating

    def poll(self, timeout_s: float) -> News:
        """What has happened since the last poll. It waits only until something has.

        A failed process is killed by the poll after the one that reports it: drop the permit
        in between.
        """
        if self._condemned:
            self._condemned.kill()
            self._condemned = None
        self._work_until(time.monotonic() + timeout_s)
        news, self._news = self._news, News(ended=self._news.ended)
        return news

    def wait_until_open(self) -> SourceInfo:
        """Block until the source is known. The events meanwhile come with the next poll."""
        events: list[CameraEvent] = []
        while self.info is None:
            news = self.poll(CHECK_EVERY_S)
            events += news.events
            if self.info:
                self._news = replace(news, events=tuple(events))
        return self.info

    def close(self) -> None:
        atexit.unregister(self.close)
        self._news, self._start_at_s, self.running = News(ended=True), math.inf, False
        child, self._child = self._child, None
        if self._condemned:
            self._condemned.close(grace_s=0)
            self._condemned = None
        if child:
            child.close(grace_s=2.0 if self.info else 0)

    def __enter__(self) -> "Watchdog":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _work_until(self, until_s: float) -> None:
        while not self._news.ended:
            if time.monotonic() >= self._start_at_s:
                self.restarts += self._outage not in UNREACHABLE
                self._start()
            wait_s = min(max(0, until_s - time.monotonic()), CHECK_EVERY_S)
            if self._child:
                self._listen(self._child, 0 if self._news != News() else wait_s)
            else:
                time.sleep(wait_s)
            if self._news != News() or time.monotonic() >= until_s:
                return

    def _start(self) -> None:
        resume = self._numbering.first_frame_at_s, self._steps
        self._start_at_s, self._evidence = math.inf, Evidence()
        self._heard_at_s = self._checked_at_s = time.monotonic()
        self._deadlines = Deadlines(self._heard_at_s, self._recovery.patience)
        try:
            self._child = Child(CAMERA_PROCESS, self._recovery.settings, *resume, frames=True)
        except OSError as error:  # out of memory or descriptors, perhaps not for long
            self._fail_with(CameraError(f"The camera process cannot start: {error}"))
        else:
            if self._outage not in UNREACHABLE:
                self._report("starting", "starting")

    def _listen(self, child: Child, wait_s: float) -> None:
        """Take in all that has come, and only then look at the clock: we may be the late one."""
        now_s = time.monotonic()
        try:
            while self._child and (message := child.receive(wait_s)):
                self._heard_at_s, wait_s = time.monotonic(), 0
                self._accept(message)
                if isinstance(message, Step):
                    child.send("next")
                    return
        except PeerGoneError:
            child.wait(EXIT_CODE_WAIT_S)
            self._fail(*diagnosis.from_exit(child.exit_code, "".join(list(child.output)[-1:])))
        except HandTrackerError as error:
            self._fail_with(error)
        if self._child and now_s - self._checked_at_s >= CHECK_EVERY_S:
            self._checked_at_s = now_s
            self._check(child, now_s)

    def _check(self, child: Child, now_s: float) -> None:
        if finding := diagnosis.from_log(self._log_lines()):
            self._fail(*finding)
        elif now_s - self._heard_at_s > SILENCE_S["capture"] / 2 and _is_suspended(child.pid):
            self._fail("suspended")
        elif name := self._deadlines.missed(now_s):
            self._fail(name)

    def _accept(self, message: object) -> None:
        match message:
            case Live(frame=None):
                self._deadlines.repeating = True
            case Live(stream, Frame() as frame, longest_gap_s):
                self._deadlines.frame_came(self._heard_at_s, stream, longest_gap_s)
                self._deliver(stream, frame)
                if self._deadlines.steady:
                    self._recovery.worked()
            case Step(None):
                self._news = replace(self._news, ended=True)
            case Step(Frame() as capture, tracked):
                self._steps += 1
                self._deadlines.expect(self._heard_at_s, "capture")
                self._deliver("capture", capture)
                if tracked:
                    self._deliver("tracked", tracked)
                self._recovery.worked()
            case Evidence():
                self._evidence = message
            case Opened():
                self._opened(message)
            case ProviderLost(reason):
                provider = self._recovery.settings.tracker.provider
                self._recovery.change_tracker(provider="cpu")
                self._report("warning", "provider", reason, {"provider": provider})
            case Failed(error, retrying=True) if self._wait_for_camera or self.info:
                self._report_crash(*diagnosis.from_error(error))
                self._deadlines = Deadlines(self._heard_at_s, self._recovery.patience)
            case Failed(error):
                raise error

    def _opened(self, opened: Opened) -> None:
        self.info, self.mode = opened.info, opened.mode
        self._recovery.keep_to(opened.info.device_id)
        self._numbering.restart(opened.info.fps, live=opened.info.live)
        both = opened.info.live and self._recovery.settings.track_hands
        streams: tuple[Stream, ...] = ("capture", "tracked") if both else ("capture",)
        self._deadlines.opened(self._heard_at_s, streams, opened.info.fps)
        for warning in opened.info.warnings:
            if warning not in self._warned:
                self._warned.add(warning)
                self._report("warning", "source", values={"warning": warning})
        if opened.crash_dump:
            self._report("warning", *diagnosis.from_dump(opened.crash_dump))

    def _deliver(self, stream: Stream, frame: Frame) -> None:
        frame = self._numbering.renumber(frame)
        if stream == "capture":
            self._news = replace(self._news, capture=frame)
        if stream == "tracked" or not self._recovery.settings.track_hands:
            self._news = replace(self._news, tracked=frame)
        if not self.running:
            self.running, self._outage = True, None
            self._report("running", "running", values={"mode": str(self.mode)})

    def _fail_with(self, error: HandTrackerError) -> None:
        name, detail = diagnosis.from_error(error)
        never_ran = self._numbering.first_frame_at_s is None
        if isinstance(error, CameraError):
            hopeless = name in UNREACHABLE and not (self._wait_for_camera or self.info)
        else:
            hopeless = never_ran or not (self.info and self.info.live)
        if hopeless:
            self.close()
            raise error
        self._fail(name, detail)

    def _fail(self, name: str, detail: str = "") -> None:
        name, detail = diagnosis.from_log(self._log_lines()) or (name, detail)
        if self.info and self.info.live:  # what the process sent just before proves nothing now
            self._news = News(events=self._news.events)
        self._report_crash(name, detail)
        self._condemned, self._child = self._child, None
        if mode := self._recovery.failed(name, self.mode, time.monotonic()):
            values, self.mode = {"before": str(self.mode), "mode": mode}, mode
            self._report("stepped_down", "stepped_down", values=values)
        self._start_at_s = time.monotonic() + self._recovery.back_off_s
        waits_for_us = self.info is not None and not self.info.live
        if waits_for_us and self._recovery.failures_in_a_row >= ATTEMPTS_AT_A_FRAME:
            crash = CameraEvent(kind="crashed", name=name, detail=detail)
            self.close()
            raise CameraError(f"Gave up at frame {self._steps}. {crash}")

    def _log_lines(self) -> list[str]:
        return [*self._evidence.log_lines, *(self._child.output.copy() if self._child else ())]

    def _report_crash(self, name: str, detail: str) -> None:
        if name != self._outage or name not in UNREACHABLE:
            self._report("crashed", name, detail, versions=_versions(), crops=self._evidence.crops)
        self.running, self._outage = False, name

    def _report(
        self,
        kind: Kind,
        name: str,
        detail: str = "",
        values: dict[str, str] | None = None,
        **more: Any,
    ) -> None:
        known = {"mode": self.mode, "info": self.info, "values": values or {}}
        event = CameraEvent(kind=kind, name=name, detail=detail, **known, **more)
        self._news = replace(self._news, events=(*self._news.events, event))
        log.info("%s", event)


def default_mode(source: str) -> Mode:
    """Needed before the camera can say: a self-check may fail while it opens."""
    name = source.lower()
    if name == "rgb_laconic":
        return "edge"
    return "host" if name == "rgb" or name.startswith("sim:") else "cpu"


def _is_suspended(pid: int) -> bool:
    with contextlib.suppress(psutil.Error):
        return psutil.Process(pid).status() == psutil.STATUS_STOPPED
    return False


@functools.cache
def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version(), "system": platform.system()}
    for name in ("oak-handtracker", "depthai", "onnxruntime", "numpy"):
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions[name] = importlib.metadata.version(name)
    return versions
