"""Several cameras on one permit."""

import psutil
import pytest

from handtracker.cameras.sources.recording import Recorder, camera_of
from handtracker.cli.main import main
from handtracker.config import load_config, save_config
from handtracker.config.editing import with_camera, with_own, with_renamed, without_camera
from handtracker.config.reading import parse_config
from handtracker.detectors.scene import scene_path
from handtracker.errors import ConfigError, InputError
from handtracker.history.journal import journal_path, read_events
from handtracker.monitor import Monitor
from tests.support.children import eventually
from tests.support.monitor import (
    GLOVE,
    PATIENT,
    PRESS,
    bench,
    reset_until_permit,
    running,
    stage,
    wait_for_cause,
    write_cameras,
)

TWO = '[[cameras]]\nname = "left"\n[[cameras]]\nname = "right"\n'
HAZARD = "outline_mm = [[0, 0], [90, 0], [90, 90]]\n"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (TWO + PRESS, "zones[1].camera is missing: choose one of left, right"),
        (TWO + PRESS + 'camera = "up"', "is none of the [[cameras]]"),
        (PRESS + 'camera = "left"', "needs [[cameras]]"),
        (TWO.replace("right", "LEFT"), "cameras[2].name is used twice"),
        (TWO.replace('"\n', '"\ndevice = "14442C"\n'), "cameras[2].device is used twice"),
        (TWO.replace("right", "../x"), "goes into file names"),
        ("".join(f'[[cameras]]\nname = "{n}"\n' for n in "abcde"), "up to 4 cameras"),
        ("[camera]\nfps = 20\n" + TWO, "cannot go with [[cameras]]"),
        (TWO + "[hazard]\n" + HAZARD, "write [[hazards]]"),
        (TWO + 2 * f'[[hazards]]\ncamera = "left"\n{HAZARD}', "hazards[2].camera is used twice"),
    ],
)
def test_a_config_that_leaves_a_camera_in_doubt_is_refused(text, said):
    with pytest.raises(ConfigError) as raised:
        parse_config(text)
    assert said in str(raised.value)


def test_a_station_grows_a_second_camera_and_loses_it_again(tmp_path):
    path = tmp_path / "press.toml"
    path.write_text(f"[camera]\nfps = 20\n# the die\n{PRESS.strip()}\n[hazard]\n{HAZARD}")
    one = load_config(path)
    two = with_camera(with_renamed(one, "", "左"), "right", "sim:empty")
    (zone,) = one.zones
    two = with_own(two, "right", zones=[zone.model_copy(update={"name": "feed"})])
    two = with_own(two, "左", zones=[zone.model_copy(update={"clearance_mm": 5})])
    save_config(path, two)
    assert "# the die" in path.read_text("utf-8") and "[camera]" not in path.read_text("utf-8")
    assert [(z.name, z.camera) for z in load_config(path).zones] == [
        ("press", "左"),
        ("feed", "right"),
    ]
    assert with_own(without_camera(two, "right"), "左", zones=[zone]).for_camera("左") == one


@pytest.mark.parametrize(
    ("sources", "choice", "said"),
    [
        (("rgb", "rgb"), None, "swapped cables would swap the zones"),
        (("0", "1"), None, "Webcams have no id"),
        (("0", "shift.mcap"), None, "cannot guard beside a live camera"),
        (("0", "sim:empty"), {"left": "0"}, "other cameras' zones would be unguarded"),
        (("sim:empty", "sim:empty"), "sim:bench", "which camera"),
        (("sim:empty", "sim:empty"), {"up": "sim:bench"}, "no camera 'up'"),
    ],
)
def test_it_does_not_arm_unless_each_zone_has_its_own_camera(tmp_path, sources, choice, said):
    path = write_cameras(tmp_path, dict(zip(("left", "right"), sources, strict=True)))
    with pytest.raises(InputError, match=said):
        Monitor(path, choice)


def record(path, frames, glove_from=99, camera=""):
    recorder = Recorder(path, 30, camera=camera)
    for index in range(frames):
        bodies = [GLOVE] if index >= glove_from else None
        recorder.add(bench().render(index / 30, bodies).frame(index), wait=True)
    recorder.close(60)
    return str(path)


def test_files_are_taught_and_judged_each_with_its_own_zones(tmp_path, capsys):
    left, right = record(tmp_path / "l.mcap", 12), record(tmp_path / "r.mcap", 7, 5, "right")
    limits = {"reset": "auto", "clear_ms": 0, "max_frame_age_ms": 100}
    path = write_cameras(tmp_path, {"left": left, "right": right}, **limits)
    scene_path(path, "left").unlink()
    with pytest.raises(ConfigError, match=r'^left: Not armed.*--camera "left"'):
        Monitor(path)
    assert main(["teach", str(path), "-i", left]) == 2, "that file does not say whose it is"
    assert main(["teach", str(path), "--camera", "left"]) == 0

    statuses = []
    Monitor(path, on_status=statuses.append).run()
    assert [s.time_s for s in statuses] == sorted(s.time_s for s in statuses) and len(
        statuses
    ) == 19
    firsts = list(dict.fromkeys(status.causes[:1] for status in statuses))
    assert firsts == [("starting:right",), (), ("intrusion:right zone",), ("frames_missing:right",)]
    stop = next(status for status in statuses if status.state == "stop")
    assert (stop.cameras["right"].frame, stop.zones["left zone"]) == (5, "clear")
    events = read_events(journal_path(path, load_config(path)))
    assert {event.camera for event in events if event.state == "stop"} == {"right"}


def test_a_failed_camera_drops_the_permit_and_restarts_alone(tmp_path, monkeypatch):
    stage(monkeypatch, tmp_path)
    path = write_cameras(tmp_path, dict.fromkeys(("left", "right"), "sim:empty"), **PATIENT)
    with running(path, None) as monitor:
        reset_until_permit(monitor)
        monitor.record(tmp_path / "shift.mcap")
        before = monitor.status
        psutil.Process(before.pids["camera:right"]).kill()
        failed = wait_for_cause(monitor, "camera_failed:right:killed")
        assert not failed.permit and not any(":left" in cause for cause in failed.causes)
        assert [camera.health for camera in failed.cameras.values()] == ["running", "failed"]
        back = wait_for_cause(monitor, "restart_interlock")
        assert [camera.restarts for camera in back.cameras.values()] == [0, 1]
        assert back.pids["camera:left"] == before.pids["camera:left"]
        reset_until_permit(monitor)
        eventually(lambda: monitor.status.response)
    events = read_events(journal_path(path, monitor.config))
    assert [event.camera for event in events if event.kind == "camera"] == ["right"]
    assert [camera_of(tmp_path / f"shift.{name}.mcap") for name in back.cameras] == [
        "left",
        "right",
    ]
