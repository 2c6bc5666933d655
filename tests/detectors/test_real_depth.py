"""The whole exam on recordings of real depth, through the command line."""

import ast
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest


@pytest.mark.timeout(3600)  # in CI, it gets only the time that other tests leave
def test_every_zone_is_taught_nothing_is_missed_and_at_most_one_empty_frame_stops(data):
    folders = sorted(path.parent for path in data.glob("depth/*/about.json"))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = [sys.executable, data.parent / "tools" / "depth_exam.py", *folders]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PATH": path})
    tallies = [
        Counter(ast.literal_eval(line.partition(" ")[2])) for line in done.stdout.splitlines()
    ]
    assert len(tallies) == len(folders) > 0, done.stderr
    total = sum(tallies, Counter())
    assert total.pop("empty_wrong", 0) <= 1, done.stdout
    assert set(total) == {"empty", "inside", "low", "high", "blind"}, done.stdout + done.stderr
