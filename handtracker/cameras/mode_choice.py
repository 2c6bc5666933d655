"""Chooses a mode by timing the networks on the OAK and on this computer.

Edge mode is no candidate. It runs the same networks on the same chip as host mode, searches less,
and is the one that can crash the firmware.
"""

import statistics
import time
from contextlib import closing

import cv2
import numpy as np

from handtracker.inference.networks import Networks
from handtracker.inference.selfcheck import KNOWN_PICTURE
from handtracker.settings import MODEL_SIZES, CameraSettings, ModeChoice, TrackerSettings
from handtracker.tracking.portable.geometry import LANDMARK_INPUT_PX
from handtracker.tracking.provider import open_networks

ROUNDS = 3
CPU_HANDICAP = 1.25  # the computer must also judge depth, which matters more


def is_open_choice(settings: CameraSettings) -> bool:
    """Say whether the mode is ours to choose: the user gave neither a mode nor a blob."""
    tracker = settings.tracker
    ours = {tracker.lm_model, tracker.palm_model} <= {*MODEL_SIZES} and not tracker.models_dir
    return ours and settings.mode is None


def choose_mode(on_oak: Networks, settings: TrackerSettings) -> ModeChoice:
    # A busy computer reads the OAK's answers late, so only the best time shows the camera's speed.
    oak_ms = min(_times_ms(on_oak))
    with closing(open_networks(settings)) as here:
        cpu_ms = statistics.median(_times_ms(here))
    return ModeChoice(
        "cpu" if CPU_HANDICAP * cpu_ms < oak_ms else "host", round(oak_ms), round(cpu_ms)
    )


def _times_ms(networks: Networks) -> list[float]:
    """Time the work of a usual frame, one search and two hands, a few times."""
    picture = cv2.imdecode(np.fromfile(KNOWN_PICTURE, np.uint8), cv2.IMREAD_COLOR)
    assert picture is not None
    palm, hand = (cv2.resize(picture, (n, n)) for n in (networks.palm_input_px, LANDMARK_INPUT_PX))
    times_ms = []
    for _ in range(ROUNDS):
        started_s = time.perf_counter()
        networks.run([palm], [hand, hand])
        times_ms.append(1000 * (time.perf_counter() - started_s))
    return times_ms
