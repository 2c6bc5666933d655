"""The bar that chooses which incidents or events the events page lists."""

from collections.abc import Iterator
from datetime import datetime, time, timedelta
from pathlib import Path
from typing import NamedTuple

from PyQt6.QtCore import QDate, QLocale, Qt, pyqtSlot
from PyQt6.QtGui import QTextCharFormat
from PyQt6.QtWidgets import QDateEdit, QLineEdit, QWidget

from handtracker.history.journal import Event, Incident, iter_events, iter_incidents
from handtracker_gui import language
from handtracker_gui.language import tr
from handtracker_gui.qt import Signal
from handtracker_gui.widgets import ComboBox, Text, row


class Listing(NamedTuple):
    """Which kind of entries the events page lists."""

    incidents: bool = False
    states: tuple[str, ...] = ()
    kinds: tuple[str, ...] = ()


LISTINGS: dict[str, Listing] = {
    tr("Incidents"): Listing(incidents=True),
    tr("Stops"): Listing(incidents=True, states=("stop",)),
    tr("Faults"): Listing(incidents=True, states=("fault",)),
    tr("Warnings"): Listing(kinds=("state",), states=("warning",)),
    tr("Muting"): Listing(kinds=("state",), states=("muted",)),
    tr("Resets"): Listing(kinds=("reset",)),
    tr("Camera"): Listing(kinds=("camera",)),
    tr("Daily tests"): Listing(kinds=("test",)),
    tr("All events"): Listing(),
}
DATES = "dates"
PERIODS = {  # in hours
    None: tr("Any time"),
    1: tr("Last hour"),
    24: tr("Last day"),
    168: tr("Last week"),
    DATES: tr("Choose dates"),
}


class Query(NamedTuple):
    """What the user has chosen. It holds no widget, so any thread may use it."""

    listing: Listing
    text: str
    last_hours: int | None
    days: tuple[datetime, datetime] | None

    def period(self) -> tuple[datetime | None, datetime | None]:
        if self.last_hours:
            return datetime.now().astimezone() - timedelta(hours=self.last_hours), None
        return self.days or (None, None)

    def entries(self, journal: Path) -> Iterator[Incident | Event]:
        """Yield the matching incidents or events, the newest first."""
        (since, until), (incidents, states, kinds) = self.period(), self.listing
        if incidents:
            return iter_incidents(journal, since=since, until=until, text=self.text, states=states)
        return iter_events(
            journal, since=since, until=until, text=self.text, states=states, kinds=kinds
        )


class FilterBar(QWidget):
    """The fields that choose the kind, the period and a text to search for."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.kind, self.period = ComboBox(dict(enumerate(LISTINGS))), ComboBox(PERIODS)
        self.first_day, self.last_day = _date_field(), _date_field()
        self.search = QLineEdit()
        self._dates = QWidget()
        self._dates.setLayout(row(self.first_day, Text(tr("to"), "caption"), self.last_day))
        self._dates.hide()
        self.first_day.dateChanged.connect(self._first_day_chosen)
        self.last_day.dateChanged.connect(self._last_day_chosen)
        for signal in (self.kind.activated, self.period.activated, self.search.textChanged):
            signal.connect(self._announce)
        language.changed.connect(self._translate_calendars)
        self._translate_calendars()
        caption = Text(tr("Zone or note"), "caption")
        self.setLayout(row(self.kind, self.period, self._dates, caption, self.search))

    @property
    def query(self) -> Query:
        listing, text = list(LISTINGS.values())[self.kind.value], self.search.text().strip()
        if self.period.value != DATES:
            return Query(listing, text, self.period.value, None)
        since = datetime.combine(self.first_day.date().toPyDate(), time.min).astimezone()
        until = datetime.combine(self.last_day.date().toPyDate(), time.max).astimezone()
        return Query(listing, text, None, (since, until))

    def _first_day_chosen(self, day: QDate) -> None:
        self.last_day.setDate(max(day, self.last_day.date()))
        self._announce()

    def _last_day_chosen(self, day: QDate) -> None:
        self.first_day.setDate(min(day, self.first_day.date()))
        self._announce()

    @pyqtSlot()
    def _announce(self) -> None:
        self._dates.setVisible(self.period.value == DATES)
        self.changed.emit()

    @pyqtSlot()
    def _translate_calendars(self) -> None:
        for field in (self.first_day, self.last_day):
            if calendar := field.calendarWidget():
                calendar.setLocale(QLocale(language.current_language()))


def _date_field() -> QDateEdit:
    field = QDateEdit(QDate.currentDate())
    field.setCalendarPopup(True)
    field.setDisplayFormat("yyyy-MM-dd")
    field.setMinimumDate(QDate(1970, 1, 3))  # Windows has no local time before this
    field.setMaximumDate(QDate(2999, 12, 31))
    field.setKeyboardTracking(False)
    if calendar := field.calendarWidget():
        calendar.setMinimumSize(360, 230)  # its own hint leaves out the padding of our theme
        for day in (Qt.DayOfWeek.Saturday, Qt.DayOfWeek.Sunday):
            # Qt draws weekends in red, which here means only "stop".
            calendar.setWeekdayTextFormat(day, QTextCharFormat())
    return field
