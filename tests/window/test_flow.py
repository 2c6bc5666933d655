"""The whole window on the simulation, with the real monitor and its processes."""

import csv
import json
import os
import re
import signal
import subprocess
import sys
import time

import psutil
import pytest
from handtracker_gui import run_monitor
from handtracker_gui.session import Session
from handtracker_gui.setup.draft import Draft
from PyQt6.QtCore import Qt
from PyQt6.QtTest import QTest

from handtracker.commissioning.example import EXAMPLE, PRESS_EXAMPLE, example_folder
from handtracker.config import Safety, Window, load_config
from handtracker.config.writing import default_config_path
from handtracker.detectors.scene import scene_path
from handtracker.errors import ConfigError
from handtracker.history.journal import journal_path, read_events
from handtracker.history.sign_off import latest_record
from handtracker.settings import CameraSettings
from tests.support.children import eventually
from tests.support.monitor import GUARDED, PATIENT, PRESS, taught_scene, write_config
from tests.support.programs import environment, x_server
from tests.support.relay import Relay
from tests.support.window import (
    SQUARE,
    answer,
    choose,
    click,
    draw,
    fill,
    name_file,
    reset_until_permit,
    set_expert_times,
    shown,
    until,
)

NAME = "<b>press</b> & {die}"


def go_on(setup, step):
    try:
        click(setup.next)
    except AssertionError:
        pytest.fail(f"{setup.step.title}: {setup.step.lacking()} {setup.step.session.status}")
    until(lambda: setup.step is step)
    return step


def commission(window, relay):
    setup = window.setup
    go_on(setup, setup.camera)
    click(setup.camera.sources["sim:bench"])

    teach = go_on(setup, setup.teach)
    assert not setup.next.isEnabled()
    click(teach.start)
    until(lambda: "1000 mm" in teach.result.text())
    assert not teach.weakness.text()

    go_on(setup, setup.hazard)
    zones = go_on(setup, setup.zones)
    until(lambda: zones.canvas.site)
    click(zones.add_stop)
    draw(zones.canvas, SQUARE)
    fill(zones.form.name, NAME)
    fill(zones.form.height_mm, 300)
    until(lambda: "Smallest object" in zones.distances.findings.text())

    outputs = go_on(setup, setup.outputs)
    fill(outputs.form.keys["port"], relay.port)
    click(outputs.add)
    click_row(outputs.table, 0)
    click(outputs.test)
    assert not any(relay.levels())
    assert "MAY START" in answer(window, "Energise")
    until(lambda: shown(window) == "OUTPUT TEST" and window.banner.message.permit)
    answer(window, "Yes")

    safety = go_on(setup, setup.safety)
    set_expert_times(setup, **PATIENT)
    assert not setup.next.isEnabled()
    click(safety.risks["no_heartbeat"][1])
    click(safety.risks["slow_frames"][1])

    go_on(setup, setup.prove)
    record = go_on(setup, setup.record)
    assert relay.levels() == [False, True, False], "only the output's test may energise it"
    fill(record.by, "night shift")
    click(record.save)
    click(setup.next)


def click_row(view, row):
    until(lambda: view.model().rowCount())
    place = view.visualRect(view.model().index(row, 0)).center()
    QTest.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, pos=place)


@pytest.mark.timeout(600)
def test_a_machine_is_commissioned_tripped_reset_and_recovered(open_window, tmp_path):
    with Relay() as relay:
        window = open_window(None, "sim:empty", drive_outputs=True)
        session = window.session
        commission(window, relay)

        config, record = load_config(default_config_path()), latest_record(default_config_path())
        assert (config.camera.source, config.zones[0].name) == ("sim:bench", NAME)
        assert (record.config_checksum, record.simulated) == (config.checksum, True)
        assert list(record.outputs_tested.values()) == [True]
        until(lambda: config.checksum in window.footer.commissioned.text())

        until(lambda: shown(window) == "RESET NEEDED")
        assert relay.levels() == [False, True, False], "the start interlock holds after set-up"
        reset_until_permit(window)
        until(lambda: shown(window) == "STOP" and NAME in str(window.banner.message.cause))
        assert not window.operating.reset.isEnabled() and window.operating.alarm.sounding
        assert window.header.simulated.isVisible()
        relay.wait_for(1, False)

        reset_until_permit(window)
        psutil.Process(session.status.pids["camera"]).kill()
        until(lambda: shown(window) == "FAULT" and not window.banner.message.permit)
        until(lambda: shown(window) == "RESET NEEDED")
        assert window.operating.health.restarts.text() != "0" and not relay.is_on()
        reset_until_permit(window)

        check_events(window, tmp_path / "stops.csv")


def test_an_accepted_risk_is_shown_with_the_figures_of_the_status(open_window, tmp_path):
    accept = ["too_near", "slow_frames"]
    path = write_config(tmp_path, GUARDED, machine_stop_ms=300, accept=accept, **PATIENT)
    window = open_window(path, "sim:empty")
    said = until(lambda: window.session.error or window.footer.risks.text())
    status = window.session.status.to_json()
    detection_mm, safety_mm = map(int, re.findall(r"(\d+) mm", said))
    assert "Accepted risk" in said and 0 < detection_mm == status["detection_distance_mm"]
    assert safety_mm == pytest.approx(status["safety_distance_mm"], rel=0.05)
    assert f"{detection_mm} mm" in window.operating.protection.text()


def test_the_proof_begins_anew_when_a_risk_is_changed_on_its_page(open_window, tmp_path):
    path = write_config(tmp_path, accept=["too_near"], **PATIENT)
    window = open_window(path, "sim:glove")
    click(window.header.setup)
    setup = window.setup
    click(setup.tabs[setup.prove])
    first = until(lambda: setup.draft.proving)
    click(setup.prove.accept)
    until(lambda: setup.draft.proving not in (None, first) and setup.next.isEnabled())
    assert "too_near" not in load_config(path).safety.accept


def test_a_recipe_is_made_chosen_remembered_and_removed(open_window, tmp_path):
    path = write_config(tmp_path, **PATIENT)
    window = open_window(path, "sim:empty")
    click(window.header.recipe)
    answer(window, "OK", "die B")
    until(lambda: shown(window) == "NOT ARMED")
    taught_scene().save(scene_path(window.session.path))
    click(window.operating.restart)
    until(lambda: window.session.status.recipe == "die B" and shown(window) == "RESET NEEDED")
    assert load_config(path).window.recipe == "die B"
    click(window.header.recipe)
    answer(window, "Remove", "")
    until(lambda: window.session.status.recipe is None and shown(window) == "RESET NEEDED")
    assert not load_config(path).window.recipe
    assert [".removed" in kept.name for kept in tmp_path.glob("*.recipe.toml*")] == [True]


def test_saving_keeps_a_zone_that_was_added_by_hand(open_window, tmp_path):
    path = write_config(tmp_path, **PATIENT)
    window = open_window(path, "sim:empty")
    until(lambda: shown(window) == "RESET NEEDED")
    path.write_text(path.read_text("utf-8") + PRESS.replace("press", "by hand"), "utf-8")
    until(lambda: "files_changed" in window.session.status.notices)
    click(window.header.setup)
    set_expert_times(window.setup, clear_ms=700)
    click(window.setup.save)
    config = until(lambda: (saved := load_config(path)).safety.clear_ms == 700 and saved)
    assert [zone.name for zone in config.zones] == ["press", "by hand"]
    until(lambda: window.setup.draft.config == config)


def check_events(window, export):
    events = window.events
    click(window.header.events)
    choose(events.filters.kind, 1)

    def reaches():
        rows = enumerate(events.model.rows)
        return [index for index, row in rows if f"intrusion:{NAME}" in row.incident.causes]

    def first_reach_is_shown():
        """The list may still be loading after the change of filter, so choose again if need be."""
        if (rows := reaches()) and events.table.currentIndex().row() != rows[-1]:
            click_row(events.table, rows[-1])
        return rows and events.snapshot.picture is not None

    until(first_reach_is_shown)

    click(events.export)
    name_file(window, export)
    answer(window, "OK")
    with export.open(encoding="utf-8-sig", newline="") as file:
        assert any(NAME in row["causes"] for row in csv.DictReader(file))

    fill(events.filters.search, "no such zone")
    until(lambda: not events.model.events)


def test_a_blocked_window_does_not_delay_a_stop(open_window, tmp_path):
    with Relay() as relay:
        tables = PRESS + relay.toml(permit=1, heartbeat=2)
        path = write_config(tmp_path, tables, reset="auto", **PATIENT)
        window = open_window(path, "sim:glove", drive_outputs=True)
        until(lambda: shown(window) == "CLEAR" and relay.is_on())

        blocked_at_s = time.monotonic()
        while time.monotonic() < blocked_at_s + 2 or relay.changes()[-1][1]:
            assert time.monotonic() < blocked_at_s + 60, "the stop waited for the window"
        assert shown(window) == "CLEAR", "the window did not run meanwhile"
        eventually(lambda: "intrusion:press" in window.session.status.causes)

        # The frames that it missed have not queued up.
        assert window.session.newest_view().frame.captured_at_s > blocked_at_s + 1


def test_a_simulation_drives_real_outputs_only_once_set_up_has_asked(open_window, tmp_path):
    with Relay() as relay:
        tables = PRESS + relay.toml(permit=1, heartbeat=2)
        path = write_config(tmp_path, tables, reset="auto", **PATIENT)
        written, window = path.read_bytes(), open_window(path, "sim:empty")
        until(lambda: shown(window) == "CLEAR" and "Set-up, Outputs" in window.footer.notice.text())

        click(window.header.setup)
        setup = until(lambda: window.setup)
        click(setup.tabs[setup.outputs])
        click(setup.outputs.drive)
        assert "MACHINE MAY START" in answer(window, "Cancel")
        assert not (setup.outputs.drive.isChecked() or relay.changes())
        click(setup.outputs.drive)
        answer(window, "Drive them")
        click(window.header.monitor)
        until(lambda: relay.is_on() and "outputs_idle" not in window.session.status.notices)
    assert path.read_bytes() == written


def test_recording_and_replay(open_window, tmp_path):
    window = open_window(write_config(tmp_path, **PATIENT), "sim:empty")
    session, header = window.session, window.header
    until(lambda: shown(window) == "RESET NEEDED")
    click(header.record)
    until(lambda: header.record.text() == "Stop recording")
    recording, first = session.status.recording, session.newest_view().frame.index
    until(lambda: session.newest_view().frame.index > first + 10)
    click(header.record)
    until(lambda: header.record.text() == "Record")
    os.link(recording, tmp_path / "plain.mcap")  # test keys are ASCII, unlike the config's name

    click(header.replay)
    name_file(window, tmp_path / "plain.mcap")
    until(lambda: window.operating.camera_grid.camera_views.camera.notice == "End of the replay")
    assert not any(
        event.replay for event in read_events(journal_path(session.path, session.config))
    )
    assert (
        header.replayed.isVisible()
        and window.operating.camera_grid.camera_views.camera.picture is not None
    )
    slider, first = window.replay_bar.slider, session.monitor.current
    click(slider)
    until(lambda: session.monitor.current not in (first, None) and session.replay_ended)
    until(lambda: shown(window) == "REPLAY")

    click(header.replay)
    until(lambda: shown(window) == "RESET NEEDED")
    assert not header.replayed.isVisible() and not slider.isVisible()


def test_set_up_is_locked_drops_the_permit_and_asks_before_losing_work(open_window, tmp_path):
    with Relay() as relay:
        lock = f'[window]\npin_hash = "{Window().with_pin("2468").pin_hash}"\n'
        tables = f"\n# Keep this remark.{PRESS}{relay.toml(permit=1, heartbeat=2)}{lock}"
        path = write_config(tmp_path, tables, reset="auto", **PATIENT)
        window = open_window(path, "sim:empty", drive_outputs=True)
        until(relay.is_on)

        click(window.header.setup)
        answer(window, "Unlock", "1357")
        assert "Wrong PIN" in answer(window, "OK")
        assert window.setup is None
        click(window.header.setup)
        answer(window, "Unlock", "2468")
        setup = until(lambda: window.setup)
        until(lambda: window.banner.message.permit is False and not relay.is_on())

        click(setup.tabs[setup.safety])
        click(setup.safety.set_pin)
        answer(window, "OK", "open sesame", "open sesame")
        until(lambda: setup.draft.unsaved)
        assert not window.close()
        answer(window, "Cancel")
        assert window.isVisible()
        assert not relay.is_on()
        click(window.header.monitor)
        answer(window, "Save")
        until(lambda: window.setup is None)

    text = path.read_text(encoding="utf-8")
    assert "# Keep this remark." in text and "sesame" not in text
    assert load_config(path).window.accepts("open sesame")


def test_set_up_never_saves_over_the_example_or_another_station(open_window):
    example, other = example_folder() / "example.toml", default_config_path()
    for path in (example, other):
        path.parent.mkdir(parents=True)
        path.write_text(EXAMPLE)
    taught_scene().save(scene_path(example))
    window = open_window(example, "sim:empty")
    click(window.header.setup)
    click(window.setup.tabs[window.setup.prove])
    saved = until(lambda: window.session.path != example and window.session.path)

    assert example.read_text() == other.read_text() == EXAMPLE
    assert saved.name == "station-2.toml" and scene_path(saved).exists()
    assert load_config(saved).safety.reset == "manual"


def test_the_examples_values_are_kept_for_a_simulation_but_reach_no_real_camera():
    example = example_folder() / "example.toml"
    example.parent.mkdir(parents=True)
    example.write_text(PRESS_EXAMPLE)
    session = Session(example)
    draft = Draft(session)
    assert draft.config.safety == session.config.safety and draft.config.guards

    draft.edit_safety(clear_ms=700)
    draft.choose_camera("rgb", None, None)
    assert draft.config.safety == Safety(clear_ms=700)
    assert not (draft.config.hazard or draft.config.guards)
    session.close()


def test_a_refusal_to_arm_is_shown_in_the_chosen_language(open_window, tmp_path):
    path = write_config(tmp_path, taught=False)
    window = open_window(path, "sim:empty")
    until(lambda: shown(window) == "NOT ARMED")
    assert window.operating.restart.isVisible() and not window.operating.reset.isVisible()

    choose(window.header.language, "zh_TW")
    assert window.windowTitle() == "手部安全防護"
    assert "「press」需要已教導的場景" in window.refusal.text()
    until(lambda: load_config(path).window.language == "zh_TW")

    QTest.keyClick(window, Qt.Key.Key_F11)
    assert window.isFullScreen()
    QTest.keyClick(window, Qt.Key.Key_Escape)
    assert not window.isFullScreen()


def test_a_timed_run_that_cannot_arm_ends_with_the_reason(tmp_path):
    with pytest.raises(ConfigError, match="no stop zone"):
        run_monitor(write_config(tmp_path, ""), CameraSettings(source="sim:empty"), seconds=60)


@pytest.mark.parametrize("code", ["en", "zh_TW"])
def test_every_page_fits_a_small_screen(open_window, tmp_path, code):
    """1366x768, less a title bar and a task bar."""
    window = open_window(None, "sim:empty")
    choose(window.header.language, code)
    for step in window.setup.steps[:-2]:
        click(window.setup.tabs[step])
    size = window.minimumSizeHint()
    assert size.width() <= 1366 and size.height() <= 690


def test_the_real_command_shows_a_newcomer_a_warning_and_a_stop(tmp_path):
    """opencv/opencv-python#736: the Qt plugin that loads must be PyQt's, not OpenCV's."""
    command = [sys.executable, "-m", "handtracker", "monitor", "-i", "sim:bench", "--jsonl"]
    folders = {f"XDG_{kind}_HOME": str(tmp_path) for kind in ("CACHE", "CONFIG", "STATE")}
    with (
        x_server() as display,
        subprocess.Popen(
            command, stdout=subprocess.PIPE, env=environment(DISPLAY=display, **folders)
        ) as process,
    ):
        try:
            wanted = {"approach:apron", "intrusion:press"}
            for line in process.stdout:
                wanted -= set(json.loads(line)["causes"])
                if not wanted:
                    break
            assert not wanted
            libraries = [each.path for each in psutil.Process(process.pid).memory_maps()]
            assert any("PyQt6" in path and "libqxcb" in path for path in libraries)
        finally:
            process.send_signal(signal.SIGTERM)
            process.communicate(timeout=60)
    assert process.returncode == 0
