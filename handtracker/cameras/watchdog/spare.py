"""Starts a spare camera process while the watchdog is still waiting for a silent camera.

Loading is most of a restart: depthai alone unpacks its firmware for most of a second.
"""

import math
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from handtracker.processes import Child

REST_S = 60.0  # the pause after a needless spare, so as not to burden a busy computer


class SpareProcess:
    """Keeps a camera process ready while the present one may be failing."""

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
            self._starting, self._rests_until_s = None, now_s + REST_S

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
