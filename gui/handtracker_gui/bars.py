"""The window's top and bottom bars."""

from PyQt6.QtWidgets import QWidget

from handtracker.history.sign_off import LIMITS
from handtracker.language import LANGUAGES
from handtracker.station.status import Status
from handtracker_gui.language import Phrase, tr, translate
from handtracker_gui.widgets import STRETCH, Button, Choice, Line, Text, column, row
from handtracker_gui.wording import cause_and_cure, sentences

TITLE = tr("Hand Safety Monitor")
LINE_PX = 20  # fixed, as Chinese letters are taller and would move the page above


class Header(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.monitor = Button(tr("Monitor"), role="tab")
        self.events = Button(tr("Events"), role="tab")
        self.setup = Button(tr("Set-up"), role="tab")
        self.test = Button(tr("Daily test"), role="tab")
        self.tabs = self.monitor, self.events, self.test, self.setup
        self.simulated, self.replayed = Text(tr("SIMULATED"), "badge"), Text(tr("REPLAY"), "badge")
        self.record, self.replay = Button(tr("Record")), Button(tr("Replay…"))
        self.recipe = Button(tr("Recipe…"))
        self.language = Choice(LANGUAGES)
        self.full_screen = Button(tr("Full screen"))
        for button in (*self.tabs, self.record, self.full_screen):
            button.setCheckable(True)
        tools = self.recipe, self.record, self.replay, self.language, self.full_screen
        left = row(Text(TITLE, "heading"), row(*self.tabs, spacing=0), spacing=24)
        self.setLayout(row(left, STRETCH, self.simulated, self.replayed, *tools))


class Footer(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.notice, self.commissioned = Line(role="problem"), Text(role="note")
        self._risks: list[str] = []
        self.limits = Text(Phrase(LIMITS), "note")
        for line in (self.notice, self.limits, self.commissioned):
            line.setFixedHeight(LINE_PX)
        self.setLayout(column(self.notice, row(self.limits, STRETCH, self.commissioned), spacing=2))

    def show_risks(self, risks: list[str]) -> None:
        """Show these accepted risks after the notices, from now on."""
        self._risks = risks

    def show_notices(self, status: Status, keep_room: bool) -> None:
        """With `keep_room`, the page above does not move when a notice comes."""
        notices = [sentences(*cause_and_cure(notice)) for notice in status.notices]
        if not keep_room:  # a task shows the risks of its own draft
            notices += map(translate, self._risks)
        if "output_failed" in status.causes:
            notices.insert(0, translate(status.detail))  # which one
        self.notice.say("     ".join(f"▲ {notice}" for notice in notices))
        self.notice.setVisible(keep_room or bool(notices))
