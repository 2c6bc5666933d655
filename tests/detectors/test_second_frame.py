"""Doubtful evidence waits for one more frame, and nothing real gains by that."""

from copy import deepcopy
from dataclasses import replace

import pytest

from handtracker.detectors.depth.assessment import Assessment
from handtracker.detectors.depth.detector import DepthDetector
from handtracker.safety.decision import Inputs, Memory, decide
from handtracker.safety.evidence import Evidence, Finding
from handtracker.safety.rules import DEPTH, HANDS, PICTURE, Rules
from tests.support.stations import PRESS, Depth, Table, box, config_of

LOW, HOLE = (150, 100, 9, 9, 980), (150, 100, 9, 9, 0)
NARROW = PRESS | {"polygon": box(0.46, 0.3, 0.54, 0.7)}  # x 147-173, or 57 mm


@pytest.fixture(scope="module")
def taught_table():
    table = Table()
    table.scene = table.learn()
    return table


@pytest.fixture
def table(taught_table):
    return deepcopy(taught_table)


def stops(table, *frames, zone=PRESS):
    """After one empty frame, whether each of these stops the machine."""
    detector = Depth(config_of(zone), table.scene)
    assert detector.judge(table.frame()).empty
    return [bool(detector.judge(table.frame(*patches)).occupied) for patches in frames]


@pytest.mark.parametrize("patch", [LOW, HOLE])
def test_a_small_thing_counts_in_its_second_frame_and_a_flicker_never(table, patch):
    assert stops(table, [patch], [patch], [patch], []) == [False, True, True, False]
    assert not any(stops(table, [patch], [], [patch], []))


@pytest.mark.parametrize(
    "patch",
    [(150, 100, 9, 9, 900), (140, 100, 40, 45, 985), (140, 100, 40, 45, 0)],
    ids=["small but high", "a flat hand", "a hand with no depth"],
)
def test_what_is_beyond_doubt_counts_at_once(table, patch):
    assert stops(table, [patch]) == [True]


@pytest.mark.parametrize("depth_mm", [980, 0], ids=["low", "no depth"])
def test_a_fast_object_that_is_inside_for_one_frame_does_not_slip_through(table, depth_mm):
    before, inside, after = ([(x, 100, 10, 10, depth_mm)] for x in (110, 155, 200))  # 3 m/s
    assert stops(table, before, inside, [], zone=NARROW) == [False, True, False]
    assert stops(table, inside, after, [], zone=NARROW) == [False, True, False]


def test_a_hole_too_small_to_count_does_not_confirm_the_one_that_it_becomes_or_was(table):
    rest = (150, 100, 6, 6, 0)
    assert not any(stops(table, [rest], [rest], [HOLE], [rest], [rest]))


def test_an_arm_that_rests_beside_the_zone_does_not_confirm_a_flicker(table):
    arm = (100, 60, 30, 120, 900)
    assert not any(stops(table, [arm], [arm, HOLE], [arm], zone=NARROW))


def test_a_thing_that_moves_round_a_corner_of_the_zone_has_not_crossed_it(table):
    beside, above = (99, 73, 12, 12, 800), (113, 59, 12, 12, 800)  # the corner is at 112, 72
    assert not any(stops(table, [beside], [above], [beside]))


def test_nothing_waits_without_a_recent_frame_that_was_clear(table):
    detector = Depth(config_of(), table.scene)
    assert detector.judge(table.frame(HOLE)).occupied
    assert detector.judge(table.frame()).empty
    assert detector.judge(replace(table.frame(HOLE), time_s=5)).occupied


def test_a_doubt_does_not_renew_the_proof(table):
    """So if the camera fails just then, the stop comes no later than T says."""
    config = config_of(reset="auto", clear_ms=0, max_frame_age_ms=100)
    detector, rules, memory = (
        DepthDetector(Assessment(config, table.scene)),
        Rules.of(config),
        Memory(),
    )
    for now_s, patches in ((0.0, []), (0.02, []), (0.04, []), (0.08, [HOLE])):
        newest = {
            DEPTH: detector.examine(table.frame(*patches), now_s),
            PICTURE: Evidence(PICTURE, now_s),
            HANDS: Evidence(HANDS, now_s, {"press": Finding.CLEAR}),
        }
        memory, decision = decide(rules, memory, newest, Inputs(), now_s)
    assert decision.permit
    assert decide(rules, memory, newest, Inputs(), 0.13)[1].permit
    assert not decide(rules, memory, newest, Inputs(), 0.15)[1].permit


def test_a_hole_that_opens_beside_a_shadow_is_no_object_until_one_fits_in_it():
    table = Table(size_px=(640, 400))
    table.z_mm[120:280, 302:314] = 0
    table.scene = table.learn(12)
    assert not any(stops(table, *[[(314, 190, 3, 30, 0)]] * 3))
    assert stops(table, *[[(300, 190, 19, 19, 0)]] * 2) == [False, True]
