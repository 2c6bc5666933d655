from contextlib import closing
from datetime import datetime

import cv2
import numpy as np
import pytest
from handtracker_gui.event_filters import DATES
from handtracker_gui.event_table import PICTURE_COLUMN, WHAT_COLUMN
from handtracker_gui.events import EventsPage
from handtracker_gui.session import Session
from PyQt6.QtCore import QDate, Qt
from PyQt6.QtTest import QTest

from handtracker.history.journal import Event, journal_path, read_events, store
from tests.support.monitor import HANDS_ONLY, write_config
from tests.support.window import choose, click, fill, until

JPEG = cv2.imencode(".jpg", np.full((90, 160, 3), 200, np.uint8))[1].tobytes()


@pytest.fixture
def session(tmp_path):
    with closing(Session(write_config(tmp_path, HANDS_ONLY, taught=False))) as session:
        yield session


@pytest.fixture
def journal(session):
    return journal_path(session.path, session.config)


@pytest.fixture
def page(qtbot, session, journal):
    """With 30 reaches, one each day of March, whose ids are 1, 4, 7 and so on."""
    for day in range(1, 31):
        reach(journal, day)
    qtbot.addWidget(page := EventsPage(session))
    page.resize(1300, 600)
    page.show()
    page.table.setAttribute(Qt.WidgetAttribute.WA_UnderMouse, False)
    until(lambda: len(page.model.rows) == 30)
    return page


def reach(journal, day):
    at = datetime(2026, 3, day, 23, 59, 30).astimezone()
    states = ("stop", "intrusion:die"), ("stop", "clearing"), ("clear",)
    events = [
        Event(at=at, time_s=time_s, kind="state", state=state, causes=tuple(causes))
        for time_s, (state, *causes) in enumerate(states, 1)
    ]
    store.append(journal, [(event, JPEG) for event in events], 1e8)


def ids(page):
    page.refresh()
    return [event.id for event in page.model.events]


def test_a_reach_is_one_row_with_its_picture(page):
    cells = [page.model.index(0, column).data() for column in range(page.model.columnCount())]
    assert cells == ["88", "", "2026-03-30\n23:59:30", "2.0 s", "STOP", 'Something is in "die"', ""]
    picture = page.model.index(0, PICTURE_COLUMN)
    assert until(lambda: picture.data(Qt.ItemDataRole.DecorationRole)).width() == 80


@pytest.mark.parametrize("held_by", ["mouse", "scrolling", None])
def test_the_list_stands_still_while_it_is_in_use(page, journal, held_by):
    page.table.selectRow(2)
    page.table.setAttribute(Qt.WidgetAttribute.WA_UnderMouse, held_by == "mouse")
    if held_by == "scrolling":
        page.table.verticalScrollBar().setValue(10)
    before = ids(page), page.table.rowAt(0)
    reach(journal, 31)
    if held_by:
        until(lambda: ids(page) and page.newer.isVisible())
        assert (ids(page), page.table.rowAt(0)) == before and page.newer.text() == "Show 1 new"
        click(page.newer)
    until(lambda: ids(page)[0] == 91)
    assert page.table.currentIndex().row() == 3 and not page.newer.isVisible()


def test_a_note_stays_with_the_row_that_it_was_written_on(page, journal):
    page.table.selectRow(0)
    fill(page.note, "<b>jam</b>")
    until(lambda: ids(page) and "Note: <b>jam</b>" in page.model.index(0, WHAT_COLUMN).data())
    page.table.selectRow(1)
    QTest.keyClicks(page.note, "not confirmed")
    page.table.selectRow(2)
    assert page.note.text() == ""
    expected = {88: "<b>jam</b>", 85: "not confirmed"}
    until(lambda: {each.id: each.note for each in read_events(journal) if each.note} == expected)
    fill(page.filters.search, "JAM")
    until(lambda: ids(page) == [88])


def test_days_are_chosen_from_a_calendar(page):
    choose(page.filters.period, DATES)
    assert page.filters.first_day.isVisible()
    page.filters.last_day.setDate(QDate(2026, 3, 3))
    until(lambda: ids(page) == [7])
    page.filters.first_day.setDate(QDate(2026, 3, 2))
    until(lambda: ids(page) == [7, 4])


def test_the_chosen_row_stays_chosen_if_another_filter_lists_it_too(page):
    page.table.selectRow(1)
    until(lambda: page.snapshot.picture is not None)
    page.filters.first_day.setDate(QDate(2026, 3, 1))
    page.filters.last_day.setDate(QDate(2026, 3, 29))
    page.filters.period.value = DATES
    until(lambda: ids(page)[:1] == [85])
    assert page.table.currentIndex().row() == 0 and page.snapshot.picture is not None
