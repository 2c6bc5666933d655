import signal
import subprocess
import sys

import numpy as np
import pytest

import handtracker
from handtracker.cameras.sources import open_source
from handtracker.cli.main import main
from tests.support.children import eventually
from tests.support.media import read_all, scene_frames, write_hand_clip, write_recording, write_rgbd


def test_a_simulated_scene_is_recorded_whole_and_marked(tmp_path, capsys):
    path = tmp_path / "bench.mcap"
    assert main(["record", str(path), "-i", "sim:bench", "--seconds", "0.2"]) == 0
    assert "SIMULATED" in capsys.readouterr().out
    frames = read_all(path)
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(6) / 30, abs=1e-4)
    assert all(each.simulated and each.intrinsics and each.depth_mm.any() for each in frames)


def test_a_replay_tracks_exactly_as_its_source_did(tmp_path):
    """luxonis/oak-examples#451 asks for a recording that can be replayed."""
    clip, path = write_hand_clip(tmp_path / "hand.avi"), tmp_path / "hand.mcap"
    assert main(["record", "-o", str(path), "-i", str(clip)]) == 0
    original, replayed = ([f.to_json() for f in handtracker.stream(each)] for each in (clip, path))
    assert replayed == original
    assert original[-1]["hands"]


def test_a_recording_with_dropped_frames_is_saved_at_its_true_speed(tmp_path):
    frames = scene_frames([0, 0.1, 2.0, 2.1, 3.5], (192, 108), (96, 54))
    recording, clip = write_recording(tmp_path / "a.mcap", frames), tmp_path / "a.mp4"
    assert main(["demo", "--headless", "-i", str(recording), "-o", str(clip)]) == 0
    assert read_all(clip)[-1].time_s == pytest.approx(3.5, abs=0.04)


def test_a_file_is_replaced_only_when_asked_and_never_its_own_input(tmp_path, capsys):
    path = tmp_path / "kept.mcap"
    path.write_bytes(b"precious")
    command = ["record", str(path), "-i", str(write_rgbd(tmp_path / "rgbd"))]
    assert main(command) == 2
    assert main(["record", str(path), "--overwrite", "-i", str(path)]) == 2
    assert len(capsys.readouterr().err.splitlines()) == 2
    assert path.read_bytes() == b"precious"
    assert main([*command, "--overwrite"]) == 0
    assert [frame.depth_mm[0, 0] for frame in read_all(path)] == [500, 501]


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")
@pytest.mark.parametrize("ending", ["SIGINT", "SIGKILL"])
def test_an_interrupted_recording_opens(tmp_path, ending):
    path = tmp_path / "live.mcap"
    command = [sys.executable, "-m", "handtracker", "record", path, "-i", "sim:empty"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            eventually(lambda: path.exists() and path.stat().st_size > 4_000_000)
        finally:
            process.send_signal(getattr(signal, ending))
    assert read_all(path)
    killed = ending == "SIGKILL"
    assert (process.returncode != 0, bool(open_source(path).info.warnings)) == (killed, killed)
