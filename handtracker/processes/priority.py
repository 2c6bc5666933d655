"""Lets the few threads between a frame and the outputs run ahead of a busy tracker."""

import os
import sys

if sys.platform == "win32":
    from handtracker.processes import windows


def raise_priority() -> bool:
    """Raise this thread's priority, if that is allowed. What it starts does not inherit it.

    On Windows, its process also stops saving power. Every channel calls this, so each child does.
    """
    if sys.platform == "win32":
        windows.refuse_throttling()
        return windows.raise_thread_priority()
    if sys.platform != "linux":
        return False
    try:
        os.sched_setscheduler(0, os.SCHED_RR | os.SCHED_RESET_ON_FORK, os.sched_param(1))
    except OSError:  # it takes root, or an rtprio limit of 1 or more
        return False
    return True
