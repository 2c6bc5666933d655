"""Kills a child that outlives its parent. A hung or stopped child cannot do that for itself.

It runs as a bare script beside each child, and sleeps until the parent's death closes its stdin.
"""

import os
import select
import signal
import sys
import time

GRACE_S = 1.5  # for the child to notice by itself, and switch its outputs off


def sweep(pid: int, child_stderr: int) -> None:
    if sys.platform == "win32":
        import _winapi

        # Holding a handle also keeps the pid from being given to another process.
        handle = _winapi.OpenProcess(_winapi.PROCESS_ALL_ACCESS, False, pid)
        os.read(0, 1)
        if _winapi.WaitForSingleObject(handle, int(GRACE_S * 1000)) == _winapi.WAIT_TIMEOUT:
            _winapi.TerminateProcess(handle, 1)
    else:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        os.read(0, 1)
        os.kill(pid, signal.SIGCONT)
        watch = select.poll()
        watch.register(child_stderr, select.POLLIN)
        until_s = time.monotonic() + GRACE_S
        while (left_s := until_s - time.monotonic()) > 0:
            if watch.poll(left_s * 1000) and not os.read(child_stderr, 65536):
                return  # the end of its output is the end of the child
        os.kill(pid, signal.SIGKILL)


if __name__ == "__main__":
    sweep(*map(int, sys.argv[1:]))
