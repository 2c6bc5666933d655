"""`handtracker track`, and what all commands share, as a shell sees them."""

import csv
import json
import os
import shutil
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest

from handtracker import InputError, stream
from handtracker.cameras.watchdog import streaming
from handtracker.cli.main import COMMANDS, main
from tests.support.media import (
    OPEN_HAND_S,
    pattern,
    read_all,
    scene_frames,
    write_clip,
    write_hand_clip,
    write_photo,
    write_rgbd,
)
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
    assert first == {
        "frame": 0,
        "time_s": 0,
        "size_px": [768, 432],
        "mode": "cpu",
        "simulated": False,
    }
    assert (hand["id"], hand["handedness"], hand["gesture"]) == (1, "right", "FIVE")
    assert (len(hand["landmarks"]), len(hand["xyz_mm"]), hand["xyz_from"]) == (21, 21, "size")


@pytest.fixture
def album(photo, tmp_path, monkeypatch):
    """The current folder has "album", with two photos of a hand, one without, and a clip."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "album" / "day 2").mkdir(parents=True)
    for name in ("手10.png", "手2.PNG", "._手2.png"):
        shutil.copy(photo, tmp_path / "album" / name)
    write_photo(tmp_path / "album" / "none.jpg", pattern())
    write_hand_clip(tmp_path / "album" / "day 2" / "wave.avi", empty=1, with_hand=3)
    (tmp_path / "album" / "notes.txt").write_text("no picture")
    return tmp_path / "album"


def printed_frames(capsys):
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


def test_a_folder_becomes_a_table_and_annotated_copies_in_one_pass(album, capsys):
    for _ in range(2):  # the second run must not track what the first one drew
        assert main(["track", "album", "--csv", "hands.csv", "-o", "album/drawn"]) == 0
        frames = printed_frames(capsys)
    with (album.parent / "hands.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    hands = [hand for frame in frames for hand in frame["hands"]]
    assert (len(frames), len(hands)) == (7, len(rows))
    assert [row["source"][6:] for row in rows[-2:]] == ["手2.PNG", "手10.png"]
    assert (rows[0]["frame"], rows[0]["time_s"], rows[0]["gesture"]) == ("1", "0.04", "FIVE")
    for row, hand in zip(rows, hands, strict=True):
        assert float(row["index_tip_y_px"]) == hand["landmarks"][8][1]
        assert float(row["pinky_tip_z_mm"]) == hand["xyz_mm"][20][2]
    assert len(read_all(album / "drawn" / "day 2" / "wave.mp4")) == 4
    [drawn], [original] = read_all(album / "drawn" / "手2.PNG"), read_all(album / "手2.PNG")
    x, y = map(int, hands[-1]["landmarks"][8])
    assert not np.array_equal(drawn.image[y, x], original.image[y, x])


def test_patterns_are_expanded_and_an_rgbd_folder_stays_one_source(album, capsys):
    write_rgbd(album / "depth")
    assert main(["track", "album/手1*", "album/*.gif", "**/*.jpg", "album/dep*"]) == 2
    printed = capsys.readouterr()
    assert "album/*.gif has no photos" in printed.err
    names = [json.loads(line)["source"][6:] for line in printed.out.splitlines()]
    assert names == ["手10.png", "none.jpg", "depth", "depth"]


@pytest.mark.parametrize(
    "arguments",
    [
        "album -o album",
        "album/none.jpg -o album",
        "album/none.jpg -o album/none.jpg",
        "album -o one.jpg",
        "--csv album/none.jpg album/手10.png",
        "album/absent.jpg --csv album/earlier.csv",
    ],
)
def test_no_input_or_earlier_table_is_lost_to_a_slip(album, arguments):
    def contents():
        return {path: path.read_bytes() for path in album.parent.rglob("*.*")}

    (album / "earlier.csv").write_text("results")
    before = contents()
    assert main(["track", *arguments.split()]) == 2
    assert contents() == before


def test_min_score_is_a_flag(photo, capsys):
    assert main(["track", str(photo), "--min-score", "1"]) == 0
    assert printed_frames(capsys)[0]["hands"] == []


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
