"""CPU, memory and response with 1, 2 and 4 cameras. Exits with 1 if they outgrow that number.

Run it from the project's root: python -m scripts.benchmarks.cameras [--seconds 20] [--sim]

Each camera sends ready-made 1152 x 648 pictures with depth, 30 a second, and tracks nothing, so the
figures are those of guarding alone. With --sim each is a simulated OAK, which also renders and runs
the networks on this computer: that needs a core for each camera.
"""

import argparse
import multiprocessing
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil

from handtracker.cameras.watchdog import supervisor
from handtracker.monitor import Monitor, Status
from handtracker.monitor.process import favour_response
from handtracker.processes.channel import start_thread
from tests.support.children import eventually
from tests.support.monitor import SHOW_VARIABLE, write_cameras

COUNTS = (1, 2, 4)
SETTLE_S = 6  # the clips' rings fill
TOLERANCE = 1.15  # of what two runs of one count differ by


class Cost(NamedTuple):
    fps: float
    monitor_cpu: float
    """In percent of one core."""
    all_cpu: float
    monitor_mb: float
    all_mb: float
    """Proportional, so that what processes share counts once."""
    median_ms: float
    """From a capture to the outputs."""
    worst_ms: float


def measure(count: int, seconds: float, sim: bool) -> Cost:
    with tempfile.TemporaryDirectory() as scratch:
        if not sim:
            (shows := Path(scratch, "shows")).write_text("empty")
            os.environ[SHOW_VARIABLE] = str(shows)
            supervisor.CAMERA_PROCESS = "tests.support.monitor:serve"
        sources = {f"camera {number}": "sim:empty" for number in range(count)}
        limits = {"max_frame_age_ms": 5000, "max_hands_age_ms": 5000}  # so no slow frame is missed
        path = write_cameras(Path(scratch), sources, reset="auto", **limits)
        frames: list[float] = []
        costs: list[Cost] = []

        def count_frame(status: Status) -> None:
            if status.frame is not None:
                frames.append(status.time_s)

        def watch(monitor: Monitor) -> None:
            try:
                costs.append(_watch(monitor, frames, seconds))
            finally:
                monitor.stop()

        monitor = Monitor(path, on_status=count_frame)
        start_thread(watch, monitor)
        favour_response()
        monitor.run()
    return costs[0]


def _watch(monitor: Monitor, frames: list[float], seconds: float) -> Cost:
    eventually(lambda: monitor.status.permit)
    time.sleep(SETTLE_S)
    family = [psutil.Process(), *psutil.Process().children(recursive=True)]
    before_s, first = [sum(process.cpu_times()[:2]) for process in family], len(frames)
    time.sleep(seconds)
    cpu = np.subtract([sum(process.cpu_times()[:2]) for process in family], before_s) / seconds
    fps, response = (len(frames) - first) / seconds, monitor.status.response
    memory_mb = [process.memory_full_info().pss / 1e6 for process in family]
    assert response
    loads = 100 * cpu[0], 100 * cpu.sum(), memory_mb[0], sum(memory_mb)
    return Cost(fps, *loads, response.median_ms, response.recent_worst_ms)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20, help="for each count")
    parser.add_argument("--sim", action="store_true", help="use simulated OAKs")
    args, costs = parser.parse_args(), {}
    print("cameras", *(f"{name:>12}" for name in Cost._fields))
    for count in COUNTS:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            costs[count] = fresh.submit(measure, count, args.seconds, args.sim).result()
        print(f"{count:>7}", *(f"{value:>12.1f}" for value in costs[count]), flush=True)
    misses = [
        f"{name} with {count} cameras"
        for count, cost in costs.items()
        for name in ("monitor_cpu", "all_cpu", "monitor_mb", "all_mb", "median_ms")
        if getattr(cost, name) > TOLERANCE * count * getattr(costs[1], name)
    ]
    misses += [
        f"frames were dropped with {count} cameras"
        for count, cost in costs.items()
        if cost.fps * TOLERANCE < count * costs[1].fps
    ]
    print("MISSED: " + ", ".join(misses) if misses else "Cost grows no faster than the number: met")
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
