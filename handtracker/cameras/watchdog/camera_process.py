"""Runs a camera in the watchdog's child process.

One thread sends pictures with depth, and another sends hands, so depth never waits for tracking.
"""

import collections
import contextlib
import importlib
import logging
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.cameras.camera import Camera
from handtracker.cameras.opening import open_camera
from handtracker.cameras.watchdog.diagnosis import UNREACHABLE
from handtracker.cameras.watchdog.messages import (
    Ended,
    Failed,
    Flow,
    Opened,
    ProviderLost,
    Start,
    Stream,
    Vitals,
)
from handtracker.errors import CameraError, HandTrackerError
from handtracker.frames import Capture
from handtracker.processes import Channel
from handtracker.processes.channel import start_thread
from handtracker.tracking import provider

log = logging.getLogger(__name__)

VITALS_EVERY_S = 0.05
LOOK_AGAIN_S = 0.25
LOOK_FOR_S = 30.0  # then a new process looks, in case the USB library is stuck
RELEASE_S = 8.0  # for a while, a device still counts as used by the process that we killed
RECENT_GAPS = 60
GAPS_TO_TELL = 3
JOIN_S = 0.5


# Depth counts as noisy if this share of its readings changes from one frame to the next.
_NOISY_SHARE = 0.25
_NOISY_AFTER_FRAMES = 3
_SPARSE = np.s_[::16, ::16]


def serve(parent: Channel, has_oak: bool) -> None:
    """Wait for the order to start, and then send what the camera sees.

    `has_oak` says that an earlier process has opened one, so depthai's version has been accepted.
    """
    cv2.setNumThreads(1)  # its workers would only spin on the networks' cores
    provider.log.addFilter(lambda record: _divert_provider_warning(parent, record))
    if has_oak:
        importlib.import_module("handtracker.cameras.starting_oak")
    while not isinstance(order := parent.receive(LOOK_AGAIN_S), Start):
        pass
    settings, first_frame_at_s = order.settings, order.first_frame_at_s
    open_once = partial(open_camera, settings, first_frame_at_s=first_frame_at_s, skip=order.skip)
    with _open(parent, open_once, reopening=first_frame_at_s is not None) as camera:
        parent.send(
            Opened(camera.info, camera.mode, camera.diagnostics().crash_dump, camera.choice)
        )
        _Publisher(parent, camera, settings.track_hands, order.paired).run()


def _divert_provider_warning(parent: Channel, record: logging.LogRecord) -> bool:
    parent.send(ProviderLost(getattr(record, "reason", "")))
    return False


def _open(parent: Channel, open_once: Callable[[], Camera], reopening: bool) -> Camera:
    """Open the camera. If it is out of reach, keep trying here, with the libraries loaded."""
    started_s = time.monotonic()
    while True:
        try:
            return open_once()
        except CameraError as error:
            name, waited_s = error.kind, time.monotonic() - started_s
            if name not in UNREACHABLE or waited_s > LOOK_FOR_S:
                raise
            if not (name == "in_use" and reopening and waited_s < RELEASE_S):
                parent.send(Failed(error, retrying=True))
        parent.receive(LOOK_AGAIN_S)


class _Publisher:
    """Sends the camera's frames to the parent.

    Each picture is sent only once: either in a `Capture` that its `Tracking` follows, or in a
    `Frame` together with its hands.
    """

    def __init__(self, parent: Channel, camera: Camera, track_hands: bool, paired: bool) -> None:
        self._parent, self._camera, self._track_hands = parent, camera, track_hands
        self._paired = paired and track_hands
        self._freeze = FreezeDetector(sensor=camera.info.live)
        self._frozen = False
        self._meters: dict[Stream, _FlowMeter] = {"capture": _FlowMeter(), "tracked": _FlowMeter()}
        self._ending = threading.Event()
        self._answered = threading.Semaphore(0)
        self._untracked: Capture | None = None
        self._captured = threading.Condition()

    def run(self) -> None:
        """Publish until the parent hangs up. This thread makes no call that can hang."""
        jobs = [self._step_through]
        if self._camera.info.live:
            jobs = [self._capture, self._track] if self._track_hands else [self._capture]
        threads = [start_thread(self._work, job) for job in jobs]
        try:
            while True:
                if self._parent.receive(VITALS_EVERY_S):
                    self._answered.release()
                self._send_vitals()
        finally:
            self._ending.set()
            self._answered.release()
            with self._captured:
                self._captured.notify()
            for thread in threads:
                thread.join(JOIN_S)

    def _work(self, job: Callable[[], None]) -> None:
        try:
            job()
        except Exception as error:  # whatever it is, the watchdog must hear of it
            if not isinstance(error, HandTrackerError):
                log.info("The camera process failed.", exc_info=True)
                error = HandTrackerError(f"{type(error).__name__}: {error}")
            with contextlib.suppress(Exception):
                self._send_vitals()
            self._parent.send(Failed(error))

    def _send_vitals(self) -> None:
        found = self._camera.diagnostics()
        flows = {name: meter.flow for name, meter in self._meters.items() if meter.flow.frames}
        vitals = Vitals(
            flows, self._frozen, tuple(found.log_lines), tuple(found.crops), found.errors
        )
        self._parent.send(vitals, topic="vitals")

    def _captures(self) -> Iterator[Capture]:
        while not self._ending.is_set() and (capture := self._camera.read()):
            yield replace(capture, frozen=self._freeze.is_frozen(capture))
        if not self._ending.is_set():  # a request to stop is not the end of the source
            self._parent.send(Ended())

    def _step_through(self) -> None:
        for capture in self._captures():
            self._parent.send((self._track_hands and self._camera.track(capture)) or capture)
            self._answered.acquire()

    def _capture(self) -> None:
        for capture in self._captures():
            self._frozen = capture.frozen
            if capture.frozen:
                continue
            if not self._paired:
                self._parent.send(capture, topic="capture")
            self._meters["capture"].count()
            with self._captured:
                self._untracked = capture
                self._captured.notify()

    def _track(self) -> None:
        while True:
            with self._captured:
                self._captured.wait_for(lambda: self._untracked or self._ending.is_set())
                capture, self._untracked = self._untracked, None
            if capture is None or self._ending.is_set():
                return
            if frame := self._camera.track(capture):
                self._parent.send(frame if self._paired else frame.tracking, topic="tracked")
                self._meters["tracked"].count()


class _FlowMeter:
    def __init__(self) -> None:
        self.flow = Flow(0, None)
        self._gaps_s: collections.deque[float] = collections.deque(maxlen=RECENT_GAPS)
        self._counted_at_s: float | None = None

    def count(self) -> None:
        now_s = time.monotonic()
        if self._counted_at_s is not None:
            self._gaps_s.append(now_s - self._counted_at_s)
        self._counted_at_s = now_s
        longest_s = max(self._gaps_s) if len(self._gaps_s) >= GAPS_TO_TELL else None
        self.flow = Flow(self.flow.frames + 1, longest_s)


class FreezeDetector:
    """Notices a camera that keeps sending the same picture. It must be given every capture.

    A sensor's noise never repeats, so an identical frame means that the camera is frozen. But a
    file's pictures may repeat, because codecs skip what is still and drawn depth has no noise. So
    unless `sensor` is true, only depth counts, and only once it has shown noise.
    """

    def __init__(self, sensor: bool) -> None:
        self._sensor, self._noisy_frames = sensor, 0
        self._before: Capture | None = None

    def is_frozen(self, capture: Capture) -> bool:
        frozen = self._before is not None and self._repeats(capture, self._before)
        self._before = self._before if frozen else capture
        return frozen

    def _repeats(self, now: Capture, before: Capture) -> bool:
        if self._sensor:
            stuck = now.index <= before.index or _same(now.image, before.image)
            return stuck or _same(now.depth_mm, before.depth_mm)
        if self._noisy_frames < _NOISY_AFTER_FRAMES:
            noisy = _changed_share(now.depth_mm, before.depth_mm) > _NOISY_SHARE
            self._noisy_frames = self._noisy_frames + 1 if noisy else 0
            return False
        return _same(now.depth_mm, before.depth_mm)


def _same(now: NDArray[Any] | None, before: NDArray[Any] | None) -> bool:
    """Say whether two frames are identical. A flat frame is dark or covered, and does not count."""
    if now is None or before is None or not np.array_equal(now[_SPARSE], before[_SPARSE]):
        return False
    return np.array_equal(now, before) and bool((now != now[0, 0]).any())


def _changed_share(now: NDArray[Any] | None, before: NDArray[Any] | None) -> float:
    if now is None or before is None or now.shape != before.shape:
        return 0.0
    return float(np.mean(now[_SPARSE] != before[_SPARSE]))
