"""The stop zone that is drawn for the user passes the check, or comes with a cure that works."""

import re
from functools import cache

import numpy as np
import pytest

from handtracker.commissioning.stop_zone import propose_stop_zone
from handtracker.config import Config
from handtracker.safety.distance import ResponseTime
from scripts.benchmarks.detection import Trial
from scripts.benchmarks.random_stations import Block, Station, Workshop, rectangle

DIE = (-520, -100, -380, 100)
GUARDS = [{"line_mm": [[900, -170], [-600, -170], [-600, 170], [900, 170]]}]


@cache
def scene_from(height_mm):
    return Workshop(height_mm).teach()


def config_of(zones=(), guards=GUARDS, **safety):
    safety = {"max_frame_age_ms": 140, "machine_stop_ms": 60} | safety
    hazard = {"outline_mm": rectangle(*DIE)}
    return Config(zones=zones, hazard=hazard, guards=guards, safety=safety)


def test_a_zone_is_added_that_passes_with_room_for_the_measured_response():
    proposal = propose_stop_zone(config_of(), scene_from(1400))
    survey, [zone] = proposal.survey, proposal.config.zones
    assert proposal.lacking is None and zone.height_mm == 600
    assert 20 < proposal.config.safety.min_object_mm <= 55
    survey.check()
    assert not survey.objection(survey.distance(ResponseTime(90, 140, write_ms=10), fps=30))
    station = Station(Workshop(1400), proposal.config, survey.scene, Block.on_bench(*DIE, 600))
    way_mm = np.array(survey.detection.path_mm, float)
    assert Trial(station, survey).trip_distance_mm(way_mm, 60) > survey.distance().distance_mm


def test_the_first_stop_zone_keeps_its_name_and_the_others_stay():
    square = rectangle(0.4, 0.4, 0.6, 0.6)
    zones = [
        {"name": "apron", "level": "warning", "polygon": square},
        {"name": "front", "polygon": square, "far_mm": 1500},
    ]
    config = config_of(zones, min_object_mm=55, machine_stop_ms=10)
    proposal = propose_stop_zone(config, scene_from(1400))
    apron, front = proposal.config.zones
    assert (proposal.lacking, apron, proposal.config.safety) == (
        None,
        *config.zones[:1],
        config.safety,
    )
    assert (front.name, front.polygon, front.height_mm) == ("front", None, 600)


def test_a_camera_that_goes_as_much_higher_as_it_is_told_passes():
    lacking = propose_stop_zone(config_of(), scene_from(1150)).lacking
    raise_mm = int(re.search(r"(\d+) mm higher", lacking)[1])
    assert raise_mm <= 300
    assert propose_stop_zone(config_of(), scene_from(1150 + raise_mm)).lacking is None


def test_without_guards_no_height_is_enough():
    assert "Add fixed guards" in propose_stop_zone(config_of(guards=[]), scene_from(1400)).lacking


def test_a_zone_may_overhang_a_bed_that_ends():
    bed = Block.on_bench(-1500, -1500, 230, 1500, 800)
    proposal = propose_stop_zone(config_of(), Workshop(2150, blocks=[bed]).teach())
    assert proposal.lacking is None and not proposal.config.safety.accept
    proposal.survey.check()


def test_a_chute_is_not_blamed_on_the_cameras_height():
    chute = {"name": "chute", "level": "ignore", "outline_mm": rectangle(-300, -50, 900, 50)}
    config = config_of([chute | {"height_mm": 100}], min_object_mm=50)
    assert "depth cannot watch it" in propose_stop_zone(config, scene_from(1400)).lacking


@pytest.mark.parametrize(
    ("config", "taught", "cure"),
    [
        (config_of(), False, "flat bench"),
        (Config(), True, "Mark the hazard"),
        (config_of(machine_stop_ms=0), True, "stopping time"),
    ],
)
def test_nothing_is_drawn_without_what_it_takes(config, taught, cure):
    proposal = propose_stop_zone(config, scene_from(1400) if taught else None)
    assert proposal.config == config and cure in proposal.lacking
