"""Times the monitor's path from a frame to the outputs, on sim:bench with the tracker running.

python -m scripts.benchmarks.response [--seconds 33] [--mode cpu]

Each figure ends when the output process has the permit at the level that depth allows, and starts:

  arrival    when the monitor's process hears of the depth frame; the target is for this one
  hand-over  when the camera's process, busy rendering and tracking, begins to send it
  capture    when the simulated camera takes it, which says nothing about a real one

For the time that a relay takes to drop when the monitor is killed or frozen, see outputs.py.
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
from numpy.typing import NDArray

from handtracker.cameras.watchdog import camera_process, supervisor
from handtracker.commissioning.example import example_config
from handtracker.config import load_config, revise, save_config
from handtracker.frames import Capture
from handtracker.monitor import Monitor, Status
from handtracker.monitor.process import favour_response
from handtracker.monitor.response import ResponseMeter
from handtracker.processes import Channel
from handtracker.settings import CameraSettings

TARGET_MS = 10


def serve_with_hand_over_times(*args: Any) -> None:
    """The camera process, but each depth frame's age counts from when it is handed over."""
    send = Channel.send

    def send_now(channel: Channel, message: object, topic: str | None = None) -> None:
        if isinstance(message, Capture):
            message = replace(message, captured_at_s=time.monotonic())
        send(channel, message, topic)

    with patch.object(Channel, "send", send_now):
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
    safety = revise(safety, accept=[*safety.accept, "slow_frames"])
    save_config(path, revise(config, safety=safety, outputs=outputs))
    return path


def run(config: Path, settings: CameraSettings, seconds: float) -> tuple[NDArray[Any], list[float]]:
    """Each frame's stamp and time of write, as two rows; and the times at which frames arrived."""
    writes: list[tuple[float, float]] = []
    arrivals_s: list[float] = []
    statuses: list[Status] = []
    add, accept = ResponseMeter.add, Channel._accept

    def keep_writes(meter: ResponseMeter, new: Iterable[tuple[float, float]]) -> None:
        writes.extend(new)
        add(meter, new)

    def keep_arrival(channel: Channel, item: Any) -> None:
        if getattr(item, "topic", None) == "capture":
            arrivals_s.append(time.monotonic())
        accept(channel, item)

    with (
        patch.object(ResponseMeter, "add", keep_writes),
        patch.object(Channel, "_accept", keep_arrival),
    ):
        monitor = Monitor(config, settings, drive_outputs=True, on_status=statuses.append)
        priority = "raised" if favour_response() else "normal"
        monitor.run(seconds)
    with_hands = sum(status.frame is not None and status.hands > 0 for status in statuses)
    print(
        f"{len(writes)} frames, {with_hands} with a hand, {settings.mode} mode, {priority} priority"
    )
    return np.transpose(writes), arrivals_s


def report(start: str, times_s: NDArray[Any]) -> float:
    """Print the spread, and return the 99th percentile in ms."""
    median, p99, worst = np.percentile(times_s * 1000, [50, 99, 100])
    print(f"  {start} to output: median {median:.1f} ms, 99% {p99:.1f} ms, worst {worst:.1f} ms")
    return p99


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=33, help="of each of the two runs")
    parser.add_argument("--mode", choices=("edge", "host", "cpu"), default="cpu")
    args = parser.parse_args()
    settings = CameraSettings(source="sim:bench", mode=args.mode)
    with tempfile.TemporaryDirectory() as folder:
        config = write_config(Path(folder))
        target = "scripts.benchmarks.response:serve_with_hand_over_times"
        with patch.object(supervisor, "CAMERA_PROCESS", target):
            (sent_s, written_s), arrivals_s = run(config, settings, args.seconds)
        p99_ms = report(
            "arrival", written_s - np.take(arrivals_s, np.searchsorted(arrivals_s, sent_s))
        )
        report("hand-over", written_s - sent_s)
        (captured_s, written_s), _ = run(config, settings, args.seconds)
        report("capture", written_s - captured_s)
    print(f"Arrival to output within {TARGET_MS} ms: {'met' if p99_ms <= TARGET_MS else 'MISSED'}")
    return 0 if p99_ms <= TARGET_MS else 1


if __name__ == "__main__":
    raise SystemExit(main())
