"""The simulator must be as strict as the device, and refuse what it would have to guess."""

import time
from datetime import timedelta

import pytest

from handtracker.cameras.oak.library import COLOUR_SOCKET, dai
from handtracker.cameras.oak.link import Link
from handtracker.errors import CameraError
from handtracker.simulation.oak import NotModelledError, SimulatedOak
from tests.support.oak import filmed, open_simulated


def camera_pipeline(script_text=None):
    pipeline = dai.Pipeline()
    colour = pipeline.create(dai.node.ColorCamera)
    colour.setBoardSocket(COLOUR_SOCKET)
    colour.setIspScale(1, 6)
    colour.setVideoSize(320, 180)
    out = pipeline.create(dai.node.XLinkOut)
    out.setStreamName("picture")
    colour.video.link(out.input)
    script = None
    if script_text:
        script = pipeline.create(dai.node.Script)
        script.setScript(script_text)
        colour.video.link(script.inputs["frames"])
    return pipeline, colour, script


@pytest.fixture
def link():
    link = Link(SimulatedOak(filmed("empty")), live=False, simulated=True)
    yield link
    link.close()


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("import numpy", "No module named 'numpy'"),
        ("import dataclasses", "No module named 'dataclasses'"),
        ("match 1:\n    case 1: pass", "SyntaxError"),
        ("zip([], [], strict=True)", "TypeError"),
        ("ImageManipConfig().setInterpolation(0)", "setInterpolation"),
        ("node.io['frames'].get()", "'get'"),
        ("Buffer(2).getData()[:] = b'abc'", "ValueError"),
    ],
)
def test_a_script_has_only_what_the_firmware_has(link, text, complaint):
    with pytest.raises(CameraError, match=complaint):
        link.start(camera_pipeline(text)[0], projector=False)
        while True:
            link.take("picture")
            time.sleep(0.01)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda pipeline, colour: pipeline.create(dai.node.VideoEncoder), "VideoEncoder"),
        (lambda pipeline, colour: colour.setFp16(True), "fp16"),
        (lambda pipeline, colour: colour.initialControl.setBrightness(3), "brightness"),
        (lambda pipeline, colour: pipeline.create(dai.node.ImageManip), "ImageManip"),
    ],
)
def test_what_is_not_modelled_is_refused_by_name(link, change, named):
    pipeline, colour, _ = camera_pipeline()
    change(pipeline, colour)
    with pytest.raises(NotModelledError, match=named):
        link.start(pipeline, projector=False)


@pytest.mark.parametrize(
    ("blocking", "queue_size", "expected"),
    [(True, 2, 2), (False, 8, 4), (False, 1, 10)],
    ids=["a full blocking input", "an empty pool", "a dropping input"],
)
def test_queues_and_pools_stall_a_camera_as_documented(link, blocking, queue_size, expected):
    pipeline, _, script = camera_pipeline("pass")
    script.inputs["frames"].setBlocking(blocking)
    script.inputs["frames"].setQueueSize(queue_size)
    link.start(pipeline, projector=False)
    count = 0
    for _ in range(10):
        link.device.getQueueEvents(["picture"], timeout=timedelta())
        count += len(link.take("picture"))
    assert count == expected


def test_a_silent_camera_is_an_error_after_the_deadline(monkeypatch):
    """luxonis/depthai-python#657: a read with no deadline froze the program."""
    monkeypatch.setattr("handtracker.cameras.oak.link.LOCK_STEP_TIMEOUT_S", 0.1)
    monkeypatch.setattr("handtracker.simulation.oak.sensors.Sensors.expose", lambda *_: None)
    camera = open_simulated(device=SimulatedOak(filmed("crowd")), track_hands=False)
    with camera, pytest.raises(CameraError, match="sent no picture with depth"):
        camera.read()
