"""The monitor with its real camera and output processes, and a camera that tests direct."""

import socket
import sqlite3
import threading
import time
from contextlib import closing

import psutil
import pytest

from handtracker.cameras.sources import open_source
from handtracker.errors import ConfigError, OutputError
from handtracker.history.journal import read_events, read_snapshot
from handtracker.monitor import Monitor
from handtracker.processes import scheduling
from tests.support.children import eventually
from tests.support.monitor import (
    PATIENT,
    PRESS,
    reset_until_permit,
    running,
    stage,
    wait_for_cause,
    write_config,
)
from tests.support.outputs import wire
from tests.support.relay import Relay

PERMIT, HEARTBEAT, FAULT = 1, 2, 3


@pytest.fixture
def show(monkeypatch, tmp_path):
    return stage(monkeypatch, tmp_path)


@pytest.fixture
def relay():
    with Relay() as relay:
        yield relay


def wired(folder, relay, tables="", **safety):
    outputs = relay.toml(permit=PERMIT, heartbeat=HEARTBEAT, fault=FAULT)
    return write_config(folder, PRESS + outputs + tables, **PATIENT | safety)


def test_a_shift_from_start_to_end(tmp_path, show, relay):
    """luxonis/depthai-core#286: after the camera has failed and come back, a reset is needed."""
    config = wired(tmp_path, relay)
    show("glove")
    with running(config, drive_outputs=True) as monitor:
        assert wait_for_cause(monitor, "intrusion:press").zones in (
            {"press": "object"},
            {"press": "unknown"},
        )
        monitor.reset()
        show("empty")
        wait_for_cause(monitor, "start_interlock")
        assert relay.levels(PERMIT) == [False]
        with pytest.raises(ConfigError, match="nother"):
            Monitor(config, "sim:bench", drive_outputs=True)

        reset_until_permit(monitor)
        relay.wait_for(PERMIT, True)
        show("glove")
        assert wait_for_cause(monitor, "intrusion:press").nearest_mm == 0
        relay.wait_for(PERMIT, False)
        assert monitor.views[""].intrusion_mask.any()
        show("empty")
        reset_until_permit(monitor)

        show("crash")
        eventually(lambda: monitor.status.camera == "failed")
        show("empty")
        relay.wait_for(PERMIT, False)
        status = wait_for_cause(monitor, "restart_interlock")
        assert status.restarts >= 1
        assert 0 < status.response.median_ms <= status.response.worst_ms
        assert status.safety_distance_mm is None, "the stopping time has not been measured"
        assert not relay.is_on(PERMIT)
        reset_until_permit(monitor)
        relay.wait_for(PERMIT, True)
    assert monitor.status.causes == ("stopped",)
    assert not any(relay.is_on(channel) for channel in (PERMIT, HEARTBEAT, FAULT))
    assert len(relay.levels(HEARTBEAT)) > 4

    journal = config.with_suffix(".journal.sqlite")
    events = read_events(journal)[::-1]
    assert (events[0].kind, events[-1].kind) == ("start", "end")
    assert all(e.simulated and e.config_checksum == status.config_checksum for e in events)
    assert sum(event.kind == "reset" for event in events) >= 3
    trip = read_events(journal, states=["stop"], text="intrusion:press")[0]
    assert read_snapshot(journal, trip.id).startswith(b"\xff\xd8")
    crash = read_events(journal, kinds=["camera"])[0]
    assert crash.report["versions"] and crash.report["crops"]


def test_a_steady_stream_that_is_500_ms_late_is_a_fault(tmp_path, show, relay):
    show("late")
    config = wired(tmp_path, relay, reset="auto", max_frame_age_ms=250)
    with running(config, drive_outputs=True) as monitor:
        eventually(lambda: sum("frames_late" in s.causes for s in monitor.statuses) > 30)
        relay.wait_for(FAULT, True)
    assert {status.state for status in monitor.statuses} == {"fault"}
    assert relay.levels(PERMIT) == relay.levels(HEARTBEAT) == [False]


def test_frozen_frames_and_lost_depth_are_faults(tmp_path, show):
    config = write_config(tmp_path, reset="auto", clear_ms=0)
    with running(config) as monitor:
        for shows, cause in [
            ("no depth", "depth_missing"),
            ("frozen picture", "frames_frozen"),
            ("frozen", "frames_frozen"),
        ]:
            show("empty")
            eventually(lambda: monitor.status.permit)
            show(shows)
            assert not wait_for_cause(monitor, cause).permit


def test_a_failed_output_latches_but_a_replaced_process_does_not(tmp_path, show, relay):
    with running(wired(tmp_path, relay, reset="auto"), drive_outputs=True) as monitor:
        relay.wait_for(PERMIT, True)
        first_pid = monitor.status.pids["outputs"]
        psutil.Process(first_pid).kill()
        eventually(lambda: monitor.status.pids["outputs"] != first_pid and monitor.status.permit)
        assert eventually(lambda: relay.levels(PERMIT)[3:])[0]

        relay.unplug()
        assert wait_for_cause(monitor, "output_failed").detail
        relay.plug_in()
        status = eventually(lambda: monitor.status.can_reset and monitor.status)
        assert "output_failed" in status.causes
        assert not relay.is_on(PERMIT)
        reset_until_permit(monitor)
        relay.wait_for(PERMIT, True)


def test_pins_reset_mute_and_show_a_welded_contactor(tmp_path, show):
    (tmp_path / "panel.py").write_text(
        "from pathlib import Path\n"
        "def pin(name, high=None):\n"
        "    file = Path(__file__).with_name\n"
        "    if high is not None:\n"
        "        file(name).touch() if high else file(name).unlink(missing_ok=True)\n"
        "    if name == 'feedback':\n"
        "        return not (file('permit').exists() or file('welded').exists())\n"
        "    return file(name).exists()\n"
    )
    wires = [("outputs", "permit"), ("outputs", "heartbeat")]
    wires += [("inputs", name) for name in ("reset", "muting_a", "muting_b", "feedback")]
    tables = "".join(
        f'[[{table}]]\nsignal = "{signal}"\ndriver = "callback"\nfunction = "panel:pin"\n'
        for table, signal in wires
    )
    safety = PATIENT | {"max_hands_age_ms": 5000, "feedback_ms": 1000, "muting_max_s": 600}
    config = write_config(tmp_path, PRESS + tables, **safety)

    def pulse(*names):
        for name in names:
            (tmp_path / name).unlink(missing_ok=True)
        time.sleep(0.2)
        for name in names:
            (tmp_path / name).touch()
        time.sleep(0.2)

    def mute():
        if monitor.status.can_reset:
            pulse("reset")
            (tmp_path / "reset").unlink()
        pulse("muting_a", "muting_b")
        return monitor.status.state == "muted"

    with running(config, drive_outputs=True) as monitor:
        eventually(mute)
        (tmp_path / "welded").touch()
        (tmp_path / "muting_a").unlink()
        show("glove")
        assert not wait_for_cause(monitor, "contactor").can_reset
        eventually(lambda: not (tmp_path / "permit").exists())
        eventually(lambda: not any(s.outputs["heartbeat"] for s in monitor.statuses[-15:]))
        assert any(status.frame for status in monitor.statuses[-15:])
    assert read_events(config.with_suffix(".journal.sqlite"), states=["muted"], kinds=["state"])


def test_sleep_trips_and_a_changed_wall_clock_does_not(tmp_path, show, monkeypatch):
    config = write_config(tmp_path, **PATIENT)
    with running(config) as monitor:

        def runs_on_with_the_clock_set_back():
            reset_until_permit(monitor)
            now_s, start = time.time(), len(monitor.statuses)
            monkeypatch.setattr(time, "time", lambda: now_s - 3600)
            eventually(lambda: len(monitor.statuses) > start + 5)
            return monitor.status.permit

        eventually(runs_on_with_the_clock_set_back)
        uptime_s, start = scheduling._uptime_s, len(monitor.statuses)
        monkeypatch.setattr(scheduling, "_uptime_s", lambda: uptime_s() + 60)
        wait_for_cause(monitor, "restart_interlock")
    assert any("interrupted" in status.causes for status in monitor.statuses[start:])


@pytest.fixture
def dead_broker():
    """A port of our own that refuses every connection."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f'[mqtt]\nhost = "127.0.0.1"\nport = {reserved.getsockname()[1]}\n'


def test_a_stuck_disk_broker_listener_and_recorder_delay_no_trip(
    tmp_path, show, relay, dead_broker
):
    config, unstuck = wired(tmp_path, relay, dead_broker, reset="auto"), threading.Event()
    journal = config.with_suffix(".journal.sqlite")
    with closing(sqlite3.connect(journal)) as other:
        other.execute("BEGIN EXCLUSIVE")
        with running(config, drive_outputs=True, on_status=lambda _: unstuck.wait()) as monitor:
            monitor.record(tmp_path / "no such folder" / "shift.mcap")
            relay.wait_for(PERMIT, True)
            troubles = ("journal_failed", "recording_failed", "broker_down")
            eventually(lambda: monitor.status.notices == troubles)
            show("glove")
            wait_for_cause(monitor, "intrusion:press")
            relay.wait_for(PERMIT, False)
            other.rollback()
            eventually(lambda: "journal_failed" not in monitor.status.notices)
            unstuck.set()
    assert read_events(journal, text="intrusion:press")


@pytest.mark.parametrize(
    ("options", "notice"),
    [({}, "outputs_idle"), ({"drive_outputs": True, "withhold_permit": True}, "permit_withheld")],
)
def test_no_permit_reaches_the_relay(tmp_path, show, relay, options, notice):
    with running(wired(tmp_path, relay, reset="auto"), **options) as monitor:
        monitor.record(tmp_path / "shift.mcap")
        eventually(lambda: sum(status.state == "clear" for status in monitor.statuses) > 5)
        assert notice in monitor.status.notices
    assert True not in relay.levels(PERMIT)
    assert bool(relay.commands) == bool(options)
    with closing(open_source(tmp_path / "shift.mcap")) as recording:
        assert recording.info.simulated and recording.read().depth_mm is not None


def test_a_relay_that_is_not_there_is_named(tmp_path, show, relay):
    relay.unplug()
    with pytest.raises(OutputError, match="relay"):
        Monitor(wired(tmp_path, relay), "sim:bench", drive_outputs=True).run()


SLOW_INPUTS = """
import pathlib, time

def read(signal):
    time.sleep(0.2 if pathlib.Path(__file__).with_name("slow").exists() else 0)
    return signal == "set:a"
"""


def test_inputs_that_are_read_too_slowly_drop_the_permit(tmp_path, show, relay):
    (tmp_path / "slow_inputs.py").write_text(SLOW_INPUTS)
    inputs = [wire("inputs", "set", "callback", set=n, function="slow_inputs:read") for n in "abcd"]
    with running(wired(tmp_path, relay, "".join(inputs)), drive_outputs=True) as monitor:
        reset_until_permit(monitor)
        relay.wait_for(PERMIT, True)
        (tmp_path / "slow").touch()
        assert wait_for_cause(monitor, "inputs_late").zone_set is None
        relay.wait_for(PERMIT, False)
        (tmp_path / "slow").unlink()
        reset_until_permit(monitor)


def test_a_live_source_of_an_unknown_kind_is_not_judged_as_a_file(tmp_path, show):
    with pytest.raises(ConfigError, match="live, but of no kind"):
        Monitor(write_config(tmp_path), "realsense:0").run(1)
