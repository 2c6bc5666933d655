"""Zone sets, the reset by cycle, and slow zones."""

import pytest

from tests.support.deciding import Station

SETS = ["set:down", "set:up"]
DOWN, UP = {"set:down": True, "set:up": False}, {"set:down": False, "set:up": True}
AT_REST, MOVING = {"at_rest": True}, {"at_rest": False}


def two_sets(guarded_up=True, **safety):
    rear = [{"name": "rear", "sets": ["up"]}] * guarded_up
    return Station.running(DOWN, inputs=SETS, sets=["down"], zones=rear, **safety)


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
    station = two_sets(guarded_up=False, unguarded_max_s=1)
    assert station.run(0.9, pins=UP, depth=["press"]).permit
    assert station.run(0.2, pins=UP).causes == ("zone_set_overdue:up",)
    assert not station.run(1, pins=UP, depth=["press"], reset=True).permit


def test_a_set_with_no_stop_zone_cannot_start_a_machine_with_a_hand_inside():
    station = Station(reset="auto", inputs=SETS, sets=["down"])
    assert not station.run(1, pins=UP, depth=["press"]).permit


def cycling(**safety):
    return Station.running(AT_REST, reset="cycle", inputs=["at_rest"], **safety).stroke()


def test_by_cycle_power_up_needs_a_reset():
    station = Station(reset="cycle", inputs=["at_rest"])
    assert station.run(1, pins=AT_REST).causes == ("start_interlock",)


def test_by_cycle_the_permit_returns_after_loading_at_rest():
    station = cycling()
    assert not station.run(1, depth=["press"]).permit
    assert not station.run(0.4).permit
    assert station.run(0.2).permit


@pytest.mark.parametrize(
    "trouble", [{"pins": MOVING, "depth": ["press"]}, {"faults": ["glare"]}], ids=["reach", "fault"]
)
def test_by_cycle_a_reach_during_the_stroke_or_a_fault_needs_a_reset(trouble):
    station = cycling()
    station.step(**trouble)
    station.run(1, depth=["press"])
    assert station.run(1).causes == ("restart_interlock",)


def load(station, **pins):
    """Return the causes that are left once a hand has been in and out again."""
    station.step(pins=station.pins | pins, depth=["press"])
    return station.run(0.6, pins=station.pins | pins).causes


def test_at_rest_that_was_never_seen_off_restarts_nothing():
    station = Station.running(AT_REST, reset="cycle", inputs=["at_rest"])
    for _ in range(2):
        assert not station.step(depth=["press"]).loading
        assert load(station) == ("rest_unproven",)
        assert station.step(reset=True).permit


@pytest.mark.parametrize("loadings", [1, 2])
def test_each_stroke_earns_its_loadings_and_no_more(loadings):
    station = cycling(loadings_per_stroke=loadings)
    for _ in range(3):
        station.stroke()
        assert [load(station) for _ in range(loadings)] == [()] * loadings
    assert load(station) == ("rest_unproven",)


def test_a_restart_by_hand_spends_the_loading_too():
    station = cycling()
    station.step(depth=["press"], faults=["glare"])
    station.run(1)
    assert station.step(reset=True).permit
    assert load(station) == ("rest_unproven",)


def test_only_loading_at_a_proven_rest_is_routine():
    station = cycling()
    assert not station.step().loading
    assert station.step(depth=["press"]).loading
    assert not station.step(depth=["press"], pins=MOVING).loading


@pytest.mark.parametrize(("rested_s", "causes"), [(0.1, ()), (0.2, ("rest_unproven",))])
def test_a_zone_set_that_changes_during_the_rest_disproves_it(rested_s, causes):
    station = Station.running(DOWN | AT_REST, reset="cycle", inputs=[*SETS, "at_rest"]).stroke()
    station.run(rested_s)
    assert load(station, **UP) == causes


def test_a_zone_set_that_changes_during_loading_disproves_the_rest():
    station = Station.running(DOWN | AT_REST, reset="cycle", inputs=[*SETS, "at_rest"]).stroke()
    assert station.run(0.3, depth=["press"]).loading
    assert load(station, **UP) == ("rest_unproven",)


def muting(on):
    return {"muting_a": on, "muting_b": on}


@pytest.mark.parametrize("guarded_up", [True, False])
@pytest.mark.parametrize("accept", [[], ["hand_during_muting"]])
def test_muting_never_covers_a_zone_that_was_occupied_when_it_began(guarded_up, accept):
    station = two_sets(guarded_up, accept=accept)
    station.run(0.2, pins=UP | muting(False), depth=["press"])
    assert station.run(0.2, pins=UP | muting(True), depth=["press"]).permit
    decision = station.step(pins=DOWN | muting(True), depth=["press"])
    assert (decision.causes, decision.notices) == (("intrusion:press",), ("muting_refused",))


def test_muting_lasts_into_a_set_whose_zones_were_clear_when_it_began():
    station = two_sets()
    station.step(pins=UP | muting(False))
    station.step(pins=UP | muting(True))
    assert station.run(1, pins=DOWN | muting(True), depth=["press", "rear"]).state == "muted"


def test_while_neither_of_two_inputs_is_on_both_sets_count():
    assert not two_sets().step(pins=dict.fromkeys(SETS, False), depth=["rear"]).permit


def test_of_three_sets_the_old_one_holds_until_the_next_is_known():
    off = dict.fromkeys([*SETS, "set:side"], False)
    rear = {"name": "rear", "sets": ["side"]}
    station = Station.running(off | DOWN, inputs=off, sets=["down"], zones=[rear])
    assert station.step(pins=off, depth=["rear"]).permit
    assert not station.step(pins=off, depth=["press"]).permit


@pytest.mark.parametrize(("frame_ms", "limit_s"), [(140, 0.14), (5000, 0.5)])
def test_an_old_reading_of_the_inputs_is_unknown(frame_ms, limit_s):
    station = two_sets(max_frame_age_ms=frame_ms)
    decision = station.step(pins_age_s=limit_s - 0.03)
    assert decision.permit and decision.valid_until_s == pytest.approx(station.now_s + 0.03)
    decision = station.step(pins_age_s=limit_s + 0.001)
    assert (decision.causes, decision.zone_set) == (("inputs_late",), None)


def test_inputs_that_grew_old_between_two_decisions_are_named():
    station = two_sets()
    assert station.step(pins_age_s=0.24).permit
    assert station.step().causes == ("inputs_late",)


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
