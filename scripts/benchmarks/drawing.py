"""Times what the window spends on a 720p frame: composing it, and painting the operating view.

python -m scripts.benchmarks.drawing [--frames 300]

Each frame has depth, two zones, a tracked hand and its intruding pixels. Times are of the CPU.
"""

import argparse
import os
import time
from dataclasses import replace

import numpy as np
from handtracker_gui import theme
from handtracker_gui.operating.page import OperatingPage
from PyQt6.QtWidgets import QApplication

from handtracker import HandTracker
from handtracker.commissioning.example import EXAMPLE
from handtracker.config import Config, parse_config
from handtracker.detectors.depth.assessment import Assessment
from handtracker.detectors.depth.detector import DepthDetector
from handtracker.detectors.depth.learning import learn
from handtracker.detectors.scene import TaughtScene
from handtracker.monitor import Status, View
from handtracker.simulation.scenes import open_scene
from handtracker.station.status import ResponseTime

SIZE_PX = 1280, 720
TARGET_MS = 8
# What is left for the page between the banner and the footer, on each screen.
PAGES_PX = {"1366x768": (1346, 548), "1920x1080": (1900, 808)}


def stop_in_the_press(config: Config) -> tuple[TaughtScene, list[View]]:
    empty, bench = open_scene("empty", SIZE_PX), open_scene("bench", SIZE_PX)
    scene = learn(empty.render(index / 30).frame(index) for index in range(20))
    detector = DepthDetector(Assessment(config, scene))
    with HandTracker() as tracker:
        frames = [tracker.track(bench.render(8 + i / 30).frame(i)) for i in range(20)][10:]
    assert all(frame.hands for frame in frames)
    return scene, [View(frame, detector.mask) for frame in frames if detector.examine(frame, 0)]


def time_frames(
    page: OperatingPage, config: Config, scene: TaughtScene, views: list[View], count: int
) -> list[float]:
    times_ms, lit = [], {zone.name for zone in config.zones}
    for index in range(count + len(views)):
        view = views[index % len(views)]
        view = replace(view, frame=replace(view.frame, captured_at_s=time.monotonic()))
        response = ResponseTime(40 + index % 2, 90)
        status = Status(state="stop", nearest_mm=index % 90, fps=30, response=response)
        start_s = time.process_time()
        page.show_status(status)
        page.camera_grid.camera_views.show(view, config.zones, scene, lit)
        QApplication.processEvents()
        times_ms.append((time.process_time() - start_s) * 1000)
    return times_ms[len(views) :]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=300)
    count = parser.parse_args().frames
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    _app, config = theme.application(), parse_config(EXAMPLE)
    scene, views = stop_in_the_press(config)
    page = OperatingPage(reset=lambda: None, restart=lambda: None)
    page.show()
    slowest_ms = 0.0
    print("screen     depth view     median ms   99th percentile ms")
    for screen, size_px in PAGES_PX.items():
        page.resize(*size_px)
        for layout in ("side by side", "blended"):
            page.blend.setChecked(layout == "blended")
            median_ms, p99_ms = np.percentile(
                time_frames(page, config, scene, views, count), (50, 99)
            )
            print(f"{screen:<10} {layout:<14} {median_ms:9.1f} {p99_ms:20.1f}")
            slowest_ms = max(slowest_ms, median_ms)
    print(f"Slowest median: {slowest_ms:.1f} ms; the target is {TARGET_MS} ms.")
    return int(slowest_ms > TARGET_MS)


if __name__ == "__main__":
    raise SystemExit(main())
