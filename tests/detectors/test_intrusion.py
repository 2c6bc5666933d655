import subprocess
import sys
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from handtracker.detectors.depth.assessment import Assessment
from handtracker.detectors.depth.learning import learn
from handtracker.errors import ConfigError
from handtracker.frames import Frame, Intrinsics
from handtracker.simulation.scenes import open_scene
from tests.support.stations import PRESS, Depth, Table, box, config_of, taught_bench

# On the table, the press spans x 112-208 and y 72-168, and 20 mm are 9 pixels.
FLOATING = PRESS | {"far_mm": 800}
FLOATS = {"accept": ["gap_under_zone"]}
SLOT = {"name": "slot", "polygon": box(0.495, 0.2, 0.505, 0.8), "near_mm": 600, "far_mm": 900}


@pytest.fixture(scope="module")
def taught_table():
    table = Table()
    table.scene = table.learn()
    return table


@pytest.fixture
def table(taught_table):
    """A copy, so that a test's noise does not depend on which others ran before it."""
    return deepcopy(taught_table)


def judge(table, *patches, zone=PRESS):
    return Depth(config_of(zone, **FLOATS), table.scene).judge(table.frame(*patches))


def trips_within_two_frames(detector, table, *patches):
    return any(detector.judge(table.frame(*patches)).occupied for _ in range(2))


@pytest.mark.parametrize(
    "patch",
    [
        pytest.param((150, 100, 9, 9, 980), id="a 20 mm cube on the table"),
        pytest.param((150, 100, 40, 80, 988), id="a flat hand"),
        pytest.param((60, 100, 56, 9, 800), id="just over the edge"),
        pytest.param((150, 100, 30, 30, 400), id="in front of the zone"),
        pytest.param((150, 100, 9, 9, 0), id="lost depth"),
        pytest.param((150, 100, 30, 30, 1600), id="a wrong reading through the table"),
    ],
)
def test_it_trips_with_no_hand_model(table, patch):
    """google-ai-edge/mediapipe#4870: gloves and held objects are beyond the hand model."""
    intrusion = judge(table, patch)
    assert (intrusion.occupied, intrusion.empty) == ({"press"}, set())
    x, y, width, height, _ = patch
    on_it = np.count_nonzero(intrusion.mask[y : y + height, x : x + width])
    assert on_it > 0.95 * np.count_nonzero(intrusion.mask)


def test_noise_speckle_and_small_holes_do_not_trip(table):
    detector, rng = Depth(config_of(), table.scene), np.random.default_rng(1)
    for _ in range(100):
        specks = [
            (x, rng.integers(230), *rng.integers(1, 5, 2), rng.choice([0, 500, 900, 3000]))
            for x in range(100, 220, 10)
        ]
        intrusion = detector.judge(table.frame(*specks))
        assert (intrusion.empty, intrusion.nearest_mm) == ({"press"}, np.inf)


def test_slight_drift_neither_trips_nor_hides_an_object():
    table = Table(noise_mm=3)
    detector = Depth(config_of(), table.learn())
    table.z_mm -= 6
    assert all(detector.judge(table.frame()).empty for _ in range(30))
    table.z_mm += 11
    assert trips_within_two_frames(detector, table, (150, 100, 9, 9, 985))
    table.z_mm -= 35
    assert detector.judge(table.frame()).occupied


def test_an_object_outside_gives_its_distance(table):
    beside = judge(table, (40, 100, 30, 30, 900))
    assert not beside.occupied
    assert beside.nearest_mm == pytest.approx(42 * 900 / 448, abs=8)
    beneath = judge(table, (140, 100, 30, 30, 900), (170, 100, 3, 30, 0), zone=FLOATING)
    assert not beneath.occupied
    assert beneath.nearest_mm == pytest.approx(100, abs=5)


def test_lost_depth_has_no_distance(table):
    """luxonis/depthai-nodes#309: missing depth must be unknown, never clear or 0 mm."""
    intrusion = judge(table, (100, 60, 120, 120, 0), (20, 20, 30, 30, 900))
    assert (intrusion.occupied, intrusion.nearest_mm) == ({"press"}, None)


@pytest.mark.parametrize(
    ("before", "after", "crossed"),
    [
        pytest.param([(130, 800)], [(180, 800)], True, id="through"),
        pytest.param([(130, 960)], [(180, 960)], False, id="beneath"),
        pytest.param([(90, 800)], [(140, 800)], False, id="towards"),
        pytest.param([(20, 800)], [(280, 800)], False, id="too far apart to be one"),
        pytest.param([(130, 800), (176, 800)], [(134, 800), (180, 800)], False, id="one a side"),
    ],
)
def test_a_fast_object_between_two_frames(table, before, after, crossed):
    detector = Depth(config_of(SLOT, **FLOATS), table.scene)
    first, second = (
        detector.judge(table.frame(*((x, 110, 12, 12, z_mm) for x, z_mm in objects)))
        for objects in (before, after)
    )
    assert not first.occupied
    assert bool(second.occupied) == crossed


def test_lost_depth_trips_a_zone_that_is_thinner_than_an_object(table):
    assert judge(table, (150, 100, 20, 20, 0), zone=SLOT).occupied


def test_a_zone_smaller_than_an_object_is_guarded(table):
    speck = {"name": "speck", "polygon": box(0.494, 0.492, 0.506, 0.508)}
    assert judge(table, (150, 110, 20, 20, 900), zone=speck).occupied


def test_an_outline_on_a_tilted_bench_ends_at_its_sides():
    table = Table(tilt_deg=35)
    zone = {"name": "die", "outline_mm": box(-80, -80, 80, 80), "height_mm": 100}
    detector = Depth(config_of(zone), table.learn())
    assert detector.judge(table.frame((155, 115, 10, 10, 975))).occupied
    table.frame()
    assert not detector.judge(table.frame((220, 115, 10, 10, 975))).occupied


@pytest.mark.parametrize("size_px", [(1280, 720), (427, 241)])
def test_depth_of_any_size(size_px):
    table = Table(size_px)
    detector = Depth(config_of(), table.learn(frames=4))
    assert detector.judge(table.frame()).empty
    side_px = round(20 * table.lens.fx / 980)
    assert trips_within_two_frames(
        detector, table, (size_px[0] // 2, size_px[1] // 2, side_px, side_px, 980)
    )


def test_a_partly_blind_zone_never_counts_as_empty_and_a_stop_zone_does_not_arm():
    table = Table()
    table.z_mm[100:130, 120:150] = 0
    scene = table.learn()
    with pytest.raises(ConfigError, match="partly blind"):
        Depth(config_of(), scene)
    detector = Depth(config_of(PRESS | {"detect": "hands"}), scene)
    intrusion = detector.judge(table.frame())
    assert not intrusion.occupied | intrusion.empty
    assert detector.judge(table.frame((125, 105, 20, 20, 800))).occupied


@pytest.mark.parametrize(("name", "time_s"), [("bench", 8), ("glove", 4), ("close", 4)])
def test_the_rendered_hands_trip_the_press(name, time_s):
    detector, scene = Depth(config_of(), taught_bench()), open_scene(name, seed=1)
    assert detector.judge(scene.render(0.3).frame()).empty == {"press"}
    assert detector.judge(scene.render(time_s).frame()).occupied == {"press"}


def test_a_real_hand_in_real_depth(data):
    """The room is taught with the hand painted out, and noise added to make the frames differ."""
    real_mm = cv2.imread(str(data / "rgbd/keypointfusion/box_depth.png"), cv2.IMREAD_UNCHANGED)
    room_mm, rng = real_mm.copy(), np.random.default_rng(0)
    room_mm[400:650, 740:1040] = 1200
    lens = Intrinsics(906.96, 906.79, 956.75, 547.23, 1920, 1080)
    real = Frame(0, 0, 0, (1920, 1080), None, real_mm, lens)

    def room():
        noise_mm = rng.integers(5, size=room_mm.shape, dtype=np.uint16) * (room_mm > 0)
        return replace(real, depth_mm=room_mm + noise_mm)

    zone = {"name": "press", "polygon": box(0.44, 0.43, 0.48, 0.48), "far_mm": 900}
    detector = Depth(config_of(zone, **FLOATS), learn(room() for _ in range(5)))
    assert detector.judge(room()).empty
    intrusion = detector.judge(real)
    assert (intrusion.occupied, intrusion.nearest_mm) == ({"press"}, 0)


def test_a_short_run_of_the_benchmark_misses_nothing():
    script = Path(__file__).parents[2] / "scripts" / "benchmarks" / "intrusion.py"
    counts = ["--intrusions", "27", "--empty-frames", "30", "--passes", "4", "--timed-frames", "2"]
    run = subprocess.run([sys.executable, script, *counts], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert run.stdout.count(" 0 of 3 ") == 9


@pytest.mark.parametrize("width_px", [5.3, 6, 7, 8.4, 10.1])
def test_a_round_hole_of_the_smallest_size_trips_wherever_it_falls(width_px):
    table = Table(distance_mm=1500, holes=0)
    config = config_of(min_object_mm=width_px * PRESS["far_mm"] / table.lens.fx, **FLOATS)
    detector = Depth(config, table.learn(10))
    rows, columns = np.mgrid[:240, :320]
    for x, y in np.random.default_rng(0).uniform(125, 145, (20, 2)):
        frame = table.frame()
        frame.depth_mm[np.hypot(columns - x, rows - y) <= width_px / 2] = 0
        assert detector.judge(frame).occupied == {"press"}, (x, y)


HOLES = st.one_of(
    st.tuples(st.just("ribs"), st.integers(1, 4), st.integers(5, 12)),
    st.tuples(st.sampled_from(["specks", "streaks"]), st.integers(1, 6), st.integers(0, 1000)),
)


def fixed_holes(kind, size, seed):
    rng, holes = np.random.default_rng(seed), np.zeros((240, 320), bool)
    if kind == "ribs":
        holes[:, np.arange(320) % seed < size] = True
    elif kind == "specks":
        holes = rng.random(holes.shape) < 0.08 * size
    else:
        for x, y, length in rng.integers((100, 60, 15), (200, 170, 54), (8, 3)):
            holes[y : y + size, x : x + length] = True
    return holes


@settings(derandomize=True, max_examples=40, deadline=None)
@given(HOLES, st.sampled_from([20, 21, 30, 45]), st.integers(0, 1000))
def test_lost_depth_is_never_clear_whatever_holes_were_taught(pattern, size_mm, seed):
    table, holes = Table(), fixed_holes(*pattern)
    table.z_mm[holes] = 0
    config, scene = config_of(min_object_mm=size_mm), table.learn(8)
    assume(not Assessment(config, scene).refusals)
    detector, (rows, columns) = Depth(config, scene), np.mgrid[:240, :320]
    assert not detector.judge(table.frame((0, 0, 320, 240, 0))).empty
    radius_px = size_mm * table.lens.fx / (1000 - size_mm) / 2
    for x, y in np.random.default_rng(seed).uniform((122, 82), (198, 158), (30, 2)):
        patch, frame = np.hypot(columns - x, rows - y) <= radius_px, table.frame()
        frame.depth_mm[patch] = 0
        if (~holes[patch]).mean() >= 0.5:
            assert not detector.judge(frame).empty, (x, y)


def test_streaks_of_holes_and_of_outliers_do_not_trip(table):
    for patch in ((120, 100, 53, 5, 0), (150, 80, 4, 65, 700), (120, 100, 65, 4, 700)):
        assert judge(table, patch).empty


def test_a_patch_that_flips_by_a_step_that_teaching_never_saw_does_not_trip():
    table = Table(distance_mm=700, tilt_deg=25, noise_mm=0, holes=0)

    def stepped(flip=0):
        frame, disparity_px = table.frame(), np.rint(30_000 / table.z_mm)
        disparity_px[90:150, 130:190] += flip
        return replace(frame, depth_mm=np.rint(30_000 / disparity_px).astype(np.uint16))

    scene = learn([stepped(), stepped()])
    detector = Depth(config_of(PRESS | {"near_mm": 400, "clearance_mm": 30}), scene)
    assert [bool(detector.judge(stepped(flip)).empty) for flip in (1, -1, 4)] == [True, True, False]
    assert Assessment(config_of(PRESS | {"near_mm": 400}), scene).refusals[0].kind == "too_coarse"


def test_drift_in_bands_neither_trips_nor_hides_an_object():
    table = Table(size_px=(640, 400))
    detector = Depth(config_of(PRESS | {"clearance_mm": 15}), table.learn(10))
    table.z_mm *= 1 + 0.02 * np.sin(np.arange(400) / 60)[:, None]
    assert detector.judge(table.frame()).empty
    for y in (130, 200, 255):
        assert trips_within_two_frames(detector, table, (300, y, 19, 19, table.z_mm[y + 9, 0] - 35))


def test_the_rim_of_a_thing_that_stood_beside_the_zone_does_not_stop_it_for_good():
    table = Table()
    scene = learn(table.frame((60, 90, 55, 60, 900)) for _ in range(12))
    assert Depth(config_of(), scene).judge(table.frame()).empty


def test_a_flat_hand_is_found_lower_than_a_fingertip(table):
    assert judge(table, (150, 100, 9, 9, 989)).empty
    assert judge(table, (150, 100, 40, 45, 989)).occupied


def test_a_clearance_lets_a_workpiece_lie_under_it(table):
    raised = PRESS | {"clearance_mm": 40}
    assert judge(table, (140, 100, 50, 50, 970), zone=raised).empty
    assert judge(table, (150, 100, 9, 9, 940), zone=raised).occupied
