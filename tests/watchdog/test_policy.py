"""The watchdog's decisions, on a clock of our own."""

import itertools
import pickle

import pytest

from handtracker.cameras.watchdog import diagnosis
from handtracker.cameras.watchdog.deadlines import Deadlines
from handtracker.cameras.watchdog.recovery import Recovery
from handtracker.errors import CameraError, NoCameraError
from handtracker.settings import CameraSettings, TrackerSettings


def running(longest_gap_s, patience=1, start_took_s=1, fps=30):
    deadlines = Deadlines(-start_took_s, patience)
    deadlines.opened(0, ("capture", "tracked"), fps)
    deadlines.frame_came(0, "capture", longest_gap_s)
    deadlines.frame_came(0, "tracked", longest_gap_s)
    return deadlines


def first_miss(deadlines, from_s=0):
    times_s = (from_s + step / 20 for step in itertools.count())
    return next(
        (name, now_s) for now_s in times_s if (name := deadlines.missed(now_s, now_s == from_s))
    )


def test_a_start_may_take_half_a_minute_but_not_for_ever():
    name, after_s = first_miss(Deadlines(0, 1))
    assert name == "start_hung" and 30 < after_s < 60


@pytest.mark.parametrize("longest_gap_s", [None, 1 / 30])
def test_silence_is_noticed_within_a_second(longest_gap_s):
    name, after_s = first_miss(running(longest_gap_s))
    assert name == "silent" and 0.5 < after_s < 1


def test_a_slow_computer_or_camera_is_given_longer():
    for slow in (running(0.6), running(None, start_took_s=8), running(None, fps=1)):
        assert 2 < first_miss(slow)[1] < 5


def test_a_freeze_of_the_whole_computer_is_not_blamed_on_the_camera():
    assert 100.1 < first_miss(running(1 / 30), from_s=100)[1] < 101


def test_a_caller_who_seldom_asks_hears_of_silence_too():
    deadlines = running(1 / 30)
    assert [deadlines.missed(now_s, True) for now_s in (5, 10)] == [None, "silent"]


def test_restarts_that_only_time_out_bring_patience_and_frames_take_it_back():
    recovery = Recovery(CameraSettings())
    for _ in range(20):
        recovery.failed("silent", "cpu", 0)
    assert 4 < first_miss(running(None, recovery.patience))[1] < 10
    recovery.worked()
    assert first_miss(running(None, recovery.patience))[1] < 1


def test_a_process_that_started_with_patience_loses_it_once_its_pace_is_known():
    deadlines = running(None, patience=8)
    for stream in ("capture", "tracked", "capture"):
        deadlines.frame_came(0, stream, 1 / 30)
    name, after_s = first_miss(deadlines)
    assert name == "silent" and after_s < 1


def test_back_off_starts_at_once_grows_and_is_bounded():
    recovery, waits_s = Recovery(CameraSettings()), []
    for _ in range(1000):
        recovery.failed("boot_failed", "edge", 0)
        waits_s.append(recovery.back_off_s)
    assert waits_s == sorted(waits_s)
    assert (waits_s[0], waits_s[-1]) == (0, 1)


@pytest.mark.parametrize("name", ["silent", "hands_stalled", "frozen"])
def test_no_back_off_is_added_to_a_deadline_that_was_waited_for(name):
    recovery, waits_s = Recovery(CameraSettings()), []
    for failure in (*["segfault"] * 9, name, "segfault"):
        recovery.failed(failure, "cpu", 0)
        waits_s.append(recovery.back_off_s)
    assert waits_s[-3:] == [1, 0, 1]


def modes_after(names, every_s=1, **settings):
    recovery = Recovery(CameraSettings(mode="edge", **settings))
    for number, name in enumerate(names):
        recovery.failed(name, recovery.settings.mode, number * every_s)
        yield recovery.settings.mode


def test_every_third_crash_steps_down_as_far_as_the_cpu():
    assert list(modes_after(["link_lost"] * 9)) == ["edge"] * 2 + ["host"] * 3 + ["cpu"] * 4


def test_a_failed_self_check_steps_down_at_once():
    assert list(modes_after(["self_check"] * 3)) == ["host", "cpu", "cpu"]


def test_what_does_not_step_down():
    assert set(modes_after(["no_camera", "killed", "suspended", "in_use"] * 5)) == {"edge"}
    assert set(modes_after(["segfault"] * 9, every_s=3600)) == {"edge"}
    assert set(modes_after(["self_check", "segfault"] * 5, step_down=False)) == {"edge"}


def test_on_the_cpu_our_models_stand_in_for_blobs_and_depth_stays():
    recovery = Recovery(CameraSettings(tracker=TrackerSettings(lm_model="mine.blob")))
    recovery.failed("self_check", "host", 0)
    assert (recovery.settings.tracker.lm_model, recovery.settings.depth) == ("full", True)


def test_an_error_keeps_its_kind_between_processes_whatever_its_words():
    errors = CameraError("in use", "link_lost"), NoCameraError("gone"), CameraError("in use")
    named = [diagnosis.from_error(pickle.loads(pickle.dumps(error)))[0] for error in errors]
    assert named == ["link_lost", "no_camera", "failed"]


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("X_LINK_ERROR. Log: 'ResourceLocker' '358'", "resource_locker"),
        ("Fatal error on MSS CPU: trap", "firmware_crash"),
    ],
)
def test_depthais_fatal_lines_are_named(line, name):
    assert diagnosis.from_log([line]) == (name, line)


def test_a_skipped_crop_is_not_fatal():
    assert diagnosis.from_log(["Invalid configuration or input image - skipping frame"]) is None


@pytest.mark.parametrize(
    ("code", "name"),
    [(-11, "segfault"), (0xC0000005, "segfault"), (-9, "killed"), (15, "killed"), (1, "failed")],
)
def test_exit_codes_are_named(code, name):
    assert diagnosis.from_exit(code, "")[0] == name


@pytest.mark.parametrize("dump", ["", "[]", "{", '{"crashReports": [{"errorSourceInfo": 1}]}'])
def test_an_unreadable_dump_is_still_a_firmware_crash(dump):
    assert diagnosis.from_dump(dump)[0] == "firmware_crash"
