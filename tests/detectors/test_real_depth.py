"""The whole exam on recordings of real depth, through the command line."""

import ast
import os
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest


@pytest.mark.timeout(3600)  # in CI, it gets only the time that other tests leave
def test_every_zone_is_taught_nothing_is_missed_and_at_most_one_empty_frame_stops(data):
    folders = sorted(path.parent for path in data.glob("depth/*/about.json"))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"PATH": path}

    def examine(folder):
        command = [sys.executable, data.parent / "tools" / "depth_exam.py", folder]
        done = subprocess.run(command, capture_output=True, text=True, env=env)
        assert done.stdout, done.stderr
        return Counter(ast.literal_eval(done.stdout.partition(" ")[2]))

    with ThreadPoolExecutor(2) as pool:
        tallies = dict(zip(folders, pool.map(examine, folders), strict=True))
    total = sum(tallies.values(), Counter())
    assert total.pop("empty_wrong", 0) <= 1, tallies
    assert set(total) == {"empty", "inside", "low", "high", "blind"}, tallies
