"""What the window asks and shows when it teaches, and its doctor."""

from handtracker_gui.picture import PictureView
from handtracker_gui.setup.checkup import Checkup

from handtracker.cameras import trial
from handtracker.commissioning.doctor import checks
from handtracker.simulation.scenes import HandPose
from tests.support.monitor import write_config
from tests.support.stations import record_bench
from tests.support.window import answer, click, dialog_of, until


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


def test_the_doctor_tries_every_mode_and_writes_its_report(open_window, tmp_path, monkeypatch):
    quick = trial.Trial(mode="cpu", captures=trial.Pace(30, 40, 80), hands=trial.Pace(30, 60, 99))
    monkeypatch.setattr(checks, "run_trial", lambda *_, **__: quick)
    monkeypatch.setattr(checks, "window_problem", lambda: None)
    window, setup = set_up(open_window, tmp_path, "sim:empty")
    click(setup.camera.check)
    checkup = until(lambda: window.findChild(Checkup))
    until(lambda: "Saved as" in checkup.state.text())
    (report,) = tmp_path.glob("*.doctor.txt")
    for text in (checkup.findings.toPlainText(), report.read_text(encoding="utf-8")):
        assert all(f"{mode} mode" in text for mode in checks.MODES)
    checkup.close()
    until(lambda: setup.preview.view)
