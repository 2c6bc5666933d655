import pytest

from handtracker.config import parse_config
from handtracker.safety.distance import (
    ResponseTime,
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


def test_there_is_no_distance_without_a_stopping_time_and_a_gap_lengthens_it():
    assert indicative_distance(config_of()) is None
    config = config_of(machine_stop_ms=100)
    assert [indicative_distance(config, gap_mm=mm).reach_mm for mm in (0, 35, 50)] == [
        300,
        388,
        850,
    ]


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
