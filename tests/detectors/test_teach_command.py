import json

import cv2
import numpy as np
import pytest

from handtracker.cli.main import main
from handtracker.config import load_config
from handtracker.detectors.scene import TaughtScene, scene_path
from handtracker.outputs import Outputs
from tests.support.relay import Relay
from tests.support.stations import PRESS, Table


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
    assert not TaughtScene.load(scene_path(config)).moving.any()


def test_a_short_folder_teaches_and_a_refusal_keeps_that_scene(config, tmp_path, capsys, caplog):
    table = Table()
    assert main(["teach", str(config), "-i", write_folder(tmp_path / "good", table, 3)]) == 0
    assert "too few frames" in caplog.text
    assert "too few sharp marks" in caplog.text
    taught = scene_path(config).read_bytes()
    table.z_mm[96:120, 128:160] = 0
    assert main(["teach", str(config), "-i", write_folder(tmp_path / "blind", table, 3)]) == 2
    assert "no depth at x 0.40-0.50, y 0.40-0.50" in capsys.readouterr().err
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
