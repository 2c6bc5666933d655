import subprocess
import sys
import threading
import time

import numpy as np
import pytest

from handtracker.errors import CameraError, InputError, NoCameraError, SelfCheckError
from handtracker.simulation.faults import Faults
from handtracker.simulation.scenes import SCENES
from tests.support.oak import open_simulated, track

SMALL = {"source": "sim:empty", "frame_height_px": 288}


def bare(*faults, **options):
    return open_simulated(sim_faults=faults, track_hands=False, **SMALL, **options)


@pytest.mark.parametrize(
    ("kind", "words"),
    [("resource_locker", "ResourceLocker"), ("link_lost", "X_LINK_ERROR"), ("unplug", "X_LINK")],
)
def test_a_crash_strikes_at_its_time_and_not_after_a_restart(kind, words):
    with bare(f"{kind}@0.1") as camera:
        track(camera, 3)
        with pytest.raises(CameraError, match=words):
            camera.read()
    with bare(f"{kind}@0.1", skip=3) as camera:
        assert len(track(camera, 6)) == 6


def test_a_frozen_camera_repeats_its_pixels_under_new_numbers():
    with bare("frozen_frame@0.05") as camera:
        first, second, third = track(camera, 3)
    assert third.index == 2
    assert not np.array_equal(first.depth_mm, second.depth_mm)
    assert np.array_equal(second.depth_mm, third.depth_mm)
    assert np.array_equal(second.image, third.image)


def test_a_hang_outlasts_every_deadline(monkeypatch):
    monkeypatch.setattr("handtracker.cameras.oak.link.LOCK_STEP_TIMEOUT_S", 0.05)
    camera = bare("hang@0")
    camera.read()
    reader = threading.Thread(target=pytest.raises, args=(CameraError, camera.read))
    reader.start()
    reader.join(0.3)
    assert reader.is_alive()
    camera.close()
    reader.join()


def test_a_segfault_is_a_real_one():
    code = "from handtracker.simulation.oak.chip import Chip; Chip().strike('segfault')"
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, timeout=120)
    assert ended.returncode not in (0, 1)


def test_a_skipped_crop_costs_one_frame_and_no_hand():
    with open_simulated(
        "sim:crowd", mode="edge", max_hands=1, sim_faults=["skipped_crop@0.05"]
    ) as c:
        frames = track(c, 4)
        assert "skipping frame" in c.diagnostics().log_lines[0]
    assert [frame and frame.hands[0].id for frame in frames] == [1, 1, None, 1]


@pytest.mark.parametrize("mode", ["edge", "host"])
def test_garbage_is_caught_by_the_first_network_run(mode):
    faults = ["garbage_output@0.05"]
    with open_simulated(mode=mode, shortcuts=False, sim_faults=faults, **SMALL) as camera:
        track(camera, 2)
        with pytest.raises(SelfCheckError, match="nonsense"):
            track(camera, 1)


def test_the_always_faults_spare_the_modes_below_them():
    options = {"fps": 4, **SMALL}
    with pytest.raises(SelfCheckError):
        open_simulated(mode="host", sim_faults=["garbage_output@always"], **options)
    with open_simulated(mode="cpu", sim_faults=["garbage_output@always"], **options) as camera:
        assert all(track(camera, 4))
    faults = ["resource_locker@always"]
    camera = open_simulated(mode="edge", sim_faults=faults, skip=40, **options)
    with camera, pytest.raises(CameraError, match="ResourceLocker"):
        track(camera, 4)
    with open_simulated(mode="host", sim_faults=faults, **options) as camera:
        assert all(track(camera, 4))


def test_after_a_restart_in_real_time_the_scene_carries_on_and_the_plug_returns(monkeypatch):
    monkeypatch.setattr("handtracker.simulation.faults.UNPLUGGED_S", 600)
    with pytest.raises(NoCameraError, match="unplugged"):
        bare("unplug@1", real_time=True, first_frame_at_s=time.monotonic() - 2)
    monkeypatch.undo()
    seen = []
    monkeypatch.setitem(SCENES, "empty", lambda time_s: seen.append(time_s) or [])
    with bare("unplug@1", real_time=True, first_frame_at_s=time.monotonic() - 4) as camera:
        assert len(track(camera, 3)) == 3
    assert seen[0] >= 4


def test_a_file_of_faults_may_grow(tmp_path):
    path = tmp_path / "faults.txt"
    path.write_text("hang@99\n")
    faults = Faults([f"@{path}"])
    faults.start(0, restarted=False, zero_s=100)
    assert faults.due(1) == []
    path.write_text("hang@99\nunplug@101.5\nsegf")
    assert (faults.due(2), faults.due(3)) == (["unplug"], [])
    assert faults.is_unplugged(100, 104.4) and not faults.is_unplugged(100, 104.6)


@pytest.mark.parametrize("text", ["", "hang", "hang@", "hang@-1", "hang@nan", "fire@1", "@nowhere"])
def test_a_bad_fault_is_refused(text):
    with pytest.raises(InputError):
        bare(text)
