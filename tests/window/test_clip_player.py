from contextlib import closing

import pytest
from handtracker_gui.event_table import CLIP_COLUMN
from handtracker_gui.events import EventsPage
from handtracker_gui.seeking import ReplayBar
from handtracker_gui.session import Session
from PyQt6.QtCore import QPoint
from PyQt6.QtTest import QTest

from tests.support.clips import FPS, run_station, seen_at
from tests.support.media import read_all, write_recording
from tests.support.monitor import HANDS_ONLY, write_config
from tests.support.window import LEFT, answer, click, name_file, until


@pytest.fixture
def session(tmp_path):
    with closing(Session(write_config(tmp_path, HANDS_ONLY, taught=False))) as session:
        yield session


def test_a_stop_is_watched_step_by_step_kept_exported_and_reported(qtbot, session, tmp_path):
    run_station(session.path, 3, [2])
    qtbot.addWidget(page := EventsPage(session))
    page.resize(1300, 600)
    page.show()
    until(lambda: page.model.events)
    page.table.selectRow(0)
    player = page.player

    def shows(index):
        """The picture's blue counts the frames."""
        picture = page.snapshot.picture
        return player.slider.value() == index and abs(int(picture[99, 99, 0]) - index) <= 1

    until(lambda: page.snapshot.picture is not None and shows(2 * FPS))
    for _ in range(3):
        click(player.back)
    until(lambda: shows(2 * FPS - 3))
    QTest.mouseClick(player.slider, LEFT, pos=QPoint(0, 5))
    until(lambda: shows(0))
    player.slider.setValue(10)
    click(player.play)
    assert player.play.text() == "Pause"
    until(lambda: shows(11) and player.play.text() == "Play")

    click(player.keep)
    until(lambda: page.refresh() or "★" in page.model.index(0, CLIP_COLUMN).data())
    for button, name in ((player.export, "stop.mp4"), (page.report, "week.html")):
        click(button)
        name_file(page, tmp_path / name)
        until(lambda name=name: (tmp_path / name).exists())
        assert name in answer(page, "OK")
    assert len(read_all(tmp_path / "stop.mp4")) == pytest.approx(2.75 * 30, abs=2)
    assert "沖床" in (tmp_path / "week.html").read_text("utf-8")


def test_a_replay_starts_again_where_its_bar_is_clicked(qtbot, session, tmp_path):
    frames = [seen_at(time_s)[1].frame for time_s in (0, 50, 100)]
    started = []
    session.replaying = write_recording(tmp_path / "shift.mcap", frames)
    session.replay = lambda path, start_s: started.append((path, start_s))
    qtbot.addWidget(bar := ReplayBar(session))
    bar.resize(1000, 40)  # so that a pixel is well under a second, in any font
    until(lambda: bar.tick() or "/ 1:40.0" in bar.time.text())
    assert not started and not bar.keep.isVisible()
    QTest.mouseClick(bar.slider, LEFT)
    assert started == [(session.replaying, pytest.approx(50, abs=1))]
