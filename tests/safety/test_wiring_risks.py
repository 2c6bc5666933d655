import re

import pytest

from handtracker.config import Config, parse_config
from handtracker.errors import ConfigError
from handtracker.safety.arming import check_config, risks
from tests.support.outputs import wire

ZONE = '[[zones]]\nname = "press"\npolygon = [[0, 0], [1, 0], [1, 1]]\n'
PULSE = wire("outputs", "permit_pulse", "gpiozero", pin=27)


def pi(pin, signal="permit", **keys):
    return wire("outputs", signal, "gpiozero", pin=pin, **keys)


@pytest.mark.parametrize(
    ("safety", "wires", "risk"),
    [
        ("max_frame_age_ms = 1001", "", "slow_frames"),
        *(("", PULSE + pi(pin), "boot_high_pin") for pin in (0, "bcm8", "BOARD29", "J8:3", 14)),
        ("", PULSE + pi(4, "full_speed"), "boot_high_pin"),
        ("", PULSE + pi(4, active_low=True), "active_low_permit"),
        ("", pi(17, "full_speed"), "no_heartbeat"),
        ("", wire("outputs", "heartbeat", "serial_relay", port="COM3"), "relay_heartbeat"),
        ("", wire("outputs", "permit_pulse", "serial_relay", port="COM3"), "relay_heartbeat"),
    ],
)
def test_a_risk_loads_but_arms_only_once_it_is_accepted(safety, wires, risk):
    line = f'accept = ["{risk}"]'
    config = parse_config(f"[safety]\n{safety}\n{ZONE}{wires}")
    with pytest.raises(ConfigError, match=re.escape(line)):
        check_config(config)
    check_config(parse_config(f"[safety]\n{line}\n{safety}\n{ZONE}{wires}"))


def test_safe_pins_need_no_risk_and_the_pulse_counts_as_the_heartbeat():
    lamp = pi(4, "warning", active_low=True) + wire("outputs", "fault", "blinka", pin="D4")
    check_config(parse_config(f"[safety]\nmax_frame_age_ms = 1000\n{ZONE}{PULSE}{pi(9)}{lamp}"))


def test_no_risk_lets_a_permit_be_on_d4_of_an_ft232h():
    permit = wire("outputs", "permit", "blinka", pin="d4")
    config = parse_config(f'[safety]\naccept = ["boot_high_pin"]\n{ZONE}{PULSE}{permit}')
    with pytest.raises(ConfigError, match="D4 high"):
        check_config(config)


@pytest.mark.parametrize("signal", ["permit_pulse", "full_speed"])
def test_what_lets_a_machine_run_is_not_active_low_where_a_permit_may_not_be(signal):
    with pytest.raises(ConfigError, match="unsafe here"):
        parse_config(wire("outputs", signal, "serial_relay", port="COM3", active_low=True))


HANDS = '[[zones]]\nname = "aisle"\ndetect = "hands"\npolygon = [[0, 0], [1, 0], [0, 1]]\n'
MUTING = "".join(wire("inputs", f"muting_{x}", "gpiozero", pin=n) for n, x in enumerate("ab"))


@pytest.mark.parametrize(
    "tables",
    [HANDS + 'level = "slow"', HANDS + 'level = "warning"' + PULSE + pi(17, "zone", zone="aisle")],
    ids=["slow zone", "zone output"],
)
def test_any_hands_only_zone_that_a_machine_acts_on_is_a_risk(tables):
    with pytest.raises(ConfigError, match=r'hand model guards "aisle".*hands_only'):
        check_config(parse_config(ZONE + tables))
    check_config(parse_config(f'[safety]\naccept = ["hands_only"]\n{ZONE}{tables}'))


def test_a_hands_only_warning_is_no_risk():
    check_config(parse_config(ZONE + HANDS + 'level = "warning"'))


@pytest.mark.parametrize("tables", [MUTING, HANDS + 'level = "slow"'], ids=["muting", "slow zone"])
def test_no_risk_lets_tracking_be_slow_where_it_is_the_only_guard(tables):
    def check(age_ms, tables):
        safety = f'[safety]\naccept = ["hands_only", "slow_frames"]\nmax_hands_age_ms = {age_ms}\n'
        check_config(parse_config(safety + ZONE + tables))

    with pytest.raises(ConfigError, match="max_hands_age_ms to 1000 or less"):
        check(1001, tables)
    check(1000, tables)
    check(60_000, "")
    check(60_000, tables + "\n" + HANDS.replace("aisle", "die"))  # the frames' limit holds instead


def test_each_name_of_each_pin_that_is_high_at_boot_is_known():
    """By BCM number: its place on the header, and its wiringPi number."""
    places = {0: (27, 30), 1: (28, 31), 2: (3, 8), 3: (5, 9), 4: (7, 7), 5: (29, 21), 6: (31, 22)}
    places |= {7: (26, 11), 8: (24, 10), 14: (8, 15), 15: (10, 16)}
    for bcm, (place, wiring_pi) in places.items():
        for pin in (bcm, f"BOARD{place}", f"WPI{wiring_pi}"):
            config = Config(outputs=[{"signal": "permit", "driver": "gpiozero", "pin": pin}])
            assert "boot_high_pin" in risks(config)


def test_another_drivers_pin_or_a_pulse_beside_a_relay_is_no_risk_of_the_pi():
    board = wire("outputs", "permit", "blinka", pin="4") + wire(
        "outputs", "zone", "blinka", pin="C0", zone="press"
    )
    relay = wire("outputs", "permit", "serial_relay", port="COM3")
    assert not risks(parse_config(ZONE + PULSE + board + relay))
    pulses = PULSE + wire("outputs", "heartbeat", "serial_relay", port="COM3")
    assert "relay_heartbeat" in risks(parse_config(ZONE + pulses))


def test_tracking_may_always_be_as_slow_as_the_frames():
    ages = "max_frame_age_ms = 3000\nmax_hands_age_ms = 3000\n"
    check_config(parse_config(f'[safety]\naccept = ["slow_frames"]\n{ages}{ZONE}{MUTING}'))
