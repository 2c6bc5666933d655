"""A camera that misbehaves in ways that the simulated OAK does not, inside a real camera process.

Its source name holds a JSON list with one behaviour for each start; the last one repeats.
"""

import itertools
import json
import os
import time
from pathlib import Path

import numpy as np

from handtracker.cameras.camera import Diagnostics
from handtracker.cameras.sources.source import SourceInfo
from handtracker.cameras.watchdog import camera_process, supervisor
from handtracker.errors import CameraError, ModelError, NoCameraError
from handtracker.frames import Capture, Frame
from handtracker.settings import CameraSettings

GOOD_FRAMES = 8
FATAL_LINE = "Fatal error. Please report to developers. Log: 'ResourceLocker' '358'"
ERROR_LINE = "OV9282 doesn't support THE_480_P resolution, defaulting to THE_400_P"
DUMP = {
    "crashReports": [
        {"errorSourceInfo": {"assertContext": {"fileName": "ResourceLocker.cpp", "line": 358}}}
    ]
}
REFUSALS = {
    "absent": NoCameraError("No OAK is attached."),
    "busy": CameraError("No available devices (1 connected, but in use)", "in_use"),
    "bad_blob": ModelError("my.blob is damaged."),
}


def scripted(monkeypatch, folder, *behaviours, **settings):
    """Settings for a watchdog whose camera behaves so. Each start is noted in `folder`."""
    monkeypatch.setattr(supervisor, "CAMERA_PROCESS", f"{__name__}:serve")
    return CameraSettings(source="sim:" + json.dumps([str(folder), *behaviours]), **settings)


def starts(folder):
    """The device that each start asked for."""
    return (Path(folder) / "starts").read_text().split()


def serve(parent, _has_oak):
    camera_process.open_camera = ScriptedCamera
    camera_process.serve(parent, has_oak=False)


class ScriptedCamera:
    def __init__(self, settings, first_frame_at_s, skip):
        folder, *behaviours = json.loads(settings.source.removeprefix("sim:"))
        with (Path(folder) / "starts").open("a") as file:
            print(settings.device, file=file)
        self._does = behaviours[min(len(starts(folder)), len(behaviours)) - 1]
        if self._does in REFUSALS:
            raise REFUSALS[self._does]
        if self._does == "slow":
            time.sleep(2)
        self.mode, self.choice = settings.mode or "cpu", None
        self.info = SourceInfo(name="x", live=self._does != "bad_file", fps=50, device_id="OAK-1")
        self._numbers, self._log = itertools.count(skip), []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self._does == "hangs_on_close":
            time.sleep(600)

    def diagnostics(self):
        dump = json.dumps(DUMP) if self._does == "has_dump" else None
        errors = (ERROR_LINE,) if self._does == "logs_error" else ()
        return Diagnostics(self._log, dump, [[0.5, 0.5, 400]], errors=errors)

    def read(self):
        time.sleep(0.02)
        index = next(self._numbers)
        picture = np.random.default_rng(index).integers(255, size=(36, 64, 3), dtype=np.uint8)
        if self._does == "black":
            picture[:] = 0
        if index >= GOOD_FRAMES:
            self._misbehave()
        return Capture(index, index / 50, time.monotonic(), (64, 36), picture)

    def track(self, frame):
        if self._does == "tracker_hangs" and frame.index >= GOOD_FRAMES:
            time.sleep(600)
        return Frame.of(frame, mode=self.mode)

    def _misbehave(self):
        if self._does == "logs_fatal":
            self._log = [FATAL_LINE]
        elif self._does == "prints_fatal":
            os.write(1, FATAL_LINE.encode() + b"\n")
        elif self._does == "link_error":
            raise CameraError("Couldn't read data from stream: 'depth' (X_LINK_ERROR)", "link_lost")
        elif self._does == "hangs":
            time.sleep(600)
        elif self._does == "bad_file":
            os._exit(3)
