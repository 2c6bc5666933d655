"""Watches a camera process from outside, and starts a spare one when it may be failing."""

import contextlib
import math
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

import psutil

from handtracker.cameras.watchdog import diagnosis
from handtracker.cameras.watchdog.deadlines import OWN_PAUSE_S, Deadlines
from handtracker.cameras.watchdog.messages import Failed, Opened, Stream, Vitals
from handtracker.frames import Capture
from handtracker.processes import Child
from handtracker.processes.scheduling import StallDetector

CHECK_EVERY_S = 0.05
QUIET_S = 0.4  # only then is it worth asking the system whether the process is suspended
EXIT_CODE_WAIT_S = 0.05


SPARE_REST_S = 60.0  # the pause after a needless spare, so as not to burden a busy computer


class WatchedProcess:
    """Checks a camera process against its deadlines, and keeps what would explain its failure."""

    def __init__(self, child: Child, patience: float, track_hands: bool) -> None:
        self.child, self.vitals = child, Vitals()
        self.in_lock_step = False
        self._patience, self._track_hands = patience, track_hands
        self._heard_at_s = self._checked_at_s = time.monotonic()
        self._stalls = StallDetector(OWN_PAUSE_S)
        self.deadlines = Deadlines(self._heard_at_s, patience)

    def receive(self, timeout_s: float) -> object | None:
        """Return the next message, after updating the deadlines with it."""
        if (message := self.child.receive(timeout_s)) is None:
            return None
        now_s = self._heard_at_s = time.monotonic()
        match message:
            case Vitals(flows, frozen):
                for stream, flow in flows.items() - self.vitals.flows.items():
                    self.deadlines.frame_came(now_s, stream, flow.longest_gap_s)
                self.vitals, self.deadlines.repeating = message, frozen
            case Capture() if self.in_lock_step:
                self.deadlines.expect(now_s, "capture")
                self.child.send("next")
            case Opened(info):
                self.in_lock_step = not info.live
                both = info.live and self._track_hands
                streams: tuple[Stream, ...] = ("capture", "tracked") if both else ("capture",)
                self.deadlines.opened(now_s, streams, info.fps)
            case Failed(retrying=True):
                self.deadlines = Deadlines(now_s, self._patience)
        return message

    def trouble(self, now_s: float) -> diagnosis.Diagnosis | None:
        """Return the failure, if any. Receive all waiting messages first, as we may be late."""
        if now_s - self._checked_at_s < CHECK_EVERY_S:
            return None
        self._checked_at_s, stalled = now_s, self._stalls.stalled()
        if now_s - self._heard_at_s > QUIET_S and self._is_suspended():
            return "suspended", ""
        name = self.deadlines.missed(now_s, stalled)
        return (name, "") if name else self.fatal_line()

    def fatal_line(self) -> diagnosis.Diagnosis | None:
        return diagnosis.from_log([*self.vitals.log_lines, *self.child.output.copy()])

    def cause_of_exit(self) -> diagnosis.Diagnosis:
        self.child.wait(EXIT_CODE_WAIT_S)
        output = self.child.output.copy()
        return diagnosis.from_exit(self.child.exit_code, output[-1] if output else "")

    def _is_suspended(self) -> bool:
        with contextlib.suppress(psutil.Error):
            return psutil.Process(self.child.pid).status() == psutil.STATUS_STOPPED
        return False


class SpareProcess:
    """Keeps a camera process ready while the present one may be failing.

    Loading is most of a restart: depthai alone unpacks its firmware for most of a second.
    """

    def __init__(self, start: Callable[[], Child]) -> None:
        self._start = start
        self._starting: Future[Child] | None = None
        self._rests_until_s = -math.inf

    def follow(self, frames_are_late: bool, now_s: float) -> None:
        """Start a spare when frames are late, and end it if they come after all. It never waits."""
        if frames_are_late and not self._starting and now_s >= self._rests_until_s:
            thread = ThreadPoolExecutor(1, "spare")  # on a thread, so as not to delay a stop
            self._starting = thread.submit(self._start)
            thread.shutdown(wait=False)
        elif not frames_are_late and self._starting:
            self._starting.add_done_callback(_kill)
            self._starting, self._rests_until_s = None, now_s + SPARE_REST_S

    def take(self) -> Child:
        """Return the spare or, if there is none, a new process."""
        starting, self._starting = self._starting, None
        return starting.result() if starting else self._start()

    def close(self) -> None:
        if self._starting:
            with suppress(OSError):
                self.take().close(grace_s=0)


def _kill(started: Future[Child]) -> None:
    with suppress(OSError):  # it never started
        started.result().kill()
