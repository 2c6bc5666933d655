"""Sightings that are no hands stop nothing where depth guards, and real hands still do."""

import math
from dataclasses import replace

import pytest

from handtracker.detectors.depth.assessment import Assessment
from handtracker.detectors.depth.background import Background
from handtracker.detectors.depth.learning import learn
from handtracker.detectors.hands.detector import HandDetector
from handtracker.frames import Tracking
from handtracker.hands import Hand
from handtracker.safety.evidence import Finding
from handtracker.simulation.scenes import HandPose
from tests.support.stations import Table, box, config_of, taught_bench

CELL = {"name": "cell", "outline_mm": box(-400, -220, 400, 220), "height_mm": 300}
ROBOT = {
    "name": "robot",
    "level": "ignore",
    "outline_mm": box(-130, -130, 130, 130),
    "height_mm": 150,
}
MUTING = [{"signal": f"muting_{x}", "driver": "gpiozero", "pin": n} for n, x in enumerate("ab")]
DOUBTFUL, CONFIDENT = 0.7, 0.95


def hand_at(x_mm, score, z_mm=920, hand_id=1):
    joints = HandPose((x_mm, 0, z_mm)).body().joints_mm
    points = taught_bench().intrinsics.to_picture(joints)
    return Hand(hand_id, score, "right", points, points, xyz_mm=joints, xyz_from="depth")


def shadow(ratio, score=DOUBTFUL):
    return replace(hand_at(280, score), xyz_from="size", depth_ratio=ratio)


class Cell:
    def __init__(self, zone=CELL, inputs=()):
        config = config_of(zone, ROBOT)
        config = type(config).model_validate({**dict(config), "inputs": inputs})
        background = Assessment(config, taught_bench()).background
        self.detector = HandDetector(config, background, 3, lambda: self.intruded)
        self.intruded, self.index, self.lost = False, 0, set()

    def stops(self, *hands, frames=1):
        for _ in range(frames):
            self.index += 1
            time_s, lens = self.index / 30, taught_bench().intrinsics
            said = self.detector.examine(Tracking(0, time_s, time_s, lens, True, hands), time_s)
            self.lost = (self.lost - said.found) | {loss.hand for loss in said.lost}
        return said.about("cell") is Finding.OCCUPIED


@pytest.mark.parametrize(("ratio", "stops"), [(6, False), (0.2, False), (2, True), (None, True)])
def test_a_size_that_depth_contradicts_several_times_over_is_no_hand(ratio, stops):
    cell = Cell()
    assert cell.stops(shadow(ratio), frames=10) == stops
    assert cell.detector.nearest_mm == (None if stops else math.inf)
    cell.stops()
    assert bool(cell.lost) == stops


def test_a_hand_that_depth_has_measured_stays_a_hand():
    cell = Cell()
    cell.stops(hand_at(280, DOUBTFUL))
    assert cell.stops(shadow(6))


def test_a_doubtful_hand_that_appears_in_the_own_space_is_the_machine():
    cell = Cell()
    assert not cell.stops(hand_at(0, DOUBTFUL), frames=10)
    cell.intruded = True  # somebody comes to load it
    assert not cell.stops(hand_at(20, DOUBTFUL))
    assert not cell.stops() and not cell.lost


@pytest.mark.parametrize(
    "hands",
    [
        [hand_at(0, CONFIDENT)],
        [hand_at(0, DOUBTFUL), hand_at(0, CONFIDENT), hand_at(0, DOUBTFUL)],
        [hand_at(280, DOUBTFUL), hand_at(0, DOUBTFUL)],
        [hand_at(0, DOUBTFUL), hand_at(280, DOUBTFUL)],
        [hand_at(0, DOUBTFUL, z_mm=760)],
    ],
    ids=["confident", "once confident", "came from outside", "went outside", "above it"],
)
def test_any_other_hand_there_stops_it(hands):
    cell = Cell()
    assert [cell.stops(hand) for hand in hands][-1]


@pytest.mark.parametrize(("frames_later", "stops"), [(20, True), (40, False)])
def test_what_depth_saw_coming_is_not_the_machine(frames_later, stops):
    cell = Cell()
    cell.intruded = True
    cell.stops()
    cell.intruded = False
    cell.stops(frames=frames_later)
    assert cell.stops(hand_at(0, DOUBTFUL), frames=60) == stops


@pytest.mark.parametrize("hand", [hand_at(0, DOUBTFUL), shadow(6)], ids=["gripper", "shadow"])
@pytest.mark.parametrize("setup", [{"zone": CELL | {"detect": "hands"}}, {"inputs": MUTING}])
def test_where_the_hand_model_is_the_only_guard_every_sighting_counts(setup, hand):
    assert Cell(**setup).stops(hand)


@pytest.mark.parametrize("hand_id", [1, 2])
def test_the_machine_does_not_stand_in_for_a_hand_that_vanished(hand_id):
    cell = Cell()
    cell.stops(hand_at(0, CONFIDENT))
    cell.stops(frames=40)
    cell.stops(hand_at(0, DOUBTFUL, hand_id=hand_id), frames=10)
    assert cell.lost


@pytest.mark.parametrize(
    ("score", "frames", "lost"), [(DOUBTFUL, 3, False), (DOUBTFUL, 4, True), (CONFIDENT, 1, True)]
)
def test_only_a_confirmed_hand_can_be_lost(score, frames, lost):
    cell = Cell()
    assert cell.stops(hand_at(280, score), frames=frames)
    cell.stops(frames=30)
    assert bool(cell.lost) == lost


@pytest.mark.parametrize(
    ("thing_mm", "now_mm", "stops"),
    [(900, 900, False), (900, 880, True), (900, 0, True), (1000, 1000, True)],
    ids=["as taught", "a hand lies on it", "no depth", "on the bare bench"],
)
def test_a_thing_that_stands_as_it_was_taught_is_no_hand(thing_mm, now_mm, stops):
    table, place = Table(), (30, 40, 90, 130)
    scene = learn(table.frame((*place, thing_mm)) for _ in range(20))
    config = config_of({"name": "cell", "polygon": box(0.05, 0.1, 0.9, 0.9)})
    depth_mm = table.frame((*place, now_mm)).depth_mm
    detector = HandDetector(config, Background(scene), 3, lambda: False, False, lambda: depth_mm)
    joints = HandPose((-170, 0, 900)).body().joints_mm
    points = table.lens.to_picture(joints)
    hand = Hand(1, CONFIDENT, "right", points, points, xyz_mm=joints, xyz_from="depth")
    said = detector.examine(Tracking(0, 0, 0, table.lens, True, (hand,)), 0)
    assert (said.about("cell") is Finding.OCCUPIED) == stops
