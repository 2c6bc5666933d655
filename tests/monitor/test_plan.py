"""What the planner states holds on the station that it proposes, once that is built."""

import re
from dataclasses import replace

import cv2
import numpy as np
import pytest

from handtracker.cli.main import main
from handtracker.commissioning.plan import Job, Layout, plan
from handtracker.commissioning.plan_words import assumptions, describe_layout
from handtracker.station.survey import Survey
from scripts.benchmarks.detection import TOLERANCE_MM, Trial
from scripts.benchmarks.random_stations import Block, Station, Workshop

JOB = Job(machine_stop_ms=220, opening_mm=300)


def built(layout):
    """The planned station, ray-traced with a floor and solid guards, and taught."""
    config = layout.survey.config
    (left, top), (right, bottom) = layout.bed_mm
    blocks = [Block((left, top, -layout.job.bed_height_mm), (right, bottom, 0))]
    for guard in config.guards:
        (x0, y0), (x1, y1) = guard.line_mm
        blocks.append(Block.on_bench(x0 - 2, y0 - 2, x1 + 2, y1 + 2, 650))
    workshop = Workshop(
        layout.mounting.bench.distance_mm,
        layout.job.tilt_deg,
        blocks,
        turned=layout.turned,
        floor_mm=layout.job.bed_height_mm,
    )
    corners_mm = np.array(config.hazard.outline_mm)
    hazard = Block.on_bench(*corners_mm.min(axis=0), *corners_mm.max(axis=0), 600)
    return Station(workshop, config, workshop.teach(), hazard)


@pytest.mark.parametrize(
    "job",
    [
        JOB,
        replace(JOB, machine_stop_ms=60, tilt_deg=15),
        replace(JOB, machine_stop_ms=60, bed_depth_mm=600),
    ],
)
def test_an_arm_at_550_mm_trips_the_built_station_where_the_plan_says(job):
    layout = plan(job)
    station = built(layout)
    survey, stated_mm = Survey(station.config, station.scene), layout.survey.detection.distance_mm
    survey.check()
    assert stated_mm >= layout.survey.distance().distance_mm >= survey.distance().distance_mm
    for aside_mm in (-110, 0, 110):
        end_mm = layout.hazard_centre_mm + aside_mm * layout.towards_operator[::-1]
        way_mm = np.insert([end_mm + 2000 * layout.towards_operator, end_mm], 2, 550, axis=1)
        true_mm = Trial(station, survey).trip_distance_mm(way_mm, 60)
        assert 0 <= true_mm - stated_mm <= TOLERANCE_MM


def test_the_plan_is_the_lowest_mounting_that_fits_and_states_what_it_assumes():
    layout = plan(JOB)
    assert layout.fits and not Layout(JOB, layout.height_mm - 50, layout.turned).fits
    assert layout.height_mm + JOB.bed_height_mm >= JOB.headroom_mm
    assumed = " ".join(assumptions(layout))
    assert f"go on for {layout.guard_mm} mm" in assumed and "63 degrees" in assumed
    assert "measured" not in assumed


@pytest.mark.parametrize(
    ("key", "value", "remedy"),
    [
        ("bed_depth_mm", 250, r"table that goes on for (\d+) mm"),
        ("guard_mm", 0, r"guards that go on for (\d+) mm"),
        ("ceiling_mm", 2100, r"ceiling at (\d+) mm"),
        ("machine_stop_ms", 500, r"stopped in (\d+) ms"),
    ],
)
def test_when_nothing_fits_the_plan_says_what_would(key, value, remedy):
    said = " ".join(describe_layout(plan(replace(JOB, **{key: value}))))
    assert said.startswith("Nothing fits")
    assert plan(replace(JOB, **{key: int(re.search(remedy, said)[1])})).fits


def test_the_command_draws_a_miss_and_exits_with_1(tmp_path, capsys):
    job = ["plan", "--stop-ms", "60", "--opening-mm", "300", "--open", "left", "right", "bottom"]
    assert main([*job, "--drawing", str(tmp_path / "plan.png")]) == 1
    assert "fixed guards on all sides but the operator's" in capsys.readouterr().out
    assert cv2.imread(str(tmp_path / "plan.png")).std() > 10


@pytest.mark.parametrize(
    ("flags", "cure"),
    [
        ("--ceiling-mm 3", "ceiling at 2100 mm"),
        ("--tilt-deg nan", "tilt from 0"),
        ("--guard-mm -5", "lengths in mm"),
        ("--depth-mm 0.2", "lengths in mm"),
        ("--max-frame-age-ms 0.12", "times in ms"),
        ("--reach-height-mm 20", "reach_height_mm"),
    ],
)
def test_a_value_in_another_unit_gets_its_cure(capsys, flags, cure):
    assert main(["plan", "--stop-ms", "60", "--opening-mm", "300", *flags.split()]) == 2
    assert cure in capsys.readouterr().err
