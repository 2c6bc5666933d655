from handtracker.config import Window
from handtracker.history.daily_results import read_results
from handtracker.history.journal import journal_path
from tests.support.monitor import LEFT_EDGE, PATIENT, write_config
from tests.support.window import answer, click, reset_until_permit, shown, until


def test_an_overdue_station_runs_once_the_rod_has_been_swept(open_window, tmp_path):
    path = write_config(tmp_path, LEFT_EDGE, test_every_h=8, **PATIENT)
    window = open_window(path, "sim:rod")
    until(lambda: "test_overdue" in window.session.status.causes)
    click(window.header.test)
    answer(window, "Cancel")
    assert window.test is None and "permit_withheld" not in window.session.status.notices
    click(window.header.test)
    answer(window, "Stop the machine")
    window.test.by.setText("Line 1")
    click(window.test.start)
    until(lambda: shown(window) in ("PASSED", "FAILED"))
    assert shown(window) == "PASSED" and not window.session.status.permit
    ((_, result),) = read_results(journal_path(path, window.session.config))
    assert (result.by, result.outcome) == ("Line 1", "passed")
    click(window.test.back)
    reset_until_permit(window)


def test_the_pin_also_locks_the_recipes(open_window, tmp_path):
    lock = f'[window]\npin_hash = "{Window().with_pin("2468").pin_hash}"\n'
    window = open_window(write_config(tmp_path, LEFT_EDGE + lock, **PATIENT), "sim:empty")
    click(window.header.recipe)
    answer(window, "Unlock", "1357")
    assert "Wrong PIN" in answer(window, "OK")
    click(window.header.recipe)
    answer(window, "Unlock", "2468")
    answer(window, "OK", "die B")
    until(lambda: "die B" in window.session.path.name)
