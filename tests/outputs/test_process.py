"""The output process against a relay that latches, while things around it are killed."""

import math
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from handtracker.config import parse_config
from handtracker.errors import ConfigError, OutputError
from handtracker.outputs import Outputs
from tests.support.children import ROOT, eventually, is_gone
from tests.support.outputs import Loop, wire
from tests.support.relay import Relay

OFF_ON_OFF = [False, True, False]


@pytest.fixture
def monitor(relay, tmp_path):
    """Another process that holds the permit, with a frame age that would allow a whole minute."""
    path = tmp_path / "config.toml"
    path.write_text("[safety]\nmax_frame_age_ms = 60000\n" + relay.toml(permit=1, heartbeat=2))
    command = [sys.executable, "-m", "tests.support.outputs", str(path)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with psutil.Popen(command, cwd=ROOT, text=True, start_new_session=True, **pipes) as process:
        process.outputs_pid = int(process.stdout.readline())
        eventually(lambda: True in relay.levels(1))
        process.family = process.children(recursive=True)
        yield process
        if process.poll() is None:
            process.kill()
    eventually(lambda: all(map(is_gone, process.family)))


@pytest.mark.parametrize("name", ["SIGKILL", "SIGTERM", "SIGINT", "SIGHUP"])
def test_a_signal_to_the_monitors_group_leaves_all_off_and_no_orphan(relay, monitor, name):
    os.killpg(monitor.pid, getattr(signal, name))
    eventually(lambda: all(map(is_gone, monitor.family)))
    assert relay.levels(1) == OFF_ON_OFF
    assert not relay.is_on(2)


def test_sigterm_to_every_process_as_systemd_sends_it(relay, monitor):
    for process in (monitor, *monitor.family):
        process.terminate()
    eventually(lambda: all(map(is_gone, monitor.family)))
    assert relay.levels(1) == OFF_ON_OFF


def test_a_suspended_monitor_loses_the_permit_and_gets_no_pulse_on_waking(relay, monitor):
    monitor.suspend()
    relay.wait_for(1, False)
    relay.wait_for(2, False)
    pulses = len(relay.levels(2))
    monitor.resume()
    assert monitor.stdout.readline() == "lapsed\n"
    eventually(lambda: len(relay.levels(2)) > pulses + 1)
    assert relay.levels(1) == OFF_ON_OFF


def test_the_monitor_dies_while_the_output_process_is_suspended(relay, monitor):
    monitor.suspend()
    psutil.Process(monitor.outputs_pid).suspend()
    monitor.kill()
    relay.wait_for(1, False)
    assert relay.levels(1) == OFF_ON_OFF


@pytest.mark.parametrize("harm", ["kill", "suspend", "terminate"])
def test_a_dead_or_hung_process_is_replaced_with_outputs_off(relay, harm):
    with Loop(relay.toml(permit=1)) as loop:
        loop.ask(permit=True)
        relay.wait_for(1, True)
        first = psutil.Process(loop.state.pid)
        getattr(first, harm)()
        eventually(lambda: loop.state.ready and loop.state.pid != first.pid)
        relay.wait_for(1, False)
        assert is_gone(first)
        assert any(state.replaced for state in loop.troubles)
        loop.ask(permit=True)
        relay.wait_for(1, True)
    assert relay.levels(1) == [*OFF_ON_OFF, True, False]


def test_closing_just_after_the_process_was_killed_still_switches_off(relay):
    with Loop(relay.toml(permit=1)) as loop:
        loop.ask(permit=True)
        relay.wait_for(1, True)
        psutil.Process(loop.state.pid).kill()
    assert relay.levels(1) == OFF_ON_OFF


def test_a_permit_that_is_past_its_deadline_is_never_written(relay):
    with Outputs(parse_config(relay.toml(permit=1))) as outputs:
        outputs.wait_until_ready()
        outputs.set(permit=True, until_s=time.monotonic() - 0.001)
        eventually(lambda: outputs.poll().lapsed)
    assert relay.levels(1) == [False]


def test_a_stamp_comes_back_with_the_time_of_its_write(relay):
    with Outputs(parse_config(relay.toml(permit=1))) as outputs:
        outputs.wait_until_ready()
        before_s = time.monotonic()
        outputs.set(permit=True, until_s=math.inf, stamp=12.5)
        ((stamp, written_at_s),) = eventually(lambda: outputs.poll().writes)
    assert stamp == 12.5
    assert before_s < written_at_s < time.monotonic() + 1


def test_an_unplugged_relay_stops_the_heartbeat_elsewhere_and_is_reopened_off(relay):
    with Relay() as other, Loop(relay.toml(permit=1) + other.toml(heartbeat=1, fault=2)) as loop:
        loop.ask(permit=True, beat=True)
        relay.wait_for(1, True)
        relay.unplug()
        eventually(lambda: loop.state.failure)
        assert relay.port in loop.state.failure
        assert not loop.state.replaced
        loop.levels = {"fault": True, "beat": True}
        other.wait_for(2, True)
        other.wait_for(1, False)
        heartbeat = other.levels(1)
        time.sleep(0.3)
        assert other.levels(1) == heartbeat
        relay.plug_in()
        eventually(lambda: loop.state.ready)
        relay.wait_for(1, False)
    assert relay.levels(1) == OFF_ON_OFF


def test_a_hung_driver_does_not_hold_up_the_permit_on_another(relay, pins, tmp_path):
    lamp = wire("outputs", "warning", "callback", function="tests.support.pins:sticky_callback")
    pins.set("stuck")
    with Loop(lamp + relay.toml(permit=1), folder=tmp_path) as loop:
        loop.ask(permit=True)
        relay.wait_for(1, True)
        loop.ask(permit=True, warning=True)
        eventually(lambda: pins.levels("warning") == [False, True])
        loop.levels = {}
        relay.wait_for(1, False)
        assert pins.levels("warning") == [False, True]  # still inside the call
        eventually(lambda: pins.levels("warning") == OFF_ON_OFF)  # by a new process
        assert "sticky_callback: it does not answer" in loop.troubles[0].failure
    assert relay.levels(1) == OFF_ON_OFF


def test_no_permit_while_any_device_is_missing(relay, tmp_path):
    missing = wire("outputs", "warning", "serial_relay", port=str(tmp_path / "absent"))
    with Outputs(parse_config(relay.toml(permit=1, fault=2) + missing)) as outputs:
        with pytest.raises(OutputError, match=r"absent.*could not open"):
            outputs.wait_until_ready()
        while not relay.is_on(2):
            outputs.poll()
            outputs.set(permit=True, until_s=math.inf, fault=True)
            time.sleep(0.01)
    assert relay.levels(1) == [False]


def test_a_second_instance_is_refused_under_any_name_for_the_port(relay):
    config = parse_config(relay.toml(permit=1))
    alias = parse_config(relay.toml(warning=2).replace(relay.port, os.path.realpath(relay.port)))
    with Outputs(config):
        with pytest.raises(ConfigError, match="already using serial_relay"):
            Outputs(alias)
        Outputs(config, drive=False).close()
    with Outputs(alias) as outputs:
        assert outputs.wait_until_ready().ready


def test_a_dry_run_has_a_process_and_a_contactor_but_touches_nothing(relay):
    feedback = wire("inputs", "feedback", "blinka", pin="C1")
    with Loop(relay.toml(permit=1) + feedback, drive=False) as loop:
        eventually(lambda: loop.state.inputs == {"feedback": True})
        loop.ask(permit=True)
        eventually(lambda: loop.state.inputs == {"feedback": False})
        assert psutil.Process(loop.state.pid).ppid() == os.getpid()
    assert relay.commands == []


def test_a_gesture_trigger_reaches_only_its_own_output_whatever_its_name(relay):
    trigger = '[[triggers]]\nname = "permit"\ngesture = "FIVE"\n'
    lamp = relay.toml(trigger=2) + 'trigger = "permit"\n'
    with Loop(trigger + relay.toml(permit=1) + lamp) as loop:
        loop.ask(triggers=["permit"])
        relay.wait_for(2, True)
    assert relay.levels(1) == [False]


def test_the_output_process_imports_nothing_heavy():
    code = "import sys, handtracker.outputs.output_process; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pydantic", "cv2", "filelock"} & set(modules)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the lease's own clock runs on")
def test_a_lease_does_not_outlast_the_computers_sleep(pins, tmp_path):
    text = wire("outputs", "permit", "callback", function="tests.support.pins:sleepy_callback")
    with Loop(text, folder=tmp_path) as loop:
        loop.ask(permit=True)
        eventually(lambda: pins.levels("permit") == [False, True])
        pins.set("slept")
        assert eventually(lambda: loop.troubles)[0].lapsed
        eventually(lambda: pins.levels("permit") == OFF_ON_OFF)


def test_a_stop_ends_the_permit_pulse_but_not_the_heartbeat_or_a_clear_zone(relay):
    zone = '[[zones]]\nname = "a"\npolygon = [[0, 0], [1, 0], [1, 1]]\n'
    text = relay.toml(full_speed=4, heartbeat=3, permit_pulse=2, permit=1, zone=5) + 'zone = "a"\n'
    with Loop(zone + text) as loop:
        loop.ask(permit=True, beat=True, full_speed=True, zones=["a"])
        eventually(lambda: len(relay.levels(2)) > 3)
        loop.ask(beat=True, zones=["a"])
        assert relay.wait_for(1, False) <= relay.wait_for(4, False)
        pulses, beats = relay.levels(2), len(relay.levels(3))
        eventually(lambda: len(relay.levels(3)) > beats + 2)
        assert relay.levels(2) == pulses and not relay.is_on(2) and relay.is_on(5)
