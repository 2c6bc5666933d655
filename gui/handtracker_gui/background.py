"""Runs slow work, such as opening a device, on another thread, so that the window never waits."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Generic, Protocol, TypeVar

from PyQt6.QtCore import QObject, Qt, pyqtSlot

from handtracker.errors import HandTrackerError
from handtracker_gui.qt import Signal


class JobQueue(QObject):
    """Runs jobs one after another, and hands each result back on the window's thread."""

    failed = Signal(object)
    _finished = Signal(object, object, object)

    def __init__(self) -> None:
        super().__init__()
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="window-jobs")
        self._closed = False
        self._finished.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def run(
        self,
        job: Callable[[], Any],
        done: Callable[[Any], object] | None = None,
        failed: Callable[[Exception], object] | None = None,
    ) -> None:
        """Queue a job, and pass its result to `done`.

        An error is passed to `failed` or, if that is not given, to the queue's `failed` signal.
        """
        if self._closed:
            return
        future = self._thread.submit(job)
        future.add_done_callback(lambda _: self._finished.emit(future, done, failed))

    def close(self) -> None:
        """Wait for the jobs that were asked for. Their results are dropped."""
        self._closed = True
        self._thread.shutdown()

    @pyqtSlot(object, object, object)
    def _deliver(self, future: Future[Any], done: Any, failed: Any) -> None:
        if self._closed:
            return
        try:
            result = future.result()
        except (HandTrackerError, OSError) as error:
            (failed or self.failed.emit)(error)
        else:
            if done:
                done(result)


class Closable(Protocol):
    def close(self) -> None: ...


Held = TypeVar("Held", bound=Closable)


class ExclusiveResource(Generic[Held]):
    """Holds at most one monitor, camera or set of outputs.

    Instances that share a job queue take turns, so one releases a device before the next opens it.
    """

    def __init__(self, jobs: JobQueue) -> None:
        self.current: Held | None = None
        self.error: Exception | None = None
        """Why the last `open` failed."""
        self._jobs = jobs
        self._changes = 0
        self._held: Held | None = None  # only the queue's thread uses this

    @property
    def changing(self) -> bool:
        return self._changes > 0

    def open(self, make: Callable[[], Held | None]) -> None:
        self.current, self.error = None, None
        self._changes += 1
        self._jobs.run(lambda: self._replace(make), self._settle, self._fail)

    def close(self) -> None:
        self.open(lambda: None)

    def _replace(self, make: Callable[[], Held | None]) -> Held | None:
        old, self._held = self._held, None
        if old:
            old.close()
        self._held = make()
        return self._held

    def _settle(self, held: Held | None, error: Exception | None = None) -> None:
        self._changes -= 1
        if not self.changing:
            self.current, self.error = held, error

    def _fail(self, error: Exception) -> None:
        self._settle(None, error)
