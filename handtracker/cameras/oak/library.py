"""Imports depthai for all other modules, and says what the installed version can do."""

import os
from datetime import timedelta

# depthai logs to standard output, where our JSON lines go. The device's log reaches us anyway.
os.environ.setdefault("DEPTHAI_LEVEL", "off")
# After a crash, closing would take 17 s and search the network. We read the dump when reopening.
os.environ["DEPTHAI_CRASHDUMP_TIMEOUT"] = "0"

import depthai as dai

# The sockets are given by number, as their names changed after 2.15.
COLOUR_SOCKET, LEFT_SOCKET, RIGHT_SOCKET = (dai.CameraBoardSocket(number) for number in range(3))
CAN_CAP_EXPOSURE = hasattr(dai.CameraControl, "setAutoExposureLimit")
# Earlier firmware refuses subpixel and extended disparity together.
CAN_EXTEND_SUBPIXEL = tuple(map(int, dai.__version__.split(".")[:2])) >= (2, 17)

__all__ = [
    "CAN_CAP_EXPOSURE",
    "CAN_EXTEND_SUBPIXEL",
    "COLOUR_SOCKET",
    "LEFT_SOCKET",
    "RIGHT_SOCKET",
    "dai",
    "library_now",
]


def library_now() -> timedelta:
    """Return the current time on the clock of the messages' timestamps."""
    return dai.Clock.now()  # type: ignore[call-arg]  # its stub misses that it is static
