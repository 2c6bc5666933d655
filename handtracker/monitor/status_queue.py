"""Calls the status listener on its own thread, so that a slow listener cannot delay a stop."""

import threading
from collections import deque
from collections.abc import Callable

from handtracker.processes.channel import start_thread
from handtracker.station.status import Status

MAX_WAITING = 3000  # statuses; beyond this the oldest is dropped


class StatusQueue:
    """Takes statuses without ever blocking, and hands them to the listener in order."""

    def __init__(self, listener: Callable[[Status], object] | None) -> None:
        self.error: BaseException | None = None
        """The exception that the listener raised. After that, it is not called again."""
        self._waiting: deque[Status] = deque(maxlen=MAX_WAITING)
        self._changed = threading.Condition()
        self._busy, self._open = False, listener is not None
        if listener:
            start_thread(self._deliver, listener)

    def send(self, status: Status) -> None:
        with self._changed:
            if self._open:
                self._waiting.append(status)
                self._changed.notify_all()

    def wait_until_delivered(self, timeout_s: float) -> bool:
        with self._changed:
            return self._changed.wait_for(
                lambda: self.error is not None or not (self._waiting or self._busy), timeout_s
            )

    def close(self, timeout_s: float = 1.0) -> None:
        self.wait_until_delivered(timeout_s)
        with self._changed:
            self._open = False
            self._waiting.clear()
            self._changed.notify_all()

    def _deliver(self, listener: Callable[[Status], object]) -> None:
        while self.error is None and (status := self._next()):
            try:
                listener(status)
            except BaseException as error:  # raised again by whoever runs the monitor
                with self._changed:
                    self.error, self._open = error, False
                    self._changed.notify_all()

    def _next(self) -> Status | None:
        with self._changed:
            self._busy = False
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._waiting or not self._open)
            self._busy = bool(self._waiting)
            return self._waiting.popleft() if self._waiting else None
