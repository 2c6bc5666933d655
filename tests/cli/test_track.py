"""`handtracker track`, and what all commands share, as a shell sees them."""

import json
import os
import subprocess
import sys
from contextlib import suppress

import pytest

from handtracker import InputError, stream
from handtracker.cameras.watchdog import streaming
from handtracker.cli.main import COMMANDS, main
from tests.support.media import OPEN_HAND_S, pattern, scene_frames, write_clip, write_photo
from tests.support.programs import TIMEOUT_S, environment, run_python

TRACK = (sys.executable, "-m", "handtracker", "track")
posix = pytest.mark.skipif(sys.platform == "win32", reason="it needs POSIX pipes and terminals")


@pytest.fixture(scope="module")
def photo(tmp_path_factory):
    [frame] = scene_frames([OPEN_HAND_S])
    return write_photo(tmp_path_factory.mktemp("track") / "右手.PNG", frame.image)


def test_a_bad_source_gets_one_line_and_the_others_are_tracked_afresh(photo, tmp_path, capsys):
    (empty := tmp_path / "empty.jpg").touch()
    assert main(["track", str(photo), str(empty), str(photo)]) == 2
    printed = capsys.readouterr()
    assert printed.err == f"handtracker: {empty} is empty: copy or record it again.\n"
    first, second = map(json.loads, printed.out.splitlines())
    assert first == second
    [hand] = first.pop("hands")
    assert first.pop("source") == str(photo)
    assert first == {"frame": 0, "time_s": 0, "mode": "cpu", "simulated": False}
    assert (hand["id"], hand["handedness"], hand["gesture"]) == (1, "right", "FIVE")
    assert (len(hand["landmarks"]), len(hand["xyz_mm"]), hand["xyz_from"]) == (21, 21, "size")


def test_a_blob_takes_a_file_to_the_oak(photo, monkeypatch):
    modes = []

    def tracked_frames(settings, *_):
        modes.append(settings.mode)
        yield from ()

    monkeypatch.setattr(streaming, "tracked_frames", tracked_frames)
    assert main(["track", str(photo), "rgb_laconic", "--lm_model", "mine.blob"]) == 0
    assert modes == ["host", None]


@pytest.mark.parametrize("flags", ["--frames 0", "--nonsense", "-e --cpu", "-r 4k", "-t -1"])
def test_bad_usage_gets_one_line(flags, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["track", "a.jpg", *flags.split()])
    [line] = capsys.readouterr().err.splitlines()
    assert flags.split()[0] in line


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_loads_and_has_help(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert capsys.readouterr().out.startswith(f"usage: handtracker {command}")


@pytest.mark.parametrize("options", [{"mode": "gpu"}, {"poses": {"": "01100"}}])
def test_a_bad_setting_is_refused_before_anything_opens(options):
    with pytest.raises(InputError, match=r"choose|give"):
        stream("sim:empty", **options)


def test_a_bad_setting_is_told_once_for_all_sources(capsys):
    assert main(["track", "a.jpg", "b.jpg", "--max-hands", "9"]) == 2
    assert capsys.readouterr().err == "handtracker: max_hands is 9: choose 1 to 8.\n"


def test_a_chinese_clip_opens_in_an_ascii_locale(tmp_path):
    clip = write_clip(tmp_path / "沖床.avi", [pattern()])
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    result = run_python(*TRACK[1:], clip, **locale)
    assert (result.returncode, result.stderr) == (0, "")
    assert json.loads(result.stdout)["source"] == str(clip)


def test_a_name_that_the_terminal_cannot_show_stops_nothing(photo):
    flags = "-i", photo, "--headless", "-g", "--pose", "停=11111"
    result = run_python("-m", "handtracker", "demo", *flags, PYTHONIOENCODING="cp1252")
    assert (result.returncode, result.stderr) == (0, "")
    assert "right  ?" in result.stdout


@posix
def test_it_ends_quietly_when_its_reader_goes(photo):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*TRACK, *[photo] * 500], **pipes) as track:
        assert json.loads(track.stdout.readline())["source"] == str(photo)
        track.stdout.close()
        assert (track.stderr.read(), track.wait(TIMEOUT_S)) == (b"", 0)


@posix
def test_a_terminal_gets_a_progress_bar_and_the_lines_stay_clean(tmp_path):
    write_clip(tmp_path / "[red].avi", [pattern()] * 3)
    screen, terminal = os.openpty()
    options = {"stdout": subprocess.PIPE, "stderr": terminal, "env": environment(TERM="xterm")}
    with subprocess.Popen([*TRACK, "[red].avi"], cwd=tmp_path, **options) as track:
        os.close(terminal)
        shown = b""
        with os.fdopen(screen, "rb", 0) as output, suppress(OSError):  # how a terminal ends
            while more := output.read(4096):
                shown += more
        assert [json.loads(line)["frame"] for line in track.stdout] == [0, 1, 2]
    assert b"[red].avi" in shown
    assert b"3/3" in shown
