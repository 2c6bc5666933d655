"""Real-time hand tracking and a safety-zone monitor for Luxonis OAK-D cameras.

The names in `__all__`, and `handtracker.compat`, are the public interface.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from handtracker.errors import (
    CameraError,
    ConfigError,
    HandTrackerError,
    InputError,
    ModelError,
    NoCameraError,
    OutputError,
    SelfCheckError,
)
from handtracker.stream import stream

if TYPE_CHECKING:
    from handtracker.cameras.watchdog import CameraEvent
    from handtracker.drawing.hands import draw
    from handtracker.frames import Frame
    from handtracker.hands import BONES, Hand, Landmark
    from handtracker.intrinsics import Intrinsics
    from handtracker.monitor import Monitor, Status
    from handtracker.settings import CameraSettings, TrackerSettings
    from handtracker.tracking.tracker import HandTracker
    from handtracker.tracking.triggers import GestureEvent, GestureRule, GestureTriggers

# Turn off our libraries' telemetry and uploads. They read these settings when they are imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["DEPTHAI_DISABLE_CRASHDUMP_COLLECTION"] = "1"
os.environ["DEPTHAI_TELEMETRY"] = "0"
os.environ.pop("DEPTHAI_ENABLE_ANALYTICS_COLLECTION", None)  # any value enables it, even "0"
# depthai broadcasts to find cameras unless it is held to USB.
os.environ["DEPTHAI_PROTOCOL"] = "usb"
# Without this, a webcam takes minutes to open on Windows. It must be set before OpenCV loads.
os.environ.setdefault("OPENCV_VIDEOIO_MSMF_ENABLE_HW_TRANSFORMS", "0")

__all__ = [
    "BONES",
    "CameraError",
    "CameraEvent",
    "CameraSettings",
    "ConfigError",
    "Frame",
    "GestureEvent",
    "GestureRule",
    "GestureTriggers",
    "Hand",
    "HandTracker",
    "HandTrackerError",
    "InputError",
    "Intrinsics",
    "Landmark",
    "ModelError",
    "Monitor",
    "NoCameraError",
    "OutputError",
    "SelfCheckError",
    "Status",
    "TrackerSettings",
    "draw",
    "stream",
]

# Loaded on first use: the output process imports this file, and has to start without NumPy.
_HOMES = {
    "BONES": "hands",
    "CameraEvent": "cameras.watchdog",
    "CameraSettings": "settings",
    "Frame": "frames",
    "GestureEvent": "tracking.triggers",
    "GestureRule": "tracking.triggers",
    "GestureTriggers": "tracking.triggers",
    "Hand": "hands",
    "HandTracker": "tracking.tracker",
    "Intrinsics": "intrinsics",
    "Landmark": "hands",
    "Monitor": "monitor",
    "Status": "monitor",
    "TrackerSettings": "settings",
    "draw": "drawing.hands",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
