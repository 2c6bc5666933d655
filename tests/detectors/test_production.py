"""The machine's own space, on synthetic depth."""

from copy import deepcopy

import numpy as np
import pytest

from handtracker.detectors.depth.learning import Learner
from tests.support.stations import Depth, Table, box, config_of

ZONE = {"name": "press", "polygon": box(0.15, 0.15, 0.85, 0.85)}


def machine(phase):
    """A slide that travels and rises, with its shadow, and a blank that is there half the time."""
    x = 130 + round(30 * phase)
    parts = [(x - 6, 100, 6, 30, 0), (x, 100, 30, 30, 900 - 60 * phase)]
    return parts + ([(150, 135, 20, 12, 975)] if phase > 0.5 else [])


def cycle_of(table):
    learner = Learner(cycle=True)
    for phase in np.tile(np.linspace(0, 1, 7), 20):
        learner.add(table.frame(*machine(phase)))
    return learner.scene()


@pytest.fixture(scope="module")
def taught_press():
    table = Table()
    table.scene = cycle_of(table)
    return table


@pytest.fixture
def press(taught_press):
    """A copy, so that a test's noise does not depend on which others ran before it."""
    return deepcopy(taught_press)


def test_later_cycles_pass_at_any_speed_and_are_at_no_distance(press):
    detector = Depth(config_of(ZONE), press.scene)
    for phase in np.random.default_rng(0).random(60):
        found = detector.judge(press.frame(*machine(phase)))
        assert (found.empty, found.nearest_mm) == ({"press"}, np.inf)


@pytest.mark.parametrize(
    "patch",
    [(80, 110, 10, 10, 980), (150, 108, 12, 12, 790), (80, 110, 10, 10, 0), (100, 60, 130, 120, 0)],
    ids=["small, beside it", "above it", "lost depth beside it", "lost depth over it"],
)
def test_anything_outside_the_swept_space_trips(press, patch):
    assert Depth(config_of(ZONE), press.scene).judge(press.frame(*machine(0.3), patch)).occupied


def test_an_ignore_zone_is_cut_out_of_the_others():
    table = Table()
    ignored = {
        "name": "bin",
        "level": "ignore",
        "outline_mm": box(100, -50, 200, 50),
        "height_mm": 80,
    }
    detector = Depth(config_of(ZONE, ignored), table.learn())
    assert detector.judge(table.frame((215, 105, 25, 25, 950))).empty == {"press"}
    assert detector.judge(table.frame((220, 110, 12, 12, 880))).occupied == {"press"}
