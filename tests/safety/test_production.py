"""Zone sets, the reset by cycle, and slow zones."""

import pytest

from tests.support.deciding import Station

SETS = ["set:down", "set:up"]
DOWN, UP = {"set:down": True, "set:up": False}, {"set:down": False, "set:up": True}
AT_REST, MOVING = {"at_rest": True}, {"at_rest": False}


def two_sets(guarded_up=True):
    rear = [{"name": "rear", "sets": ["up"]}] * guarded_up
    return Station.running(DOWN, inputs=SETS, sets=["down"], zones=rear)


def test_only_the_chosen_set_stops_the_machine():
    station = two_sets()
    assert station.run(1, depth=["rear"]).permit
    assert station.run(1, pins=UP, depth=["press"]).zone_set == "up"
    assert station.permit_changes == 1
    assert station.step(pins=DOWN, depth=["press"]).causes == ("intrusion:press",)


@pytest.mark.parametrize("level", [True, False])
def test_inputs_may_disagree_only_while_they_switch(level):
    station, neither = two_sets(), dict.fromkeys(SETS, level)
    assert station.run(0.125, pins=neither).permit
    assert station.run(0.05, pins=neither).causes == ("zone_set_invalid",)
    assert station.run(1).causes == ("restart_interlock",)


def test_while_both_inputs_are_on_both_sets_count():
    assert not two_sets().step(pins=dict.fromkeys(SETS, True), depth=["rear"]).permit


def test_a_set_with_no_stop_zone_has_a_time_limit():
    station = two_sets(guarded_up=False)
    assert station.run(4.9, pins=UP, depth=["press"]).permit
    assert station.run(0.2, pins=UP).causes == ("zone_set_overdue:up",)
    assert not station.run(1, pins=UP, depth=["press"], reset=True).permit


def test_a_set_with_no_stop_zone_cannot_start_a_machine_with_a_hand_inside():
    station = Station(reset="auto", inputs=SETS, sets=["down"])
    assert not station.run(2, pins=UP, depth=["press"]).permit


def cycling():
    return Station.running(AT_REST, reset="cycle", inputs=["at_rest"])


def test_by_cycle_power_up_needs_a_reset():
    station = Station(reset="cycle", inputs=["at_rest"])
    assert station.run(2, pins=AT_REST).causes == ("start_interlock",)


def test_by_cycle_the_permit_returns_after_loading_at_rest():
    station = cycling()
    assert not station.run(2, depth=["press"]).permit
    assert not station.run(0.4).permit
    assert station.run(0.2).permit


@pytest.mark.parametrize(
    "trouble", [{"pins": MOVING, "depth": ["press"]}, {"faults": ["glare"]}], ids=["reach", "fault"]
)
def test_by_cycle_a_reach_during_the_stroke_or_a_fault_needs_a_reset(trouble):
    station = cycling()
    station.step(**trouble)
    station.run(1, depth=["press"])
    assert station.run(2).causes == ("restart_interlock",)


def test_full_speed_needs_every_slow_zone_proven_clear():
    station = Station.running(zones=[{"name": "aisle", "level": "slow"}])
    assert station.run(1).full_speed
    for scene in ({"depth": ["aisle"]}, {"hands": ["aisle"]}):
        decision = station.step(**scene)
        assert (decision.permit, decision.full_speed) == (True, False)
        assert (decision.causes, decision.cleared) == (("slowed:aisle",), {"press", "near"})
        assert not station.run(0.4).full_speed
        assert station.run(0.2).full_speed
    decision = station.step(faults=["glare"])
    assert not (decision.full_speed or decision.cleared)
