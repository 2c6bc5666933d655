"""Opens and closes slow devices in the background, so that the window does not wait."""

from collections.abc import Callable
from typing import Generic, Protocol, TypeVar

from handtracker_gui.background import JobQueue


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
