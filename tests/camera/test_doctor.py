import os
import re
import sys
from types import SimpleNamespace

import pytest

from handtracker.camera import trial
from handtracker.cli import checkup
from handtracker.cli.main import main
from handtracker.errors import CameraError, NoCameraError
from handtracker.oak import versions

QUICK = ["doctor", "-i", "sim:empty", "--internal_frame_height", "288", "--lm_model", "lite"]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(checkup, "window_problem", lambda: None)


def findings(capsys):
    lines = re.findall(r"^(ok|warning|FAILED) +(.{13}) (.*)", capsys.readouterr().out, re.MULTILINE)
    return {subject.strip(): (state, text) for state, subject, text in lines}


def test_each_mode_is_checked_and_measured_and_the_report_is_written(capsys, tmp_path):
    assert main([*QUICK, "--seconds", "0.5"]) == 0
    found = findings(capsys)
    for subject in ("depthai", "models", "blobs", "Qt", "USB speed", "calibration"):
        assert found[subject][0] == "ok"
    assert "SIMULATED" in found["camera"][1]
    report = (tmp_path / "handtracker-doctor.txt").read_text(encoding="utf-8")
    for mode in ("edge", "host", "cpu"):
        text = found[f"{mode} mode"][1]
        assert re.search(r"Frames [\d.]+ FPS, \d+ ms old.*hands [\d.]+ FPS", text)
        assert ("Self-check passed" in text) == (mode != "cpu")
        assert text in report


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

    monkeypatch.setattr(checkup, "run_trial", absent)
    assert main(["doctor"]) == 0
    assert findings(capsys)["camera"] == ("warning", "No OAK is attached.")
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere it takes no right")
def test_a_priority_that_cannot_be_raised_is_a_warning(capsys, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(os, "sched_setscheduler", refuse)
    assert main([*QUICK, "--cpu", "--seconds", "0.5"]) == 0
    state, text = findings(capsys)["priority"]
    assert (state, "rtprio 1" in text) == ("warning", True)


def test_hands_too_old_for_the_monitor_are_a_warning(capsys, monkeypatch):
    slow = trial.Trial(mode="host", captures=trial.Pace(30, 60, 110), hands=trial.Pace(3, 380, 710))
    monkeypatch.setattr(checkup, "run_trial", lambda *_, **__: slow)
    assert main(["doctor", "--oak"]) == 0
    state, text = findings(capsys)["host speed"]
    assert state == "warning" and "710 ms is over the default max_hands_age_ms" in text


def test_a_camera_that_is_still_resetting_from_the_last_trial_is_waited_for(monkeypatch):
    errors = [
        CameraError("The OAK is in use.", "in_use"),
        NoCameraError("Gone."),
        CameraError("Broken."),
    ]

    def open_camera(_):
        raise errors.pop(0)

    monkeypatch.setattr(trial, "open_camera", open_camera)
    with pytest.raises(CameraError, match="Broken"):
        trial.serve(SimpleNamespace(receive=lambda _: None), None, 1, was_attached=True)


def test_each_failure_comes_with_its_cure(capsys, tmp_path, monkeypatch):
    (tmp_path / "palm_full.onnx").write_bytes(b"")
    monkeypatch.setattr(versions, "installed", lambda: {"depthai": "2.19.1.0", "numpy": "1.26.4"})
    monkeypatch.setattr(checkup, "window_problem", lambda: "sudo apt install libxcb-cursor0")
    assert main(["doctor", "--models-dir", str(tmp_path)]) == 1
    found = findings(capsys)
    assert {found[subject][0] for subject in ("depthai", "models", "Qt")} == {"FAILED"}
    assert found["depthai"][1].endswith("pip install depthai==2.33.0.0")
    assert "copy or build it again" in found["models"][1]


@pytest.mark.parametrize("arguments", [["-i", "clip.mp4"], ["-o", "no/such/folder.txt"]])
def test_bad_usage_is_one_line(capsys, arguments):
    assert main(["doctor", *arguments]) == 2
    assert len(capsys.readouterr().err.splitlines()) == 1
