"""Runs slow work on another thread, so that the window stays responsive."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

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
        """Queue a job. Its result goes to `done`, and an error to `failed` or else that signal."""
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
