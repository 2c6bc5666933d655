"""What recordings and clips cost in disk, CPU time and memory, on any sources.

Each picture goes through YUV 4:2:0 first, as an OAK's does, unless --as-they-are is given.
"""

import argparse
import tempfile
import time
from contextlib import closing
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np
import psutil
import zstandard

from handtracker.cameras.sources import open_source
from handtracker.cameras.sources.recording import Recorder
from handtracker.config import Config
from handtracker.frames import Capture, Frame
from handtracker.history.clips import ClipRecorder
from handtracker.simulation.scenes import open_scene
from handtracker.station.status import Status, View

FPS = 30
SAMPLES = 10
CLIP_FRAMES = 10 * FPS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="*", default=["sim:crowd", "sim:press"])
    parser.add_argument("--frames", type=int, default=60)
    parser.add_argument("--as-they-are", action="store_true")
    args = parser.parse_args()
    cv2.setNumThreads(0)  # as in the monitor
    for name in args.sources:
        samples = [f if args.as_they_are else through_yuv(f) for f in load(name)]
        frames = [
            replace(frame, index=index, time_s=index / FPS)
            for index, frame in enumerate(islice(cycle(samples), max(args.frames, CLIP_FRAMES)))
        ]
        before_bytes = float(np.mean([format_1_bytes(frame) for frame in frames[: args.frames]]))
        print(f"{name}, {samples[0].size_px}: format 1 took {before_bytes * FPS / 1e6:.1f} MB/s")
        with tempfile.TemporaryDirectory() as folder:
            for kind in ("exact", "compact"):
                record(Path(folder, f"{kind}.mcap"), frames[: args.frames], before_bytes)
            keep_clip(Path(folder), frames[:CLIP_FRAMES])


def load(name: str) -> list[Capture]:
    if name.startswith("sim:"):
        scene = open_scene(name.removeprefix("sim:"))
        return [scene.render(7 + index / FPS).frame(index) for index in range(SAMPLES)]
    with closing(open_source(name)) as source:
        return list(islice(iter(source.read, None), SAMPLES))


def through_yuv(frame: Capture) -> Capture:
    assert frame.image is not None
    planes = cv2.cvtColor(frame.image, cv2.COLOR_BGR2YUV_I420)
    return replace(frame, image=cv2.cvtColor(planes, cv2.COLOR_YUV2BGR_I420))


def format_1_bytes(frame: Capture) -> int:
    pictures = (each for each in (frame.image, frame.depth_mm) if each is not None)
    return sum(len(zstandard.compress(np.diff(each, axis=0).tobytes(), 1)) for each in pictures)


def record(path: Path, frames: list[Capture], before_bytes: float) -> None:
    to_ms, start_s = 1000 / len(frames), time.process_time()
    with closing(Recorder(path, FPS, exact=path.stem == "exact")) as recorder:
        for frame in frames:
            recorder.add(frame, wait=True)
    written_s = time.process_time()
    with closing(open_source(path)) as source:
        for _ in iter(source.read, None):
            pass
    frame_bytes = path.stat().st_size / len(frames)
    print(
        f"  {path.stem}: {frame_bytes * FPS / 1e6:.1f} MB/s, {frame_bytes / before_bytes:.0%} of "
        f"that; CPU a frame: {(written_s - start_s) * to_ms:.1f} ms to write, "
        f"{(time.process_time() - written_s) * to_ms:.1f} ms to read"
    )


def keep_clip(folder: Path, frames: list[Capture]) -> None:
    """A stop after 5 s of 10."""
    process, half = psutil.Process(), len(frames) // 2
    before_bytes, start_s, caller_s = process.memory_info().rss, time.process_time(), 0.0
    with closing(ClipRecorder(folder / "press.toml", Config(), {"": {}})) as clips:
        for frame in frames:
            status = Status(time_s=frame.time_s, unix_time_s=time.time(), state="stop")
            views, called_s = {"": View(Frame.of(frame))}, time.thread_time()
            clips.add(status, views, wait=True)
            caller_s += time.thread_time() - called_s
            if frame.index == half:
                idle_s, memory_bytes = time.process_time() - start_s, process.memory_info().rss
                clips.keep(status)
    (clip,) = (folder / "press.clips").iterdir()
    print(
        f"  clip: {clip.stat().st_size / 1e6:.0f} MB; between stops {idle_s / half * 1000:.1f} ms "
        f"of CPU a frame ({caller_s / len(frames) * 1000:.2f} ms in the monitor's loop) and "
        f"{(memory_bytes - before_bytes) / 1e6:.0f} MB of memory"
    )


if __name__ == "__main__":
    main()
