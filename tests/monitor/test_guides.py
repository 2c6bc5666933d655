"""The stations of the guides protect as they say, on their simulated scenes."""

import math
import re
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from handtracker.commissioning.example import COBOT_EXAMPLE, PRESS_EXAMPLE
from handtracker.config import Config, parse_config, revise
from handtracker.detectors.depth.detector import DepthDetector
from handtracker.detectors.depth.learning import Learner
from handtracker.errors import ConfigError
from handtracker.safety.decision import Decision
from handtracker.safety.distance import ResponseTime
from handtracker.safety.evidence import Finding
from handtracker.safety.speed import AllowedSpeed, allowed_speed
from handtracker.simulation.scenes import Scene, cobot, open_scene, press, rod
from handtracker.station.separation import RobotSeparation
from handtracker.station.survey import Survey
from scripts.benchmarks.random_stations import Workshop, rectangle

SIZE_PX = (640, 360)
MEASURED = ResponseTime(70, 100, write_ms=5)  # slower than the configs assume
FREE = Decision(permit=True, full_speed=True)


def guide(page):
    text = (Path(__file__).parents[2] / "docs" / page).read_text("utf-8")
    return parse_config(re.search(r"```toml\n(.*?)```", text, re.DOTALL)[1])


@cache
def taught(name, cycle=True):
    """The machine runs, whether or not the teaching is told so."""
    scene, learner = open_scene(name, SIZE_PX, empty=True, machine_runs=True), Learner(cycle)
    if name == "press":  # with a feeder, as a bare learner would learn the arm that loads it
        scene = Scene(press.Press(manned=False), SIZE_PX, stage=press.PRESS)
    for index in range(60):
        learner.add(scene.render(index / 15).frame(index))
    return learner.scene()


def reach_in(survey, name, height_mm, machine):
    """Yield an arm's distance from the hazard as it comes, whether it trips, and `nearest_mm`."""
    scene, detector = open_scene(name, SIZE_PX, empty=True), DepthDetector(survey.assessment)
    front_mm = max(x_mm for x_mm, _ in survey.config.hazard.outline_mm)
    z_mm, stop_zone = survey.scene.bench.distance_mm - height_mm, survey.config.zones[0].name
    for index, tip_mm in enumerate(range(800, 0, -25)):
        arm = rod((tip_mm + 30, 180, z_mm), (tip_mm + 700, 180, z_mm), 60)
        evidence = detector.examine(scene.render(index / 30, [*machine, arm]).frame(index), 0)
        yield tip_mm - front_mm, evidence.about(stop_zone) is not Finding.CLEAR, detector.nearest_mm


@pytest.mark.parametrize(
    ("config", "name"),
    [
        (guide("press.md"), "press"),
        (parse_config(PRESS_EXAMPLE), "press"),
        (guide("cobot.md"), "cobot"),
        (parse_config(COBOT_EXAMPLE), "cobot"),
    ],
)
def test_it_passes_with_no_accepted_risk_and_with_room_for_the_measured_response(config, name):
    survey = Survey(config, taught(name))
    survey.check()
    assert (config.safety.accept, config.reach_height_mm) == ((), 600)
    assert not survey.objection(survey.distance(MEASURED, fps=30))


@pytest.mark.parametrize("height_mm", [35, 570])
def test_an_arm_stops_the_press_no_later_than_stated(height_mm):
    survey = Survey(guide("press.md"), taught("press"))
    steps = reach_in(survey, "press", height_mm, press.Press().things())
    trip_mm = next(away_mm for away_mm, trips, _ in steps if trips)
    assert 0 <= trip_mm - survey.detection.distance_mm <= 150


def test_the_press_taught_without_its_cycle_is_cured_by_that_and_by_no_object_size():
    config, scene = guide("press.md"), taught("press", cycle=False)
    with pytest.raises(ConfigError, match="teach --cycle") as refusal:
        Survey(config, scene).check()
    assert "It works with" not in str(refusal.value)
    coarse = Survey(revise(config, safety=revise(config.safety, min_object_mm=329)), scene)
    assert coarse.refusal and coarse.detection.distance_mm == 0


def test_the_cobot_has_full_speed_all_through_its_cycle_with_nobody_near():
    survey = Survey(guide("cobot.md"), taught("cobot"))
    scene, detector, sight = (
        open_scene("cobot", SIZE_PX),
        DepthDetector(survey.assessment),
        RobotSeparation(survey),
    )
    for index, time_s in enumerate(np.arange(4.03, 7, 0.13)):
        evidence = detector.examine(scene.render(time_s).frame(index), 0)
        assert set(evidence.zones.values()) == {Finding.CLEAR}
        separation = sight.separation(detector.nearest_mm, survey.distance(MEASURED, fps=30))
        assert allowed_speed(survey.config, FREE, [separation]) == AllowedSpeed(100)


@pytest.mark.parametrize("height_mm", [35, 570])
def test_the_cobot_slows_in_time_and_stops_at_the_protective_distance(height_mm):
    survey = Survey(guide("cobot.md"), taught("cobot"))
    sight, distance, percents = RobotSeparation(survey), survey.distance(), []
    for away_mm, trips, nearest_mm in reach_in(survey, "cobot", height_mm, cobot.robot(0)):
        if trips:
            break
        separation = sight.separation(nearest_mm, distance)
        assert min(separation.nearest_mm, separation.sight_mm) <= away_mm
        percents.append(allowed_speed(survey.config, FREE, [separation]).percent)
    assert trips and distance.distance_mm <= away_mm <= survey.detection.distance_mm + 150
    assert percents[0] == 100 and min(percents) < 100


def test_what_is_inside_a_stop_zone_may_be_at_the_robot():
    sight = RobotSeparation(Survey(guide("cobot.md"), taught("cobot")))
    separations_mm = [sight.separation(mm, None).nearest_mm for mm in (0, None, math.inf)]
    assert separations_mm == [0, None, math.inf]


def test_unseen_space_counts_at_the_robots_height_and_not_on_the_bench():
    """The picture's edge is 380 mm from this zone on the bench, and 176 mm at its top."""
    zone = {"name": "reach", "outline_mm": rectangle(-100, -100, 100, 100), "height_mm": 600}
    config = Config(zones=[zone], safety={"min_object_mm": 50})
    assert 26 <= RobotSeparation(Survey(config, Workshop(1400).teach())).distance_mm <= 176


def test_the_height_of_a_hand_over_a_low_zone_is_no_separation():
    config = guide("cobot.md")
    low = [revise(z, height_mm=200) if z.level == "stop" else z for z in config.zones]
    survey = Survey(revise(config, zones=low), taught("cobot"))
    over_the_zone = RobotSeparation(survey).separation(config.reach_height_mm - 200, None)
    assert over_the_zone.nearest_mm == survey.detection.distance_mm
