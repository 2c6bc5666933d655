"""A ready config and taught scene for the simulation, so that a newcomer has nothing to edit."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import platformdirs

from handtracker.detectors.depth.learning import learn
from handtracker.detectors.scene import scene_path
from handtracker.files import write_atomically
from handtracker.frames import Capture
from handtracker.settings import CameraSettings
from handtracker.watchdog import Watchdog

TEACHING_FRAMES = 30
EXAMPLE = """\
# Written anew by each `handtracker monitor -i sim:...` without a config. Copy it to change it.
version = 1

[safety]
reset = "auto"  # a real machine should have "manual", the default

[camera]
source = "sim:bench"

[[zones]]
name = "press"
level = "stop"
polygon = [[0.35, 0.3], [0.65, 0.3], [0.65, 0.7], [0.35, 0.7]]  # on the bench
height_mm = 300

[[zones]]
name = "apron"
level = "warning"
polygon = [[0.25, 0.23], [0.75, 0.23], [0.75, 0.8], [0.25, 0.8]]
height_mm = 340
"""


def example_folder() -> Path:
    return platformdirs.user_cache_path("handtracker", appauthor=False) / "example"


def example_config(camera: CameraSettings | str = "sim:bench", folder: Path | None = None) -> Path:
    """Write the example, teach it the empty bench of this simulation, and return its path."""
    settings = CameraSettings(source=camera) if isinstance(camera, str) else camera
    still = replace(settings, track_hands=False, empty_scene=True, real_time=False, sim_faults=())
    with closing(_captures(still)) as frames:
        scene = learn(frames, count=TEACHING_FRAMES)
    path = (folder or example_folder()) / "example.toml"
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, EXAMPLE.encode())
    scene.save(scene_path(path))
    return path


def _captures(settings: CameraSettings) -> Generator[Capture, None, None]:
    with Watchdog(settings, wait_for_camera=False) as camera:
        while not (news := camera.poll(1.0)).ended:
            if news.capture:
                yield news.capture
