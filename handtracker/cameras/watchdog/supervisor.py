"""The watchdog: runs the camera in a child process, and replaces that process when it fails."""

import atexit
import contextlib
import functools
import importlib.metadata
import logging
import math
import platform
import threading
import time
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

from handtracker.cameras.sources.names import default_mode
from handtracker.cameras.sources.source import SourceInfo
from handtracker.cameras.watchdog import diagnosis
from handtracker.cameras.watchdog.diagnosis import UNREACHABLE
from handtracker.cameras.watchdog.events import CameraEvent, Kind
from handtracker.cameras.watchdog.messages import Ended, Failed, Opened, ProviderLost, Start, Vitals
from handtracker.cameras.watchdog.recovery import Recovery
from handtracker.cameras.watchdog.watched import CHECK_EVERY_S, SpareProcess, WatchedProcess
from handtracker.errors import LINK_FAILURES, CameraError, HandTrackerError
from handtracker.frames import Capture, Frame, Mode, Tracking
from handtracker.processes import Child, PeerGoneError
from handtracker.settings import CameraSettings
from handtracker.wording import as_wording

log = logging.getLogger(__name__)

CAMERA_PROCESS = "handtracker.cameras.watchdog.camera_process:serve"
# How often one frame of a file is tried before giving up. Stepping down starts the count again.
ATTEMPTS_AT_A_FRAME = 4


Seen = TypeVar("Seen", bound=Capture | Tracking)


@dataclass(frozen=True)
class CameraUpdate:
    """The result of one `poll`."""

    capture: Capture | None = None
    """The newest picture and depth."""
    tracking: Tracking | None = None
    """The newest hands. On a live camera they may be those of an older capture."""
    frame: Frame | None = None
    """A capture with its own hands: from a file, or from a watchdog that is `paired`."""
    events: tuple[CameraEvent, ...] = ()
    ended: bool = False


class Watchdog:
    """Runs a camera, and restarts it when it fails. Use it from one thread.

    Without `wait_for_camera`, `poll` raises if the camera cannot be reached at the first start. If
    `paired`, each capture waits for its hands, which suits drawing but not guarding. The event
    `wakeup` is set whenever there is something to poll, so that one thread can wait for several.
    """

    def __init__(
        self,
        settings: CameraSettings,
        *,
        wait_for_camera: bool = True,
        paired: bool = False,
        wakeup: threading.Event | None = None,
    ) -> None:
        self.info: SourceInfo | None = None
        self.mode: Mode = settings.mode or default_mode(settings.source)
        self.restarts = 0
        self.running = False
        self._wait_for_camera, self._paired, self._wakeup = wait_for_camera, paired, wakeup
        self._recovery, self._numbering = Recovery(settings), Numbering()
        self._update = CameraUpdate()
        self._steps = 0
        self._outage: str | None = None
        self._warned: set[str] = set()
        self._start_at_s = math.inf
        self._watched: WatchedProcess | None = None
        self._failed_child: Child | None = None
        self._spare = SpareProcess(self._new_process)
        self._start()
        _versions()  # while the camera starts, so that reporting a crash need not read the disk
        # Close before the interpreter ends, while the threads that closing needs are still there.
        atexit.register(self.close)

    @property
    def pid(self) -> int | None:
        return self._watched.child.pid if self._watched else None

    @property
    def frozen(self) -> bool:
        """Whether frames are coming, but are withheld because they repeat."""
        return self._watched is not None and self._watched.deadlines.repeating

    @property
    def firmware_errors(self) -> tuple[str, ...]:
        """The errors that the firmware has logged without stopping, since its last start."""
        return self._watched.vitals.errors if self._watched else ()

    def poll(self, timeout_s: float) -> CameraUpdate:
        """Wait until something happens or the time is up, and return all that is new.

        A failed process is killed only by the next poll, so that the caller can drop the permit
        first.
        """
        until_s = time.monotonic() + timeout_s
        while self._update == CameraUpdate():
            self._work(min(max(0, until_s - time.monotonic()), CHECK_EVERY_S))
            if time.monotonic() >= until_s:
                break
        update, self._update = self._update, CameraUpdate(ended=self._update.ended)
        return update

    def wait_until_open(self) -> SourceInfo:
        """Wait until the source is open. Any events meanwhile come with the next poll."""
        events: list[CameraEvent] = []
        while self.info is None:
            update = self.poll(CHECK_EVERY_S)
            events += update.events
            if self.info:
                self._update = replace(update, events=tuple(events))
            elif update.ended:
                raise CameraError("The camera is closed: make a new Watchdog.")
        return self.info

    def close(self) -> None:
        atexit.unregister(self.close)
        self._update, self._start_at_s, self.running = CameraUpdate(ended=True), math.inf, False
        watched, self._watched = self._watched, None
        self._spare.close()
        if self._failed_child:
            self._failed_child.close(grace_s=0)
            self._failed_child = None
        if watched:
            watched.child.close(grace_s=2.0 if self.info else 0)

    def __enter__(self) -> "Watchdog":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _work(self, wait_s: float) -> None:
        if self._failed_child:
            self._failed_child.kill()
            self._failed_child = None
        if time.monotonic() >= self._start_at_s:
            if self._outage not in UNREACHABLE:
                self.restarts += 1
            self._start()
        elif self._watched:
            self._listen(self._watched, wait_s)
        else:
            time.sleep(wait_s)

    def _start(self) -> None:
        settings, self._start_at_s = self._recovery.settings, math.inf
        try:
            child = self._spare.take()
        except OSError as error:  # out of memory or descriptors, perhaps not for long
            self._fail_with(CameraError(f"The camera process cannot start: {error}"))
        else:
            child.send(Start(settings, self._paired, self._numbering.first_frame_at_s, self._steps))
            if self._wakeup:
                child.wakeup = self._wakeup
            self._watched = WatchedProcess(child, self._recovery.patience, settings.track_hands)
            if self._outage not in UNREACHABLE:
                self._report("starting", "starting")

    def _new_process(self) -> Child:
        has_oak = bool(self.info and self.info.device_id)
        return Child(CAMERA_PROCESS, has_oak, frames=True)

    def _listen(self, watched: WatchedProcess, wait_s: float) -> None:
        now_s = time.monotonic()
        try:
            while message := watched.receive(wait_s):
                self._accept(message, watched)
                if watched.in_lock_step and isinstance(message, Capture):
                    self._steps += 1
                    return self._recovery.worked()
                wait_s = 0
        except PeerGoneError:
            self._fail(*watched.cause_of_exit())
        except HandTrackerError as error:
            self._fail_with(error)
        else:
            if trouble := watched.trouble(now_s):
                self._fail(*trouble)
            else:
                self._spare.follow(watched.deadlines.frames_are_late(now_s), now_s)

    def _accept(self, message: object, watched: WatchedProcess) -> None:
        match message:
            case Capture() | Tracking():
                self._deliver(self._numbering.renumber(message))
            case Vitals():
                if message.flows and watched.deadlines.steady:
                    self._recovery.worked()
                for line in message.errors:
                    self._warn_once(line, "firmware_error", detail=line)
            case Ended():
                self._update = replace(self._update, ended=True)
            case Opened():
                self._opened(message)
            case ProviderLost(reason):
                provider = self._recovery.settings.tracker.provider
                self._recovery.change_tracker(provider="cpu")
                self._report("warning", "provider", detail=reason, values={"provider": provider})
            case Failed(error, retrying=True) if self._wait_for_camera or self.info:
                self._report_crash(*diagnosis.from_error(error))
            case Failed(error):
                raise error

    def _opened(self, opened: Opened) -> None:
        self.info, self.mode = opened.info, opened.mode
        self._recovery.keep_to(opened.info.device_id)
        self._numbering.restart(opened.info.fps, live=opened.info.live)
        if choice := opened.choice:
            self._recovery.keep_mode(choice.mode)
            times = {"oak_ms": str(choice.oak_ms), "cpu_ms": str(choice.cpu_ms)}
            self._report("chose", f"chose_{choice.mode}", values=times)
        for warning in opened.info.warnings:
            self._warn_once(warning, "source", values={"warning": as_wording(warning)})
        if opened.crash_dump:
            name, detail = diagnosis.from_dump(opened.crash_dump)
            self._report("warning", name, detail=detail)

    def _deliver(self, seen: Capture | Tracking) -> None:
        if isinstance(seen, Capture) and self._paired and not self._recovery.settings.track_hands:
            seen = Frame.of(seen, mode=self.mode)
        if isinstance(seen, Frame):
            self._update = replace(self._update, capture=seen, tracking=seen.tracking, frame=seen)
        elif isinstance(seen, Capture):
            self._update = replace(self._update, capture=seen)
        else:
            self._update = replace(self._update, tracking=seen)
        if not self.running:
            self.running, self._outage = True, None
            self._report("running", "running", values={"mode": self.mode})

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

    def _fail(self, name: str, detail: str) -> None:
        watched = self._watched
        if watched and (fatal := watched.fatal_line()):  # the log names the failure more exactly
            name, detail = fatal
        if self.info and self.info.live:  # what the process sent just before proves nothing now
            self._update = CameraUpdate(events=self._update.events)
        self._report_crash(name, detail)
        self._failed_child = watched.child if watched else None
        self._watched = None

        if mode := self._recovery.failed(name, self.mode, time.monotonic()):
            values = {"before": self.mode, "mode": mode}
            self.mode = mode
            self._report("stepped_down", "stepped_down", values=values)
        advice = ""
        if name in LINK_FAILURES and self._recovery.link_keeps_failing and self._may_lack_power():
            self._report("warning", "projector_power")
            advice = f" {self._update.events[-1]}"
        self._start_at_s = time.monotonic() + self._recovery.back_off_s

        keeps_trying = self.info.live if self.info else self._wait_for_camera
        if not keeps_trying and self._recovery.failures_in_a_row >= ATTEMPTS_AT_A_FRAME:
            crash = CameraEvent(kind="crashed", name=name, detail=detail)
            self.close()
            raise CameraError(f"Gave up at frame {self._steps}. {crash}{advice}")

    def _may_lack_power(self) -> bool:
        """Say whether USB may be powering a projector, which can break the link."""
        if self.info:
            return self.info.projector_on_usb
        settings = self._recovery.settings
        return settings.depth and settings.projector_percent > 0

    def _warn_once(self, key: str, name: str, **more: Any) -> None:
        if key not in self._warned:
            self._warned.add(key)
            self._report("warning", name, **more)

    def _report_crash(self, name: str, detail: str) -> None:
        if name != self._outage or name not in UNREACHABLE:
            crops = self._watched.vitals.crops if self._watched else ()
            self._report("crashed", name, detail=detail, versions=_versions(), crops=crops)
        self.running, self._outage = False, name

    def _report(self, kind: Kind, name: str, **more: Any) -> None:
        event = CameraEvent(kind=kind, name=name, mode=self.mode, info=self.info, **more)
        self._update = replace(self._update, events=(*self._update.events, event))
        if kind in ("starting", "running"):  # the caller shows the other kinds
            log.info("%s", event)


@functools.cache
def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version(), "system": platform.system()}
    for name in ("oak-handtracker", "depthai", "onnxruntime", "numpy"):
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions[name] = importlib.metadata.version(name)
    return versions


class _Place(NamedTuple):
    number: int
    time_s: float
    captured_at_s: float


class Numbering:
    """Renumbers frames and hands, so that they go on rising after a restart."""

    def __init__(self) -> None:
        self.first_frame_at_s: float | None = None
        self._last: _Place | None = None
        self._last_id = self._id_shift = 0
        self._shift: tuple[int, float] | None = None
        self._fps, self._live = 0.0, False

    def restart(self, fps: float, *, live: bool) -> None:
        """Continue after a restart. A file resumes where it was, and a live camera loses frames."""
        self._fps, self._live, self._id_shift, self._shift = fps, live, self._last_id, None

    def renumber(self, frame: Seen) -> Seen:
        if self.first_frame_at_s is None:
            self.first_frame_at_s = frame.captured_at_s
        if self._shift is None:
            self._shift = self._shift_for(frame)
        changes: dict[str, Any] = {
            "index": frame.index + self._shift[0],
            "time_s": frame.time_s + self._shift[1],
        }
        if isinstance(frame, Frame | Tracking):
            hands = tuple(replace(hand, id=hand.id + self._id_shift) for hand in frame.hands)
            changes["hands"] = hands
            self._last_id = max([self._last_id, *(hand.id for hand in hands)])
        frame = replace(frame, **changes)
        if self._last is None or frame.index > self._last.number:
            self._last = _Place(frame.index, frame.time_s, frame.captured_at_s)
        return frame

    def _shift_for(self, frame: Capture | Tracking) -> tuple[int, float]:
        if self._last is None:
            return 0, 0.0
        if not self._live and frame.index > self._last.number:
            return 0, 0.0
        gap_s = frame.captured_at_s - self._last.captured_at_s if self._live else 1 / self._fps
        index = self._last.number + max(1, round(gap_s * self._fps))
        return index - frame.index, self._last.time_s + gap_s - frame.time_s
