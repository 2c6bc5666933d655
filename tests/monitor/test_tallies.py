"""What the journal tells, and what it only counts."""

import pytest

from handtracker.history.journal import read_events
from tests.support.shifts import MOVING, Shift


def states(events):
    return [event.state for event in events if event.kind == "state"][1:]


def test_routine_cycles_are_counted_by_the_hour_and_leave_no_events(tmp_path):
    shift = Shift(tmp_path)
    for _ in range(30):
        shift.cycle().run(5.6)
    events = shift.end()
    assert states(events) == ["clear"]
    assert [(e.at.hour, e.cycles) for e in events if e.kind == "tally"] == [(9, 20), (10, 10)]


def test_a_power_cut_loses_a_minute_of_the_count_at_most(tmp_path):
    shift = Shift(tmp_path)
    for _ in range(19):
        shift.cycle().run(5.6)
    assert [event.cycles for event in shift.end(power_cut=True) if event.cycles] == [10]


@pytest.mark.parametrize(
    "trouble", [{"pins": MOVING, "depth": ["press"]}, {"faults": ["glare"]}], ids=["reach", "fault"]
)
@pytest.mark.parametrize("while_loading", [False, True])
def test_trouble_is_told_until_the_machine_runs_again(tmp_path, trouble, while_loading):
    shift = Shift(tmp_path).cycle()
    if while_loading:
        shift.run(depth=["press"])
    events = shift.run(**trouble).run().run(reset=True).run(pins=MOVING).cycle().end()
    assert states(events)[1] == ("fault" if "faults" in trouble else "stop")
    assert states(events)[-2:] == ["await_reset", "clear"]
    assert sum(event.cycles for event in events) == 2


def test_what_stays_in_the_zone_is_no_loading(tmp_path):
    events = Shift(tmp_path).run(100, depth=["press"]).run().end()
    assert states(events) == ["clear", "stop", "clear"]
    assert not any(event.cycles for event in events)


def test_with_any_other_reset_every_stop_is_told(tmp_path):
    events = Shift(tmp_path, reset="auto").cycle().cycle().end()
    assert states(events).count("stop") == 2
    assert "tally" not in {event.kind for event in events}


def test_the_config_is_kept_when_it_changes_and_without_its_password(tmp_path):
    broker = '[mqtt]\nhost = "localhost"\nusername = "press"\npassword = "s3cret"\n'
    for clear_ms in (50, 50, 40):
        (shift := Shift(tmp_path, tables=broker, clear_ms=clear_ms)).end()
    kept = read_events(shift.journal, kinds=["config"])
    assert [event.report["safety"]["clear_ms"] for event in kept] == [40, 50]
    assert b"s3cret" not in shift.journal.read_bytes()
