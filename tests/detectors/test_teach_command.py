import io
import json
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from handtracker.cameras.sources.recording import Recorder
from handtracker.cli.main import main
from handtracker.commissioning.confirming import moved_view
from handtracker.config import load_config
from handtracker.detectors.depth.learning import Learner
from handtracker.detectors.scene import EARLIER_KEPT, TaughtScene, earlier_scenes, scene_path
from handtracker.outputs import Outputs
from handtracker.simulation.scenes import HandPose, Scene, press
from handtracker.simulation.scenes.shared_press import seen_from
from tests.support.relay import Relay
from tests.support.stations import PRESS, Table, config_of, empty_bench, record_bench, taught_bench


@pytest.fixture
def config(tmp_path):
    path = tmp_path / "press.toml"
    keys = "".join(f"{key} = {json.dumps(value)}\n" for key, value in PRESS.items())
    path.write_text(f"version = 1\n[[zones]]\n{keys}")
    return path


def write_folder(folder, table, frames):
    folder.mkdir()
    lens = {key: getattr(table.lens, key) for key in ("fx", "fy", "cx", "cy")}
    (folder / "intrinsics.json").write_text(json.dumps(lens))
    for index in range(frames):
        cv2.imwrite(str(folder / f"{index}_color.png"), np.full((240, 320, 3), 99, np.uint8))
        cv2.imwrite(str(folder / f"{index}_depth.png"), table.frame().depth_mm)
    return str(folder)


def test_a_simulated_scene_is_taught_empty_and_needs_no_output_driver(config, capsys):
    output = '[[outputs]]\nsignal = "permit"\ndriver = "blinka"\npin = "C0"\n'
    config.write_text(config.read_text() + output)
    assert main(["teach", str(config), "-i", "sim:crowd", "--frames", "15"]) == 0
    printed = capsys.readouterr().out
    assert "15 SIMULATED frames" in printed
    assert "Zone 'press': smallest object" in printed
    assert "|" in printed and "20 mm is seen" in printed


def test_a_short_folder_teaches_and_a_refusal_keeps_that_scene(config, tmp_path, capsys, caplog):
    table = Table()
    assert main(["teach", str(config), "-i", write_folder(tmp_path / "good", table, 3)]) == 0
    assert "too few frames" in caplog.text
    assert "too few sharp marks" in caplog.text
    taught = scene_path(config).read_bytes()
    table.z_mm[96:120, 128:160] = 0
    assert main(["teach", str(config), "-i", write_folder(tmp_path / "blind", table, 3)]) == 2
    assert "there is no depth at x 0.4" in capsys.readouterr().err
    assert scene_path(config).read_bytes() == taught


def test_a_source_without_depth_is_refused(config, tmp_path, capsys):
    cv2.imwrite(str(tmp_path / "photo.png"), np.zeros((48, 64, 3), np.uint8))
    assert main(["teach", str(config), "-i", str(tmp_path / "photo.png")]) == 2
    assert "Teaching needs depth" in capsys.readouterr().err


def test_it_refuses_while_a_monitor_holds_the_outputs(config, capsys):
    with Relay() as relay:
        config.write_text(config.read_text() + relay.toml(permit=1))
        with Outputs(load_config(config), folder=config.parent):
            assert main(["teach", str(config), "-i", "sim:bench"]) == 2
    assert "stop it first" in capsys.readouterr().err
    assert not scene_path(config).exists()


def test_a_scene_that_is_taught_over_can_be_restored(config, tmp_path):
    assert main(["teach", str(config), "-i", write_folder(tmp_path / "real", Table(), 3)]) == 0
    real, picture = scene_path(config).read_bytes(), tmp_path / "map.png"
    assert (
        main(["teach", str(config), "-i", "sim:bench", "--frames", "12", "--map", str(picture)])
        == 0
    )
    assert TaughtScene.load(scene_path(config)).simulated and cv2.imread(str(picture)).any()
    assert main(["teach", str(config), "--restore"]) == 0
    assert scene_path(config).read_bytes() == real
    assert main(["teach", str(config), "--restore", "9"]) == 2


@pytest.mark.parametrize("flags", [[], ["--cycle"]])
def test_a_hand_spoils_the_teaching(config, tmp_path, capsys, flags):
    hand = HandPose((0, 20, 800)).body()
    with closing(Recorder(path := tmp_path / "hand.mcap", 30)) as recorder:
        for index in range(4):
            recorder.add(empty_bench().render(index / 30, [hand]).frame(index))
    assert main(["teach", str(config), "-i", str(path), *flags]) == 2
    picture = tmp_path / "press.scene.hand.jpg"
    said = capsys.readouterr().err
    assert "A hand was seen" in said and str(picture) in said
    blue, green, red = cv2.split(cv2.imread(str(picture)).astype(int))
    _, columns = np.nonzero((red > 200) & (green < 110) & (blue < 110))
    assert columns.min() < 400 < columns.max(), "a box is drawn round the hand in the middle"
    assert not scene_path(config).exists()


def test_a_hand_of_the_wrong_size_is_not_blamed_on_the_depth_unit(config, tmp_path, capfd):
    config.write_text(config.read_text() + "[journal]\nsnapshots = false\n")
    hand = HandPose((0, 20, 800)).body()
    with closing(Recorder(path := tmp_path / "hand.mcap", 30)) as recorder:
        for index in range(4):
            frame = empty_bench().render(index / 30, [hand]).frame(index)
            recorder.add(replace(frame, depth_mm=5 * frame.depth_mm // 2))
    assert main(["teach", str(config), "-i", str(path), "--cycle"]) == 2
    said = capfd.readouterr().err
    assert "A hand was seen" in said and "depth_unit_mm" not in said
    assert not list(tmp_path.glob("*.jpg")), "this station keeps no pictures of people"


def test_a_knocked_camera_is_taught_only_once_the_zones_are_confirmed(config, tmp_path, capsys):
    def teach(x_mm):
        return main(["teach", str(config), "-i", record_bench(tmp_path / f"{x_mm}.mcap", x_mm)])

    assert main(["teach", str(config), "--confirm"]) == 2
    assert teach(0) == teach(1) == 0
    before = scene_path(config).read_bytes()
    assert teach(40) == 2
    assert "camera seems to have moved" in capsys.readouterr().out
    assert cv2.imread(str(tmp_path / "press.scene.unconfirmed.png")).any()
    assert scene_path(config).read_bytes() == before
    assert main(["teach", str(config), "--confirm"]) == 0
    assert scene_path(config).read_bytes() != before
    assert not list(tmp_path.glob("*unconfirmed*"))


@pytest.mark.parametrize(("typed", "code"), [("y", 0), ("", 2)])
def test_a_terminal_is_asked_about_a_moved_camera(config, tmp_path, monkeypatch, typed, code):
    taught_bench().save(scene_path(config))
    monkeypatch.setattr(sys, "stdin", io.StringIO(f"{typed}\n"))
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    assert main(["teach", str(config), "-i", record_bench(tmp_path / "moved.mcap", 40)]) == code


@pytest.mark.parametrize(("x_mm", "moved"), [(0, False), (30, True), (200, True), (300, True)])
def test_a_move_is_told_from_the_running_press(x_mm, moved):
    def taught(x_mm, script, cycle):
        script, stage = seen_from(x_mm, script, press.PRESS)
        scene, learner = Scene(script, (576, 324), (320, 180), stage=stage), Learner(cycle)
        for index in range(12):
            learner.add(scene.render(index / 6).frame(index))
        return learner.scene()

    at_rest = taught(0, lambda _: press.Press().things(), cycle=False)
    running = taught(x_mm, press.Press(manned=False), cycle=True)
    assert bool(moved_view(config_of(), at_rest, running)) == moved


def test_a_move_over_a_plain_bench_is_told_by_depth():
    table = Table()
    table.z_mm[60:120, 60:140] = 900
    before = table.learn()
    assert not moved_view(config_of(), before, table.learn())
    table.z_mm = np.roll(table.z_mm, 60, axis=1)
    assert moved_view(config_of(), before, table.learn())
    assert moved_view(config_of(), Table().learn(), Table(tilt_deg=5).learn())


def test_a_users_own_file_among_the_earlier_scenes_is_left_alone(config, tmp_path):
    own = tmp_path / "press.scenes" / "2026-03-01 good.npz"
    own.parent.mkdir()
    taught_bench().save(own)
    scene = Table((64, 48)).learn(3)
    for _ in range(EARLIER_KEPT + 3):
        scene.save(scene_path(config))
    assert own.exists() and len(earlier_scenes(scene_path(config))) == EARLIER_KEPT


def test_depth_in_another_unit_is_refused_until_it_is_named(config, tmp_path, capsys):
    folder = write_folder(tmp_path / "quarters", Table(distance_mm=4000, noise_mm=8), 3)
    lens = json.loads((path := Path(folder, "intrinsics.json")).read_text())
    for keys, code, said in (
        ({}, 2, "unit of the depth"),
        ({"depth_scale": 0.00025}, 2, "depth_unit_mm"),
        ({"depth_unit_mm": 0.25}, 0, "The bench is 1000 mm away"),
    ):
        path.write_text(json.dumps(lens | keys))
        assert main(["teach", str(config), "-i", folder]) == code
        assert said in "".join(capsys.readouterr())


def test_a_plain_scene_does_not_drive_a_permit_unless_that_is_accepted(config, tmp_path, capsys):
    folder = write_folder(tmp_path / "plain", Table(), 3)
    wired = config.read_text() + '[[outputs]]\nsignal = "permit"\ndriver = "blinka"\npin = "C0"\n'
    config.write_text(wired)
    assert main(["teach", str(config), "-i", folder]) == 2
    assert "put some on the bench" in capsys.readouterr().err
    config.write_text(f'{wired}[safety]\naccept = ["unmarked_scene"]\n')
    assert main(["teach", str(config), "-i", folder]) == 0
