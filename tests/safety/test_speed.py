"""The allowed speed, and why it is limited."""

import math

import pytest

from handtracker.config import Config
from handtracker.monitor import Status
from handtracker.safety.decision import Decision
from handtracker.safety.distance import indicative_distance
from handtracker.safety.speed import AllowedSpeed, Separation, SpeedLimit, allowed_speed

FREE = Decision(permit=True, full_speed=True)
SLOWED = Decision(permit=True)
# The person takes 800 mm, and 300 + 20 + 10 are margins. The robot takes 250 + 150 at full speed.
CELL = Config(
    safety={"machine_stop_ms": 250},
    robot={"speed_mm_s": 1000, "braking_mm": 150, "uncertainty_mm": 10},
)
DISTANCE = indicative_distance(CELL, uncertainty_mm=20)


def seen(nearest_mm=math.inf, sight_mm=math.inf):
    return Separation(nearest_mm, sight_mm, DISTANCE)


@pytest.mark.parametrize(
    ("separations", "percent", "limit"),
    [
        ([seen()], 100, None),
        ([seen(1530)], 100, None),
        ([seen(1529.5)], 99, SpeedLimit("something_near", 1529, 1530)),
        ([seen(1330)], 50, SpeedLimit("something_near", 1330, 1530)),
        ([seen(0)], 0, SpeedLimit("something_near", 0, 1530)),
        ([seen(1400, sight_mm=1230)], 25, SpeedLimit("unseen_space", 1230, 1530)),
        ([seen(), seen(1330), seen(1430)], 50, SpeedLimit("something_near", 1330, 1530)),
        ([seen(1230, sight_mm=1230)], 25, SpeedLimit("unseen_space", 1230, 1530)),
        ([seen(), seen(None)], 0, SpeedLimit("distance_unknown")),
        ([], 0, SpeedLimit("distance_unknown")),
        ([Separation(math.inf, math.inf, None)], 0, SpeedLimit("no_stopping_time")),
    ],
)
def test_the_nearest_thing_or_unseen_place_of_any_camera_sets_it(separations, percent, limit):
    assert allowed_speed(CELL, FREE, separations) == AllowedSpeed(percent, limit)


def test_a_slow_zone_caps_it_however_far_away_that_is():
    assert allowed_speed(CELL, SLOWED, [seen()]) == AllowedSpeed(25, SpeedLimit("slow_zone"))
    assert allowed_speed(CELL, SLOWED, [seen(1170)]).percent == 10


def test_a_robot_that_is_slow_anyway_never_gets_more_than_its_full_speed():
    cell = Config(safety=CELL.safety, robot={"speed_mm_s": 100, "braking_mm": 10})
    assert allowed_speed(cell, SLOWED, [seen()]) == AllowedSpeed(100)


def test_without_a_robot_it_follows_full_speed():
    assert allowed_speed(Config(), FREE, []) == AllowedSpeed(100)
    assert allowed_speed(Config(), SLOWED, []) == AllowedSpeed(0, SpeedLimit("slow_zone"))


def test_there_is_no_speed_without_the_permit():
    assert allowed_speed(CELL, Decision(), [seen()]) == AllowedSpeed(0, SpeedLimit("no_permit"))


def test_the_status_gives_the_reason_and_both_figures():
    limit = allowed_speed(CELL, FREE, [seen(sight_mm=365)]).limit
    figures = {"reason": "unseen_space", "separation_mm": 365, "needed_mm": 1530}
    assert Status(speed_limit=limit).to_json()["speed_limit"] == figures
    assert "unseen 365 mm" in limit.words and "needs 1530 mm" in limit.words
