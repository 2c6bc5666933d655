"""A ready config and taught scene for the simulation, so that a newcomer has nothing to edit."""

from dataclasses import replace
from pathlib import Path

import platformdirs

from handtracker.camera import open_camera
from handtracker.files import write_atomically
from handtracker.safety.config import parse_config
from handtracker.safety.taught_scene import scene_path
from handtracker.safety.teaching import teach
from handtracker.settings import CameraSettings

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
polygon = [[0.35, 0.3], [0.65, 0.3], [0.65, 0.7], [0.35, 0.7]]

[[zones]]
name = "approach"
level = "warning"
polygon = [[0.2, 0.12], [0.8, 0.12], [0.8, 0.88], [0.2, 0.88]]
"""


def example_folder() -> Path:
    return platformdirs.user_cache_path("handtracker", appauthor=False) / "example"


def example_config(camera: CameraSettings | str = "sim:bench", folder: Path | None = None) -> Path:
    """Write the example, teach it the empty bench that `camera` sees, and return the config's path."""
    path = (folder or example_folder()) / "example.toml"
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, EXAMPLE.encode())
    settings = CameraSettings(source=camera) if isinstance(camera, str) else camera
    still = replace(settings, track_hands=False, empty_scene=True, real_time=False, sim_faults=())
    with open_camera(replace(still, mode="cpu")) as bench:
        report = teach(parse_config(EXAMPLE), iter(bench.read, None), bench.info.device_id)
    report.scene.save(scene_path(path))
    return path
