import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handtracker.simulation.scenes import GESTURES, HandPose
from handtracker.tracking.crops import cut
from handtracker.tracking.gestures import finger_states, name_gesture
from handtracker.tracking.portable.geometry import Crop, crop_from_landmarks
from handtracker.tracking.smoothing import OneEuroFilter

quick = settings(max_examples=60, derandomize=True, deadline=None)
angles = st.floats(-math.pi, math.pi)
crops = st.builds(Crop, st.floats(150, 250), st.floats(150, 250), st.floats(60, 200), angles)
OPEN_HAND = HandPose((0, 0, 0)).body().joints_mm[:, :2] / 400 + 0.5


@quick
@given(crops, st.floats(0.1, 0.9), st.floats(0.1, 0.9))
def test_a_cut_shows_the_point_that_to_picture_names(crop, u, v):
    ramps = np.dstack(np.meshgrid(np.arange(400), np.arange(400))).astype(np.float32) + 0.5
    column, row = int(u * 50), int(v * 50)
    [expected] = crop.to_picture([((column + 0.5) / 50, (row + 0.5) / 50)])
    assert cut(ramps, crop, 50)[row, column] == pytest.approx(expected, abs=0.1)


@quick
@given(crops)
def test_the_next_crop_moves_turns_and_grows_with_the_hand(placing):
    upright = crop_from_landmarks(OPEN_HAND.tolist())
    moved = crop_from_landmarks(placing.to_picture(OPEN_HAND.tolist()))
    assert np.allclose(moved.corners(), placing.to_picture(upright.corners()))


@quick
@given(
    st.sampled_from(sorted(set(GESTURES) - {"OK"})),
    st.floats(-180, 180),
    st.floats(-180, 180),
    st.floats(-90, 90),
    st.sampled_from(["left", "right"]),
)
def test_a_gesture_keeps_its_name_at_any_rotation(name, heading, roll, pitch, side):
    joints = HandPose((0, 0, 600), heading, roll, pitch, GESTURES[name], side).body().joints_mm
    assert name_gesture(joints, finger_states(joints), {}) == name


def gesture_of(curls, heading_deg=0, poses=None):
    joints = HandPose((0, 0, 600), heading_deg, curls=curls).body().joints_mm
    return name_gesture(joints, finger_states(joints), poses or {})


def test_a_lone_thumb_is_ok_unless_it_points_down():
    names = [gesture_of((0, 1, 1, 1, 1), heading) for heading in range(0, 360, 30)]
    assert set(names) == {"OK", "THUMBS_DOWN"}
    assert names.count("THUMBS_DOWN") == 3


def test_call_rock_and_a_pose_of_ones_own():
    assert gesture_of((0, 1, 1, 1, 0)) == "CALL"
    assert gesture_of((1, 0, 1, 1, 0)) == "ROCK"
    assert gesture_of((1, 1, 1, 1, 0)) is None
    assert gesture_of((1, 1, 1, 1, 0), poses={"LITTLE": "?0001"}) == "LITTLE"


def test_smoothing_calms_a_still_hand_and_keeps_up_with_a_fast_one():
    """google-ai-edge/mediapipe#3354"""
    noisy = np.random.default_rng(0).normal(0, 1, (90, 21, 2))
    calm = OneEuroFilter()
    smoothed = [calm.update(points, i / 30, 200) for i, points in enumerate(noisy)]
    assert np.std(smoothed[10:]) < 0.6
    quick = OneEuroFilter()
    last = [quick.update(np.full((21, 2), 20.0 * i), i / 30, 200) for i in range(10)][-1]
    assert np.abs(last - 180).max() < 3
