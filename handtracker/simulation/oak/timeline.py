"""The simulated camera's own time, in which each job takes as long as on a Myriad X.

This computer does a job's work while that time passes. If it takes longer, the result is late, but
the next job still counts from when this one should have ended: lateness is not handed on, and is
kept apart as the computer's.
"""

import heapq
import itertools
import math
import threading
import time
from collections.abc import Callable

LATE_S = 0.05
IDLE_S = 0.05


class Unit:
    """A part of the chip, or a link, that does so many jobs at a time, in the order asked."""

    def __init__(self, jobs: int = 1) -> None:
        self._free_s = [-math.inf] * jobs
        self._lock = threading.Lock()

    @property
    def free_s(self) -> float:
        return min(self._free_s)

    def book(self, ready_s: float, takes_s: float) -> float:
        """Queue a job, and return when it will be done."""
        with self._lock:
            done_s = max(ready_s, self._free_s[0]) + takes_s
            heapq.heapreplace(self._free_s, done_s)
        return done_s


class Timeline:
    """Runs each action at its time, on the clock of `time.monotonic()`."""

    def __init__(self) -> None:
        self._agenda: list[tuple[float, int, Callable[[], None]]] = []
        self._order = itertools.count()
        self._changed = threading.Condition()
        self._running: tuple[int, float] | None = None  # the thread, and its action's time
        self._done = self._late = 0

    @property
    def late_share(self) -> float:
        """The share of frames and results that this computer gave late, or had to leave out."""
        return self._late / max(self._done, 1)

    def now_s(self) -> float:
        """Return the present time or, within an action, the time at which that was due."""
        thread, due_s = self._running or (None, 0.0)
        return due_s if thread == threading.get_ident() else time.monotonic()

    def reached_s(self) -> float:
        """The time up to which all that was due has been done."""
        with self._changed:
            waiting = [due_s for due_s, *_ in self._agenda[:1]]
            return min([time.monotonic(), *waiting, *(self._running or ())[1:]])

    def at(self, due_s: float, action: Callable[[], None]) -> None:
        with self._changed:
            heapq.heappush(self._agenda, (due_s, next(self._order), action))
            self._changed.notify()

    def left_out(self, frames: int) -> None:
        with self._changed:
            self._done, self._late = self._done + frames, self._late + frames

    def run(self, stopped: threading.Event) -> None:
        while not stopped.is_set():
            self._step()

    def _step(self) -> None:
        with self._changed:
            self._running = None
            early_s = self._agenda[0][0] - time.monotonic() if self._agenda else IDLE_S
            if early_s > 0:
                self._changed.wait(min(early_s, IDLE_S))
                return
            due_s, _, action = heapq.heappop(self._agenda)
            self._running = threading.get_ident(), due_s
            self._done += 1
            if -early_s > LATE_S:
                self._late += 1
        action()
