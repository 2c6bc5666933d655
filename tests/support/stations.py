"""Zones, and plain synthetic depth that owes nothing to our renderer."""

import itertools
from contextlib import closing
from functools import cache
from types import SimpleNamespace

import numpy as np

from handtracker.cameras.sources.recording import Recorder
from handtracker.config import Config
from handtracker.detectors.depth.assessment import Assessment
from handtracker.detectors.depth.detector import DepthDetector
from handtracker.detectors.depth.learning import learn
from handtracker.detectors.scene import scene_path
from handtracker.frames import Frame, Intrinsics
from handtracker.safety.evidence import Finding
from handtracker.simulation.scenes import Scene, open_scene
from handtracker.simulation.scenes.bench import BENCH
from handtracker.simulation.scenes.shared_press import seen_from


def box(left, top, right, bottom):
    return [[left, top], [right, top], [right, bottom], [left, bottom]]


PRESS = {"name": "press", "polygon": box(0.35, 0.3, 0.65, 0.7), "near_mm": 600, "far_mm": 1100}


def config_of(*zones, **safety):
    return Config.model_validate({"zones": zones or [PRESS], "safety": safety})


class Depth:
    """A depth detector whose answers are easy to compare."""

    def __init__(self, config, scene):
        self._detector = DepthDetector(Assessment(config, scene))

    def judge(self, frame):
        zones = self._detector.examine(frame, frame.time_s).zones
        return SimpleNamespace(
            occupied={name for name in zones if zones[name] is Finding.OCCUPIED},
            empty={name for name in zones if zones[name] is Finding.CLEAR},
            mask=self._detector.mask,
            nearest_mm=self._detector.nearest_mm,
        )


@cache
def empty_bench():
    return open_scene("empty")


@cache
def taught_bench():
    return learn(empty_bench().render(index / 30).frame(index) for index in range(20))


def record_bench(path, x_mm=0, bodies=(), frames=12):
    """The rendered bench, from a camera that hangs this far to the right."""
    script, stage = seen_from(x_mm, lambda _: bodies, BENCH)
    scene = Scene(script, stage=stage)
    with closing(Recorder(path, 30)) as recorder:
        for index in range(frames):
            recorder.add(scene.render(index / 30).frame(index), wait=True)
    return str(path)


def record_flickers(path, config_path):
    """Teach the bench for that config, and record it with a hole that opens for two frames."""
    taught_bench().save(scene_path(config_path))
    with closing(Recorder(path, 30)) as recorder:
        for index in range(8):
            frame = empty_bench().render(1 + index / 30).frame(index)
            if index in (3, 4):
                frame.depth_mm[172:183, 312:323] = 0
            recorder.add(frame, wait=True)
    return str(path)


class Table:
    """A flat table under a camera with white noise and lone holes. Edit `z_mm` to furnish it."""

    def __init__(self, size_px=(320, 240), distance_mm=1000, tilt_deg=0, noise_mm=2.0, holes=0.02):
        width, height = size_px
        self.lens = Intrinsics(1.4 * width, 1.4 * width, width / 2, height / 2, width, height)
        down = (np.arange(height)[:, None] + 0.5 - self.lens.cy) / self.lens.fy
        self.z_mm = np.tile(distance_mm / (1 + np.tan(np.radians(tilt_deg)) * down), (1, width))
        self._noise_mm, self._holes = noise_mm, holes
        self._rng, self._indices = np.random.default_rng(0), itertools.count()

    def frame(self, *patches):
        """Each patch is x, y, width and height in pixels, and its depth (0 for none)."""
        z_mm = self.z_mm.copy()
        for x, y, width, height, depth_mm in patches:
            z_mm[y : y + height, x : x + width] = depth_mm
        read = (z_mm > 0) & (self._rng.random(z_mm.shape) >= self._holes)
        depth_mm = np.rint(self._rng.normal(z_mm, self._noise_mm) * read).astype(np.uint16)
        index = next(self._indices)
        return Frame(index, index / 30, 0.0, z_mm.shape[::-1], None, depth_mm, self.lens)

    def learn(self, frames=20):
        return learn(self.frame() for _ in range(frames))
