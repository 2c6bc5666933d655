"""The machine's own space, and the distance from the hazard, on synthetic depth."""

from copy import deepcopy

import numpy as np
import pytest
from handtracker.detectors.depth.approach import outline_around

from handtracker.config import Config
from handtracker.detectors.depth.learning import Learner
from handtracker.errors import ConfigError
from handtracker.station.survey import Survey
from tests.support.stations import Depth, Table, box, config_of

ZONE = {"name": "press", "polygon": box(0.15, 0.15, 0.85, 0.85)}


def machine(phase, feeds_from_px=None):
    """A slide that travels and rises, with its shadow, and a blank that is there half the time."""
    x = 130 + round(30 * phase)
    parts = [(x - 6, 100, 6, 30, 0), (x, 100, 30, 30, 900 - 60 * phase)]
    strip = [(feeds_from_px, 105, 130 - feeds_from_px, 20, 950)] if feeds_from_px else []
    return parts + ([(150, 135, 20, 12, 975), *strip] if phase > 0.5 else [])


def cycle_of(table, **options):
    learner = Learner(cycle=True)
    for phase in np.tile(np.linspace(0, 1, 7), 20):
        learner.add(table.frame(*machine(phase, **options)))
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


def station(zone=ZONE, closed=None, **safety):
    hazard = None if closed is None else {"outline_mm": box(-70, -50, 70, 30), "closed": closed}
    return Config(zones=[zone], hazard=hazard, safety=safety)


def test_a_way_in_through_the_swept_space_is_refused_until_that_side_is_closed(press):
    Survey(station(), press.scene).check()
    fed = cycle_of(Table(), feeds_from_px=20)
    for closed in (None, [], ["top", "right"]):
        with pytest.raises(ConfigError, match="unguarded way"):
            Survey(station(closed=closed), fed).check()
    Survey(station(closed=["left"]), fed).check()


def test_each_open_side_has_its_margin_and_the_nearest_must_be_far_enough(press):
    zone = {"name": "press", "outline_mm": box(-250, -150, 300, 200), "height_mm": 100}
    survey = Survey(station(zone, ["top"], machine_stop_ms=50), press.scene)
    assert survey.margins_mm == pytest.approx({"left": 180, "right": 230, "bottom": 170}, abs=5)
    assert "On the bottom" in survey.too_near(survey.distance())
    unmarked = Survey(station(zone, machine_stop_ms=50), press.scene)
    assert "No place is more than 17" in unmarked.too_near(unmarked.distance())


def test_a_zone_is_drawn_at_the_needed_distance_from_a_hazard_outside_the_picture():
    table = Table()
    table.lens = type(table.lens)(250, 250, 160, 120, 320, 240)
    scene = table.learn()
    hazard = {"outline_mm": box(-100, -700, 100, -520), "closed": ["left", "right", "top"]}
    safety = {"machine_stop_ms": 50, "min_object_mm": 30}
    draft = Survey(Config(hazard=hazard, safety=safety), scene)
    outline = outline_around(draft.report, draft.distance().distance_mm, 200)
    zone = {"name": "front", "outline_mm": outline, "height_mm": 200}
    survey = Survey(Config(hazard=hazard, safety=safety, zones=[zone]), scene)
    survey.check()
    assert survey.too_near(survey.distance()) is None
    assert survey.margins_mm["bottom"] < survey.distance().distance_mm + 25
