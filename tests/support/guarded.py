"""A die between fixed guards, on plain synthetic depth, and proving it without a camera."""

from functools import cache

from handtracker.commissioning.proving import Proving
from handtracker.config import Config, save_config
from handtracker.detectors.scene import scene_path
from handtracker.monitor import Status
from handtracker.safety.distance import ResponseTime
from scripts.benchmarks.random_stations import Block, Workshop, rectangle

DIE = (-100, -400, 100, -280)
HAZARD = {"outline_mm": rectangle(*DIE)}
GUARD = {"line_mm": [[-300, 700], [-300, -450], [300, -450], [300, 700]]}
ZONE = {"name": "front", "outline_mm": rectangle(-300, -450, 300, 450), "height_mm": 600}
STROKE = [[Block.on_bench(*DIE, height_mm)] for height_mm in (40, 90, 140)]
STROKE_WITH_A_FEEDER = [*STROKE, [Block.on_bench(-40, -80, 40, 400, 120)]]


@cache
def empty_scene():
    return Workshop().teach()


def write_guarded(folder, taught=True, **safety):
    path, safety = folder / "press.toml", {"min_object_mm": 45} | safety
    save_config(path, Config(zones=[ZONE], hazard=HAZARD, guards=[GUARD], safety=safety))
    if taught:
        empty_scene().save(scene_path(path))
    return path


def show(proving, *moments):
    """Each moment, a tenth of a second long, is the names of the zones that depth trips."""
    for tripped in moments:
        time_s = proving.measured.time_s + 0.1 if proving.measured else 0
        proving.observe(
            Status(
                time_s=time_s,
                state="stop" if tripped else "clear",
                causes=tuple(f"intrusion:{name}" for name in tripped),
                zones={z.name: "object" if z.name in tripped else "clear" for z in proving.zones},
                config_checksum=proving.config.checksum,
                fps=25.0,
                response=ResponseTime(40, 60),
                simulated=True,
            )
        )
    return proving


def proven(path):
    return show(Proving(path), [], ["front"])
