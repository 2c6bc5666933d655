import errno
import shutil
import threading
import zlib
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import zstandard
from google.protobuf import descriptor_pb2, message_factory
from mcap.reader import make_reader
from mcap.writer import CompressionType, Writer

from handtracker.cameras.sources import open_source
from handtracker.cameras.sources.recording import Recorder, camera_of, seek
from handtracker.errors import InputError
from handtracker.frames import Frame, Intrinsics
from handtracker.simulation.scenes import open_scene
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


def through_yuv(picture):
    """As an OAK delivers it."""
    return cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420), cv2.COLOR_YUV2BGR_I420)


@pytest.mark.parametrize("size", [(1, 1), (2, 2), (7, 5), (130, 66), (64, 200)])
@pytest.mark.parametrize("spread", [5, 300], ids=["grey", "saturated"])
def test_colour_of_any_size_and_origin_is_exact(path, size, spread):
    values = np.random.default_rng(0).normal(128, spread, (*size[::-1], 3))
    pictures = [plain := values.clip(0, 255).astype(np.uint8), plain[::-1, ::-1]]
    if size[0] % 2 == 0:
        pictures += [through_yuv(plain), through_yuv(plain)]
        pictures[-1][-1, -1] = 255, 0, 255
    frames = [Frame(i, i, 0.0, size, picture) for i, picture in enumerate(pictures)]
    assert list(map(content, read_all(write_recording(path, frames)))) == list(map(content, frames))


def test_an_oaks_frame_takes_half_the_room_that_format_1_took(path):
    frame = open_scene("bench").render(7.0).frame(0)
    frame = replace(frame, image=through_yuv(frame.image))
    steps = [np.diff(each, axis=0).tobytes() for each in (frame.image, frame.depth_mm)]
    before = sum(len(zstandard.compress(each, 1)) for each in steps)
    assert write_recording(path, [frame]).stat().st_size <= before / 2


def test_a_compact_recording_has_exact_depth_and_names_its_camera(path):
    frame = read_all(FIXTURE)[0]
    with closing(Recorder(path, 30, camera="左", exact=False)) as recorder:
        recorder.add(frame)
    (replayed,) = read_all(path)
    assert np.array_equal(replayed.depth_mm, frame.depth_mm)
    assert 0 < cv2.absdiff(replayed.image, frame.image).mean() < 10
    assert camera_of(path) == "左"


def test_a_viewer_finds_picture_depth_and_lens_by_the_files_own_schemas(path):
    seen = {}
    with write_recording(path, FRAMES).open("rb") as file:
        reader = make_reader(file, validate_crcs=True)
        assert len(reader.get_summary().chunk_indexes) == 4
        for schema, channel, message in reader.iter_messages():
            assert schema.encoding == channel.message_encoding == "protobuf"
            files = descriptor_pb2.FileDescriptorSet.FromString(schema.data).file
            kind = message_factory.GetMessages(files)[schema.name]
            seen[channel.topic, schema.name] = kind.FromString(message.data)
    colour = seen["/color/image", "foxglove.CompressedImage"]
    assert colour.format == "jpeg"
    assert cv2.imdecode(np.frombuffer(colour.data, np.uint8), 1).shape == (16, 24, 3)
    depth = seen["/depth/image", "foxglove.RawImage"]
    assert (depth.encoding, depth.width, depth.height, depth.step) == ("16UC1", 12, 8, 24)
    assert depth.data == FRAMES[-1].depth_mm.tobytes()
    lens = seen["/depth/calibration", "foxglove.CameraCalibration"]
    assert (lens.width, lens.K[0], len(lens.P), lens.frame_id) == (12, 15.05, 12, depth.frame_id)
    assert depth.timestamp.ToNanoseconds() == message.log_time


def rewritten(source, target, with_metadata, **options):
    with source.open("rb") as old, target.open("wb") as new:
        reader, writer, channels = make_reader(old), Writer(new, **options), {}
        writer.start()
        for record in reader.iter_metadata() if with_metadata else ():
            writer.add_metadata(record.name, record.metadata)
        old.seek(0)
        for schema, channel, message in make_reader(old).iter_messages():
            if channel.id not in channels:
                known = schema and writer.register_schema(schema.name, schema.encoding, schema.data)
                names = channel.topic, channel.message_encoding
                channels[channel.id] = writer.register_channel(*names, known or 0)
            writer.add_message(channels[channel.id], message.log_time, message.data, 0)
        writer.finish()
    return target


@pytest.mark.parametrize("with_metadata", [True, False])
@pytest.mark.parametrize(
    "options", [{}, {"chunk_size": 1, "compression": CompressionType.LZ4}, {"use_chunking": False}]
)
def test_a_copy_by_the_mcap_library_plays_and_seeks(path, with_metadata, options):
    for original in (write_recording(path, FRAMES), FIXTURE):
        frames = read_all(original)
        copy = rewritten(original, path.with_name("copy.mcap"), with_metadata, **options)
        assert list(map(content, read_all(copy))) == list(map(content, frames))
        with closing(open_source(copy)) as source:
            seek(source, frames[2].time_s)
            assert content(source.read())[1:] == content(frames[2])[1:]


@pytest.mark.parametrize("cut_bytes", [0, 30], ids=["whole", "without its index"])
def test_seeking_goes_to_the_first_frame_from_that_time(path, cut_bytes):
    whole = write_recording(path, FRAMES).read_bytes()
    path.write_bytes(whole[: len(whole) - cut_bytes])
    with closing(open_source(path)) as source:
        for time_s, index in [(0.05, 2), (0, 0), (1e9, 3), (1 / 29.97, 1)]:
            seek(source, time_s)
            rest = list(iter(source.read, None))
            assert list(map(content, rest)) == list(map(content, FRAMES[index:]))


@pytest.mark.parametrize("tail", [b"", bytes(3000)], ids=["crash", "power cut"])
def test_wherever_it_is_cut_the_whole_frames_before_are_kept(path, tail):
    whole = write_recording(path, FRAMES).read_bytes()
    counts = []
    for length in range(8, len(whole), 101):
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


@pytest.mark.parametrize("cut_bytes", [0, 30], ids=["whole", "without its index"])
def test_a_changed_bit_is_noticed(path, capfd, cut_bytes):
    whole = bytearray(write_recording(path, FRAMES).read_bytes())
    with path.open("rb") as file:
        whole[make_reader(file).get_summary().chunk_indexes[3].chunk_start_offset + 500] ^= 1
    path.write_bytes(whole[: len(whole) - cut_bytes])
    with pytest.raises(InputError, match="damaged at frame 3"):
        read_all(path)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("name", "expected"), [("handtracker", "version 3.*upgrade"), ("ros", "another program")]
)
def test_newer_and_foreign_files_are_refused(path, name, expected):
    with path.open("wb") as file:
        writer = Writer(file)
        writer.start()
        writer.add_metadata(name, {"version": "3"})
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


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_a_recording_of_each_version_still_opens(version):
    frames = read_all(FIXTURE.parents[1] / version / FIXTURE.name)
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


def test_the_stored_sample_of_format_2_gives_the_colours_that_it_was_made_from():
    frames = read_all(FIXTURE.parents[1] / "v2" / FIXTURE.name)
    assert [zlib.crc32(frame.image) for frame in frames] == [3682781411, 3498556404, 859467645]
