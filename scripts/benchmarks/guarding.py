"""Guards the simulated bench and crowd with the default limits, at a Myriad X's speed.

python -m scripts.benchmarks.guarding [--seconds 300] [--scenes bench crowd] [--modes host edge]

It fails if a run has any fault, such as `hands_late`, once it has started. This computer must also
render the scene and do the camera's sums, so run it alone: under 30 FPS, or near 100% busy, the
ages are partly the computer's. A scene may name a camera or a link, as in crowd/oak-d-lite/poe.
"""

import argparse
import itertools
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import psutil

from handtracker.commissioning.example import example_config
from handtracker.detectors.hands.detector import HandDetector
from handtracker.frames import Tracking
from handtracker.monitor import Monitor, Status
from handtracker.monitor.process import favour_response
from handtracker.settings import MODEL_SIZES, CameraSettings


def run(config: Path, settings: CameraSettings, seconds: float) -> bool:
    """Whether it had no fault."""
    statuses: list[Status] = []
    trackings: list[tuple[float, float, int]] = []
    examine = HandDetector.examine

    def note(detector: HandDetector, tracking: Tracking, *more: Any) -> Any:
        trackings.append((time.monotonic(), tracking.captured_at_s, len(tracking.hands)))
        return examine(detector, tracking, *more)

    psutil.cpu_percent()
    with patch.object(HandDetector, "examine", note):
        monitor = Monitor(config, settings, report=False, on_status=statuses.append)
        favour_response()
        monitor.run(seconds)
    starting = [n for n, s in enumerate(statuses) if "starting" in s.causes and not s.restarts]
    started = statuses[starting[-1] + 1 : -1]
    causes = (status.causes[0] if status.state == "fault" else None for status in started)
    faults = Counter(cause for cause, _ in itertools.groupby(causes) if cause)
    heard_s, captured_s, hands = np.transpose(trackings)
    # What the monitor limits: the age of the newest hands just before the next come.
    median, p99, worst = np.percentile(1000 * (heard_s[1:] - captured_s[:-1]), [50, 99, 100])
    frames = sum(status.frame is not None for status in started)
    print(
        f"{settings.source}, {started[-1].mode}: faults {dict(faults) or 'none'}; "
        f"hands' age median {median:.0f} ms, 99% {p99:.0f}, worst {worst:.0f}; "
        f"{hands.mean():.1f} hands at {len(hands) / seconds:.1f} FPS, "
        f"frames at {frames / seconds:.1f} FPS; computer {psutil.cpu_percent():.0f}% busy",
        flush=True,
    )
    return not faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=300, help="of each run")
    parser.add_argument("--scenes", nargs="+", default=["bench", "crowd"])
    parser.add_argument(
        "--modes", nargs="+", default=["host", "edge"], choices=["host", "edge", "cpu"]
    )
    parser.add_argument("--lm_model", default="full", choices=MODEL_SIZES)
    args = parser.parse_args()
    clean = []
    with tempfile.TemporaryDirectory() as folder:
        for source in (f"sim:{scene}" for scene in args.scenes):
            config = example_config(source, Path(folder))
            for mode in args.modes:
                settings = CameraSettings.from_options(
                    source=source, mode=mode, lm_model=args.lm_model
                )
                clean.append(run(config, settings, args.seconds))
    print(f"No fault in any run: {'met' if all(clean) else 'MISSED'}")
    return int(not all(clean))


if __name__ == "__main__":
    raise SystemExit(main())
