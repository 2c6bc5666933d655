import pytest

from handtracker.config import parse_config, revise
from handtracker.safety.distance import (
    ResponseTime,
    SafetyDistance,
    indicative_distance,
    own_time_ms,
    safety_distance,
)
from tests.support.outputs import wire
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
    assert own_time_ms(100, response, fps=25, frames=2) == 150
    assert response.tightest_age_ms(fps=25) == 150
    assert ResponseTime(40, 96.5).tightest_age_ms(fps=100) == 140


def test_there_is_no_distance_without_a_stopping_time_and_a_gap_lengthens_it():
    assert indicative_distance(config_of()) is None
    config = config_of(machine_stop_ms=100)
    assert [indicative_distance(config, gap_mm=mm).reach_mm for mm in (0, 35, 50)] == [
        300,
        388,
        850,
    ]


def test_a_robots_uncertain_position_lengthens_the_distance():
    config = config_of(machine_stop_ms=100)
    cell = revise(config, robot={"speed_mm_s": 1000, "braking_mm": 150, "uncertainty_mm": 30})
    alone_mm = indicative_distance(config).distance_mm
    assert indicative_distance(cell).distance_mm == pytest.approx(alone_mm + 30)


def test_a_hands_only_zone_lets_a_whole_arm_in():
    zone = {"name": "die", "detect": "hands", "polygon": [[0, 0], [1, 0], [0, 1]]}
    assert indicative_distance(config_of(zone, machine_stop_ms=100)).reach_mm == 850


def test_only_a_zone_that_depth_guards_for_the_machine_waits_for_a_second_frame():
    def time_s(*zones):
        square = [[0, 0], [1, 0], [0, 1]]
        named = [zone | {"name": f"z{n}", "polygon": square} for n, zone in enumerate(zones)]
        config = config_of(*named, machine_stop_ms=100)
        return indicative_distance(config, ResponseTime(40, 200), fps=10).time_s

    assert time_s({"detect": "hands"}, {"level": "warning"}) == 0.4
    assert time_s({"detect": "hands"}, {"level": "slow"}) == 0.5


def test_the_terms_that_an_old_record_lacks_are_zero():
    assert ResponseTime(40, 70) == ResponseTime(40, 70, 0, 0, 0)
    assert SafetyDistance(500, 1600, 0.1, 300).uncertainty_mm == 0


def test_the_distance_shows_its_terms():
    said = "S = K x T + C + Z = 1600 mm/s x 0.350 s + 300 mm + 0 mm: at least 860 mm"
    assert str(indicative_distance(config_of(machine_stop_ms=100))) == said
    assert indicative_distance(config_of(machine_stop_ms=100, min_object_mm=55)).reach_mm == 388
    assert safety_distance(100, 20, 0).speed_mm_s == 2000


def test_with_no_frame_rate_the_next_frame_may_take_the_whole_limit():
    assert own_time_ms(250, ResponseTime(40, 70), fps=0) == 320
    assert own_time_ms(250, ResponseTime(40, 70), fps=1) == 1070
    assert own_time_ms(250, ResponseTime(40, 70), fps=25) == 250
    config = config_of(machine_stop_ms=180)
    assert indicative_distance(config, ResponseTime(40, 70)).time_s == 0.5


def time_ms(tables, response=None):
    config = parse_config(f"[safety]\nmachine_stop_ms = 60\n{tables}")
    return round(indicative_distance(config, response, fps=25).time_s * 1000, 3)


def outputs(driver, *signals):
    places = [{"pin": 17 + n} for n in range(len(signals))]
    if driver == "modbus":
        places = [{"host": "plc", "address": n} for n in range(len(signals))]
    return "".join(wire("outputs", s, driver, **at) for s, at in zip(signals, places, strict=True))


@pytest.mark.parametrize(
    ("tables", "added_ms"),
    [
        ("[modbus_server]", 350),
        ("[modbus_server]\npoll_ms = 10\ntimer_ms = 120", 130),
        ("[modbus_server]\nreports_only = true", 0),
        (outputs("gpiozero", "permit", "permit_pulse"), 0),
        (outputs("gpiozero", "warning"), 0),
        (outputs("gpiozero", "permit") + outputs("modbus", "permit"), 0),
        (outputs("gpiozero", "permit_pulse"), 400),
        ("pulse_timer_ms = 300" + outputs("modbus", "permit", "permit_pulse"), 300),
        (outputs("modbus", "permit", "heartbeat"), 400),
        (outputs("modbus", "permit_pulse") + "[modbus_server]", 400),
    ],
)
def test_whatever_can_hold_the_permit_after_we_drop_it_counts(tables, added_ms):
    assert time_ms(tables) == 250 + 60 + added_ms


@pytest.mark.parametrize(("sets", "switch_ms"), [("ab", 0), ("abc", 150)])
def test_a_change_of_zone_set_counts(sets, switch_ms):
    inputs = "".join(wire("inputs", "set", "gpiozero", pin=n, set=s) for n, s in enumerate(sets))
    inputs += wire("inputs", "reset", "gpiozero", pin=9)
    assert time_ms(inputs) == 250 + switch_ms + 60
    assert time_ms(inputs, ResponseTime(40, 70, write_ms=5)) == 250 + switch_ms + 5 + 60
