from handtracker.history.daily_results import read_results
from handtracker.history.journal import journal_path
from tests.support.monitor import LEFT_EDGE, PATIENT, write_config
from tests.support.window import click, reset_until_permit, shown, until


def test_an_overdue_station_runs_once_the_rod_has_been_swept(open_window, tmp_path):
    path = write_config(tmp_path, LEFT_EDGE, test_every_h=8, **PATIENT)
    window = open_window(path, "sim:rod")
    until(lambda: "test_overdue" in window.session.status.causes)
    click(window.header.test)
    window.test.by.setText("Line 1")
    click(window.test.start)
    until(lambda: shown(window) in ("PASSED", "FAILED"))
    assert shown(window) == "PASSED" and not window.session.status.permit
    ((_, result),) = read_results(journal_path(path, window.session.config))
    assert (result.by, result.outcome) == ("Line 1", "passed")
    click(window.test.back)
    reset_until_permit(window)
