"""The camera process. One thread sends depth and another hands, so depth never waits."""

import collections
import contextlib
import logging
import threading
import time
from collections.abc import Callable
from functools import partial

import numpy as np

from handtracker.camera import Camera, open_camera
from handtracker.errors import CameraError, HandTrackerError
from handtracker.frames import Frame
from handtracker.processes import Channel
from handtracker.processes.channel import start_thread
from handtracker.settings import CameraSettings
from handtracker.tracking import provider
from handtracker.watchdog.diagnosis import UNREACHABLE, from_error
from handtracker.watchdog.messages import Evidence, Failed, Live, Opened, ProviderLost, Step, Stream

log = logging.getLogger(__name__)

EVIDENCE_EVERY_S = 0.1
LOOK_AGAIN_S = 0.25
LOOK_FOR_S = 30.0  # then a new process looks, in case the USB library has lost its way
RELEASE_S = 8.0  # for a while, a device still counts as used by the process that we killed
RECENT_GAPS = 60
GAPS_TO_TELL = 3
JOIN_S = 0.5


def serve(
    parent: Channel, settings: CameraSettings, first_frame_at_s: float | None, skip: int
) -> None:
    provider.log.addFilter(lambda record: _divert_provider_warning(parent, record))
    open_once = partial(open_camera, settings, first_frame_at_s=first_frame_at_s, skip=skip)
    with _open(parent, open_once, reopening=first_frame_at_s is not None) as camera:
        parent.send(Opened(camera.info, camera.mode, camera.diagnostics().crash_dump))
        _Publisher(parent, camera, settings.track_hands).run()


def _divert_provider_warning(parent: Channel, record: logging.LogRecord) -> bool:
    parent.send(ProviderLost(getattr(record, "reason", "")))
    return False


def _open(parent: Channel, open_once: Callable[[], Camera], reopening: bool) -> Camera:
    """Wait here for a camera out of reach: with the libraries loaded, we are ready at once."""
    started_s = time.monotonic()
    while True:
        try:
            return open_once()
        except CameraError as error:
            name, waited_s = from_error(error)[0], time.monotonic() - started_s
            if name not in UNREACHABLE or waited_s > LOOK_FOR_S:
                raise
            if not (name == "in_use" and reopening and waited_s < RELEASE_S):
                parent.send(Failed(error, retrying=True))
        parent.receive(LOOK_AGAIN_S)


class _Publisher:
    def __init__(self, parent: Channel, camera: Camera, track_hands: bool) -> None:
        self._parent, self._camera, self._track_hands = parent, camera, track_hands
        self._ending = threading.Event()
        self._answered = threading.Semaphore(0)
        self._untracked: Frame | None = None
        self._captured = threading.Condition()

    def run(self) -> None:
        """Until the parent hangs up. This thread makes no call that can hang."""
        jobs = [self._step_through]
        if self._camera.info.live:
            jobs = [self._capture, self._track] if self._track_hands else [self._capture]
        threads = [start_thread(self._work, job) for job in jobs]
        try:
            while True:
                if self._parent.receive(EVIDENCE_EVERY_S):
                    self._answered.release()
                self._send_evidence()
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
                self._send_evidence()
            self._parent.send(Failed(error))

    def _send_evidence(self) -> None:
        found = self._camera.diagnostics()
        self._parent.send(Evidence(tuple(found.log_lines), tuple(found.crops)), topic="evidence")

    def _step_through(self) -> None:
        while not self._ending.is_set() and (frame := self._read()):
            self._parent.send(
                Step(frame, self._camera.track(frame) if self._track_hands else frame)
            )
            self._answered.acquire()
        self._send_end()

    def _capture(self) -> None:
        sender, previous = _Sender(self._parent, "capture"), None
        while not self._ending.is_set() and (frame := self._read()):
            if previous and _repeats(frame, previous):
                self._parent.send(Live("capture", None, None), topic="repeat")
                continue
            sender.send(frame)
            with self._captured:
                previous = self._untracked = frame
                self._captured.notify()
        self._send_end()

    def _read(self) -> Frame | None:
        capture = self._camera.read()
        return Frame.of(capture, mode=self._camera.mode) if capture else None

    def _send_end(self) -> None:
        if not self._ending.is_set():  # being told to stop, by SIGTERM too, is not the source's end
            self._parent.send(Step(None, None))

    def _track(self) -> None:
        sender = _Sender(self._parent, "tracked")
        while True:
            with self._captured:
                self._captured.wait_for(lambda: self._untracked or self._ending.is_set())
                frame, self._untracked = self._untracked, None
            if frame is None or self._ending.is_set():
                return
            if tracked := self._camera.track(frame):
                sender.send(tracked)


class _Sender:
    """Sends one stream's frames with its pace, which a parent that polls late could not tell."""

    def __init__(self, parent: Channel, stream: Stream) -> None:
        self._parent, self._stream = parent, stream
        self._gaps_s: collections.deque[float] = collections.deque(maxlen=RECENT_GAPS)
        self._sent_at_s: float | None = None

    def send(self, frame: Frame) -> None:
        now_s = time.monotonic()
        if self._sent_at_s is not None:
            self._gaps_s.append(now_s - self._sent_at_s)
        self._sent_at_s = now_s
        longest_s = max(self._gaps_s) if len(self._gaps_s) >= GAPS_TO_TELL else None
        self._parent.send(Live(self._stream, frame, longest_s), topic=self._stream)


def _repeats(frame: Frame, previous: Frame) -> bool:
    """A sensor's noise never repeats. A flat frame has none: it is dark or covered, not frozen."""
    if frame.index <= previous.index:
        return True
    pairs = (frame.depth_mm, previous.depth_mm), (frame.image, previous.image)
    return any(
        np.array_equal(now[::4], before[::4]) and (now[::4] != now[0, 0]).any()
        for now, before in pairs
        if now is not None and before is not None
    )
