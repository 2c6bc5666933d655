"""The window's top and bottom bars."""

from collections.abc import Mapping

from PyQt6.QtWidgets import QWidget

from handtracker.config import Config
from handtracker.history.sign_off import LIMITS, too_near_words
from handtracker.language import LANGUAGES
from handtracker.station.status import CameraStatus, Status
from handtracker_gui.language import as_message, localise, tr
from handtracker_gui.widgets import STRETCH, Button, ComboBox, ElidedText, Text, column, row
from handtracker_gui.wording import cause_and_cure, sentences

TITLE = tr("Hand Safety Monitor")
LINE_PX = 20  # fixed, as Chinese letters are taller and would move the page above


class Header(QWidget):
    """The top bar, with the tabs of the pages and the tools."""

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
        self.language = ComboBox(LANGUAGES)
        self.full_screen = Button(tr("Full screen"))
        for button in (*self.tabs, self.record, self.full_screen):
            button.setCheckable(True)
        tools = self.recipe, self.record, self.replay, self.language, self.full_screen
        left = row(Text(TITLE, "heading"), row(*self.tabs, spacing=0), spacing=24)
        self.setLayout(row(left, STRETCH, self.simulated, self.replayed, *tools))


class Footer(QWidget):
    """The bottom bar, with notices, accepted risks and the sign-off's state."""

    def __init__(self) -> None:
        super().__init__()
        self.notice, self.commissioned = ElidedText(role="problem"), Text(role="note")
        self.risks = Text(role="problem", wrap=True)
        self.limits = Text(as_message(LIMITS), "note")
        for line in (self.notice, self.limits, self.commissioned):
            line.setFixedHeight(LINE_PX)
        last_line = row(self.limits, STRETCH, self.commissioned)
        self.setLayout(column(self.risks, self.notice, last_line, spacing=2))

    def show_notices(self, status: Status, config: Config, keep_room: bool) -> None:
        """Show the notices. With `keep_room`, the page above does not move when one appears."""
        notices = [sentences(*cause_and_cure(notice)) for notice in status.notices]
        if "output_failed" in status.causes:
            notices.insert(0, as_message(status.detail))  # it names the output
        self.notice.say("     ".join(f"▲ {localise(notice)}" for notice in notices))
        self.notice.setVisible(keep_room or bool(notices))
        risks = _too_near(status) if "too_near" in config.safety.accept and not keep_room else []
        self.risks.say(*(f"▲ {localise(as_message(risk))}" for risk in risks))
        self.risks.setVisible(bool(risks))


def _too_near(status: Status) -> list[str]:
    """Return a sentence, with both distances, for each camera that sees a hand too late."""
    cameras: Mapping[str, Status | CameraStatus] = status.cameras or {"": status}
    said = (
        too_near_words(name, camera.detection_distance_mm, camera.safety_distance_mm)
        for name, camera in cameras.items()
    )
    return list(filter(None, said))
