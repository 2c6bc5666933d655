"""The state that all nodes of a simulated OAK share: its health and its log."""

import faulthandler
import threading
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from handtracker.oak.library import dai

# What the firmware of 2.18 to 2.27 logs. Later firmware leaves a crash dump instead.
RESOURCE_LOCKER_LINE = "Fatal error. Please report to developers. Log: 'ResourceLocker' '358'"


class Chip:
    def __init__(self) -> None:
        self.stopped = threading.Event()
        self.changed = threading.Condition()
        """Notified when a message reaches the computer, or the chip stops."""
        self.listeners: list[Callable[[Any], None]] = []
        self.hung = self.frozen = self.skips_next_crop = self.gives_garbage = False

    def log(self, level: str, payload: str) -> None:
        for listener in self.listeners:
            listener(SimpleNamespace(level=getattr(dai.LogLevel, level), payload=payload))

    def wake_host(self) -> None:
        with self.changed:
            self.changed.notify_all()

    def stop(self) -> None:
        self.stopped.set()
        self.wake_host()

    def strike(self, kind: str) -> None:
        """One of `faults.KINDS`."""
        if kind == "resource_locker":
            self.log("CRITICAL", RESOURCE_LOCKER_LINE)
        if kind in ("resource_locker", "link_lost", "unplug"):
            self.stop()
        elif kind == "segfault":
            faulthandler._sigsegv()  # type: ignore[attr-defined]  # a real one, but no core file
        self.hung |= kind == "hang"
        self.frozen |= kind == "frozen_frame"
        self.skips_next_crop |= kind == "skipped_crop"
        self.gives_garbage |= kind == "garbage_output"
