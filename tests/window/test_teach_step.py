"""What the window asks and shows when it teaches and signs off, and its doctor."""

from handtracker_gui.picture import PictureView
from handtracker_gui.setup.doctor import DoctorDialog

from handtracker.cameras import measurement
from handtracker.commissioning.doctor import checks
from handtracker.config import save_config
from handtracker.detectors.scene import scene_path
from handtracker.history.sign_off import accepted_too_near
from handtracker.simulation.scenes import HandPose
from scripts.benchmarks.random_stations import Workshop
from tests.support.guarded import STROKE_WITH_A_FEEDER, proven, write_guarded
from tests.support.monitor import write_config
from tests.support.stations import config_of, record_bench, record_flickers
from tests.support.window import answer, click, dialog_of, fill, until


def set_up(open_window, tmp_path, source):
    window = open_window(write_config(tmp_path), source)
    click(window.header.setup)
    return window, until(lambda: window.setup)


def test_a_moved_camera_is_shown_and_must_be_confirmed(open_window, tmp_path):
    window, setup = set_up(open_window, tmp_path, record_bench(tmp_path / "moved.mcap", 300))
    click(setup.tabs[setup.teach])
    before = setup.draft.scene
    click(setup.teach.start)
    assert dialog_of(window).findChild(PictureView).picture.any()
    assert "seems to have moved" in answer(window, "Discard")
    assert setup.draft.scene is before
    click(setup.teach.start)
    answer(window, "Use it: I will check the zones")
    assert setup.draft.scene is not before


def test_the_hand_that_spoilt_the_teaching_is_shown_and_saved(open_window, tmp_path):
    hand = HandPose((0, 20, 800)).body()
    source = record_bench(tmp_path / "hand.mcap", bodies=[hand], frames=4)
    window, setup = set_up(open_window, tmp_path, source)
    click(setup.tabs[setup.teach])
    click(setup.teach.start)
    assert dialog_of(window).findChild(PictureView).picture.any()
    (picture,) = tmp_path.glob("*.hand.jpg")
    assert str(picture) in answer(window, "OK")
    assert not setup.draft.unsaved


def test_a_trial_run_shows_its_stops_and_learns_them_when_told_to(open_window, tmp_path):
    save_config(path := tmp_path / "press.toml", config_of())
    window = open_window(path, record_flickers(tmp_path / "flickers.mcap", path))
    click(window.header.setup)
    setup = until(lambda: window.setup)
    click(setup.tabs[setup.teach])
    before = until(lambda: setup.draft.scene)
    click(setup.teach.trial.button)
    assert dialog_of(window).findChild(PictureView).picture.any()
    assert "False stops: 1 in 8 frames" in answer(window, "Learn them")
    assert setup.draft.scene is not before and setup.draft.unsaved
    click(setup.teach.trial.button)
    until(lambda: "False stops: 0 in 8 frames" in setup.teach.trial.count.text())


def test_a_cycle_is_added_to_the_taught_scene(open_window, tmp_path):
    save_config(path := tmp_path / "press.toml", config_of())
    window = open_window(path, record_flickers(tmp_path / "flickers.mcap", path))
    click(window.header.setup)
    setup = until(lambda: window.setup)
    click(setup.tabs[setup.teach])
    before = until(lambda: setup.draft.scene)
    click(setup.teach.add)
    until(lambda: setup.draft.scene.cycle)
    assert setup.draft.scene.frames == before.frames + 8


def test_the_doctor_tries_every_mode_and_writes_its_report(open_window, tmp_path, monkeypatch):
    quick = measurement.Measurement(
        mode="cpu", captures=measurement.Timing(30, 40, 80), hands=measurement.Timing(30, 60, 99)
    )
    monkeypatch.setattr(checks, "measure_camera", lambda *_, **__: quick)
    monkeypatch.setattr(checks, "window_problem", lambda: None)
    window, setup = set_up(open_window, tmp_path, "sim:empty")
    click(setup.camera.check)
    checkup = until(lambda: window.findChild(DoctorDialog))
    until(lambda: "Saved as" in checkup.state.text())
    (report,) = tmp_path.glob("*.doctor.txt")
    for text in (checkup.findings.toPlainText(), report.read_text(encoding="utf-8")):
        assert all(f"{mode} mode" in text for mode in checks.MODES)
    checkup.close()
    until(lambda: setup.preview.view)


def test_a_large_own_space_is_saved_only_once_it_is_confirmed(open_window, tmp_path):
    path = write_guarded(tmp_path, taught=False)
    window = open_window(path, "sim:empty")
    click(window.header.setup)
    setup = until(lambda: window.setup)
    setup.draft.teach("", Workshop().teach(STROKE_WITH_A_FEEDER, cycle=True))
    click(setup.save)
    assert dialog_of(window).findChild(PictureView).picture.any()
    assert "shortens the detection distance" in answer(window, "Cancel")
    assert setup.draft.unsaved and not scene_path(path).exists()
    click(setup.save)
    answer(window, "Only the machine: save")
    until(lambda: not setup.draft.unsaved)
    assert scene_path(path).exists()


def test_the_record_gives_both_figures_of_an_accepted_risk(open_window, tmp_path):
    path = write_guarded(tmp_path, machine_stop_ms=300, accept=["too_near"])
    (said,) = accepted_too_near(path)
    window = open_window(path, "sim:empty")
    click(window.header.setup)
    setup = until(lambda: window.setup)
    setup.draft.proving = proven(path)
    click(setup.tabs[setup.record])
    assert setup.record.too_near.text() == said and setup.record.drawing.picture.any()
    fill(setup.record.by, "day shift")
    click(setup.record.save)
    until(setup.record.print.isEnabled)
    assert list(tmp_path.glob("*.commissioning/*.html"))
