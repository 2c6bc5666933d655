from dataclasses import replace

import numpy as np
import pytest

from handtracker.errors import InputError
from handtracker.simulation.scenes import BENCH_MM, HandPose, Scene, Stereo, ball, open_scene, rod
from handtracker.tracking.tracker import HandTracker
from tests.support.stations import empty_bench


def track(scene, time_s, bodies=None):
    with HandTracker() as tracker:
        for index in range(3):
            rendering = scene.render(time_s + index / 30, bodies)
            hands = tracker.track(rendering.frame(index)).hands
    return hands, rendering


def test_a_time_always_renders_the_same_and_no_two_frames_are_alike():
    first, again = (open_scene("bench").render(4.0) for _ in range(2))
    assert np.array_equal(first.image, again.image)
    assert np.array_equal(first.depth_mm, again.depth_mm)
    frames = [empty_bench().render(index / 30) for index in range(30)]
    assert len({frame.image[::16].tobytes() for frame in frames}) == 30
    assert len({frame.depth_mm.tobytes() for frame in frames}) == 30


def test_scenes_loop_and_share_one_empty_bench():
    bench = open_scene("bench")
    assert bench.render(2.99).joints_mm == ()
    assert np.allclose(bench.render(5).joints_mm, bench.render(16).joints_mm)
    assert np.array_equal(open_scene("crowd", empty=True).render(1).image, bench.render(1).image)


def test_an_unknown_scene_lists_the_known_ones():
    with pytest.raises(InputError, match="bench, empty, close, glove, crowd"):
        open_scene("lathe")


@pytest.mark.parametrize(
    ("size_px", "depth_size_px"),
    [((400, 400), (200, 200)), ((360, 640), (90, 160)), ((33, 17), (640, 400))],
)
def test_any_size_shows_a_ball_in_the_same_place_in_picture_and_depth(size_px, depth_size_px):
    scene, centre_mm = Scene(size_px=size_px, depth_size_px=depth_size_px), np.array([90, -50, 600])
    rendering = scene.render(0, [ball(centre_mm, 80)])
    assert rendering.image.shape == (*size_px[::-1], 3)
    rows, columns = np.nonzero(rendering.bodies_mm < BENCH_MM)
    expected = scene.intrinsics.resized(*depth_size_px).to_picture(centre_mm)
    assert np.allclose((columns.mean() + 0.5, rows.mean() + 0.5), expected, atol=0.7)
    assert rendering.bodies_mm.min() == pytest.approx(560, abs=1)


def test_depth_has_steps_and_noise_that_grow_with_the_square_of_distance():
    scene, spreads_mm = Scene(stereo=Stereo(noise_px=0.2, holes=0, speckles=0)), []
    for z_mm in (450, 900):
        beam = rod((-300, 0, z_mm + 40), (300, 0, z_mm + 40), 80)
        readings = np.array([scene.render(t, [beam]).depth_mm[180, 220:420] for t in range(5)])
        assert np.diff(np.unique(readings)).mean() == pytest.approx(z_mm**2 / 270_000, abs=0.5)
        spreads_mm.append(readings.std(axis=0).mean())
    assert spreads_mm[1] / spreads_mm[0] == pytest.approx(4, abs=0.8)


def test_a_near_thing_casts_a_stereo_shadow_and_a_nearer_one_reads_wrong_or_not_at_all():
    upright = empty_bench().render(0, [rod((0, -400, 500), (0, 400, 500), 40)])
    holes = (upright.depth_mm == 0).mean(axis=0)
    assert holes[[290, 350]].min() > 0.7
    assert holes[[270, 320, 370]].max() < 0.15
    close = open_scene("close").render(4)
    assert close.joints_mm[0][0, 2] == pytest.approx(150, abs=5)
    min_range_mm = Stereo.focal_px * Stereo.baseline_mm / Stereo.max_disparity_px
    readings = close.depth_mm[close.bodies_mm < min_range_mm]
    assert 0.6 < np.mean(readings == 0) < 0.95
    assert np.median(readings[readings > 0]) > 300


@pytest.mark.parametrize("distance_mm", [400, 700, 950])
def test_the_hand_models_agree_with_the_true_joints(distance_mm):
    pose = HandPose((0, 10, distance_mm), heading_deg=distance_mm / 10)
    for side, roll_deg in (("left", 0), ("right", 0), ("right", 180)):
        body = replace(pose, side=side, roll_deg=roll_deg).body()
        (hand,), _ = track(empty_bench(), 0, [body])
        assert hand.handedness == side
        assert np.linalg.norm(hand.xyz_mm - body.joints_mm, axis=1).mean() < 12


def test_the_bench_shows_its_gestures_and_the_crowd_has_four_hands():
    bench = open_scene("bench")
    gestures = [track(bench, time_s)[0][0].gesture for time_s in (4.1, 4.8, 5.5, 6.2)]
    assert gestures == ["FIVE", "PEACE", "ONE", "FIST"]
    hands, _ = track(open_scene("crowd"), 0)
    assert sorted(hand.handedness for hand in hands) == ["left", "left", "right", "right"]
