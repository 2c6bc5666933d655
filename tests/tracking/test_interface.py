"""What a first script does with the tracker and its hands."""

import json
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

import handtracker
from handtracker import GestureRule, GestureTriggers, InputError, Intrinsics, Landmark
from handtracker.simulation.scenes import GESTURES, HandPose
from handtracker.tracking.gestures import finger_states, name_gesture, palm_length
from tests.support.media import OPEN_HAND_S, scene_frames


@pytest.fixture(scope="module")
def frame():
    return scene_frames([OPEN_HAND_S])[0]


def test_a_hand_has_a_box_a_centre_and_a_short_description(new_tracker, frame):
    [hand] = new_tracker().process(frame.image)
    left, top, right, bottom = hand.box
    assert np.allclose(hand.box, [*hand.landmarks.min(0), *hand.landmarks.max(0)], atol=1)
    assert frame.image[top:bottom, left:right].size
    assert left < hand.centre[0] < right and top < hand.centre[1] < bottom
    assert np.allclose(hand.normalised * frame.size_px, hand.landmarks)
    assert np.array_equal(hand.landmarks[Landmark.INDEX_TIP], hand.landmarks[8])
    assert {joint for bone in handtracker.BONES for joint in bone} == set(Landmark)
    assert len(repr(hand)) < 120 and "FIVE" in repr(hand)
    assert json.loads(json.dumps(hand.to_json()))["fingers"] == [True] * 5
    hand.landmarks[:] -= hand.centre
    assert hand.box[:2] == (0, 0)


def test_min_score_leaves_out_the_hands_below_it(new_tracker, frame):
    [hand] = new_tracker().process(frame.image)
    assert new_tracker(min_score=hand.score).process(frame.image)
    assert not new_tracker(min_score=np.nextafter(hand.score, 1)).process(frame.image)
    with pytest.raises(InputError, match="min_score is 80"):
        new_tracker(min_score=80)


def test_after_a_reset_a_picture_gives_what_a_new_tracker_finds(new_tracker, frame):
    tracker = new_tracker()
    for _ in range(3):
        tracker.process(frame.image[:, ::-1])
    tracker.reset()
    [again], [fresh] = tracker.process(frame.image), new_tracker().process(frame.image)
    assert again.to_json() == fresh.to_json()
    assert np.array_equal(again.smoothed, fresh.smoothed)


def test_draw_marks_a_copy_where_the_hand_is_at_any_size(new_tracker, frame):
    [hand] = new_tracker().process(frame.image)
    small = cv2.cvtColor(frame.image, cv2.COLOR_BGR2GRAY)[::2, ::2]
    before = small.copy()
    drawn = handtracker.draw(small, [hand], labels=False)
    assert np.array_equal(small, before)
    rows, columns = (drawn != before[..., None]).any(axis=2).nonzero()
    marked = columns.min(), rows.min(), columns.max(), rows.max()
    assert np.allclose(marked, np.divide(hand.box, 2), atol=5)
    assert not np.array_equal(handtracker.draw(small, [hand]), drawn)
    assert handtracker.draw(frame.image, []) is not frame.image


def test_results_share_nothing_with_the_tracker(new_tracker, frame):
    meddled, left_alone = new_tracker(), new_tracker()
    for time_s in (0, 0.03, 0.03, 0.06):
        [hand], [same] = (each.process(frame.image, time_s) for each in (meddled, left_alone))
        assert np.array_equal(hand.smoothed, same.smoothed)
        for values in (hand.landmarks, hand.smoothed, hand.xyz_mm, hand.world_mm):
            values += 100


@pytest.mark.parametrize("time_s", [np.nan, np.inf, "0.1"])
def test_a_time_that_is_no_number_is_refused_and_spoils_nothing(new_tracker, frame, time_s):
    tracker = new_tracker()
    tracker.process(frame.image, 0)
    with pytest.raises(InputError, match="time_s"):
        tracker.process(frame.image, time_s)
    assert np.isfinite(tracker.process(frame.image, np.float32(0.1))[0].smoothed).all()


def test_pinch_mm_is_steady_under_noise_and_follows_the_fingers(new_tracker, frame):
    rng, tracker = np.random.default_rng(0), new_tracker(shortcuts=False, max_hands=1)
    hands = []
    for _ in range(20):
        noisy = (frame.image + rng.normal(0, 8, frame.image.shape)).clip(0, 255)
        hands += tracker.process(noisy.astype(np.uint8))
    joints = [hand.crop_landmarks for hand in hands]
    raw_mm = [
        np.linalg.norm(each[4] - each[8]) / palm_length(each) * palm_length(hand.world_mm)
        for each, hand in zip(joints, hands, strict=True)
    ]
    steady_mm = [hand.pinch_mm for hand in hands]
    assert np.abs(np.diff(steady_mm[5:])).mean() < np.abs(np.diff(raw_mm[5:])).mean() / 2
    assert steady_mm[-1] == pytest.approx(np.mean(raw_mm), abs=5)


def test_a_pinch_does_not_flicker_at_its_threshold():
    joints, names = HandPose((0, 0, 600), curls=GESTURES["FIVE"]).body().joints_mm, [None]
    for gap in (0.3, 0.24, 0.27, 0.23, 0.3, 0.4, 0.3):
        joints[4] = joints[8] + (gap * palm_length(joints), 0, 0)
        names.append(name_gesture(joints, finger_states(joints), {}, was=names[-1]))
    assert [name == "PINCH" for name in names[1:]] == [0, 1, 1, 1, 1, 0, 0]


def test_a_rule_knows_other_names_and_own_poses_and_refuses_the_rest(new_tracker, scene):
    thumb = HandPose((0, 0, 600), curls=GESTURES["OK"])
    image = scene.render(0, [thumb.body()]).image

    def fires(name, **options):
        triggers = GestureTriggers([GestureRule(name, hold_ms=0)])
        return bool(triggers.update(new_tracker(**options).process(image), 0))

    assert fires("THUMBS_UP") and not fires("Open_Palm")
    assert fires("victory", poses={"Victory": "1????"})
    with pytest.raises(InputError, match=r"'WAVE'.*FIVE.*PINCH, GUN"):
        fires("WAVE", poses={"GUN": "11000"})


MATRIX = np.array([[600.0, 0, 380], [0, 601, 220], [0, 0, 1]])
SIZE = {"width": 768, "height": 432}


@pytest.mark.parametrize(
    "calibration",
    [
        MATRIX,
        SimpleNamespace(intrinsic_matrix=MATRIX, **SIZE),
        SimpleNamespace(k=MATRIX.ravel(), **SIZE),
        SimpleNamespace(fx=600, fy=601, ppx=380, ppy=220, **SIZE),
        {"intrinsic_matrix": MATRIX.T.ravel().tolist(), **SIZE},
    ],
    ids=["OpenCV", "Open3D", "ROS 2", "RealSense", "Open3D's file"],
)
def test_other_libraries_intrinsics_and_depth_are_read(new_tracker, frame, calibration):
    ours = Intrinsics(600, 601, 380, 220, **SIZE)
    [expected] = new_tracker().process(frame.image, depth_mm=frame.depth_mm, intrinsics=ours)
    depth_mm = frame.depth_mm[..., None].astype(np.float32)
    [hand] = new_tracker().process(frame.image, depth_mm=depth_mm, intrinsics=calibration)
    assert hand.xyz_from == "depth" and np.array_equal(hand.xyz_mm, expected.xyz_mm)


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ((0.78, 1.39, 0.5, 0.5), "fx is 0.78"),
        ((4.81, 4.81, 384, 216), "fx is 4.81"),
        ((50, 50, 384, 216), "fx is 50"),
        ((600, 600, 0.5, 0.5), "cx is 0.5"),
        ((600, np.nan, 384, 216), "usable fy"),
    ],
)
def test_intrinsics_that_are_not_in_pixels_are_refused(new_tracker, frame, values, named):
    with pytest.raises(InputError, match=named):
        new_tracker().process(frame.image, intrinsics=Intrinsics(*values, **SIZE))
