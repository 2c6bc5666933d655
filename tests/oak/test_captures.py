"""A real camera's sensors count and tick apart, and drop frames apart; the simulator's do not."""

import time
from datetime import timedelta
from types import SimpleNamespace

import numpy as np
import pytest

from handtracker.cameras.oak.captures import OakSource
from handtracker.cameras.oak.hardware import probe
from handtracker.cameras.oak.library import library_now
from handtracker.cameras.oak.plan import plan_capture
from handtracker.settings import CameraSettings
from handtracker.simulation.oak import SimulatedOak
from handtracker.simulation.oak.messages import ImgFrame, to_host
from tests.support.oak import filmed


def test_picture_and_depth_are_paired_by_time_and_age_counts_from_the_olders_exposure():
    start, start_s = library_now() - timedelta(seconds=1), time.monotonic() - 1
    arrived = {"picture": [], "depth": []}

    def arrive(stream, numbers):
        for number in numbers:
            stamp = start + timedelta(seconds=number / 30)
            message = ImgFrame(number, np.zeros((2, 2, 3), np.uint8), "NV12", stamp)
            if stream == "depth":
                early = stamp - timedelta(milliseconds=9)
                message = ImgFrame(number + 7, np.full((2, 2), number, np.uint16), "RAW16", early)
            arrived[stream].append(to_host(message, metadata_only=False))

    def take(stream):
        messages, arrived[stream] = arrived[stream], []
        return messages

    link = SimpleNamespace(live=True, simulated=False, take=take, wait_for=lambda go, _: go())
    hardware = probe(SimulatedOak(filmed("empty")))
    plan = plan_capture(CameraSettings(), hardware, send_picture=True)
    source = OakSource(link, "rgb", plan, hardware, keep_captures=True)

    arrive("picture", [0, 1])
    arrive("depth", [0])
    first = source.read()
    arrive("picture", [2, 4, 5, 6])
    arrive("depth", [2, 3, 4, 5])
    newest = source.read()

    assert [(frame.index, frame.depth_mm[0, 0]) for frame in (first, newest)] == [(0, 0), (5, 5)]
    assert newest.captured_at_s - first.captured_at_s == pytest.approx(5 / 30, abs=0.1)
    assert first.captured_at_s == pytest.approx(start_s - 0.009 - 0.010, abs=0.1)
    assert first.captured_at_s <= start_s - 0.009 - 0.010 + 1e-5
    assert source.claim(1) is None  # its depth was dropped
    assert source.claim(4).depth_mm[0, 0] == 4  # never read, but kept for the script's result
    assert source.claim(2) is None  # let go
