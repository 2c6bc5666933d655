"""Print the nearest distance to a press, and light a lamp on FT232H pin C0 when anything is near.

    python -m pip install -c constraints.txt ".[blinka]"
    handtracker teach examples/distance_lamp.toml
    python examples/distance_lamp.py

With no camera, add `-i sim:bench` to the last two. The lamp then needs `--drive-outputs`.
"""

import argparse
import contextlib
from pathlib import Path

from handtracker import Monitor, Status


def show(status: Status) -> None:
    if status.frame is not None:
        nearest = "-" if status.nearest_mm is None else f"{status.nearest_mm:.0f} mm"
        print(f"{status.state:<8} nearest {nearest}")


parser = argparse.ArgumentParser()
parser.add_argument("-i", "--input")
parser.add_argument("--drive-outputs", action="store_true")
args = parser.parse_args()

# The monitor drives the lamp, from a process that switches it off should this program die.
config = Path(__file__).with_suffix(".toml")
monitor = Monitor(config, args.input, drive_outputs=args.drive_outputs, on_status=show)
with contextlib.suppress(KeyboardInterrupt):
    monitor.run()
