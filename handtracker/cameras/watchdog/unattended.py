"""Support for running unattended: stop signals, log files and systemd's watchdog."""

import contextlib
import logging
import logging.handlers
import math
import os
import queue
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import platformdirs

from handtracker.processes.channel import start_thread

log = logging.getLogger(__name__)

STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")  # each platform has only some
LOG_BYTES = 2_000_000
OLD_LOGS = 4
WAITING_RECORDS = 1000
FLUSH_S = 1.0


@contextlib.contextmanager
def on_stop_signal(stop: Callable[[], object]) -> Iterator[None]:
    """Call `stop` on Ctrl-C, SIGTERM and their like. It should only set a flag."""
    numbers = [getattr(signal, name) for name in STOP_SIGNALS if hasattr(signal, name)]
    if threading.current_thread() is not threading.main_thread():
        numbers = []  # only the main thread may handle signals
    with contextlib.ExitStack() as restore:
        for number in numbers:
            if number.name == "SIGHUP" and signal.getsignal(number) == signal.SIG_IGN:
                continue  # started by nohup, to outlive its terminal
            restore.callback(signal.signal, number, signal.signal(number, lambda *_: stop()))
        yield


@contextlib.contextmanager
def rotating_log(path: Path | None = None) -> Iterator[None]:
    """Also log to files of bounded size, by default in the user's log folder.

    Meanwhile a thread does all the writing, so a full disk or a paused terminal delays nobody.
    """
    path = path or platformdirs.user_log_path("handtracker", appauthor=False) / "monitor.log"
    ours, consoles = logging.getLogger("handtracker"), logging.root.handlers
    level, file = ours.level, _open_log(path)
    shown = _ConsoleHandler(ours.getEffectiveLevel(), consoles)
    records: queue.Queue[logging.LogRecord] = queue.Queue()
    listener = logging.handlers.QueueListener(records, file, shown, respect_handler_level=True)
    intake = logging.handlers.QueueHandler(records)
    intake.addFilter(lambda _: records.qsize() < WAITING_RECORDS)
    listener.start()
    logging.root.handlers = [intake]
    ours.setLevel(min(logging.INFO, ours.getEffectiveLevel()))
    try:
        yield
    finally:
        logging.root.handlers = consoles
        ours.setLevel(level)
        start_thread(_finish, listener, file).join(FLUSH_S)  # a stuck terminal must not hold us


def _finish(listener: logging.handlers.QueueListener, file: logging.Handler) -> None:
    listener.stop()
    with contextlib.suppress(OSError):
        file.close()


class _LogFile(logging.handlers.RotatingFileHandler):
    def handleError(self, record: logging.LogRecord) -> None:  # noqa: N802
        """Drop the line silently, so that a full disk does not flood the terminal."""


def _open_log(path: Path) -> logging.Handler:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        file = _LogFile(path, maxBytes=LOG_BYTES, backupCount=OLD_LOGS, encoding="utf-8")
    except OSError as error:
        log.warning("No log is kept in %s (%s): choose another --log-file.", path, error.strerror)
        return logging.NullHandler()
    file.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    return file


class _ConsoleHandler(logging.Handler):
    """Passes records on to the consoles only from the level that they had before."""

    def __init__(self, level: int, consoles: list[logging.Handler]) -> None:
        super().__init__(level)
        self._consoles = consoles

    def handle(self, record: logging.LogRecord) -> bool:
        for console in self._consoles:
            if record.levelno >= console.level:
                console.handle(record)
        return True


class Systemd:
    """Tells a `Type=notify` service's manager that we are alive. Elsewhere it does nothing."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._socket: socket.socket | None = None
        if sys.platform == "linux" and address:
            self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
            self._socket.setblocking(False)
        limit_us = os.environ.get("WATCHDOG_USEC", "")
        self._every_s = min(1.0, int(limit_us) / 4e6) if limit_us.isdecimal() else 1.0
        self._sent_at_s = -math.inf

    def alive(self, status: str) -> None:
        """Tell systemd that we are alive.

        Call it, however often, from the loop that must not hang.
        """
        now_s = time.monotonic()
        if now_s - self._sent_at_s >= self._every_s:
            ready = ["READY=1"] if self._sent_at_s == -math.inf else []
            # A line break in a zone's name would start a command of its own.
            if self._send(*ready, "WATCHDOG=1", f"STATUS={' '.join(status.split())}"):
                self._sent_at_s = now_s

    def close(self) -> None:
        self._send("STOPPING=1")
        if self._socket:
            self._socket.close()
            self._socket = None

    def _send(self, *lines: str) -> bool:
        if self._socket:
            with contextlib.suppress(OSError):
                return bool(self._socket.sendto("\n".join(lines).encode(), self._address))
        return False
