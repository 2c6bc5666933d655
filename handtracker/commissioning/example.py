"""A ready config and taught scene for the simulation, so that a newcomer has nothing to edit."""

from dataclasses import replace
from pathlib import Path

import platformdirs

from handtracker.cameras.watchdog import Watchdog
from handtracker.commissioning.teaching import Teaching, for_teaching
from handtracker.config import parse_config
from handtracker.detectors.scene import scene_path
from handtracker.files import write_atomically
from handtracker.settings import CameraSettings

TEACHING_FRAMES = 30
CYCLE_FRAMES = 120  # two strokes, without the pauses for loading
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


PRESS_EXAMPLE = """\
# Written anew by each `handtracker monitor -i sim:press` without a config. Copy it to change it.
version = 1

[safety]
reset = "cycle"
clear_ms = 300
min_object_mm = 45
max_frame_age_ms = 140
max_hands_age_ms = 1000
machine_stop_ms = 60

[camera]
source = "sim:press"

[hazard]
outline_mm = [[-620, -220], [-440, -220], [-440, 80], [-620, 80]]

[[guards]]
line_mm = [[500, -250], [-700, -250], [-700, 250], [500, 250]]

[[zones]]
name = "front"
sets = ["closing"]  # on the way up, nothing can be crushed
outline_mm = [[-640, -250], [500, -250], [500, 250], [-640, 250]]
height_mm = 600

[[zones]]
name = "bin"
level = "ignore"
outline_mm = [[-650, 100], [-450, 100], [-450, 250], [-650, 250]]
height_mm = 150
""" + "".join(
    f'\n[[inputs]]\nsignal = {signal}\ndriver = "gpiozero"\npin = {pin}\n'
    for pin, signal in enumerate(
        ('"reset"', '"at_rest"', '"set"\nset = "closing"', '"set"\nset = "opening"'), 22
    )
)

COBOT_EXAMPLE = """\
# Written anew by each `handtracker monitor -i sim:cobot` without a config. Copy it to change it.
version = 1

[safety]
reset = "auto"  # a real machine should have "manual", the default
min_object_mm = 50
max_frame_age_ms = 140
max_hands_age_ms = 1000
machine_stop_ms = 100

[camera]
source = "sim:cobot"

[robot]
speed_mm_s = 500
braking_mm = 40

[hazard]               # all that the robot and its tool can reach
outline_mm = [[-890, -270], [-530, -270], [-530, 270], [-890, 270]]

[[guards]]
line_mm = [[600, -280], [-900, -280], [-900, 280], [600, 280]]

[[zones]]              # from there out to the protective distance
name = "reach"
outline_mm = [[-890, -280], [410, -280], [410, 280], [-890, 280]]
height_mm = 600

[[zones]]
name = "near"
level = "slow"
outline_mm = [[410, -280], [500, -280], [500, 280], [410, 280]]
height_mm = 600
"""
WITH_A_CYCLE = {"sim:press": PRESS_EXAMPLE, "sim:cobot": COBOT_EXAMPLE}


def example_folder() -> Path:
    return platformdirs.user_cache_path("handtracker", appauthor=False) / "example"


def example_config(camera: CameraSettings | str = "sim:bench", folder: Path | None = None) -> Path:
    """Write the example, teach it this simulation with nobody there, and return its path."""
    settings = CameraSettings(source=camera) if isinstance(camera, str) else camera
    scene_name = settings.source.lower().partition("/")[0]
    cycle = scene_name in WITH_A_CYCLE
    text, frames = (WITH_A_CYCLE[scene_name], CYCLE_FRAMES) if cycle else (EXAMPLE, TEACHING_FRAMES)
    alone = replace(for_teaching(settings, cycle), track_hands=False, real_time=False)
    with Watchdog(alone, wait_for_camera=False) as watchdog:
        teaching = Teaching(parse_config(text), watchdog.wait_until_open(), cycle)
        while teaching.frames < frames:
            teaching.add(watchdog.poll(1.0))
    path = (folder or example_folder()) / "example.toml"
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, text.encode())
    scene_path(path).unlink(missing_ok=True)  # no earlier example is worth keeping
    teaching.finish().save(scene_path(path))
    return path
