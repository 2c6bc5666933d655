import io

import pytest

from handtracker.cli.main import main
from handtracker.commissioning.wiring import WiringTest
from handtracker.config import parse_config
from tests.support.outputs import wire

OFF_ON_OFF = [False, True, False]


@pytest.fixture
def walk(tmp_path, monkeypatch, capsys):
    def walk(text, answers=""):
        path = tmp_path / "config.toml"
        path.write_text(text)
        monkeypatch.setattr("sys.stdin", io.StringIO(answers.replace(" ", "\n")))
        code = main(["outputs", "test", str(path), "--seconds", "0.5"])
        return code, "".join(capsys.readouterr())

    return walk


def test_only_a_yes_energises_and_only_that_output(relay, walk):
    code, printed = walk(relay.toml(permit=1, warning=2, fault=3), "no Y yes")
    assert [relay.levels(channel) for channel in (1, 2, 3)] == [[False], OFF_ON_OFF, [False]]
    assert "THE MACHINE MAY START" in printed
    assert "1 passed, 0 failed, 2 skipped" in printed
    assert code == 0


def test_an_output_that_did_not_switch_fails(relay, walk):
    code, printed = walk(relay.toml(heartbeat=1), "y n")
    assert relay.levels(1)[:4] == [*OFF_ON_OFF, True]
    assert not relay.is_on(1)
    assert "FAILED" in printed
    assert code == 1


@pytest.mark.parametrize(("function", "code"), [("contactor", 0), ("callback", 1)])
def test_the_feedback_must_follow_the_permit(pins, walk, function, code):
    place = {"function": f"tests.support.pins:{function}"}
    text = wire("outputs", "permit", "callback", **place)
    assert walk(text + wire("inputs", "feedback", "callback", **place), "y y")[0] == code
    assert pins.levels("permit") == OFF_ON_OFF


@pytest.mark.parametrize(
    ("keys", "verdict"), [({}, "It works"), ({"active_low": True}, "wrong way")]
)
def test_an_input_is_read_released_and_held(pins, walk, monkeypatch, keys, verdict):
    def answer(question):
        if question.startswith("Hold"):
            pins.set("reset")
        return "y"

    monkeypatch.setattr("builtins.input", answer)
    text = wire("inputs", "reset", "callback", function="tests.support.pins:callback", **keys)
    assert verdict in walk(text)[1]


def test_it_keeps_off_outputs_that_are_in_use(relay, walk):
    with WiringTest(parse_config(relay.toml(permit=1))):
        code, printed = walk(relay.toml(permit=1), "y y")
    assert (code, "already using" in printed) == (2, True)
    assert True not in relay.levels(1)


def test_nothing_to_test_and_nothing_attached(walk, tmp_path):
    assert walk("version = 1")[0] == 2
    code, printed = walk(wire("outputs", "permit", "serial_relay", port=str(tmp_path / "absent")))
    assert (code, printed.count("\n")) == (1, 1)


def test_the_pulses_run_with_the_permit_and_a_welded_relay_is_found(pins, walk):
    place = {"function": "tests.support.pins:welded_relay"}
    text = "".join(
        wire("outputs", name, "callback", **place) for name in ("permit", "permit_pulse")
    )
    code, printed = walk(text + wire("inputs", "feedback", "callback", **place), "y y y y")
    assert "feedback followed it" in printed and "welded?" in printed
    assert code == 1
