import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handtracker.cameras.oak import notices
from handtracker.cameras.oak.device.bounds import MIN_CROP_CAP_PX, MIN_WARP_PX, bound_crop, halved
from handtracker.errors import CameraError
from handtracker.simulation.oak import SimulatedOak
from handtracker.tracking.portable.geometry import Crop, crop_from_landmarks
from tests.support.oak import filmed, open_simulated, track

SIZES = st.sampled_from([(512, 288), (576, 576), (1152, 648), (1280, 720), (1920, 1080)])
CAPS = st.integers(MIN_CROP_CAP_PX, 1000)
WILD = st.floats() | st.floats(-3000, 3000)


def assert_safe(crop, size, cap):
    bounded = bound_crop(crop, *size, cap)
    if bounded is None:
        assert not np.isfinite([crop.x, crop.y, crop.side, crop.angle]).all()
        return
    (safe, halvings), copy = bounded, size
    for _ in range(halvings):
        copy = halved(*copy)
    assert 0 < safe.x < size[0] and 0 < safe.y < size[1]
    assert MIN_WARP_PX <= safe.side * copy[0] / size[0] <= cap + 1e-6
    assert abs(safe.angle) <= math.pi
    assert copy[0] % 16 == 0


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.tuples(WILD, WILD), min_size=1, max_size=5), SIZES, CAPS)
def test_no_landmarks_give_a_crop_out_of_bounds(points, size, cap):
    assert_safe(crop_from_landmarks((points * 21)[:21]), size, cap)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.builds(Crop, WILD, WILD, WILD, WILD), SIZES, CAPS)
def test_no_request_gives_a_crop_out_of_bounds(crop, size, cap):
    assert_safe(crop, size, cap)


def test_a_hand_that_grows_past_the_picture_keeps_its_whole_crop():
    for side in range(40, 2300, 20):
        crop = Crop(500, 300, side, 1.0)
        assert_safe(crop, (1152, 648), 448)
        safe, halvings = bound_crop(crop, 1152, 648, 448)
        assert (safe.x, safe.y, safe.side) == (500, 300, side)
        assert (halvings == 0) == (side <= 448)


def approaching():
    """sim:close from 60 cm to 15 cm, at three times its speed."""
    return SimulatedOak(filmed("close", start_s=1.4, speed=3))


def test_a_hand_at_15_cm_is_tracked_without_a_crash():
    """geaxgx/depthai_hand_tracker#26: a near hand crashed the firmware in edge mode."""
    with open_simulated("sim:close", approaching(), mode="edge", lm_model="full") as camera:
        frames = track(camera, 25)
        assert camera.diagnostics().log_lines == ()
    assert [[hand.id for hand in frame.hands] for frame in frames] == [[1]] * 25
    assert frames[-1].hands[0].crop.side > 896  # so it was cut from a copy of a copy


def test_without_the_limit_a_near_hand_crashes_the_simulator():
    with open_simulated("sim:close", approaching(), mode="edge", max_crop_px=None) as camera:
        assert notices.NO_CROP_LIMIT in camera.info.warnings
        with pytest.raises(CameraError, match="'ResourceLocker' '358'"):
            track(camera, 25)
        assert camera.diagnostics().crops[-1]["side_px"] > 448
