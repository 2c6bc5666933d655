"""Starts and watches the Modbus server, a separate process so that no client delays a stop."""

import contextlib
import logging
import threading

from handtracker.errors import HandTrackerError, OutputError
from handtracker.extras import require
from handtracker.outputs import registers
from handtracker.processes import Child
from handtracker.processes.channel import start_thread
from handtracker.processes.memory import close_handle, new_handle

log = logging.getLogger(__name__)

START_LIMIT_S = 20.0
SILENCE_LIMIT_S = 3.0
RESTART_PAUSE_S = 0.5


class ModbusSupervisor:
    """Keeps a Modbus server running.

    Raises OutputError if the first one cannot listen. If the port is taken, the PLC could be
    reading another machine's permit.
    """

    def __init__(self, host: str, port: int) -> None:
        require("pymodbus", "modbus")
        self.down = False
        self._address, self._closing = (host, port), threading.Event()
        with contextlib.ExitStack() as opened:
            self.handle = new_handle(registers.BYTES)
            opened.callback(close_handle, self.handle)
            self.registers = registers.Registers(self.handle)
            opened.callback(self.registers.close)
            self.registers.withdraw()
            self._thread = start_thread(self._supervise, self._start())
            self._opened = opened.pop_all()

    def close(self) -> None:
        with self._opened:
            self._closing.set()
            self._thread.join()

    def _start(self) -> Child:
        target = "handtracker.outputs.modbus_server:serve"
        with contextlib.ExitStack() as failed:
            child = Child(target, *self._address, self.handle, memory=self.handle)
            failed.callback(child.close, 0.0)
            if child.receive(START_LIMIT_S) is None:
                raise OutputError("The Modbus server does not start: close other programs.")
            failed.pop_all()
        return child

    def _supervise(self, first: Child) -> None:
        self._follow(first)
        while not self._closing.wait(RESTART_PAUSE_S):
            with contextlib.suppress(HandTrackerError, OSError):  # the next round tries again
                self._follow(self._start())

    def _follow(self, child: Child) -> None:
        self.down = False
        with contextlib.suppress(HandTrackerError):
            while not self._closing.is_set() and child.receive(SILENCE_LIMIT_S):
                pass
        child.close(0.0)
        if not self._closing.is_set():
            self.down = True
            log.warning("The Modbus server has ended or hung, and is being started again.")
