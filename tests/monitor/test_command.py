"""`handtracker monitor` as a user runs it, and the monitor's own process for the window."""

import itertools
import json
import re
import signal
import sys
import time
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from handtracker.cameras.sources.recording import Recorder
from handtracker.cli.main import main
from handtracker.config.recipes import recipe_path
from handtracker.errors import ConfigError
from handtracker.history.journal import read_events
from handtracker.monitor import Monitor, MonitorProcess
from handtracker.settings import CameraSettings
from handtracker.simulation.scenes import open_scene
from tests.support.children import eventually, is_gone
from tests.support.monitor import GLOVE, HANDS_ONLY, PATIENT, PRESS, Command, bench, write_config
from tests.support.relay import Relay

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")


def changes(values):
    return [value for value, _ in itertools.groupby(values)]


def record(path, frames):
    recorder = Recorder(path, fps=30)
    for frame in frames:
        recorder.add(frame, wait=True)
    recorder.close()
    return path


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """Empty, a glove in the zone from frame 8 to 11, empty again."""
    frames = (bench().render(i / 30, [GLOVE] * (8 <= i < 12)).frame(i) for i in range(20))
    return record(tmp_path_factory.mktemp("recording") / "glove.mcap", frames)


@posix
def test_a_newcomer_sees_a_warning_and_a_stop_with_no_config(tmp_path):
    """google-ai-edge/mediapipe#2400: it runs with no display."""
    with Command(tmp_path, "-i", "sim:bench") as command:
        eventually(lambda: any("approach:apron" in line["causes"] for line in command.lines))
        eventually(lambda: any("intrusion:press" in line["causes"] for line in command.lines))
        command.process.send_signal(signal.SIGINT)
        assert command.finish() == 0
    promised = ["frame", "time_s", "state", "permit", "causes", "nearest_mm", "mode", "simulated"]
    for line in command.lines:
        assert list(line)[:9] == [*promised, "pids"]
        assert line["simulated"]
        assert line["permit"] == (line["state"] in ("clear", "warning"))
    assert command.lines[0]["frame"] is None
    times_s = [line["time_s"] for line in command.lines]
    assert times_s == sorted(times_s)


@posix
@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL", "SIGSTOP"])
def test_the_relay_drops_with_the_monitor_even_if_nobody_reads_it(tmp_path, name):
    with Relay() as relay:
        config = write_config(
            tmp_path, PRESS + relay.toml(permit=1, heartbeat=2), reset="auto", **PATIENT
        )
        arguments = config, "-i", "sim:empty", "--cpu", "--drive-outputs"
        with Command(tmp_path, *arguments, read=False) as command:
            relay.wait_for(1, True)
            family = command.process.children(recursive=True)
            command.process.send_signal(getattr(signal, name))
            relay.wait_for(1, False)
            relay.wait_for(2, False)
            if name == "SIGTERM":
                assert command.finish() == 0
        eventually(lambda: all(map(is_gone, family)))
        assert not relay.is_on(1)


def test_a_reader_that_goes_away_is_an_error(tmp_path, capfd):
    config = write_config(tmp_path, reset="auto", **PATIENT)
    with Command(tmp_path, config, "-i", "sim:empty", "--cpu", read=False) as command:
        assert command.process.stdout.readline()
        command.process.stdout.close()
        assert command.finish() == 1
    assert "its output is closed" in capfd.readouterr().err


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can shrink a pipe")
def test_a_reader_that_stalls_gets_no_backlog_of_permits(tmp_path):
    config = write_config(tmp_path, reset="auto", **PATIENT)
    with Command(tmp_path, config, "-i", "sim:empty", "--cpu", read=False) as command:
        lines = map(json.loads, command.process.stdout)
        next(line for line in lines if line["permit"])
        time.sleep(4)
        stale_before_s = time.time() - 1
        old = itertools.takewhile(lambda line: line["unix_time_s"] < stale_before_s, lines)
        assert sum(line["permit"] for line in old) < 15  # what the pipe itself held


def test_a_recipe_has_its_own_zones_and_scene_and_is_journalled(tmp_path, capsys):
    config = write_config(tmp_path, reset="auto", **PATIENT)
    arguments = [str(config), "-i", "sim:empty", "--cpu", "--recipe", "die B"]
    assert main(["teach", *arguments]) == 2
    recipe = Path(re.search("write its zones to (.*)[.]", capsys.readouterr().err)[1])
    recipe.write_text(PRESS.replace("press", "wide die"))
    assert main(["teach", *arguments, "--frames", "20"]) == 0
    with Command(tmp_path, *arguments) as command:
        command.wait_for(permit=True, recipe="die B", zones={"wide die": "clear"})
        recipe.write_text(PRESS)
        command.wait_for(permit=True, notices=["files_changed"], zones={"wide die": "clear"})
    assert "die B" in str(read_events(config.with_suffix(".journal.sqlite")))


def test_the_recipe_that_the_window_chose_is_guarded_without_the_window_too(tmp_path, recording):
    config = write_config(
        tmp_path, HANDS_ONLY + "[window]\nrecipe = 'B'", False, accept=["hands_only"]
    )
    recipe_path(config, "B").write_text(HANDS_ONLY.replace("press", "wide die"))
    for flags, zone in (([], "wide die"), (["--recipe", ""], "press")):
        with Command(tmp_path, config, "-i", recording, "--seconds", 0.1, *flags) as command:
            assert command.finish() == 0
            assert list(command.lines[-1]["zones"]) == [zone]
    with Monitor(config, str(recording)) as monitor:
        assert monitor.status.recipe == "B"
    recipe_path(config, "B").unlink()
    with pytest.raises(ConfigError, match="no recipe 'B'"):
        Monitor(config, str(recording))


def test_a_replay_always_gives_the_same_lines_and_events(tmp_path, recording):
    """luxonis/oak-examples#451: a recording with depth replays to identical events."""
    runs = []
    for folder in (tmp_path / "first", tmp_path / "second"):
        folder.mkdir()
        config, statuses = write_config(folder, reset="auto", clear_ms=90), []
        Monitor(config, str(recording), on_status=statuses.append).run()
        events = read_events(config.with_suffix(".journal.sqlite"))
        assert all(event.replay and event.simulated for event in events)
        runs.append(
            [(s.frame, s.time_s, s.state, s.causes, s.nearest_mm) for s in statuses]
            + [replace(event, at=None, clip=bool(event.clip)) for event in events]
        )
    assert runs[0] == runs[1]
    assert [status.frame for status in statuses] == list(range(20))
    assert changes(s.state for s in statuses) == ["await_reset", "clear", "stop", "clear"]
    assert next(status.frame for status in statuses if status.state == "stop") == 8


def test_a_listener_can_reset_and_its_error_ends_the_run(tmp_path, recording):
    def listen(status):
        monitor.reset()
        if status.state == "stop":
            raise KeyError(status.frame)
        permits.append(status.permit)

    permits, monitor = [], Monitor(write_config(tmp_path), str(recording), on_status=listen)
    with pytest.raises(KeyError, match="8"):
        monitor.run()
    assert permits == [False] + [True] * 7


def test_hands_come_and_go_on_a_real_clip(tmp_path, data):
    zone = "[[zones]]\nname = '上'\ndetect = 'hands'\npolygon = [[0,0],[1,0],[1,0.5],[0,0.5]]"
    config = write_config(tmp_path, zone, taught=False, reset="auto", accept=["hands_only"])
    clip = data / "video" / "intel" / "bottle-detection.mp4"
    with Command(tmp_path, config, "-i", clip, "--seconds", 8) as command:
        assert command.finish() == 0
    states = changes(line["state"] for line in command.lines)
    assert states == ["await_reset", "clear", "stop", "clear"]
    assert [line["frame"] for line in command.lines] == list(range(len(command.lines)))


def test_a_source_that_does_not_fit_is_refused_in_one_line(tmp_path, capfd):
    small = open_scene("empty", (640, 360)).render(0).frame()
    for message, frame in [("640x360", small), ("needs depth", replace(small, depth_mm=None))]:
        source = record(tmp_path / f"{message}.mcap", [frame])
        arguments = [str(write_config(tmp_path)), "-i", str(source), "--headless"]
        assert main(["monitor", *arguments, "--log-file", str(tmp_path / "log")]) == 2
        printed = capfd.readouterr()
        assert not printed.out and printed.err.count("\n") == 1 and message in printed.err


def test_a_reset_that_nobody_can_give_is_pointed_out_once(tmp_path, recording, caplog):
    arguments = [str(write_config(tmp_path)), "-i", str(recording), "--seconds", "0.1"]
    assert main(["monitor", *arguments, "--headless", "--log-file", str(tmp_path / "log")]) == 0
    assert caplog.text.count("nothing can give the permit") == 1


def test_the_windows_process_shows_resets_and_is_missed_when_it_stops(tmp_path):
    statuses, settings = [], CameraSettings(source="sim:empty", mode="cpu")
    config = write_config(tmp_path, **PATIENT)
    with MonitorProcess(config, settings, on_status=statuses.append) as monitor:
        assert eventually(monitor.take_view).frame.depth_mm.any()
        eventually(lambda: monitor.status.permit or monitor.reset())
        process = psutil.Process(monitor.pid)
        family = process.children(recursive=True)
        process.suspend()
        eventually(lambda: monitor.status.causes == ("stopped",))
        process.resume()
        eventually(lambda: monitor.status.causes == ("restart_interlock",))
        process.kill()
        assert "ended" in str(eventually(lambda: not monitor.running and monitor.error))
    assert any(status.permit for status in statuses)
    eventually(lambda: all(map(is_gone, family)))


def test_the_windows_process_passes_on_a_refusal(tmp_path):
    with MonitorProcess(write_config(tmp_path, ""), CameraSettings(source="sim:empty")) as monitor:
        assert isinstance(eventually(lambda: monitor.error), ConfigError)
        assert not monitor.status.permit
