import errno
import shutil
import threading
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from mcap.reader import make_reader
from mcap.writer import Writer

from handtracker.errors import InputError
from handtracker.frames import Frame, Intrinsics
from handtracker.sources import open_source
from handtracker.sources.recording import Recorder
from tests.support.media import read_all, write_recording
from tests.support.stations import Table

FIXTURE = Path(__file__).parents[1] / "fixtures" / "v1" / "recording.mcap"
LENS = Intrinsics(30.1, 30.2, 1 / 3, 8.5, 24, 16)


def noise(index):
    random = np.random.default_rng(index)
    image = random.integers(0, 256, (16, 24, 3), np.uint8)
    depth_mm = random.integers(0, 65536, (8, 12), np.uint16)
    return Frame(index, index / 29.97, 0.0, (24, 16), image, depth_mm, LENS, simulated=True)


def content(frame):
    pixels = [None if each is None else each.tobytes() for each in (frame.image, frame.depth_mm)]
    return frame.index, frame.time_s, frame.size_px, frame.intrinsics, frame.simulated, *pixels


FRAMES = [noise(index) for index in range(4)]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "錄影.mcap"


def test_replay_gives_back_every_bit(path):
    """Recording depth crashes in luxonis/oak-examples#451."""
    write_recording(path, FRAMES, fps=29.97)
    assert list(map(content, read_all(path))) == list(map(content, FRAMES))
    with closing(open_source(path)) as source:
        info = source.info
    assert (info.live, info.fps, info.frame_count) == (False, 29.97, 4)
    assert (info.has_depth, info.simulated, info.warnings) == (True, True, ())


def test_frames_may_lack_picture_depth_or_lens(path):
    frames = [
        replace(FRAMES[0], depth_mm=None, intrinsics=None, simulated=False),
        replace(FRAMES[1], image=None, simulated=False),
    ]
    assert list(map(content, read_all(write_recording(path, frames)))) == list(map(content, frames))


def test_a_recording_begun_midway_starts_at_zero_and_keeps_its_gaps(path):
    frames = [replace(FRAMES[0], index=index, time_s=index / 4) for index in (400, 401, 405)]
    replayed = read_all(write_recording(path, frames))
    assert [(frame.index, frame.time_s) for frame in replayed] == [(0, 0), (1, 0.25), (2, 1.25)]


def test_other_programs_can_read_it(path):
    with write_recording(path, FRAMES).open("rb") as file:
        topics = [channel.topic for _, channel, _ in make_reader(file).iter_messages()]
    assert topics == ["/color", "/depth", "/frame"] * 4


@pytest.mark.parametrize("tail", [b"", bytes(3000)], ids=["crash", "power cut"])
def test_wherever_it_is_cut_the_whole_frames_before_are_kept(path, tail):
    whole = write_recording(path, FRAMES).read_bytes()
    counts = []
    for length in range(8, len(whole), 53):
        path.write_bytes(whole[:length] + tail)
        try:
            frames = read_all(path)
        except InputError as error:
            assert "no whole frame" in str(error)
            frames = []
        assert list(map(content, frames)) == list(map(content, FRAMES[: len(frames)]))
        counts.append(len(frames))
    assert counts == sorted(counts)
    assert set(counts) == {0, 1, 2, 3, 4}
    with closing(open_source(path)) as source:
        assert "cut off" in source.info.warnings[0]


def test_a_changed_bit_is_noticed(path, capfd):
    whole = bytearray(write_recording(path, FRAMES).read_bytes())
    whole[whole.rindex(b'{"time_s":0.1') - 80] ^= 1
    path.write_bytes(whole)
    with pytest.raises(InputError, match="damaged at frame 3"):
        read_all(path)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("name", "expected"), [("handtracker", "version 2.*upgrade"), ("ros", "another program")]
)
def test_newer_and_foreign_files_are_refused(path, name, expected):
    with path.open("wb") as file:
        writer = Writer(file)
        writer.start()
        writer.add_metadata(name, {"version": "2"})
        writer.finish()
    with pytest.raises(InputError, match=expected):
        open_source(path)


def test_an_existing_file_is_kept(path):
    path.write_bytes(b"precious")
    with closing(Recorder(path, 30)) as recorder:
        for frame in FRAMES * 20:
            recorder.add(frame, wait=True)
    assert "exists" in str(recorder.error)
    assert path.read_bytes() == b"precious"


def test_a_stalled_disk_costs_frames_but_holds_nobody_up(path, monkeypatch):
    disk_answers = threading.Event()
    usage = SimpleNamespace(free=10**12)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: disk_answers.wait() and usage)
    recorder = Recorder(path, 30, backlog_frames=3)
    for frame in FRAMES * 5:
        recorder.add(frame)
    recorder.stop()
    assert (recorder.written, recorder.dropped) == (0, 17)
    disk_answers.set()
    recorder.close()
    assert len(read_all(path)) == 3


@pytest.mark.parametrize("reason", ["nearly full", "No space left"])
def test_a_full_disk_ends_the_recording_and_keeps_what_it_has(path, monkeypatch, reason):
    def usage(_):
        if recorder.written == 2 and reason == "No space left":
            raise OSError(errno.ENOSPC, reason)
        return SimpleNamespace(free=10**12 if recorder.written < 2 else 1000)

    monkeypatch.setattr(shutil, "disk_usage", usage)
    with closing(Recorder(path, 30, backlog_frames=2)) as recorder:
        for frame in FRAMES * 5:
            recorder.add(frame, wait=True)
    assert reason in str(recorder.error)
    assert len(read_all(path)) == 2


def test_a_recording_of_version_1_still_opens():
    frames = read_all(FIXTURE)
    assert [frame.time_s for frame in frames] == [0, 4, 8]
    for frame in frames:
        assert frame.simulated
        assert frame.image.shape == (90, 160, 3)
        assert (frame.intrinsics.width, frame.intrinsics.cx) == (160, pytest.approx(80, abs=2))
        assert np.median(frame.depth_mm) == pytest.approx(1000, abs=30)
    middles_mm = [np.median(frame.depth_mm[20:25, 38:43]) for frame in frames]
    assert middles_mm[2] < middles_mm[0] - 30  # the hand has come in


def test_overwriting_on_a_full_disk_keeps_the_old_recording(tmp_path, monkeypatch):
    (path := tmp_path / "old.mcap").write_bytes(b"precious")
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=1000))
    recorder = Recorder(path, 30, overwrite=True)
    recorder.add(Table().frame())
    recorder.close()
    assert "nearly full" in str(recorder.error)
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"precious"]
