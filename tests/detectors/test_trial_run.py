"""The trial run counts false stops, and learns only those that are noise."""

import cv2
import numpy as np
import pytest

from handtracker.cameras.watchdog import CameraUpdate
from handtracker.cli.main import main
from handtracker.commissioning.doctor.warm_up import measure_warm_up
from handtracker.commissioning.trial_run import TrialRun
from handtracker.config import Config, save_config
from handtracker.detectors.depth.assessment import Assessment
from handtracker.detectors.scene import scene_path
from handtracker.errors import ConfigError
from tests.support.stations import Depth, Table, box, config_of, record_flickers

HOLE, BUMP = (150, 100, 9, 9, 0), (180, 140, 9, 9, 975)
QUIET = [[]] * 20


def tried(table, scene, moments, config=None):
    trial = TrialRun(Assessment(config or config_of(), scene))
    for patches in moments:
        trial.add(CameraUpdate(capture=table.frame(*patches)))
    trial.finish()
    return trial


def test_flickers_are_counted_placed_and_learnt_and_a_hand_still_stops():
    table, moments = Table(), [[], [HOLE], [HOLE], [], [BUMP], [BUMP], [], [HOLE], [HOLE], []]
    zone = {"name": "press", "polygon": box(0.1, 0.1, 0.9, 0.9)}
    hazard = {"outline_mm": box(-30, -30, 30, 30), "reach_height_mm": 200}
    config = Config(zones=[zone], hazard=hazard)
    trial = tried(table, table.learn(), moments, config)
    assert (trial.result.false_stops, trial.result.frames) == (3, 10)
    assert [place[-2:] for place in trial.places()] == ["2.", "1."]
    survey, question = trial.learn()
    assert question.picture.any()
    assert tried(table, survey.scene, moments, config).result.false_stops == 0
    assert Depth(config, survey.scene).judge(table.frame((140, 95, 40, 18, 960))).occupied


def test_what_stays_or_reaches_in_is_never_learnt():
    table = Table()
    scene, arm = table.learn(), (150, 120, 25, 120, 900)
    trial = tried(table, scene, [[], *[[BUMP]] * 40, *QUIET, [arm], [arm], *QUIET])
    result = trial.result
    assert (result.flickers, result.lasting, result.visits) == (0, 1, 1)
    assert np.array_equal(trial.learn()[0].scene.peak_mm, scene.peak_mm)


def test_somebody_at_the_edge_of_the_picture_does_not_hold_the_trial_up():
    table, bystander = Table(), (0, 0, 40, 240, 700)
    moments = [[bystander], [bystander, HOLE], [bystander, HOLE], [bystander]]
    result = tried(table, table.learn(), moments).result
    assert (result.frames, result.flickers, result.visits) == (4, 1, 0)


def test_nothing_is_learnt_that_teaching_would_refuse():
    table = Table()
    trial = tried(table, table.learn(), [[], [(140, 100, 40, 40, 0)], []])
    with pytest.raises(ConfigError, match=r"cannot be learnt.*partly blind"):
        trial.learn()


def test_a_picture_fault_is_a_false_stop():
    table = Table()
    trial = tried(table, table.learn(), [[], *[[(0, 0, 320, 240, 1100)]] * 3, []])
    assert trial.result.faults == {"camera_moved": 1}
    assert "The camera has moved" in " ".join(trial.result.words)


def test_in_the_terminal_the_scene_changes_only_once_that_is_confirmed(tmp_path, capsys):
    path, picture = tmp_path / "press.toml", tmp_path / "stops.png"
    save_config(path, config_of())
    trial = ["trial", str(path), "-i", record_flickers(tmp_path / "flickers.mcap", path)]
    before = scene_path(path).read_bytes()
    assert main([*trial, "--map", str(picture)]) == 1
    said = capsys.readouterr().out
    assert "False stops: 1 in 8 frames" in said and "--confirm" in said
    assert cv2.imread(str(picture)).any() and scene_path(path).read_bytes() == before
    assert main(["teach", str(path), "--confirm"]) == 0
    assert main(trial) == 0
    assert "False stops: 0 in 8 frames" in capsys.readouterr().out


@pytest.mark.parametrize(("offset_px", "state"), [(0.5, "ok"), (-1.2, "warning")])
def test_the_doctor_measures_the_offset_of_warming_up(offset_px, state):
    table = Table()

    def frames():
        for share in (*[0] * 10, *np.linspace(0, 1, 10), *[1] * 10):
            table.z_mm[:] = 30_000 / (30 + share * offset_px)
            yield table.frame()

    check = measure_warm_up(frames())
    assert check.state == state
    assert check.figures["disparity_px"] == pytest.approx(offset_px, abs=0.03)
