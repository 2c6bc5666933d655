import queue
import threading
import time
from contextlib import closing

import cv2
import pytest

from handtracker.cameras.sources import open_source, video
from handtracker.errors import CameraError, NoCameraError
from tests.support.media import pattern


class FakeCapture:
    """Gives what is put in `pictures`; None is a pulled cable."""

    def __init__(self):
        self.pictures = queue.Queue()
        self.released = threading.Event()

    def isOpened(self):  # noqa: N802
        return True

    def get(self, _):
        return 0

    def read(self):
        picture = self.pictures.get()
        return picture is not None, picture

    def release(self):
        self.released.set()


@pytest.fixture
def capture(monkeypatch):
    fake = FakeCapture()
    monkeypatch.setattr(cv2, "VideoCapture", lambda number: fake)
    yield fake
    fake.pictures.put(None)


def test_a_slow_reader_gets_the_newest_picture_and_then_the_failure(capture):
    pictures = [pattern(seed) for seed in range(3)]
    source = open_source("0")
    for picture in (*pictures, None):
        capture.pictures.put(picture)
    assert capture.released.wait(30)
    frame = source.read()
    assert source.info.live
    assert frame.index == 2
    assert frame.image is pictures[2]
    with pytest.raises(CameraError, match="check its cable"):
        source.read()


def test_a_silent_webcam_is_an_error_not_a_hang(capture, monkeypatch):
    monkeypatch.setattr(video, "READ_TIMEOUT_S", 0.05)
    monkeypatch.setattr(video, "CLOSE_TIMEOUT_S", 0.05)
    with closing(open_source(0)) as source, pytest.raises(CameraError, match="no pictures"):
        source.read()


def test_an_absent_webcam_gets_one_line(capfd):
    with pytest.raises(NoCameraError, match="Webcam 97 cannot be opened"):
        open_source("97")
    assert capfd.readouterr().err == ""


def test_a_picture_that_lay_in_the_drivers_queue_is_not_taken_for_fresh(capture):
    source, picture = open_source("0"), pattern(0)
    capture.pictures.put(picture)
    before = source.read()
    time.sleep(0.5)
    capture.pictures.put(picture)
    assert source.read().captured_at_s - before.captured_at_s < 0.1
