"""An LCUS relay board on a pseudo-terminal. Like the real one, it keeps its last state."""

import os
import select
import tempfile
import threading
import time
from pathlib import Path

import pytest


class Relay:
    def __init__(self):
        if not hasattr(os, "openpty"):
            pytest.skip("needs a pseudo-terminal")
        self._folder = tempfile.TemporaryDirectory()
        self.port = str(Path(self._folder.name) / "relay")
        self._commands, self._garbage, self._unread = [], [], b""
        self._lock = threading.Lock()
        self.plug_in()

    @property
    def commands(self):
        """All that was sent until now, repeats included: (monotonic time, channel, level)."""
        self._obey()  # the listening thread may not have had its turn yet
        return list(self._commands)

    def toml(self, **channels):
        """The `[[outputs]]` for such as `permit=1, heartbeat=2`."""
        return "".join(
            f'\n[[outputs]]\nsignal = "{signal}"\ndriver = "serial_relay"\n'
            f"port = '{self.port}'\nchannel = {channel}\n"
            for signal, channel in channels.items()
        )

    def changes(self, channel=1):
        changes = []
        for at_s, commanded, level in self.commands:
            if commanded == channel and (not changes or changes[-1][1] != level):
                changes.append((at_s, level))
        return changes

    def levels(self, channel=1):
        return [level for _, level in self.changes(channel)]

    def is_on(self, channel=1):
        return self.levels(channel)[-1:] == [True]

    def wait_for(self, channel, level, timeout_s=60):
        """Return the time at which the channel came to this level."""
        deadline_s = time.monotonic() + timeout_s
        while not ((changes := self.changes(channel)) and changes[-1][1] == level):
            assert time.monotonic() < deadline_s, f"channel {channel} went {changes}"
            time.sleep(0.005)
        return changes[-1][0]

    def plug_in(self):
        import tty

        self._board, terminal = os.openpty()
        tty.setraw(terminal)
        Path(self.port).symlink_to(os.ttyname(terminal))
        self._unplugged = threading.Event()
        self._thread = threading.Thread(target=self._listen, args=(terminal,), daemon=True)
        self._thread.start()

    def unplug(self):
        """What was already sent is still obeyed."""
        Path(self.port).unlink(missing_ok=True)
        self._unplugged.set()
        self._thread.join()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.unplug()
        self._folder.cleanup()
        assert not self._garbage

    def _listen(self, terminal):
        while not self._unplugged.is_set():
            select.select([self._board], [], [], 0.01)
            self._obey()
        self._obey()
        with self._lock:
            os.close(self._board)
            os.close(terminal)
            self._board = None

    def _obey(self):
        with self._lock:
            while self._board is not None and select.select([self._board], [], [], 0)[0]:
                self._unread += os.read(self._board, 4096)
            while len(self._unread) >= 4:
                (start, channel, level, checksum), self._unread = self._unread[:4], self._unread[4:]
                if start == 0xA0 and level in (0, 1) and checksum == start + channel + level:
                    self._commands.append((time.monotonic(), channel, bool(level)))
                else:
                    self._garbage.append((start, channel, level, checksum))
