import pytest

from handtracker.cli.main import main
from handtracker.commissioning.plan import Job, Layout, plan
from handtracker.config import Robot
from handtracker.safety.distance import (
    ResponseTime,
    allowed_speed_percent,
    indicative_distance,
    own_time_ms,
    safety_distance,
)
from tests.support.stations import config_of


@pytest.mark.parametrize(
    ("time_ms", "opening_mm", "distance_mm"),
    [
        (50, 20, 410),
        (100, 14, 500),
        (300, 40, 790),
        (300, 55, 878),
        (300, 56, 1340),
        (300, None, 1340),
    ],
)
def test_the_distance(time_ms, opening_mm, distance_mm):
    assert safety_distance(time_ms, opening_mm, 10).distance_mm == pytest.approx(distance_mm)


def test_no_delay_counts_twice():
    response = ResponseTime(40, 70, write_ms=5, age_ms=85)
    assert own_time_ms(250, response, fps=25) == 255
    assert own_time_ms(100, response, fps=25) == 110
    assert response.tightest_age_ms == 110


def test_there_is_no_distance_without_a_stopping_time_and_a_gap_lengthens_it():
    assert indicative_distance(config_of()) is None
    config = config_of(machine_stop_ms=100)
    assert [indicative_distance(config, gap_mm=mm).reach_mm for mm in (0, 35, 50)] == [
        300,
        388,
        850,
    ]


@pytest.mark.parametrize(("nearest_mm", "percent"), [(None, 0), (900, 0), (1150, 50), (1e9, 100)])
def test_a_robots_allowed_speed(nearest_mm, percent):
    """The person takes 640 + 300 mm, the robot 100 + 300 at full speed, and doubt 10."""
    robot = Robot(speed_mm_s=1000, braking_mm=300, uncertainty_mm=10)
    speed = allowed_speed_percent(robot, safety_distance(400, 20, 0), 300, nearest_mm)
    assert speed == pytest.approx(percent, abs=1)


def test_the_plan_is_the_lowest_mounting_that_fits():
    job = Job(machine_stop_ms=60, opening_mm=300, open_sides=("left", "right", "bottom"))
    layout = plan(job)
    assert layout.fits and not Layout.at(job, layout.height_mm - 50).fits
    assert layout.zone_mm[0] == 300 + 2 * layout.distance.distance_mm


def test_when_nothing_fits_the_plan_says_what_would(tmp_path, capsys):
    job = ["plan", "--opening-mm", "600", "--open", "left", "right", "bottom"]
    assert main([*job, "--stop-ms", "500", "--drawing", str(tmp_path / "plan.png")]) == 1
    said = capsys.readouterr().out
    assert "Nothing fits" in said and (tmp_path / "plan.png").exists()
    assert main([*job, "--stop-ms", said.partition("stopped in ")[2].split()[0]]) == 0
