"""What a recording costs in CPU time and disk, and whether a longer file takes more memory."""

import argparse
import tempfile
import time
from contextlib import closing
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import psutil

from handtracker.drawing.overlay import canvas
from handtracker.drawing.saving import PictureFile
from handtracker.frames import Frame
from handtracker.simulation.scenes import open_scene
from handtracker.sources import open_source
from handtracker.sources.recording import Recorder

FPS = 30


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=300)
    count = parser.parse_args().frames
    scene = open_scene("crowd")
    samples = [scene.render(index / FPS).frame(index) for index in range(10)]
    frames = [replace(f, time_s=i / FPS) for i, f in enumerate(islice(cycle(samples), count))]
    with tempfile.TemporaryDirectory() as folder:
        recording, clip = Path(folder, "crowd.mcap"), Path(folder, "crowd.mp4")
        record(recording, frames)
        with closing(PictureFile(clip, "sim:crowd")) as file:
            for frame in frames:
                file.write(canvas(frame), FPS)
        for path in (recording, clip):
            read(path, count)


def record(path: Path, frames: list[Frame]) -> None:
    wall_s, cpu_s, caller_s = time.perf_counter(), time.process_time(), time.thread_time()
    with closing(Recorder(path, FPS)) as recorder:
        for frame in frames:
            recorder.add(frame, wait=True)
    to_ms = 1000 / len(frames)
    print(
        f"Recording: {len(frames) / (time.perf_counter() - wall_s):.0f} FPS at most, "
        f"{(time.process_time() - cpu_s) * to_ms:.1f} ms of CPU a frame "
        f"({(time.thread_time() - caller_s) * to_ms:.1f} ms in the caller's thread), "
        f"{path.stat().st_size / len(frames) * FPS / 1e6:.0f} MB/s at {FPS} FPS"
    )


def read(path: Path, count: int) -> None:
    process, cpu_s = psutil.Process(), time.process_time()
    with closing(open_source(path)) as source:
        memory_mb = [process.memory_info().rss / 1e6 for _ in iter(source.read, None)]
    print(
        f"Reading {path.suffix}: {(time.process_time() - cpu_s) * 1000 / count:.1f} ms of CPU a "
        f"frame; {max(memory_mb[: count // 10 + 1]):.0f} MB over the first tenth, "
        f"{max(memory_mb):.0f} MB over all"
    )


if __name__ == "__main__":
    main()
