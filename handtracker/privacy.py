"""Turns off our libraries' telemetry and uploads. They read these settings when imported."""

import os


def opt_out() -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    os.environ["DEPTHAI_DISABLE_CRASHDUMP_COLLECTION"] = "1"
    os.environ["DEPTHAI_TELEMETRY"] = "0"
    # Any value enables this one, even "0".
    os.environ.pop("DEPTHAI_ENABLE_ANALYTICS_COLLECTION", None)
    # depthai broadcasts to find cameras unless it is held to USB.
    os.environ["DEPTHAI_PROTOCOL"] = "usb"
