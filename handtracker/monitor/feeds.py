"""Collects the updates of all cameras on one thread."""

import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace

from handtracker.cameras.sources.names import is_file
from handtracker.cameras.watchdog import CameraUpdate, Watchdog
from handtracker.settings import CameraSettings
from handtracker.station.cameras import naming_camera


class CameraFeeds:
    """Holds a watchdog for each camera, so that each one fails and restarts alone."""

    def __init__(self, cameras: Mapping[str, CameraSettings]) -> None:
        self.ended = False
        self._files = {name for name, settings in cameras.items() if is_file(settings.source)}
        self._wakeup = threading.Event()
        self._waiting: dict[str, CameraUpdate] = {}
        self._over: set[str] = set()
        with ExitStack() as stack:
            self.watchdogs = {
                name: stack.enter_context(Watchdog(settings, wakeup=self._wakeup))
                for name, settings in cameras.items()
            }
            self.close = stack.pop_all().close

    def poll(self, timeout_s: float) -> Iterator[tuple[str, CameraUpdate]]:
        """Yield each camera's name with its update, or an empty update if none comes in time.

        A camera is asked only once the update before has been dealt with.
        """
        return self._in_time_order(timeout_s) if self._files else self._as_it_comes(timeout_s)

    def _as_it_comes(self, timeout_s: float) -> Iterator[tuple[str, CameraUpdate]]:
        until_s, heard = time.monotonic() + timeout_s, False
        while not heard and (left_s := until_s - time.monotonic()) > 0:
            self._wakeup.wait(left_s)
            self._wakeup.clear()
            for name, watchdog in self.watchdogs.items():
                with naming_camera(name):
                    update = watchdog.poll(0)
                self.ended |= update.ended
                if update.capture or update.tracking or update.events:
                    heard = True
                    yield name, update
        if not heard:
            yield name, CameraUpdate()

    def _in_time_order(self, timeout_s: float) -> Iterator[tuple[str, CameraUpdate]]:
        """Yield the frames of several files in order of time, reading one frame ahead in each."""
        for name, watchdog in self.watchdogs.items():
            if name not in self._waiting and name not in self._over:
                with naming_camera(name):
                    update = watchdog.poll(timeout_s)
                if update.ended:
                    self._over.add(name)
                if update.capture:
                    self._waiting[name] = replace(update, events=())
                yield name, CameraUpdate(events=update.events)
        if self._files <= self._over - self._waiting.keys():
            self.ended = True
        elif self._waiting.keys() | self._over == self.watchdogs.keys():
            times_s = {name: n.capture.time_s for name, n in self._waiting.items() if n.capture}
            # At equal times, keep the config's order, so that every replay is the same.
            name = min(filter(times_s.__contains__, self.watchdogs), key=times_s.__getitem__)
            yield name, self._waiting.pop(name)
