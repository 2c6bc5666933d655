"""Runs a function in a child process, and gives the parent a handle on it.

A frozen program has no Python interpreter to call, so it starts itself again, with a flag. Our
PyInstaller hook sees the flag before the program's own script begins, and runs the child's module
in its place.
"""

import collections
import contextlib
import json
import logging
import os
import runpy
import subprocess
import sys
from pathlib import Path
from typing import IO, Any, cast

from handtracker.errors import HandTrackerError
from handtracker.processes.channel import Channel, start_thread
from handtracker.processes.memory import TOTAL_BYTES, Handle, Slots, close_handle, new_handle

log = logging.getLogger(__name__)

SETUP_VARIABLE = "HANDTRACKER_CHILD"
CHILD_FLAG = "--handtracker-child"
KEPT_LINES = 100
_HERE = Path(__file__).absolute().parent
# In a Windows venv, sys.executable is a launcher, whose pid is not the one to watch or kill.
_PYTHON = getattr(sys, "_base_executable", "") if sys.platform == "win32" else sys.executable

_hook_has_run = False


class Child(Channel):
    """Runs `function(parent: Channel, *args)`, named by `target` as "package.module:function".

    The function should return once `parent.receive` raises PeerGoneError: the parent has closed
    it or has died, or it got SIGTERM. What it logs is logged by the parent. With `frames`, the
    arrays in its messages come through shared memory. It may map `memory`, by the same handle.
    """

    def __init__(
        self, target: str, *args: object, frames: bool = False, memory: Handle | None = None
    ) -> None:
        self.output: collections.deque[str] = collections.deque(maxlen=KEPT_LINES)
        """The last lines that it, or a library in it, printed."""
        handle = new_handle(TOTAL_BYTES) if frames else None
        try:
            slots = None if handle is None else Slots(handle, writer=False)
            self._process = _start_child(target, handle, memory)
        finally:
            close_handle(handle)
        self.pid = self._process.pid
        pipes = self._process.stdin, self._process.stdout, self._process.stderr
        stdin, stdout, stderr = cast(tuple[IO[bytes], ...], pipes)
        try:
            sweeper = _start_sweeper(self.pid, stderr.fileno())
        except OSError:
            with self._process:
                self._process.kill()
            raise
        super().__init__(stdout, stdin, slots)
        self._listener = start_thread(self._keep_output, stderr)
        self._reaper = start_thread(self._reap, sweeper)
        self.send(args)

    @property
    def exit_code(self) -> int | None:
        """The exit code, or None while it runs. On POSIX, a signal gives minus its number."""
        return self._process.returncode

    def wait(self, timeout_s: float) -> bool:
        """Wait for the process to end, and return whether it did in time."""
        self._reaper.join(timeout_s)
        return not self._reaper.is_alive()

    def kill(self) -> None:
        """End it now, even if it is stopped or hung. This does not wait."""
        with contextlib.suppress(OSError):
            self._process.kill()
        self.hang_up()
        self._unmap()

    def close(self, grace_s: float = 2.0) -> None:
        """Let it finish in good order, and kill it if it takes longer than `grace_s`."""
        try:
            self.hang_up()
            self.wait(grace_s)
        finally:
            self.kill()
        self.wait(2.0)

    def __enter__(self) -> "Child":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _keep_output(self, pipe: IO[bytes]) -> None:
        with pipe:
            while line := pipe.readline(4096):
                if text := line.decode(errors="replace").rstrip():
                    self.output.append(text)
                    log.info("Process %d: %s", self.pid, text)

    def _reap(self, sweeper: "subprocess.Popen[bytes]") -> None:
        with sweeper:
            self._process.wait()
            sweeper.kill()
        self._listener.join(1.0)


def _start_child(
    target: str, frames: Handle | None, memory: Handle | None
) -> "subprocess.Popen[bytes]":
    try:
        folder = Path.cwd()
    except OSError:  # deleted under a program that has run for weeks
        folder = _HERE
    setup = {
        "cwd": str(folder),
        "path": [str(folder / entry) for entry in sys.path],
        "log_level": logging.getLogger("handtracker").getEffectiveLevel(),
        "frames": frames,
    }
    environment = {**os.environ, SETUP_VARIABLE: json.dumps(setup), "PYTHONIOENCODING": "utf-8"}
    environment.setdefault("MALLOC_ARENA_MAX", "2")  # or glibc hoards freed frames for each thread
    if sys.platform == "win32":
        environment["__PYVENV_LAUNCHER__"] = sys.executable
    return _start_python(
        "handtracker.processes.main",
        ["-u", "-m", "handtracker.processes.main"],
        [target],
        cwd=_HERE.parents[1],  # `-m` imports from here first, so it must not be the user's folder
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        pass_fds=[handle for handle in (frames, memory) if isinstance(handle, int)],
    )


def _start_sweeper(pid: int, child_stderr: int) -> "subprocess.Popen[bytes]":
    return _start_python(
        "handtracker.processes.sweeper",
        ["-I", "-S", str(_HERE / "sweeper.py")],
        [str(pid), str(child_stderr)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        pass_fds=[] if sys.platform == "win32" else [child_stderr],
    )


def _start_python(
    module: str, python_flags: list[str], arguments: list[str], **options: Any
) -> "subprocess.Popen[bytes]":
    """Start a module detached from the terminal, so that Ctrl-C reaches only the parent.

    `python_flags` tell an interpreter how to run that module. A frozen program needs none.
    """
    if _is_frozen():
        command = _frozen_command(module, *arguments)
    else:
        command = [_PYTHON or sys.executable, *python_flags, *arguments]
    if sys.platform == "win32":
        options["creationflags"] = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
    else:
        options["start_new_session"] = True
    return subprocess.Popen(command, stdin=subprocess.PIPE, **options)


def _is_frozen() -> bool:
    return bool(getattr(sys, "frozen", False))


def _frozen_command(module: str, *arguments: str) -> list[str]:
    """Return the command line on which this frozen program runs one of our modules."""
    if not _hook_has_run:  # each child would be the whole program, and start children of its own
        raise HandTrackerError(
            "This program was frozen without handtracker's hook, so it cannot open a camera: "
            "install handtracker with pip, and freeze the program with PyInstaller 6.9 or later."
        )
    return [sys.executable, CHILD_FLAG, module, *arguments]


def run_child_if_asked() -> None:
    """If this process was started as a child, run the child's module and then exit."""
    global _hook_has_run
    _hook_has_run = True
    if sys.argv[1:2] == [CHILD_FLAG]:
        del sys.argv[:2]
        runpy.run_module(sys.argv[0], run_name="__main__")
        sys.exit()
