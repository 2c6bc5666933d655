import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handtracker.outputs.lease import Lease
from handtracker.outputs.messages import Command, Line
from handtracker.outputs.outputs import Heartbeat

PERMIT, HEARTBEAT, FAULT = range(3)
ALL = frozenset(range(3))


def new_lease(first="permit"):
    return Lease([Line(name, i, {}) for i, name in enumerate([first, "heartbeat", "fault"])])


def test_the_permit_ends_at_its_own_deadline_and_lamps_at_the_commands():
    lease = new_lease()
    lease.renew(Command(ALL, 0.2, 0.1, drops_seen=0, permit=True), 0)
    assert [lease.outputs_on(t, True) for t in (0.09, 0.1, 0.2)] == [ALL, {FAULT}, set()]
    assert lease.lapses == 1


def test_a_failed_device_stops_the_heartbeat_but_not_the_lamps():
    lease = new_lease()
    lease.renew(Command(ALL, 1, 1, drops_seen=0, permit=True), 0)
    assert lease.outputs_on(0, healthy=False) == {FAULT}


def test_a_deadline_that_is_not_a_number_gives_no_permit():
    lease = new_lease()
    lease.renew(Command(ALL, 1, math.nan, drops_seen=0, permit=True), 0)
    assert PERMIT not in lease.outputs_on(0, True)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.tuples(st.floats(0, 0.4), st.floats(-0.1, 5)), max_size=12))
def test_after_any_gap_only_a_monitor_that_knows_gets_the_permit_back(renewals):
    lease, now_s, covered_until_s, unbroken = new_lease(), 0.0, math.inf, True
    for pause_s, length_s in renewals:
        now_s += pause_s
        unbroken &= now_s < covered_until_s
        covered_until_s = min(now_s + 0.2, now_s + length_s)
        unbroken &= now_s < covered_until_s
        lease.renew(Command(ALL, now_s + 0.2, now_s + length_s, drops_seen=0, permit=True), now_s)
        assert (PERMIT in lease.outputs_on(now_s, True)) == unbroken
    lease.renew(Command(), now_s)
    lease.renew(Command(ALL, now_s + 1, now_s + 1, lease.drops, permit=True), now_s)
    assert lease.outputs_on(now_s, True) == ALL


def test_only_a_beat_starts_a_pulse_and_the_heartbeat_rests_off():
    heartbeat = Heartbeat(pulse_ms=2000)
    beats = [0, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0]
    levels = [heartbeat.advance(bool(beat), second) for second, beat in enumerate(beats)]
    assert levels == [0, 1, 1, 0, 0, 1, 1, 0, 0, 0, 0]


@pytest.mark.parametrize("name", ["permit_pulse", "full_speed", "zone:front"])
def test_whatever_rests_on_proof_ends_with_it_and_on_a_failure(name):
    lease = new_lease(name)
    lease.renew(Command(ALL, 0.2, 0.1, drops_seen=0), 0)
    assert lease.outputs_on(0, healthy=False) == {FAULT}
    assert [lease.outputs_on(t, True) for t in (0.09, 0.1)] == [ALL, {HEARTBEAT, FAULT}]
    assert lease.lapses == 0


def test_a_withdrawal_holds_until_the_monitor_has_heard_of_it():
    lease = new_lease()
    lease.renew(Command(ALL, 1, 1, drops_seen=0, permit=True), 0)
    lease.withdraw()
    lease.lapse()
    assert lease.outputs_on(0, True) == {FAULT}
    assert (lease.drops, lease.lapses) == (2, 0)


def test_the_permit_ends_with_the_command_if_that_is_sooner_and_lapses_once():
    lease = new_lease()
    lease.renew(Command(ALL, 0.1, 5, drops_seen=0, permit=True), 0)
    assert lease.ends_at_s == 0.1
    assert [lease.outputs_on(t, True) for t in (0.1, 0.2)] == [set(), set()]
    assert (lease.drops, lease.lapses) == (1, 1)


def test_a_command_that_comes_too_late_has_lapsed_at_once():
    lease = new_lease()
    lease.renew(Command(ALL, 1, 1, drops_seen=0, permit=True), 1)
    assert lease.lapses == 1
