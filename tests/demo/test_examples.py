import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np

from handtracker.cli.main import main
from handtracker.simulation.scenes import GESTURES, HandPose, Scene
from tests.support import pins
from tests.support.media import OPEN_HAND_S, scene_frames, write_photo, write_recording
from tests.support.programs import run_python

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
FAKE_BLINKA = ROOT / "tests" / "support" / "fake_blinka"


def test_print_hands(tmp_path):
    recording = write_recording(tmp_path / "hand.mcap", scene_frames([OPEN_HAND_S]))
    [line] = run_python(EXAMPLES / "print_hands.py", recording).stdout.splitlines()
    assert "right hand 1 shows FIVE" in line
    assert line.endswith("mm by depth")


def test_gesture_triggers(tmp_path):
    recording = write_recording(tmp_path / "signs.mcap", scene_frames(np.arange(3.9, 5.2, 0.05)))
    lines = run_python(EXAMPLES / "gesture_triggers.py", recording).stdout.splitlines()
    said = [line.partition(": ")[2] for line in lines]
    assert said == ["light on, by a right hand", "light off", "goodbye"]


def test_pinch_to_set(tmp_path):
    scene, frames = Scene(size_px=(768, 432), depth_size_px=(384, 216)), []
    for name in ("TWO", "FIST"):
        rendering = scene.render(0, [HandPose((0, 0, 500), curls=GESTURES[name]).body()])
        frames += [rendering.frame()] * 12
    frames = [replace(frame, index=i, time_s=i / 15) for i, frame in enumerate(frames)]
    result = run_python(EXAMPLES / "pinch_to_set.py", write_recording(tmp_path / "a.mcap", frames))
    values = [int(line.split()[0]) for line in result.stdout.splitlines()]
    assert values[0] - values[-1] > 30, result.stderr


def test_folder_to_table(tmp_path):
    for name, frame in zip(("empty.jpg", "open.png"), scene_frames([0, OPEN_HAND_S]), strict=True):
        write_photo(tmp_path / name, frame.image)
    header, row = run_python(EXAMPLES / "folder_to_table.py", tmp_path).stdout.splitlines()
    assert header.split()[:3] == ["photo", "side", "gesture"]
    assert row.split()[:3] == ["open.png", "right", "FIVE"]


def test_distance_lamp(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(FAKE_BLINKA)
    script = shutil.copy(EXAMPLES / "distance_lamp.py", tmp_path)
    config = shutil.copy(EXAMPLES / "distance_lamp.toml", tmp_path)
    assert main(["teach", config, "-i", "sim:bench"]) == 0
    empty_beside_inside_gone_s = [
        *np.arange(0, 0.8, 0.1),
        4.0,
        4.1,
        8.0,
        8.1,
        *np.arange(10, 11, 0.1),
    ]
    frames = scene_frames(empty_beside_inside_gone_s, (1152, 648), (640, 360))
    visit = [replace(frame, time_s=frame.index / 10) for frame in frames]
    result = run_python(
        *(script, "-i", write_recording(tmp_path / "visit.mcap", visit, fps=10), "--drive-outputs"),
        PYTHONPATH=os.pathsep.join(map(str, (ROOT, FAKE_BLINKA))),
        **{pins.VARIABLE: str(tmp_path)},
    )
    assert result.returncode == 0, result.stderr
    assert pins.Pins(tmp_path).levels("C0") == [False, True, False]
    rows = [line.split() for line in result.stdout.splitlines()]
    assert rows[7] == rows[-1] == ["clear", "nearest", "-"]
    assert (rows[8][0], int(rows[8][2]) > 0) == ("warning", True)
    assert rows[10] == ["stop", "nearest", "0", "mm"]
