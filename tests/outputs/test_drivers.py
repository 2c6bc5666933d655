"""Each driver in the real output process. Whole sequences are asserted, so a glitch fails."""

import os
import sys
from pathlib import Path

import pytest
import serial

from handtracker.config import parse_config
from handtracker.errors import ConfigError
from handtracker.outputs import Outputs
from handtracker.outputs.devices import lock_devices
from handtracker.outputs.drivers.serial_relay import SerialRelay
from handtracker.outputs.messages import Device, Line
from tests.support import pins as pins_module
from tests.support.children import eventually
from tests.support.outputs import Loop, failure_of, wire

OFF_ON_OFF = [False, True, False]
CALLBACK = "tests.support.pins:callback"


def test_relay_channels_share_a_port(relay):
    text = relay.toml(permit=1, heartbeat=2, fault=3, warning=4) + "active_low = true\n"
    with Loop(text) as loop:
        loop.ask(permit=True, warning=True, beat=True)
        eventually(lambda: len(relay.levels(2)) > 3)
        loop.ask(fault=True)
        relay.wait_for(3, True)
    assert relay.levels(1) == relay.levels(3) == OFF_ON_OFF
    assert relay.levels(4) == [True, False, True]
    assert relay.levels(2)[0] is relay.levels(2)[-1] is False
    assert relay.commands[0][1:] == (1, False)


def test_a_relay_is_told_its_level_again_in_case_a_command_was_lost(relay):
    with Loop(relay.toml(permit=1)):
        eventually(lambda: len(relay.commands) > 1)
    assert relay.levels(1) == [False]


def test_commands_for_a_stalled_relay_are_not_left_to_arrive_later(monkeypatch):
    port = serial.serial_for_url("loop://")  # takes bytes, and sends none on
    monkeypatch.setattr(serial, "Serial", lambda *_, **__: port)
    line = Line("permit", 0, {"port": "stalled", "channel": 1})
    with pytest.raises(OSError, match="takes no commands"):
        SerialRelay([line]).write(line, True)
    assert port.out_waiting == 0


@pytest.fixture
def mock_gpio(pins, tmp_path, monkeypatch):
    """gpiozero finds its pin factories by entry point, in the output process too."""
    info = tmp_path / "logged_pins-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: logged-pins\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[gpiozero_pin_factories]\nlogged = tests.support.pins:mock_factory\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("GPIOZERO_PIN_FACTORY", "logged")
    return pins


def test_gpiozero_pins_of_both_polarities(mock_gpio):
    text = wire("outputs", "permit", "gpiozero", pin=17)
    text += wire("outputs", "permit", "gpiozero", pin="gpio27", active_low=True)
    text += wire("inputs", "reset", "gpiozero", pin=5, active_low=True)
    text += wire("inputs", "feedback", "gpiozero", pin=6)
    with Loop(text) as loop:
        loop.ask(permit=True)
        assert loop.state.inputs == {"reset": False, "feedback": False}
        mock_gpio.set("GPIO5")
        mock_gpio.set("GPIO6")
        eventually(lambda: loop.state.inputs == {"reset": True, "feedback": True})
        eventually(lambda: len(mock_gpio.levels("GPIO27")) == 2)
    assert mock_gpio.levels("GPIO17") == OFF_ON_OFF
    assert mock_gpio.levels("GPIO27") == [True, False, True]


def test_a_pin_that_the_pi_lacks_is_named(mock_gpio):
    assert "GPIO99" in failure_of(wire("outputs", "permit", "gpiozero", pin=99))


@pytest.fixture
def pi5(pins, monkeypatch):
    monkeypatch.syspath_prepend(Path(pins_module.__file__).with_name("fake_lgpio"))
    monkeypatch.delenv("GPIOZERO_PIN_FACTORY", raising=False)
    return pins


def test_on_a_pi_5_an_active_low_pin_opens_without_a_pulse_and_leaves_no_litter(pi5, monkeypatch):
    monkeypatch.chdir(pi5.folder)
    text = wire("outputs", "permit", "gpiozero", pin=27, active_low=True)
    with Loop(text) as loop:
        loop.ask(permit=True)
        eventually(lambda: pi5.levels("GPIO27")[-2:] == [True, False])
    assert pi5.levels("GPIO27") == [True, False, True]
    assert not list(pi5.folder.glob(".lgd*"))
    pi5.set("denied")
    assert "join the group gpio" in failure_of(text)


@pytest.fixture
def ft232h(pins, monkeypatch):
    monkeypatch.syspath_prepend(Path(pins_module.__file__).with_name("fake_blinka"))
    for name in [name for name in os.environ if name.startswith("BLINKA_")]:
        monkeypatch.delenv(name)
    return pins


def test_blinka_pin_c0_and_a_new_process_after_unplugging(ft232h):
    text = wire("outputs", "permit", "blinka", pin="c0")
    with Loop(text + wire("inputs", "reset", "blinka", pin="C1")) as loop:
        loop.ask(permit=True)
        ft232h.set("C1")
        eventually(lambda: loop.state.inputs == {"reset": True})
        eventually(lambda: ft232h.levels("C0") == [False, True])
        first_pid = loop.state.pid
        ft232h.set("unplugged")
        assert "No such device" in eventually(lambda: loop.state.failure)
        ft232h.set("unplugged", False)
        loop.ask(permit=True)
        assert loop.state.pid != first_pid
        assert not any(state.replaced for state in loop.troubles)
        eventually(lambda: len(ft232h.levels("C0")) == 4)
    assert ft232h.levels("C0") == [*OFF_ON_OFF, True, False]
    assert "no pin C9" in failure_of(text.replace("c0", "C9"))
    ft232h.set("unplugged")
    assert "no FT232H board was found. Plug it in." in failure_of(text)


def test_a_callback_is_called_on_changes_only_and_may_fail(pins, tmp_path):
    text = wire("outputs", "permit", "callback", function=CALLBACK)
    text += wire("inputs", "reset", "callback", function=CALLBACK)
    with Loop(text, folder=tmp_path) as loop:
        loop.ask(permit=True)
        pins.set("reset")
        eventually(lambda: loop.state.inputs == {"reset": True} and len(pins.writes("permit")) == 2)
        pins.set("broken")
        loop.ask()
        assert eventually(lambda: loop.state.failure).endswith("the lamp is broken")
        pins.set("broken", False)
        eventually(lambda: loop.state.ready)
    assert pins.writes("permit") == OFF_ON_OFF


def test_a_callback_is_found_beside_the_config_and_must_return_a_level(tmp_path):
    (tmp_path / "my_button.py").write_text("def read(signal):\n    pass\n")
    text = wire("inputs", "reset", "callback", function="my_button:read")
    assert "returned None for reset" in failure_of(text, folder=tmp_path)
    assert "No module named 'my_button'" in failure_of(text)


def test_a_missing_extra_is_named_with_its_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "serial", None)
    config = parse_config(wire("outputs", "permit", "serial_relay", port="absent"))
    with pytest.raises(ConfigError, match=r'pip install "oak-handtracker\[serial\]"'):
        Outputs(config)
    Outputs(config, drive=False).close()


def test_a_driver_that_nobody_has_described_gets_no_outputs():
    device = Device("ethercat", "ethercat", (Line("permit", 0, {}),))
    with pytest.raises(ConfigError, match="no driver 'ethercat'"):
        lock_devices([device], None)
