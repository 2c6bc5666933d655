"""Times the monitor's path from a frame to the outputs, on sim:bench with the tracker running.

python scripts/benchmarks/response.py [--seconds 33] [--mode cpu]

"Arrival" is the moment at which the camera process hands a depth frame over, so the copy through
shared memory counts. "Capture" adds the simulated camera's own delay, which says nothing about a
real one. Both end when the output process has the permit at the level that depth allows.
For the time that the relay takes to drop when the monitor is killed or frozen, see outputs.py.
"""

import argparse
import tempfile
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from handtracker.frames import Frame
from handtracker.monitor import Monitor, Status
from handtracker.monitor.example import example_config
from handtracker.monitor.process import favour_response
from handtracker.monitor.timing import ResponseMeter
from handtracker.safety.config import load_config, revise, save_config
from handtracker.settings import CameraSettings
from handtracker.watchdog import camera_process, supervisor

TARGET_MS = 10


def serve_with_arrival_times(*args: Any) -> None:
    """The camera process, but each depth frame's age counts from when it is handed over."""
    send = camera_process._Sender.send

    def send_now(sender: Any, frame: Frame) -> None:
        send(sender, replace(frame, captured_at_s=time.monotonic()))

    with patch.object(camera_process._Sender, "send", send_now):
        camera_process.serve(*args)


def write_config(folder: Path) -> Path:
    """The example with outputs, and with limits so wide that no slow frame goes uncounted."""
    path = example_config(folder=folder)
    (folder / "pins.py").write_text("def write(signal, high):\n    pass\n")
    config = load_config(path)
    outputs = [
        {"signal": signal, "driver": "callback", "function": "pins:write"}
        for signal in ("permit", "heartbeat")
    ]
    safety = revise(config.safety, max_frame_age_ms=5000, max_hands_age_ms=5000)
    save_config(path, revise(config, safety=safety, outputs=outputs))
    return path


def measure(name: str, config: Path, settings: CameraSettings, seconds: float) -> float:
    """Print the spread of the response times, and return their 99th percentile."""
    times_ms: list[float] = []
    statuses: list[Status] = []
    add = ResponseMeter.add

    def keep(meter: ResponseMeter, writes: Iterable[tuple[float, float]]) -> None:
        times_ms.extend((written_s - stamp_s) * 1000 for stamp_s, written_s in writes)
        add(meter, writes)

    with patch.object(ResponseMeter, "add", keep):
        monitor = Monitor(config, settings, drive_outputs=True, on_status=statuses.append)
        favour_response()
        monitor.run(seconds)
    median, p99, worst = np.percentile(times_ms, [50, 99, 100])
    with_hands = sum(status.frame is not None and status.hands > 0 for status in statuses)
    print(
        f"{name} to output: median {median:.1f} ms, 99th percentile {p99:.1f} ms, "
        f"worst {worst:.1f} ms ({len(times_ms)} frames, {with_hands} with a hand, "
        f"{statuses[-1].mode} mode)"
    )
    return p99


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=33, help="of each of the two runs")
    parser.add_argument("--mode", choices=("edge", "host", "cpu"), default="cpu")
    args = parser.parse_args()
    settings = CameraSettings(source="sim:bench", mode=args.mode)
    with tempfile.TemporaryDirectory() as folder:
        config = write_config(Path(folder))
        with patch.object(supervisor, "CAMERA_PROCESS", "response:serve_with_arrival_times"):
            p99_ms = measure("Arrival", config, settings, args.seconds)
        measure("Capture", config, settings, args.seconds)
    print(f"Arrival to output within {TARGET_MS} ms: {'met' if p99_ms <= TARGET_MS else 'MISSED'}")
    return 0 if p99_ms <= TARGET_MS else 1


if __name__ == "__main__":
    raise SystemExit(main())
