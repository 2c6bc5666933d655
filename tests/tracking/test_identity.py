"""Each hand keeps its own id and side, and the clearer of two hands gets the last place."""

import pytest

from handtracker import HandTracker
from handtracker.simulation.scenes import HandPose
from handtracker.tracking.portable.geometry import LANDMARK_INPUT_PX, Crop
from handtracker.tracking.portable.tracks import Sighting, Tracks

OPEN_HAND = (HandPose((0, 0, 0)).body().joints_mm / 400 + 0.5) * LANDMARK_INPUT_PX


def sighting(x_px, presence=0.99, right=0.99, side_px=100):
    crop = Crop(x_px, 300, side_px)
    return Sighting(crop, OPEN_HAND.ravel().tolist(), presence, right, [0.0] * 63)


def watch(tracks, *frames):
    """Show one sighting or none in each frame, and return the id and side of what is visible."""
    seen = []
    for frame in frames:
        previous = tracks.begin_frame()
        if frame and not (previous and tracks.follow(previous[0], frame)):
            tracks.admit(frame)
        seen += [(track.id, track.right_probability > 0.5) for track in tracks.visible()]
    return seen


@pytest.mark.parametrize("gap", [0, 3])
def test_a_left_hand_in_a_right_ones_place_is_another_hand_at_once(new_tracker, scene, gap):
    right, left = (
        scene.render(0, [HandPose((0, 20, 600), side=side).body()]).image
        for side in ("right", "left")
    )
    tracker = new_tracker()
    pictures = [right] * 30 + [scene.render(0).image] * gap + [left] * 4
    seen = [(hand.id, hand.handedness) for image in pictures for hand in tracker.process(image)]
    assert seen == [(1, "right")] * 30 + [(2, "left")] * 4


def test_a_moment_of_doubt_about_the_side_changes_nothing():
    steady, misread = [sighting(100)] * 5, [sighting(100, right=0.02)] * 2
    blurred = [sighting(100, presence=0.6, right=0.02)] * 9
    assert set(watch(Tracks(1, 10), *steady, *misread, *steady, *blurred)) == {(1, True)}


def test_a_side_that_stays_wrong_is_given_up():
    seen = watch(Tracks(1, 10), *[sighting(100)] * 40, *[sighting(100, right=0.02)] * 4)
    assert seen[-2:] == [(2, False)] * 2


@pytest.mark.parametrize(
    ("found_px", "guarding", "kept"), [(250, False, True), (500, False, False), (250, True, False)]
)
def test_a_fast_hand_keeps_its_id_across_a_gap_unless_a_zone_rests_on_it(found_px, guarding, kept):
    frames = sighting(100), sighting(135), None, None, sighting(found_px)
    *_, (last_id, _) = watch(Tracks(1, 10, guarding), *frames)
    assert (last_id == 1) == kept


class DoubtsLeftHands:
    """The real networks, except that a left hand only looks rather like a hand."""

    def __init__(self, networks):
        self._networks, self.input_px = networks, networks.input_px

    def run(self, *pictures):
        palms, hands = self._networks.run(*pictures)
        capped = [min(hand.presence, 0.7 if hand.handedness < 0.5 else 1) for hand in hands]
        return palms, [hand._replace(presence=p) for hand, p in zip(hands, capped, strict=True)]


@pytest.mark.parametrize(("first", "second"), [("left", "right"), ("right", "left")])
def test_the_clearer_hand_wins_the_only_place(networks, scene, first, second):
    tracker = HandTracker(networks=DoubtsLeftHands(networks), max_hands=1)
    sides = []
    for step in range(10):
        poses = [HandPose((-160 + 8 * step, 20, 650), side=first)]
        if step >= 4:
            poses.append(HandPose((180, 20, 650), side=second))
        [hand] = tracker.process(scene.render(0, [pose.body() for pose in poses]).image)
        sides.append(hand.handedness)
    assert sides == [first] * 4 + ["right"] * 6


@pytest.mark.parametrize(("presence", "replaced"), [(0.99, False), (0.7, True)])
def test_a_larger_sighting_such_as_the_forearm_replaces_only_a_doubtful_track(presence, replaced):
    tracks, larger = Tracks(4, 10), sighting(300, presence=0.97, side_px=180)
    watch(tracks, sighting(300, presence))
    tracks.admit(larger)
    [track] = tracks.visible()
    assert (track.sighting is larger) == replaced
