import os
import shutil
import threading
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from handtracker.cli.main import main
from handtracker.config import load_config
from handtracker.drawing.marks import GREEN, RED
from handtracker.history.clips import (
    Playback,
    clip_files,
    mark,
    new_recorder,
    new_recording_path,
    writer,
)
from handtracker.history.clips.retention import enforce_limits
from handtracker.history.journal import read_events
from handtracker.monitor import Monitor
from tests.support.children import eventually
from tests.support.clips import FPS, new_clips, run_station, seen_at
from tests.support.media import read_all, write_recording
from tests.support.monitor import GLOVE, bench, write_config

TWO = "".join(f'[[cameras]]\nname = "{name}"\nsource = "sim:empty"\n' for name in ("left", "右"))


def station(folder, tables=""):
    (path := folder / "press.toml").write_text(f"version = 1\n{tables}", encoding="utf-8")
    return path


def files_of(config, event):
    return clip_files(config.with_suffix(".journal.sqlite"), event.clip)


def numbers_in(clip):
    return [int(frame.depth_mm[0, 0]) for frame in read_all(clip)]


def test_a_clip_runs_from_5_s_before_a_stop_to_5_s_after_and_near_stops_share_one(tmp_path):
    first, second, third = run_station(config := station(tmp_path), 42, [10, 13, 30])
    assert first.clip == second.clip != third.clip
    assert numbers_in(files_of(config, first)[""]) == list(range(5 * FPS, 18 * FPS + 1))
    assert numbers_in(files_of(config, third)[""]) == list(range(25 * FPS, 35 * FPS + 1))


def test_endless_stops_are_cut_into_clips_that_each_show_their_events_whole(tmp_path):
    events = run_station(config := station(tmp_path), 80, list(range(6, 72, 4)))
    assert len({event.clip for event in events}) == 2
    for event in events:
        with closing(Playback(files_of(config, event)[""], event.time_s)) as playback:
            assert (playback.times_s[0], playback.times_s[-1]) == (-5, 5)


def test_the_mp4_shows_each_camera_at_true_speed_with_zone_and_state_drawn_in(tmp_path, capsys):
    run_station(config := station(tmp_path, TWO), 2, [1])
    assert main(["events", str(config), "--clips", str(tmp_path / "影片")]) == 0
    assert sorted(each.name for each in (tmp_path / "影片").iterdir()) == ["1.left.mp4", "1.右.mp4"]
    pictures = [frame.image for frame in read_all(tmp_path / "影片" / "1.右.mp4")]
    assert len(pictures) == pytest.approx(1.75 * 30, abs=2)
    for picture, colour in ((pictures[25], GREEN), (pictures[31], RED)):
        zone_edge, state_plate = picture[270, 286:290], picture[-5, 5]
        assert np.abs(zone_edge.astype(int) - colour).max(axis=1).min() < 45
        assert state_plate == pytest.approx(colour, abs=12)


def test_a_spoilt_clip_is_named_and_costs_no_other(tmp_path, capsys):
    first, second = run_station(config := station(tmp_path), 8, [0, 7])
    files_of(config, first)[""].write_bytes(b"")
    cut = files_of(config, second)[""]
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size // 4])  # as by a power cut
    assert main(["events", str(config), "--clips", str(tmp_path / "out")]) == 2
    assert f"{first.clip}.mcap is damaged" in capsys.readouterr().err
    assert [each.name for each in (tmp_path / "out").iterdir()] == ["3.mp4"]


def test_a_dead_camera_gets_one_clip_that_goes_on_without_pictures(tmp_path):
    names = []
    with closing(new_clips(station(tmp_path))) as clips:
        for time_s in np.arange(30 * FPS) / FPS:
            status, _ = seen_at(time_s, ("camera_failed:silent",) * int(time_s >= 6), "fault")
            clips.add(status, {"": seen_at(min(time_s, 6))[1]}, wait=True)
            if time_s in (6, 9, 20):
                names.append(clips.keep(status))
    assert names == [names[0], names[0], ""]
    (clip,) = (tmp_path / "press.clips").iterdir()
    with closing(Playback(clip, 6)) as playback:
        assert playback.times_s[-1] == 5
        live, stale = (playback.picture(playback.index_at(time_s))[100, 100] for time_s in (0, 4))
    assert stale == pytest.approx(live / 2, abs=1)


def test_many_causes_do_not_run_off_the_picture(tmp_path):
    status, view = seen_at(0, tuple(f"intrusion:zone {n}" for n in range(9)), "stop")
    with closing(new_clips(station(tmp_path))) as clips:
        clips.add(status, {"": view}, wait=True)
        clips.keep(status)
    (clip,) = (tmp_path / "press.clips").iterdir()
    with closing(Playback(clip, 0)) as playback:
        lettered = (playback.picture(0)[-60:-30] > 200).all(axis=2).any(axis=0)
    assert lettered[600:].any() and not lettered[-10:].any()


@pytest.mark.parametrize("key", ["snapshots", "clips"])
def test_no_clip_is_kept_if_the_config_says_so(tmp_path, key):
    (event,) = run_station(station(tmp_path, f"[journal]\n{key} = false"), 3, [1])
    assert not event.clip and not (tmp_path / "press.clips").exists()


def test_the_oldest_go_first_but_never_a_marked_one_or_a_strangers_file(tmp_path, capsys):
    events = run_station(config := station(tmp_path), 50, [6, 18, 30, 42])
    clips = [files_of(config, event)[""] for event in events]
    folder = clips[0].parent
    strangers = [folder / name for name in ("notes.txt", "2020-01-01_000000_aaaa.mcap", "a.mcap")]
    strangers[0].write_text("mine")
    shutil.copy(clips[0], strangers[1])
    write_recording(strangers[2], [seen_at(0)[1].frame])
    for days, path in zip((9, 8, 7, 6, 99, 99, 99), (*clips, *strangers), strict=True):
        os.utime(path, (time.time() - days * 86_400,) * 2)
    assert main(["events", str(config), "--keep", "1"]) == 0

    def left_with(limit):
        new_clips(station(tmp_path, f"[journal]\n{limit}")).close()
        assert all(path.exists() for path in strangers)
        return [path.exists() for path in clips]

    assert left_with(f"clips_mb = {2.5 * clips[0].stat().st_size / 1e6}") == [1, 0, 1, 1]
    assert left_with("clips_mb = 0.001") == [1, 0, 0, 1]
    assert left_with("clip_days = 5") == [1, 0, 0, 0]
    assert main(["events", str(config), "--release", "1"]) == 0
    assert left_with("clip_days = 5") == [0, 0, 0, 0]
    assert main(["events", str(config), "--keep", "1"]) == 2


def test_on_a_full_disk_the_oldest_unmarked_clip_gives_way_to_a_new_one(tmp_path, monkeypatch):
    events = run_station(config := station(tmp_path), 38, [6, 18, 30])
    clips = [files_of(config, event)[""] for event in events]
    for days, path in zip((3, 2, 1), clips, strict=True):
        os.utime(path, (time.time() - days * 86_400,) * 2)
    mark(clips[0], True)

    def disk_usage(_):
        return SimpleNamespace(free=0 if all(map(Path.exists, clips)) else 1e9)

    monkeypatch.setattr(shutil, "disk_usage", disk_usage)
    (event,) = run_station(config, 3, [2])
    assert [path.exists() for path in clips] == [True, False, True]
    assert len(numbers_in(files_of(config, event)[""])) == 3 * FPS


def test_a_rehearsal_never_pushes_out_a_real_clip(tmp_path, monkeypatch):
    config = station(tmp_path, "[journal]\nclips_mb = 0.001")
    (event,) = run_station(config, 3, [2])
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=4e8))
    run_station(config, 15, [2, 14], real=False)
    enforce_limits(config, load_config(config))
    assert [*(tmp_path / "press.clips").iterdir()] == [files_of(config, event)[""]]


def test_only_the_windows_own_recordings_have_limits(tmp_path):
    config = station(tmp_path, "[journal]\nrecordings_mb = 0.01\nrecording_days = 1")
    (own := new_recording_path(config)).parent.mkdir()
    paths = own, own.with_name("2020-01-01_000000.mcap"), own.with_name("chosen.mcap")
    recorders = [new_recorder(config, load_config(config), path, FPS, "") for path in paths]
    for recorder in recorders:
        for index in range(40):
            recorder.add(seen_at(index)[1].frame, wait=True)
        recorder.close()
        os.utime(recorder.path, (0, 0))
    assert "recordings_mb" in str(recorders[0].error) and 0 < len(read_all(own)) < 40
    assert len(read_all(paths[2])) == 40
    mark(paths[1], True)
    new_clips(config).close()
    assert [path.exists() for path in paths] == [False, True, True]


def test_a_stuck_disk_or_encoder_holds_nobody_up_and_fills_no_memory(tmp_path, monkeypatch):
    goes_on, encode = threading.Event(), cv2.imencode
    monkeypatch.setattr(writer, "MAX_WAITING_BYTES_A_CAMERA", 10_000)
    monkeypatch.setattr(
        shutil, "disk_usage", lambda _: goes_on.wait() and SimpleNamespace(free=1e12)
    )
    for stuck_encoder in (False, True):
        goes_on.clear()
        if stuck_encoder:
            monkeypatch.undo()
            monkeypatch.setattr(cv2, "imencode", lambda *args: goes_on.wait() and encode(*args))
        (folder := tmp_path / str(stuck_encoder)).mkdir()
        with closing(new_clips(station(folder))) as clips:
            for index in range(100):
                status, view = seen_at(index / FPS, ("intrusion:press",) * (index >= 50))
                clips.add(status, {"": view})
                if index == 50:
                    clips.keep(status)
                time.sleep(0.001)
            assert eventually(lambda clips=clips: clips.troubled)
            goes_on.set()
        (clip,) = (folder / "press.clips").iterdir()
        assert 0 < len(numbers_in(clip)) < 10 * FPS
        assert 50 in numbers_in(clip) or not stuck_encoder


def test_a_full_disk_is_told_and_leaves_no_empty_clip(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    with closing(new_clips(station(tmp_path))) as clips:
        status, view = seen_at(0, ("intrusion:press",))
        clips.add(status, {"": view})
        clips.keep(status)
    assert clips.troubled and not list((tmp_path / "press.clips").iterdir())


def test_the_monitor_keeps_a_clip_whose_replay_stops_at_the_same_frame(tmp_path):
    config = write_config(tmp_path, reset="auto", clear_ms=100)
    frames = [bench().render(i / 30, [GLOVE] * (7 <= i < 9)).frame(i) for i in range(10)]

    def judge(path):
        statuses = []
        Monitor(config, str(path), on_status=statuses.append).run()
        return [(s.state, s.causes, s.nearest_mm) for s in statuses if s.frame is not None]

    decisions = judge(write_recording(tmp_path / "shift.mcap", frames))
    journal = config.with_suffix(".journal.sqlite")
    (stop,) = [event for event in read_events(journal) if event.clip]
    assert (stop.state, stop.frame) == ("stop", 7)
    assert judge(clip_files(journal, stop.clip)[""]) == decisions


def age(*paths):
    for path in paths:
        os.utime(path, (0, 0))


def test_clips_and_recordings_from_another_station_of_the_same_name_stay(tmp_path):
    configs, files = [], []
    for name in ("here", "there"):
        (tmp_path / name).mkdir()
        configs.append(config := station(tmp_path / name))
        (event,) = run_station(config, 2, [1])
        recording = new_recording_path(config).with_name(f"2020-01-01_00000{len(files)}.mcap")
        recording.parent.mkdir()
        with closing(new_recorder(config, load_config(config), recording, FPS, "")) as recorder:
            recorder.add(seen_at(0)[1].frame, wait=True)
        files.append([files_of(config, event)[""], recording])
    for folder in ("press.clips", "press.recordings"):
        there, here = (tmp_path / name / folder for name in ("there", "here"))
        shutil.copytree(there, here, dirs_exist_ok=True)
    age(*(tmp_path / "here").rglob("*.mcap"))
    enforce_limits(configs[0], load_config(configs[0]))
    left = {path.name for path in (tmp_path / "here").rglob("*.mcap")}
    assert left == {path.name for path in files[1]}


def test_clips_from_before_the_register_expire_if_the_journal_names_them(tmp_path):
    (event,) = run_station(config := station(tmp_path), 2, [1])
    own = files_of(config, event)[""]
    copied = Path(shutil.copy(own, own.with_name("2020-01-01_000000_aaaa.mcap")))
    shutil.rmtree(tmp_path / ".press.clips.own")
    age(own, copied)
    enforce_limits(config, load_config(config))
    assert (own.exists(), copied.exists()) == (False, True)


@pytest.mark.parametrize("limit", ["clips_mb", "disk"])
def test_faults_never_push_out_the_clip_of_an_intrusion(tmp_path, monkeypatch, limit):
    config = station(tmp_path)
    events = run_station(config, 26, [1, 14], faults={13: "glare", 25: "too_dark"})
    first, shared, _, fault = (files_of(config, event)[""] for event in events)
    if limit == "disk":
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=4e8))
    else:
        needed_mb = (first.stat().st_size + shared.stat().st_size) / 1e6
        station(tmp_path, f"[journal]\nclips_mb = {1.01 * needed_mb}")
    run_station(config, 14, [], faults={1: "glare", 13: "too_dark"})
    assert (first.exists(), shared.exists(), fault.exists()) == (True, True, False)


def test_a_fault_that_comes_and_goes_gets_one_clip(tmp_path):
    faults = dict.fromkeys(range(1, 60, 4), "glare")
    events = run_station(station(tmp_path), 62, [59], faults=faults)
    assert len([*(tmp_path / "press.clips").iterdir()]) == 2
    assert events[0].clip and events[-1].clip and not events[5].clip
