"""Small photos, clips, RGB-D folders and recordings for tests to read."""

import json
from contextlib import closing

import cv2
import numpy as np

from handtracker.cameras.sources import open_source
from handtracker.cameras.sources.recording import Recorder
from handtracker.simulation.scenes import open_scene
from handtracker.tracking.tracker import HandTracker

CODECS = {".mp4": "mp4v", ".mkv": "mp4v", ".avi": "MJPG"}
OPEN_HAND_S = 3.95  # when sim:bench shows an open hand


def pattern(seed=0, size_px=(96, 64)):
    """Smooth colours, which survive JPEG."""
    coarse = np.random.default_rng(seed).integers(0, 256, (4, 6, 3), np.uint8)
    return cv2.resize(coarse, size_px, interpolation=cv2.INTER_CUBIC)


def scene_frames(times_s, size_px=(768, 432), depth_size_px=(384, 216)):
    scene = open_scene("bench", size_px, depth_size_px)
    return [scene.render(time_s).frame(index) for index, time_s in enumerate(times_s)]


def write_photo(path, pixels):
    path.write_bytes(cv2.imencode(path.suffix.lower(), pixels)[1].tobytes())
    return path


def write_clip(path, pictures, fps=25):
    fourcc = cv2.VideoWriter.fourcc(*CODECS[path.suffix.lower()])
    writer = cv2.VideoWriter(str(path), cv2.CAP_FFMPEG, fourcc, fps, pictures[0].shape[1::-1])
    for picture in pictures:
        writer.write(picture)
    writer.release()
    return path


def write_rgbd(folder, names=("0", "1"), **lens):
    """Each pair's depth is 500 mm plus its place in `names`."""
    folder.mkdir()
    for place, name in enumerate(names):
        write_photo(folder / f"{name}_color.png", pattern(place))
        write_photo(folder / f"{name}_depth.png", np.full((64, 96), 500 + place, np.uint16))
    lens = {"fx": 80, "fy": 81, "cx": 48, "cy": 32, **lens}
    (folder / "intrinsics.json").write_text(json.dumps(lens))
    return folder


def write_recording(path, frames, fps=30):
    with closing(Recorder(path, fps)) as recorder:
        for frame in frames:
            recorder.add(frame, wait=True)
    assert recorder.error is None
    return path


def read_all(name):
    with closing(open_source(name)) as source:
        return list(iter(source.read, None))


def write_hand_clip(path, empty=2, with_hand=6):
    """The empty bench, then an open hand."""
    times_s = [0] * empty + [OPEN_HAND_S + step / 50 for step in range(with_hand)]
    return write_clip(path, [frame.image for frame in scene_frames(times_s)])


def tracked_hand_frame():
    with HandTracker() as tracker:
        return tracker.track(*scene_frames([OPEN_HAND_S]))


def true_joints_mm():
    """Of the open hand."""
    return open_scene("bench", (160, 90), (80, 45)).render(OPEN_HAND_S).joints_mm[0]
