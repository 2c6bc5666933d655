"""How soon a latching relay is off after the monitor, or its output process, is killed or frozen.

Run it from the project's root, on Linux: python -m scripts.benchmarks.outputs
"""

import argparse
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from tests.support.children import eventually, is_gone
from tests.support.relay import Relay

# With ages this generous, only the lease can drop the permit.
CONFIG = """
[safety]
reset = "auto"
clear_ms = 100
max_frame_age_ms = 5000
max_hands_age_ms = 5000
accept = ["hands_only", "slow_frames", "relay_heartbeat"]

[[zones]]
name = "press"
detect = "hands"
polygon = [[0.35, 0.3], [0.65, 0.3], [0.65, 0.7], [0.35, 0.7]]
"""
HARMS = {"SIGKILL": psutil.Process.kill, "SIGSTOP": psutil.Process.suspend}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=10)
    trials = parser.parse_args().trials
    random.seed(0)
    print(f"{'Relay off after':<24}{'median':>10}{'worst':>10}")
    for victim in ("monitor", "outputs"):
        for harm in HARMS:
            times_ms = [trial(victim, harm) for _ in range(trials)]
            median_ms, worst_ms = statistics.median(times_ms), max(times_ms)
            print(f"{harm + ' of ' + victim:<24}{median_ms:7.0f} ms{worst_ms:7.0f} ms")
    print("No process was left behind.")


def trial(victim: str, harm: str) -> float:
    with Relay() as relay, tempfile.TemporaryDirectory() as folder:
        config, lines = Path(folder, "press.toml"), Path(folder, "status.jsonl")
        config.write_text(CONFIG + relay.toml(permit=1, heartbeat=2))
        command = [sys.executable, "-m", "handtracker", "monitor", str(config), "-i", "sim:empty"]
        command += ["--cpu", "--headless", "--jsonl", "--drive-outputs"]
        with lines.open("w") as out, subprocess.Popen(command, stdout=out) as monitor:
            try:
                relay.wait_for(1, True)
                time.sleep(random.uniform(0.3, 0.5))
                relay.wait_for(1, True)
                pids = json.loads(lines.read_text().split("\n")[-2])["pids"]
                process, seen = psutil.Process(pids[victim]), len(relay.changes(1))
                family = psutil.Process(monitor.pid).children(recursive=True)
                harmed_at_s = time.monotonic()
                HARMS[harm](process)
                off_at_s, _ = eventually(lambda: relay.changes(1)[seen:])[0]
            finally:
                monitor.kill()
        eventually(lambda: all(map(is_gone, family)))
    return (off_at_s - harmed_at_s) * 1000


if __name__ == "__main__":
    main()
