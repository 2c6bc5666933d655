import ast
import json
import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import pytest

from handtracker.cameras.sources.recording import Recorder
from handtracker.cli.main import main
from handtracker.config import load_config
from handtracker.detectors.scene import TaughtScene, scene_path
from handtracker.outputs import Outputs
from handtracker.simulation.scenes import HandPose
from tests.support.relay import Relay
from tests.support.stations import PRESS, Table, empty_bench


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
    assert "A hand was seen" in capsys.readouterr().err
    assert not scene_path(config).exists()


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


@pytest.mark.parametrize("name", ["oak_board_9", "rs_robot"])
def test_real_depth_is_taught_and_guarded(data, name):
    """Each needs something else: streaks and whole steps; few frames and a zone past an edge."""
    exam = data.parent / "tools" / "depth_exam.py"
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = [sys.executable, exam, data / "depth" / name]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PATH": path})
    tally = ast.literal_eval(done.stdout.partition(" ")[2])
    assert tally.get("low") and not any(n for kind, n in tally.items() if "wrong" in kind), tally
