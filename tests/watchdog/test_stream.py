import gc
import subprocess
import sys

import cv2
import numpy as np
import psutil
import pytest

from handtracker.errors import CameraError, InputError
from handtracker.stream import stream
from tests.support.children import eventually, is_gone
from tests.support.scripted_camera import scripted


def our_children():
    return set(psutil.Process().children(recursive=True))


def test_a_photo_needs_no_other_process(tmp_path):
    cv2.imwrite(str(tmp_path / "grey.png"), np.full((90, 120, 3), 128, np.uint8))
    before, events = our_children(), []
    frames = stream(tmp_path / "grey.png", on_status=events.append, max_hands=2)
    frame = next(frames)
    assert our_children() <= before
    assert (frame.size_px, frame.hands, frame.mode) == ((120, 90), (), "cpu")
    assert [(event.kind, event.info.frame_count) for event in events] == [("running", 1)]
    assert list(frames) == []


@pytest.mark.parametrize("source", ["missing.mp4", "sim:nowhere"])
def test_a_bad_source_is_raised_and_not_retried(source):
    with pytest.raises(InputError, match=source.removeprefix("sim:")):
        next(stream(source))


def test_lock_step_loses_no_frame_to_a_crash_and_dropping_it_frees_the_camera():
    before, events = our_children(), []
    frames = stream("sim:empty", sim_faults=("segfault@0.1",), on_status=events.append)
    seen = [next(frames) for _ in range(8)]
    assert [frame.index for frame in seen] == list(range(8))
    assert seen[0].depth_mm.shape == seen[0].image.shape[:2]
    assert [event.name for event in events if event.kind == "crashed"] == ["segfault"]
    family = our_children() - before
    assert family
    del frames
    gc.collect()
    eventually(lambda: all(map(is_gone, family)))


def test_the_iterator_raises_rather_than_wait_for_ever(monkeypatch, tmp_path):
    """luxonis/depthai-python#657: the reader blocks for good."""
    settings = scripted(monkeypatch, tmp_path, "absent")
    with pytest.raises(CameraError, match="No frame has come"):
        next(stream(settings, wait_for_camera=True, timeout_s=0.5))


def test_a_script_needs_no_main_guard_and_may_just_end(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import handtracker\n"
        "frames = handtracker.stream('sim:empty', track_hands=False)\n"
        "print(next(frames).index, next(frames).simulated)\n"
    )
    done = subprocess.run([sys.executable, "mine.py"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "0 True\n", "")
    assert [path.name for path in tmp_path.iterdir()] == ["mine.py"]
