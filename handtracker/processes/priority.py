"""Lets the few threads between a frame and the outputs run ahead of a busy tracker."""

import ctypes
import os
import sys

_CURRENT_THREAD, _THREAD_PRIORITY_HIGHEST = -2, 2  # Windows


def hurry() -> bool:
    """Raise this thread's priority, if that is allowed. What it starts does not inherit it."""
    if sys.platform == "win32":
        thread = ctypes.c_void_p(_CURRENT_THREAD)
        return bool(ctypes.windll.kernel32.SetThreadPriority(thread, _THREAD_PRIORITY_HIGHEST))
    if sys.platform != "linux":
        return False
    try:
        os.sched_setscheduler(0, os.SCHED_RR | os.SCHED_RESET_ON_FORK, os.sched_param(1))
    except OSError:  # it takes root, or an rtprio limit of 1 or more
        return False
    return True
