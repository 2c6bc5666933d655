"""Kills a child that outlives its parent. A hung or stopped child cannot do that for itself.

It runs as a bare script beside each child, and sleeps until the parent's death closes its stdin.
"""

import os
import signal
import sys
import time

GRACE_S = 1.5  # for the child to notice by itself, and switch its outputs off
STEP_S = 0.02


def guard(pid: int) -> None:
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
        for _ in range(int(GRACE_S / STEP_S)):
            os.kill(pid, signal.SIGCONT)  # raises, and so ends us, once the child has gone
            time.sleep(STEP_S)
        os.kill(pid, signal.SIGKILL)


if __name__ == "__main__":
    guard(int(sys.argv[1]))
