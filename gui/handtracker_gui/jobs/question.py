"""The first page of a first run, which asks what the user wants to do."""

from collections.abc import Callable

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QFrame, QWidget

from handtracker_gui.banner import Message
from handtracker_gui.language import tr
from handtracker_gui.widgets import STRETCH, Button, Text, card, column, row

CARD_SIZE_PX = 330, 220


class JobQuestion(QWidget):
    """Offers the three jobs: watch hands, warn of a near hand, and guard a machine."""

    def __init__(
        self, watch: Callable[[], None], warn: Callable[[], None], guard: Callable[[], None]
    ) -> None:
        super().__init__()
        self.watch = Button(tr("Watch hands"), watch, "primary")
        self.warn = Button(tr("Warn of a near hand"), warn, "primary")
        self.guard = Button(tr("Guard a machine"), guard, "primary")
        about_watching = tr(
            "See each hand with its distance and its gesture. There is nothing to set up."
        )
        about_warning = tr(
            "Switch a lamp or a buzzer while a hand is near the camera, or near a place that you "
            "click. It takes one page."
        )
        about_guarding = tr(
            "Stop a press or a robot when something enters a zone. You teach the scene, wire the "
            "machine and prove the zones, step by step."
        )
        cards = (
            _job_card(self.watch, about_watching),
            _job_card(self.warn, about_warning),
            _job_card(self.guard, about_guarding),
        )
        self.setLayout(column(STRETCH, row(STRETCH, *cards, STRETCH, spacing=20), STRETCH))

    def message(self) -> Message:
        return Message("idle", tr("WELCOME"), tr("What do you want to do?"), has_permit=False)

    def tick(self) -> None:
        """Do nothing, as nothing on this page changes."""

    def end(self) -> None:
        """Do nothing, as this page holds no device."""


def _job_card(button: Button, description: str) -> QFrame:
    button.setProperty("large", True)
    text = Text(description, wrap=True)
    text.setAlignment(Qt.AlignmentFlag.AlignTop)
    layout = column(button, text, spacing=16)
    frame = card(layout)
    layout.setContentsMargins(16, 16, 16, 16)
    frame.setFixedSize(*CARD_SIZE_PX)
    return frame
