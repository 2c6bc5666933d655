"""A station that only warns, and `handtracker alert`."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import platformdirs
import pytest

from handtracker.cli.main import main
from handtracker.commissioning.alert import with_pin
from handtracker.config import Config, load_config
from handtracker.errors import ConfigError
from handtracker.monitor import Monitor
from handtracker.simulation.scenes import HandPose, Scene
from tests.support import pins
from tests.support.children import eventually
from tests.support.media import OPEN_HAND_S, scene_frames, write_clip, write_recording
from tests.support.monitor import PRESS, running, wait_for_cause, write_config

FAKE_BLINKA = Path(__file__).parents[1] / "support" / "fake_blinka"
BALL = '[[zones]]\nname = "near"\nlevel = "warning"\ndetect = "hands"\nradius_mm = 400\n'
LAMP = """
[[outputs]]
signal = "warning"
driver = "callback"
function = "tests.support.pins:callback"
"""
# At ten frames a second: how far away a hand is, "dark", or None for the empty bench.
VISIT = [None, None, 600, 520, 450, 370, 330, 370, 450, 520, *[600] * 6, "dark", "dark", None]


@pytest.fixture(autouse=True)
def wiring(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(FAKE_BLINKA)
    monkeypatch.setenv(pins.VARIABLE, str(tmp_path))
    monkeypatch.setattr(platformdirs, "user_cache_path", lambda *_, **__: tmp_path / "cache")
    return pins.Pins(tmp_path)


@pytest.fixture(scope="module")
def visit(tmp_path_factory):
    scene, frames = Scene(size_px=(768, 432), depth_size_px=(384, 216)), []
    for index, shown in enumerate(VISIT):
        bodies = [HandPose((0, 20, shown), heading_deg=-60).body()] if type(shown) is int else []
        frame = scene.render(index / 10, bodies).frame(index)
        frames.append(replace(frame, image=frame.image // 12) if shown == "dark" else frame)
    return write_recording(tmp_path_factory.mktemp("alert") / "visit.mcap", frames, fps=10)


def test_one_command_switches_the_pin_while_a_hand_is_near_or_it_is_blind(
    visit, wiring, tmp_path, capfd
):
    saved = tmp_path / "lamp.toml"
    flags = ["-i", str(visit), "--headless", "--jsonl", "--log-file", str(tmp_path / "log")]
    own = ["--within-mm", "400", "--pin", "C0", "--save", str(saved), "--drive-outputs"]
    assert main(["alert", *own, *flags]) == 0
    lines = [json.loads(line) for line in capfd.readouterr().out.splitlines()]
    states = "".join(line["state"][0] for line in lines)
    assert re.fullmatch("c{5}w{7,8}c{3,4}ffc", states)  # it holds on for half a second
    assert [line["outputs"]["warning"] for line in lines] == [state != "c" for state in states]
    assert wiring.levels("C0") == [False, True, False, True, False]
    assert not any(line["permit"] or line["can_reset"] for line in lines)
    distances_mm = [line["nearest_mm"] for line in lines[2:10]]
    assert np.allclose(distances_mm, VISIT[2:10], atol=45) and lines[0]["nearest_mm"] is None

    assert (load_config(saved).camera.source, load_config(saved).camera.max_hands) == ("rgb", 8)
    assert main(["monitor", str(saved), *flags]) == 0
    assert "".join(json.loads(x)["state"][0] for x in capfd.readouterr().out.splitlines()) == states
    assert main(["alert", "--within-mm", "500", "--save", str(saved), *flags]) == 2
    assert load_config(saved).zones[0].radius_mm == 400


def test_it_warns_while_the_tracker_could_not_see_one_more_hand(visit, tmp_path, capfd):
    flags = ["-i", str(visit), "--headless", "--jsonl", "--log-file", str(tmp_path / "log")]
    assert main(["alert", "--within-mm", "400", "--max-hands", "1", *flags]) == 0
    nobody, _, far_hand, *_ = map(json.loads, capfd.readouterr().out.splitlines())
    assert (nobody["state"], far_hand["causes"]) == ("clear", ["too_many_hands"])


def test_a_webcam_needs_no_teaching_for_a_plain_warning_zone(tmp_path, capfd):
    pictures = [frame.image for frame in scene_frames([0, 0, 8, 8.05])]
    clip, path = write_clip(tmp_path / "a.avi", pictures), tmp_path / "a.toml"
    path.write_text(PRESS + 'level = "warning"')
    flags = "-i", str(clip), "--headless", "--log-file", str(tmp_path / "log")
    assert main(["monitor", str(path), *flags]) == 0
    said = capfd.readouterr().out
    assert "WARNING      warning on" in said and "permit" not in said and "machine" not in said


def test_triggers_alone_are_a_station(tmp_path, wiring):
    trigger = '[[triggers]]\nname = "go"\ngesture = "Open_Palm"\nhold_ms = 0\n'
    output = LAMP.replace('"warning"', '"trigger"\ntrigger = "go"')
    recording = write_recording(tmp_path / "a.mcap", scene_frames(OPEN_HAND_S + np.arange(4) / 20))
    path = write_config(tmp_path, trigger + output, taught=False)
    Monitor(path, str(recording), drive_outputs=True).run()
    assert wiring.levels("trigger:go") == [False, True, False]


def test_it_warns_until_the_camera_sees_and_recovers_from_a_latched_fault_unaided(tmp_path, wiring):
    tables = BALL + LAMP + LAMP.replace('"warning"', '"heartbeat"')
    path = write_config(tmp_path, tables, False, max_frame_age_ms=5000, max_hands_age_ms=9000)
    with running(path, "sim:empty", drive_outputs=True) as monitor:
        eventually(lambda: monitor.status.state == "clear" and not wiring.levels("warning")[-1])
        assert wiring.levels("warning") == [False, True, False]  # while the camera started
        wiring.set("broken")
        wait_for_cause(monitor, "output_failed")
        wiring.set("broken", False)
        eventually(lambda: monitor.status.state == "clear")
    assert not any(status.permit or status.state == "await_reset" for status in monitor.statuses)


@pytest.mark.parametrize(
    "of_a_machine",
    [
        LAMP.replace('"warning"', '"permit"'),
        LAMP.replace('"warning"', '"full_speed"'),
        LAMP.replace("outputs", "inputs").replace('"warning"', '"reset"'),
        "[hazard]\noutline_mm = [[0, 0], [90, 0], [90, 90]]",
    ],
)
def test_a_config_for_a_machine_still_needs_a_stop_zone(tmp_path, of_a_machine):
    with pytest.raises(ConfigError, match="no stop zone"):
        Monitor(write_config(tmp_path, BALL + of_a_machine), "sim:bench")


@pytest.mark.parametrize(
    ("pin", "label"),
    [
        ("c0", "blinka pin C0"),
        ("17", "gpiozero pin GPIO17"),
        ("COM3", "serial_relay port COM3 channel 1"),
        ("/dev/ttyUSB0", "serial_relay port /dev/ttyUSB0 channel 1"),
    ],
)
def test_a_pins_name_chooses_its_driver(pin, label):
    assert [output.label for output in with_pin(Config(), pin).outputs] == [label]


@pytest.mark.parametrize(
    ("flags", "message"),
    [("--within-mm 0.4", "metres"), ("--within-mm 40", "centimetres"), ("--pin CO", "Write C0")],
)
def test_a_slip_in_the_flags_is_named(flags, message, capsys):
    assert main(["alert", *flags.split(), "-i", "sim:empty", "--seconds", "1"]) == 2
    assert message in capsys.readouterr().err
