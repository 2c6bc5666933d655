"""Teaching a working machine: stroke by stroke, with somebody who loads it, and once more later."""

from dataclasses import replace

import numpy as np
import pytest

from handtracker.cameras.sources.source import SourceInfo
from handtracker.cameras.watchdog import CameraUpdate
from handtracker.commissioning.example import PRESS_EXAMPLE
from handtracker.commissioning.teaching import Teaching, frames_to_teach, held_back_words
from handtracker.config import Config, parse_config
from handtracker.detectors.depth.background import Background
from handtracker.errors import ConfigError
from handtracker.outputs.sim_wires import SimWires
from handtracker.simulation.scenes import open_scene
from handtracker.simulation.scenes.press import Press
from handtracker.station.survey import Survey
from tests.support.stations import Depth, Table, box, config_of

FILE = SourceInfo(name="frames", live=False, fps=30)
ZONE = {"name": "press", "polygon": box(0.15, 0.15, 0.85, 0.85)}
HAZARD = {"outline_mm": box(-80, -60, 80, 60), "reach_height_mm": 200}
CONFIGS = {"no hazard": config_of(ZONE), "a hazard": Config(zones=[ZONE], hazard=HAZARD)}
REST = [[(130, 100, 30, 30, 900)]] * 12
STROKE = [[(x, 100, 30, 30, 900)] for x in (130, 140, 150, 160, 150, 140, 130)] + REST


def loading(depth_mm=920):
    """An arm comes up from the bottom of the picture until it touches the machine, and leaves."""
    return [
        [*REST[0], (135, y, 26, 240 - y, depth_mm)] for y in (236, 200, 160, 125, 160, 200, 236)
    ]


def taught(table, config, moments, **options):
    teaching = Teaching(config, FILE, cycle=True, **options)
    for patches in moments:
        teaching.add(CameraUpdate(capture=table.frame(*patches)))
    return teaching


def own_rows(scene):
    rows = np.flatnonzero(Background(scene).given_up.any(axis=1))
    return rows.min(), rows.max()


@pytest.mark.parametrize("config", CONFIGS.values(), ids=CONFIGS)
@pytest.mark.parametrize("depth_mm", [940, 600, 0], ids=["low", "high", "no depth"])
def test_an_arm_that_no_model_sees_is_never_learnt(config, depth_mm):
    table = Table()
    teaching = taught(table, config, [*REST, *loading(depth_mm), *REST, *STROKE] * 2)
    scene = teaching.finish()
    assert teaching.pauses == 2 and "reached in from outside: 2" in teaching.notes[0]
    assert own_rows(scene) == pytest.approx((93, 137), abs=4)
    detector = Depth(config, scene)
    assert all(detector.judge(table.frame(*patches)).empty for patches in STROKE)
    assert detector.judge(table.frame(*loading(depth_mm)[2])).occupied


@pytest.mark.parametrize("config", CONFIGS.values(), ids=CONFIGS)
def test_an_arm_that_is_there_at_the_start_is_not_learnt_either(config):
    moments = [*[loading()[2]] * 15, *loading()[4:], *REST, *STROKE]
    assert own_rows(taught(Table(), config, moments).finish()) == pytest.approx((93, 137), abs=4)


def test_a_machine_may_cross_the_edge_inside_the_hazard_or_where_it_was_at_rest():
    def robot(length_px, y=100):
        return [(0, y, length_px, 30, 850)]

    enters = [*[[]] * 3, *map(robot, range(10, 130, 10))]
    marked = Config(zones=[ZONE], hazard={"outline_mm": box(-400, -60, -50, 60)})
    assert taught(Table(), marked, enters).pauses == 0
    with pytest.raises(ConfigError, match=r"paused nearly all the time.*mark the hazard"):
        taught(Table(), CONFIGS["no hazard"], enters).finish()
    swings = [robot(100, y) for y in (100, 105, 110, 120, 130, 120, 110)]
    assert taught(Table(), CONFIGS["no hazard"], swings).pauses == 0


def test_a_cycle_is_added_to_a_scene():
    table, config = Table(), CONFIGS["a hazard"]
    first = taught(table, config, STROKE * 2).finish()
    moved_pick = [[(130, y, 30, 30, 900)] for y in (100, 90, 80, 70, 80, 90)] + REST
    assert any(Depth(config, first).judge(table.frame(*each)).occupied for each in moved_pick)
    both = taught(table, config, [*moved_pick, *loading(), *REST], add_to=first).finish()
    assert own_rows(both) == pytest.approx((63, 137), abs=4)
    detector = Depth(config, both)
    assert all(detector.judge(table.frame(*each)).empty for each in (*STROKE, *moved_pick))
    table.z_mm += 60
    with pytest.raises(ConfigError, match="camera has moved, so no cycle can be added"):
        taught(table, config, REST, add_to=both)


def test_the_simulated_press_strokes_only_with_the_permit_or_in_set_up_mode(tmp_path):
    (tmp_path / "wires").write_bytes(bytes(4096))

    def strokes(**options):
        press = Press(wires=SimWires(tmp_path / "wires"), **options)
        for index in range(150):
            press(index / 30)
        return press.strokes

    assert (strokes(), strokes(set_up=True)) == (0, 1)


def test_a_shaking_press_that_is_loaded_by_hand_is_taught():
    config, size_px = parse_config(PRESS_EXAMPLE), (640, 360)
    scene = open_scene("press/workshop", size_px, size_px, empty=True, machine_runs=True)
    teaching = Teaching(config, FILE, cycle=True)
    for index in range(80):
        teaching.add(CameraUpdate(capture=scene.render(index / 20).frame(index)))
    survey = Survey(config, teaching.finish())
    survey.check()
    assert teaching.pauses and survey.detection.distance_mm > 780
    assert not survey.assessment.background.given_up[:, 200:].any()


def test_teaching_is_checked_on_frames_that_it_has_not_learnt_from():
    table, flicker = Table(), (150, 100, 10, 10, 0)
    teaching = Teaching(config_of(), FILE, frames=40)
    for index in range(40):
        teaching.add(CameraUpdate(capture=table.frame(*[flicker] if index in (35, 36) else [])))
    said = " ".join(held_back_words(teaching.try_held_back()))
    assert "in 10 frames that were held back: 1." in said and "x 0.4" in said
    scene = teaching.finish()
    assert scene.frames == 40 and scene.hole_px[105, 155] >= 9


def test_a_real_camera_is_taught_for_longer():
    live = replace(FILE, live=True)
    assert (
        frames_to_teach(live)
        > frames_to_teach(FILE)
        == frames_to_teach(replace(live, simulated=True))
    )
