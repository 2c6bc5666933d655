import json
import os
import re
import sys
import zipfile
from types import SimpleNamespace

import pytest

from handtracker.cameras import measurement
from handtracker.cameras.oak import versions
from handtracker.cameras.sources import open_source
from handtracker.cli.main import main
from handtracker.commissioning.doctor import checks
from handtracker.errors import CameraError, NoCameraError

QUICK = ["doctor", "-i", "sim:empty", "--internal_frame_height", "288", "--lm_model", "lite"]
QUICK_TRIAL = measurement.Measurement(
    mode="cpu", captures=measurement.Timing(30, 40, 80), hands=measurement.Timing(30, 60, 99)
)


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(checks, "window_problem", lambda: None)
    monkeypatch.setattr(checks, "attached_ids", lambda _: [])


def findings(capsys):
    lines = re.findall(r"^(ok|warning|FAILED) +(.{13}) (.*)", capsys.readouterr().out, re.MULTILINE)
    return {subject.strip(): (state, text) for state, subject, text in lines}


def test_one_command_measures_each_mode_depth_and_a_restart(capsys, tmp_path, monkeypatch):
    monkeypatch.setenv("HANDTRACKER_MQTT_PASSWORD", "hunter2")
    assert main([*QUICK, "--seconds", "0.3", "--report", "報告.ZIP"]) == 0
    with zipfile.ZipFile(tmp_path / "報告.ZIP") as archive:
        assert not any(b"hunter2" in archive.read(name) for name in archive.namelist())
        archive.extractall()
    found = findings(capsys)
    for subject in ("depthai", "models", "blobs", "Qt", "USB speed", "calibration"):
        assert found[subject][0] == "ok"
    assert "SIMULATED" in found["camera"][1]
    for mode in ("edge", "host", "cpu"):
        text = found[f"{mode} mode"][1]
        assert re.search(r"Frames [\d.]+ FPS, \d+ ms old.*hands [\d.]+ FPS", text)
        assert ("Self-check passed" in text) == (mode != "cpu")
        assert text in (tmp_path / "report.txt").read_text(encoding="utf-8")
    report = json.loads((tmp_path / "report.json").read_text())
    figures = {finding["subject"]: finding["figures"] for finding in report["findings"]}
    assert figures["libraries"]["depthai"] == versions.PINNED
    assert figures["cpu mode"]["hands"]["worst_age_ms"] > 30
    assert figures["depth"]["distance_mm"] == pytest.approx(990, abs=15)
    assert 1 < figures["depth"]["noise_mm"] < 6 and 1 < figures["depth"]["holes_percent"] < 10
    names = [event["name"] for event in figures["restart"]["events"]]
    assert names == ["killed", "starting", "running"]  # the mode is not chosen again
    assert re.match(r"Chose (cpu|host) mode.* \d+ ms.* \d+ ms", found["mode"][1])
    frames = list(iter(open_source(tmp_path / "depth.mcap").read, None))
    assert len(frames) == figures["depth"]["frames"]
    assert all(frame.image is None and frame.depth_mm.any() for frame in frames)


@pytest.mark.parametrize(
    ("fault", "words"), [("resource_locker@0", "ResourceLocker"), ("segfault@0", "crashed")]
)
def test_a_camera_that_dies_is_a_finding_not_a_crash(capsys, tmp_path, fault, words):
    assert main([*QUICK, "--cpu", "--sim-fault", fault, "-o", "報告.txt"]) == 1
    assert findings(capsys)["cpu mode"][0] == "FAILED"
    assert words in (tmp_path / "報告.txt").read_text(encoding="utf-8")


def test_without_a_camera_it_says_so_and_writes_nothing(capsys, tmp_path, monkeypatch):
    def absent(*_, **__):
        raise NoCameraError("No OAK is attached.")

    monkeypatch.setattr(checks, "measure_camera", absent)
    assert main(["doctor"]) == 0
    assert findings(capsys)["camera"] == ("warning", "No OAK is attached.")
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere it takes no right")
def test_a_priority_that_cannot_be_raised_is_a_warning(capsys, tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(os, "sched_setscheduler", refuse)
    monkeypatch.setattr(checks, "measure_camera", lambda *_, **__: QUICK_TRIAL)
    assert main(QUICK) == 0
    assert (tmp_path / "handtracker-doctor.txt").exists()
    state, text = findings(capsys)["priority"]
    assert (state, "rtprio 1" in text) == ("warning", True)


@pytest.mark.parametrize(
    ("load", "cure"),
    [({}, "fast model"), ({"busy_percent": 99}, "too busy"), ({"late_share": 0.2}, "too busy")],
)
def test_hands_too_old_for_the_monitor_are_a_warning(capsys, monkeypatch, load, cure):
    paces = {"captures": measurement.Timing(30, 60, 110), "hands": measurement.Timing(3, 380, 710)}
    slow = measurement.Measurement(mode="host", **paces, **load)
    monkeypatch.setattr(checks, "measure_camera", lambda *_, **__: slow)
    assert main(["doctor", "--oak"]) == 0
    state, text = findings(capsys)["host speed"]
    assert state == "warning" and "710 ms is over the default max_hands_age_ms" in text
    assert cure in text


def test_a_camera_that_is_still_resetting_from_the_last_trial_is_waited_for(monkeypatch):
    errors = [
        CameraError("The OAK is in use.", "in_use"),
        NoCameraError("Gone."),
        CameraError("Broken."),
    ]

    def open_camera(_):
        raise errors.pop(0)

    monkeypatch.setattr(measurement, "open_camera", open_camera)
    with pytest.raises(CameraError, match="Broken"):
        measurement.serve(SimpleNamespace(receive=lambda _: None), None, 1, was_attached=True)


def test_each_failure_comes_with_its_cure(capsys, tmp_path, monkeypatch):
    (tmp_path / "palm_full.onnx").write_bytes(b"")
    monkeypatch.setattr(versions, "installed", lambda: {"depthai": "2.19.1.0", "numpy": "1.26.4"})
    monkeypatch.setattr(checks, "window_problem", lambda: "sudo apt install libxcb-cursor0")
    assert main(["doctor", "--models-dir", str(tmp_path)]) == 1
    found = findings(capsys)
    assert {found[subject][0] for subject in ("depthai", "models", "Qt")} == {"FAILED"}
    assert found["depthai"][1].endswith("pip install depthai==2.33.0.0")
    assert "copy or build it again" in found["models"][1]


@pytest.mark.parametrize(
    "arguments", [["-i", "clip.mp4"], ["-o", "no/such/folder.txt"], ["--pictures"]]
)
def test_bad_usage_is_one_line(capsys, arguments):
    assert main(["doctor", *arguments]) == 2
    assert len(capsys.readouterr().err.splitlines()) == 1


def test_a_link_that_breaks_is_tried_again_without_the_projector(capsys):
    weak = [*QUICK, "--cpu", "--seconds", "0.1", "-i", "sim:empty/oak-d-pro/usb3-weak"]
    assert main(weak) == 1
    state, text = findings(capsys)["power"]
    assert state == "FAILED" and "Y-adapter" in text and "--projector-percent" in text
