"""The state that all nodes of a simulated OAK share: its health, time, log and threads."""

import faulthandler
import threading
import traceback
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

from handtracker.cameras.oak.library import dai
from handtracker.simulation.oak import costs
from handtracker.simulation.oak.timeline import Timeline, Unit

# What the firmware of 2.18 to 2.27 logs. Later firmware leaves a crash dump instead.
RESOURCE_LOCKER_LINE = "Fatal error. Please report to developers. Log: 'ResourceLocker' '358'"
JOIN_TIMEOUT_S = 5.0


class PoweredOff(BaseException):
    """Ends a script's thread, past the script's own handlers."""


class Chip:
    def __init__(self, real_time: bool = False, cable: costs.Cable = costs.CABLES["usb3"]) -> None:
        self.timeline = Timeline() if real_time else None
        """The chip's own time. In lock step there is none, and no job takes any time."""
        self.cable, self.has_stereo = cable, False
        self.engines, self.down_link = Unit(costs.ENGINES), Unit()
        self.up_link = Unit() if cable.duplex else self.down_link
        self.nodes: list[Any] = []
        self.stopped = threading.Event()
        self.changed = threading.Condition()
        """Notified when a message reaches the computer, or the chip stops."""
        self.listeners: list[Callable[[Any], None]] = []
        self.hung = self.frozen = self.skips_next_crop = self.gives_garbage = False
        self._threads: list[threading.Thread] = []

    def start_time(self) -> None:
        if self.timeline:
            self.start_thread(partial(self.timeline.run, self.stopped), "simulated chip")

    def at(self, due_s: float, action: Callable[[], None]) -> None:
        if self.timeline:
            self.timeline.at(due_s, action)
        else:
            action()

    def catch_up(self) -> None:
        """Let each node work that may have been waiting for room in a queue or a pool."""
        for node in self.nodes:
            node.catch_up()

    def start_thread(self, work: Callable[[], None], name: str) -> None:
        """Run a script's thread. If it fails, log that and carry on, as the firmware does."""

        def run() -> None:
            try:
                work()
            except PoweredOff:
                pass
            except Exception as error:
                place = traceback.extract_tb(error.__traceback__)[-1].name
                self.log("CRITICAL", f"{type(error).__name__}: {error} At: {place}")

        self._threads.append(threading.Thread(target=run, name=name, daemon=True))
        self._threads[-1].start()

    def power_off(self) -> None:
        self.stop()
        while self._threads:
            self._threads.pop().join(JOIN_TIMEOUT_S)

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
        """Inject one of `faults.KINDS`."""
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
