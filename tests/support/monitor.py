"""Configs, cameras and commands for tests of the whole monitor."""

import functools
import itertools
import json
import os
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import psutil

from handtracker.cameras.sources.source import SourceInfo
from handtracker.cameras.watchdog import camera_process, supervisor
from handtracker.detectors.depth.learning import learn
from handtracker.detectors.scene import scene_path
from handtracker.monitor import Monitor
from handtracker.simulation.scenes import HandPose, open_scene
from tests.support.children import eventually

PRESS = """
[[zones]]
name = "press"
polygon = [[0.35, 0.3], [0.65, 0.3], [0.65, 0.7], [0.35, 0.7]]
"""
HANDS_ONLY = PRESS + 'detect = "hands"\n'
LEFT_EDGE = (
    '[[zones]]\nname = "left"\npolygon = [[0.14, 0.4], [0.22, 0.4], [0.22, 0.6], [0.14, 0.6]]\n'
)
GLOVE = HandPose((25, 35, 800), gloved=True, roll_deg=180).body()
# Limits that a heavily loaded computer keeps, for tests that are not about time.
GUARDED = """
[hazard]
outline_mm = [[-60, -200], [60, -200], [60, -120], [-60, -120]]
reach_height_mm = 200

[[zones]]
name = "front"
outline_mm = [[-400, -260], [400, -260], [400, 250], [-400, 250]]
height_mm = 200
"""
PATIENT = {"max_frame_age_ms": 5000, "max_hands_age_ms": 20_000, "clear_ms": 100}
SHOW_VARIABLE = "STAGED_CAMERA_SHOWS"


@functools.cache
def bench():
    return open_scene("empty")


@functools.cache
def taught_scene():
    return learn(bench().render(index / 30).frame(index) for index in range(20))


def write_config(folder, tables=PRESS, taught=True, **safety):
    path = folder / "壓床.toml"
    if safety.get("max_frame_age_ms", 0) > 1000:
        safety["accept"] = [*safety.get("accept", ()), "slow_frames"]
    if "serial_relay" in tables and "heartbeat" in tables:
        safety["accept"] = [*safety.get("accept", ()), "relay_heartbeat"]
    keys = "".join(f"{key} = {json.dumps(value)}\n" for key, value in safety.items())
    path.write_text(f"version = 1\n[safety]\n{keys}{tables}", encoding="utf-8")
    if taught:
        taught_scene().save(scene_path(path))
    return path


def write_cameras(folder, sources, **safety):
    """Each of `sources`, by name, is a taught camera with a zone called "NAME zone"."""
    tables = "".join(
        f"[[cameras]]\nname = '{name}'\nsource = '{source}'\n"
        + PRESS.replace("press", f"{name} zone")
        + f"camera = '{name}'\n"
        for name, source in sources.items()
    )
    path = write_config(folder, tables, taught=False, **safety)
    for name in sources:
        taught_scene().save(scene_path(path, name))
    return path


@contextmanager
def running(config_path, camera="sim:bench", **options):
    """A monitor that runs in a thread. It keeps every status in `statuses`."""
    statuses = []
    monitor = Monitor(config_path, camera, **{"on_status": statuses.append, **options})
    monitor.statuses = statuses
    thread = threading.Thread(target=monitor.run)
    thread.start()
    try:
        yield monitor
    finally:
        monitor.stop()
        thread.join()


def wait_for(monitor, condition, what, patience_s=120):
    """For a benchmark, which ends if its monitor does. Returns the moment at which it held."""
    until_s = time.monotonic() + patience_s
    while not condition():
        if time.monotonic() > until_s or not monitor.running:
            sys.exit(f"BREACH: waited in vain for {what}: {monitor.error or monitor.status.causes}")
        time.sleep(0.005)
    return time.monotonic()


def wait_for_cause(monitor, cause):
    return eventually(lambda: (status := monitor.status) and cause in status.causes and status)


def reset_until_permit(monitor):
    eventually(lambda: monitor.status.permit or monitor.reset())


class Command:
    """`handtracker monitor --headless --jsonl`, with its lines gathered as they come."""

    def __init__(self, folder, *arguments, read=True):
        command = [sys.executable, "-m", "handtracker", "monitor", "--headless", "--jsonl"]
        command += [*map(str, arguments), "--log-file", str(folder / "monitor.log")]
        environment = os.environ | {"XDG_CACHE_HOME": str(folder)}
        self.process = psutil.Popen(command, stdout=subprocess.PIPE, env=environment)
        self.lines = []
        self._reader = threading.Thread(target=self._read if read else None)
        self._reader.start()

    def wait_for(self, **values):
        """The first line from now on that has these values."""
        start = len(self.lines)

        def found():
            matches = [line for line in self.lines[start:] if values.items() <= line.items()]
            assert matches or self._reader.is_alive(), f"it ended with {self.lines[-1:]}"
            return matches

        return eventually(found)[0]

    def finish(self):
        code = self.process.wait(120)
        self._reader.join()
        return code

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            self.process.kill()
        self.finish()
        self.process.stdout.close()

    def _read(self):
        for line in self.process.stdout:
            self.lines.append(json.loads(line))


def stage(monkeypatch, folder):
    """Have every camera process run a `StagedCamera`. Returns the function that directs it."""
    path = folder / "shows"

    def show(what):
        path.with_suffix(".new").write_text(what)
        path.with_suffix(".new").replace(path)

    show("empty")
    monkeypatch.setenv(SHOW_VARIABLE, str(path))
    monkeypatch.setattr(supervisor, "CAMERA_PROCESS", f"{__name__}:serve")
    return show


def serve(*args):
    camera_process.open_camera = StagedCamera
    camera_process.serve(*args)


class StagedCamera:
    """A live camera over the rendered bench, with no tracker, that shows what a test asks for."""

    mode, choice = "cpu", None
    info = SourceInfo(name="staged", live=True, fps=30, has_depth=True, simulated=True)

    def __init__(self, settings, first_frame_at_s, skip):
        self._numbers = itertools.count()
        self._empty = [bench().render(10 + index).frame() for index in range(2)]
        self._glove = [bench().render(20 + index, [GLOVE]).frame() for index in range(2)]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass

    def diagnostics(self):
        return SimpleNamespace(log_lines=[], errors=(), crops=[[0.5, 0.5, 400]], crash_dump=None)

    def read(self):
        time.sleep(1 / 30)
        index, shows = next(self._numbers), Path(os.environ[SHOW_VARIABLE]).read_text()
        if shows == "crash":
            os._exit(3)
        frames = self._glove if shows == "glove" else self._empty
        frame = frames[0 if shows == "frozen" else index % 2]
        return replace(
            frame,
            index=index,
            time_s=index / 30,
            captured_at_s=time.monotonic() - (0.5 if shows == "late" else 0),
            image=frames[0].image if shows == "frozen picture" else frame.image,
            depth_mm=None if shows == "no depth" else frame.depth_mm,
        )

    def track(self, frame):
        return frame
