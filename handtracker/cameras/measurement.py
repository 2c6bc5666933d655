"""Runs a camera in one mode for a few seconds, in a child process, and measures it."""

import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import psutil

from handtracker.cameras.camera import Camera, Diagnostics
from handtracker.cameras.opening import open_camera
from handtracker.errors import LINK_FAILURES, CameraError, InputError, NoCameraError
from handtracker.frames import Capture, Mode
from handtracker.processes import Channel, Child, PeerGoneError
from handtracker.settings import CameraSettings

if TYPE_CHECKING:
    from handtracker.cameras.oak.hardware import Hardware

START_TIMEOUT_S = 45.0  # a network camera may take 15 s to boot
RETURN_TIMEOUT_S = 20.0  # after a trial, the camera resets and is away for a while
LOOK_AGAIN_S = 0.5
SETTLING_FRAMES = 2  # the first waited for the self-check, and is searched most thoroughly
FIRST_HANDS_S = 15.0  # a trial goes on for up to this long if no frame has been tracked yet
BUSY_PERCENT, LATE_SHARE = 90, 0.02


class Timing(NamedTuple):
    """The measured rate and delays of one stream."""

    fps: float
    median_latency_ms: float
    """The time from a capture to its arrival in the camera's process."""
    worst_age_ms: float
    """The greatest age of the newest frame before the next arrives. The monitor limits this."""


@dataclass(frozen=True, kw_only=True)
class Measurement:
    """The result of running a camera in one mode."""

    mode: Mode | None = None
    """The mode that was measured. It is None if the camera did not open or failed its check."""
    hardware: "Hardware | None" = None
    warnings: tuple[str, ...] = ()
    captures: Timing | None = None
    hands: Timing | None = None
    most_hands: int = 0
    busy_percent: float = 0.0
    """How busy all of this computer's cores were during the measurement."""
    late_share: float = 0.0
    """The share of a simulated camera's jobs that this computer finished late."""
    diagnostics: Diagnostics | None = None
    failure: str | None = None
    link_failed: bool = False
    """The failure was a broken or silent link."""

    def failed(self, error: Exception) -> "Measurement":
        """Return a copy of this measurement, with the error as its failure."""
        link_failed = isinstance(error, CameraError) and error.kind in LINK_FAILURES
        return replace(self, failure=str(error), link_failed=link_failed)

    @property
    def computer_lagged(self) -> bool:
        """Whether the computer was too busy, so that late frames are not the camera's fault."""
        return self.busy_percent > BUSY_PERCENT or self.late_share > LATE_SHARE


def measure_camera(settings: CameraSettings, seconds: float, was_attached: bool) -> Measurement:
    """Run a camera for a few seconds, and return the measurement.

    A crash or a hang is returned as its `failure`. If no camera is attached, it raises an error.
    """
    trial, timeout_s = Measurement(), START_TIMEOUT_S + RETURN_TIMEOUT_S
    with Child(f"{__name__}:serve", settings, seconds, was_attached) as child:
        try:
            while report := child.receive(timeout_s):
                trial, timeout_s = report, seconds + 2 * FIRST_HANDS_S
                if trial.hands or trial.failure:
                    return trial
            failure = "The camera's process hung: plug the camera in again."
        except PeerGoneError:
            child.wait(2)
            failure = f"The camera's process crashed (exit code {child.exit_code}): report this."
        except (CameraError, InputError) as error:
            if not was_attached and isinstance(error, NoCameraError | InputError):
                raise
            return trial.failed(error)
    return replace(trial, failure=failure)


def serve(parent: Channel, settings: CameraSettings, seconds: float, was_attached: bool) -> None:
    """Run in the child process: report once the camera is open, and again at the end."""
    with _open(parent, settings, RETURN_TIMEOUT_S if was_attached else 0) as camera:
        trial = Measurement(
            mode=camera.mode, hardware=camera.hardware, warnings=camera.info.warnings
        )
        parent.send(trial)
        try:
            trial = _measure(camera, seconds, trial)
        except CameraError as error:
            trial = trial.failed(error)
        parent.send(replace(trial, diagnostics=camera.diagnostics()))


def _open(parent: Channel, settings: CameraSettings, patience_s: float) -> Camera:
    deadline_s = time.monotonic() + patience_s
    while True:
        try:
            return open_camera(settings)
        except CameraError as error:
            # Until it has reset, the camera still counts as used by the trial before.
            if error.kind not in ("no_camera", "in_use") or time.monotonic() > deadline_s:
                raise
        parent.receive(LOOK_AGAIN_S)


def _measure(camera: Camera, seconds: float, trial: Measurement) -> Measurement:
    """Measure as the monitor works: one thread reads, and another tracks the newest frame."""
    captures, hands = _Meter(), _Meter()
    counts: list[int] = []
    newest: list[Capture] = []
    arrived = threading.Condition()
    end_s, stop = time.monotonic() + seconds, threading.Event()

    def track() -> None:
        while not stop.is_set() and time.monotonic() < end_s + (0 if counts else FIRST_HANDS_S):
            with arrived:
                frame = arrived.wait_for(lambda: newest and newest.pop(), LOOK_AGAIN_S)
            if frame and (tracked := camera.track(frame)):
                hands.add(tracked)
                counts.append(len(tracked.hands))

    psutil.cpu_percent()  # it counts from one call to the next
    with ThreadPoolExecutor(1) as pool:
        tracking = pool.submit(track)
        try:
            while not tracking.done() and (frame := camera.read()):
                captures.add(frame)
                with arrived:
                    newest[:] = [frame]
                    arrived.notify()
        finally:
            stop.set()
        tracking.result()
    return replace(
        trial,
        captures=captures.pace(),
        hands=hands.pace(),
        most_hands=max(counts),
        busy_percent=psutil.cpu_percent(),
        late_share=camera.diagnostics().late_share,
    )


class _Meter:
    def __init__(self) -> None:
        self._started_s = time.monotonic()
        self._latencies_ms: list[float] = []
        self._ages_ms: list[float] = []
        self._captured_at_s: float | None = None

    def add(self, frame: Capture) -> None:
        now_s = time.monotonic()
        self._latencies_ms.append(1000 * (now_s - frame.captured_at_s))
        self._ages_ms.append(1000 * (now_s - (self._captured_at_s or frame.captured_at_s)))
        self._captured_at_s = frame.captured_at_s

    def pace(self) -> Timing:
        latencies_ms = self._latencies_ms
        if not latencies_ms:
            raise CameraError("No frame was tracked: see the device's log in the report.")
        fps = len(latencies_ms) / (time.monotonic() - self._started_s)
        settled_ms = self._ages_ms[SETTLING_FRAMES:] or self._ages_ms
        return Timing(fps, statistics.median(latencies_ms), max(settled_ms))
