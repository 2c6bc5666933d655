"""The tracker as a guest in a program that has threads and processes of its own."""

import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import pytest

from handtracker import HandTracker
from tests.support.media import OPEN_HAND_S, scene_frames, write_photo
from tests.support.programs import run_python

FORKED_POOL = """
import multiprocessing, sys, cv2, handtracker
picture, tracker = cv2.imread(sys.argv[1]), handtracker.HandTracker()

def count(_):
    with handtracker.HandTracker() as new:
        return len(new.process(picture)), max(len(tracker.process(picture)) for _ in range(12))

count(0)
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map_async(count, range(2)).get(60))
"""


@pytest.fixture(scope="module")
def picture():
    return scene_frames([OPEN_HAND_S])[0].image


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_it_goes_on_working_in_a_forked_pool(tmp_path, picture):
    result = run_python("-c", FORKED_POOL, write_photo(tmp_path / "hand.png", picture))
    assert result.stdout.strip() == "[(1, 1), (1, 1)]", result.stderr


def test_trackers_in_threads_leave_opencvs_threads_as_they_were(picture):
    def track(_):
        with HandTracker() as tracker:
            return {(len(tracker.process(picture)), cv2.getNumThreads()) for _ in range(5)}

    before = cv2.getNumThreads()
    cv2.setNumThreads(3)
    try:
        with ThreadPoolExecutor(3) as pool:
            assert list(pool.map(track, range(3))) == [{(1, 3)}] * 3
    finally:
        cv2.setNumThreads(before)
