"""The Modbus driver against pymodbus's server: slow, cut off, or answering wrongly."""

import math
import re
import socket
import sys
import time

import pytest

from handtracker.config import parse_config
from handtracker.outputs import Outputs
from tests.support.children import eventually
from tests.support.outputs import Loop, failure_of, wire
from tests.support.plc import Plc

OFF_ON_OFF = [False, True, False]


def modbus(table, signal, port, address, **keys):
    return wire(table, signal, "modbus", host="127.0.0.1", port=port, address=address, **keys)


def test_modbus_coils_and_inputs_and_a_server_that_stops():
    with Plc(high_inputs=[2]) as plc:
        text = modbus("outputs", "permit", plc.port, 2) + modbus("outputs", "fault", plc.port, 0)
        text += modbus("inputs", "reset", plc.port, 2) + modbus("inputs", "feedback", plc.port, 3)
        with Loop(text) as loop:
            loop.ask(permit=True)
            assert loop.state.inputs == {"reset": True, "feedback": False}
            eventually(lambda: plc.levels[2] == [False, True])
            plc.stop()
            eventually(lambda: loop.state.failure)
            assert loop.state.inputs == {}
            plc.start()
            eventually(lambda: loop.state.ready)
        assert plc.levels == {2: OFF_ON_OFF, 0: [False]}


def test_a_modbus_exception_is_a_failure():
    with Plc() as plc:
        assert "refuses address 900" in failure_of(modbus("outputs", "permit", plc.port, 900))


def test_a_modbus_server_that_never_answers_is_a_failure():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        port = silent.getsockname()[1]
        assert f"modbus 127.0.0.1 {port}" in failure_of(modbus("outputs", "permit", port, 0))


@pytest.mark.parametrize(
    ("pdu", "said"),
    [
        ("05 0000 ff00", "does not match"),  # on
        ("05 0001 0000", "does not match"),  # another coil
        ("06 0000 0000", "does not match|no valid answer"),
        ("85 01", "lacks this function"),
        ("85 02", "count from 0"),
        ("85 06", "busy"),
        ("85 0b", "gateway"),
        ("85 63", "exception 99"),
    ],
)
def test_a_wrong_answer_to_off_is_a_failure_with_its_own_cause(pdu, said):
    with Plc(tamper=answer_with(pdu)) as plc:
        assert re.search(said, failure_of(plc.toml(permit=0)))


def test_an_empty_read_is_a_failure():
    with Plc(tamper=answer_with("02 00")) as plc:
        assert "does not match" in failure_of(plc.toml("inputs", reset=0))


def answer_with(pdu):
    body = b"\x01" + bytes.fromhex(pdu)
    return lambda reply: reply[:4] + len(body).to_bytes(2, "big") + body


@pytest.mark.skipif(sys.platform != "linux", reason="the cable is a socket filter")
def test_an_on_that_timed_out_does_not_arrive_after_the_outage():
    with Plc() as plc, Loop(plc.toml(permit=0)) as loop:
        loop.ask(permit=True)
        eventually(lambda: plc.levels[0] == [False, True])
        plc.link(up=False)
        eventually(lambda: loop.state.failure)
        time.sleep(0.45)  # the system would send it again 0.6 and 1.4 s after the first time
        plc.link(up=True)
        eventually(lambda: loop.state.ready)
        time.sleep(1.0)
        assert plc.levels[0] == OFF_ON_OFF


def test_a_slow_plc_gets_the_stop_first_and_the_response_that_we_report_bounds_it():
    def frame(permit):
        writes.extend(outputs.poll().writes)
        stamp = time.monotonic()
        outputs.set(permit=permit, full_speed=permit, until_s=math.inf, beat=True, stamp=stamp)
        time.sleep(0.02)
        return stamp

    with Plc(delay_s=0.08) as plc:
        text = plc.toml(full_speed=2, heartbeat=1, permit=0) + plc.toml("inputs", reset=0)
        with Outputs(parse_config(text)) as outputs:
            outputs.wait_until_ready()
            writes = []
            while plc.levels[0][-1:] + plc.levels[2][-1:] != [True, True]:
                frame(True)
            promised_s = max(at_s - stamp for stamp, at_s in writes)
            tripped_s = frame(False)
            while tripped_s not in dict(writes):
                frame(False)
    after = [(at_s, coil, on) for at_s, coil, on in plc.writes if at_s > tripped_s]
    stopped_s = next(at_s for at_s, coil, on in after if (coil, on) == (0, False))
    assert sum(at_s < stopped_s for at_s, *_ in after) <= 1  # the call that was in flight
    assert dict(writes)[tripped_s] >= stopped_s
    assert promised_s >= 2 * plc.delay_s


def test_a_stop_shorter_than_a_call_still_reaches_the_coil():
    with Plc(delay_s=0.05) as plc, Loop(plc.toml(permit=0) + plc.toml("inputs", reset=0)) as loop:
        loop.ask(permit=True)
        eventually(lambda: plc.levels[0] == [False, True])
        loop.outputs.set(permit=False)
        eventually(lambda: plc.levels[0] == [*OFF_ON_OFF, True])
