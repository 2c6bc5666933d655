"""What a config must be to arm, apart from its wiring."""

import pytest

from handtracker.config import Config
from handtracker.errors import ConfigError
from handtracker.safety.arming import (
    check_config,
    depth_zones,
    hands_only_zones,
    likely_unit,
    tracker_guarded_zones,
)
from tests.support.deciding import SQUARE, two_zones

STOP = {"name": "press", "polygon": SQUARE}


def refusal(config=None, **tables):
    try:
        check_config(config or Config(**tables))
    except ConfigError as error:
        return str(error)
    return ""


def pins(*names):
    wires = [dict(zip(("signal", "set"), name.split(":"), strict=False)) for name in names]
    return [wire | {"driver": "gpiozero", "pin": n} for n, wire in enumerate(wires)]


def test_a_station_that_runs_a_machine_needs_a_stop_zone():
    assert "no stop zone" in refusal(zones=[STOP | {"level": "slow"}])
    assert not refusal(zones=[STOP | {"level": "warning", "detect": "hands"}])


def test_a_reset_by_cycle_needs_at_rest():
    assert "at_rest" in refusal(two_zones(reset="cycle", inputs=["reset"]))
    assert not refusal(two_zones(reset="cycle", inputs=["reset", "at_rest"]))


def test_which_detector_guards_which_zone():
    others = [
        {"name": "slow", "level": "slow", "detect": "hands"},
        {"name": "lamp", "level": "warning", "detect": "hands"},
        {"name": "high", "detect": "hands", "height_mm": 100},
    ]

    def names(which, **settings):
        return [zone.name for zone in which(two_zones(zones=others, **settings))]

    muting = ["muting_a", "muting_b"]
    assert names(depth_zones) == ["press", "near", "high"]
    assert names(hands_only_zones) == ["high"]
    assert names(tracker_guarded_zones, inputs=["reset"]) == ["slow", "high"]
    assert names(tracker_guarded_zones, inputs=muting) == ["press", "slow", "high"]
    accepted = {"inputs": muting, "accept": ["hand_during_muting"]}
    assert names(tracker_guarded_zones, **accepted) == ["slow", "high"]


def outline(length):
    return {"outline_mm": [[0, 0], [length, 0], [length / 2, length / 2]], "height_mm": 100}


def ball(centre_mm):
    return lambda radius: {"radius_mm": radius, "centre_mm": centre_mm, "detect": "hands"}


@pytest.mark.parametrize(
    ("shape", "least_mm", "units"),
    [
        (lambda mm: {"polygon": SQUARE, "far_mm": mm}, 150, {1.5: "metres", 140: "centimetres"}),
        (lambda mm: {"polygon": SQUARE, "height_mm": mm}, 5, {0.3: "metres", 3: "inches"}),
        (outline, 5, {4: "metres"}),
        (ball([0, 0, 0]), 100, {0.4: "metres", 16: "inches", 40: "centimetres"}),
        (ball([0, 0, 500]), 5, {0.4: "metres"}),
    ],
)
def test_a_zone_that_is_too_small_is_taken_to_be_in_another_unit(shape, least_mm, units):
    def refused(length, *others):
        return refusal(zones=[{"name": "z", "level": "warning", **shape(length)}, *others])

    assert not refused(least_mm) and not refused(least_mm, STOP)
    assert "would guard nothing" in refused(least_mm - 0.01, STOP)
    for length, unit in units.items():
        assert f"not in {unit}." in refused(length)


def test_a_length_that_is_about_right_has_no_other_unit():
    assert likely_unit(159, 1000) == "centimetres"
    assert likely_unit(160, 1000) is None


@pytest.mark.parametrize(
    ("own_sets", "their_zones", "their_hazard", "arms"),
    [
        (["up"], [{"sets": ["up"]}], True, True),
        (["up"], [{"sets": ["up"]}, {"sets": ["down"]}], True, True),
        (None, [{"sets": ["up"]}, {"sets": ["down"]}], True, True),
        (None, [{"sets": ["up"]}, {"level": "slow"}], True, False),
        (["up"], [{"sets": ["up"]}], False, False),
        ("no sets", [{}], True, True),
        ("no sets", [{"level": "slow"}], True, False),
    ],
)
def test_a_neighbour_must_guard_whenever_it_is_relied_on(own_sets, their_zones, their_hazard, arms):
    has_sets = own_sets != "no sets"
    zones = [STOP | {"camera": "a", "sets": own_sets if has_sets else None}]
    zones += [STOP | {"name": f"z{n}", "camera": "b"} | z for n, z in enumerate(their_zones)]
    hazard = {"outline_mm": [[0, 0], [100, 0], [0, 100]]}
    guard = {"camera": "a", "line_mm": [[0, 0], [100, 0]]}
    said = refusal(
        cameras=[{"name": "a"}, {"name": "b"}],
        zones=zones,
        hazards=[hazard | {"camera": camera} for camera in ("ab" if their_hazard else "a")],
        guards=[guard, guard | {"covered_by": "b"}],
        inputs=pins("set:up", "set:down") if has_sets else [],
    )
    assert said == "" if arms else 'relies on "b"' in said
