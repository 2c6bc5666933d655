"""The base class of the pages of set-up."""

from collections.abc import Callable

from PyQt6.QtWidgets import QFrame, QWidget

from handtracker.errors import ConfigError
from handtracker_gui.language import as_message
from handtracker_gui.session import Session
from handtracker_gui.setup.draft import Draft
from handtracker_gui.setup.preview import Preview
from handtracker_gui.widgets import Part, Text, card, column

PANEL_PX = 400


class Step(QWidget):
    """One page of set-up."""

    title: str

    def __init__(self, session: Session, draft: Draft, preview: Preview) -> None:
        super().__init__()
        self.session, self.draft, self.preview = session, draft, preview
        self.refused: str = ""
        """Why the user's last edit was not made."""

    def lacking(self) -> str:
        """Return what must be done before the next step, or "" if nothing."""
        return ""

    def refusal(self) -> str:
        """Return the fault that blocks the next step, or "" if there is only work left to do."""
        return ""

    def enter(self) -> None:
        self.preview.show(self.draft.settings)

    def leave(self) -> None:
        pass

    def tick(self) -> None:
        pass

    def attempt(self, edit: Callable[[], object]) -> bool:
        try:
            edit()
        except ConfigError as error:
            self.refused = as_message(error)
            return False
        self.refused = ""
        return True


def panel(heading: str, advice: str, *parts: Part, width_px: int | None = PANEL_PX) -> QFrame:
    texts = Text(heading, "heading"), Text(advice, "caption", wrap=True)
    frame = card(column(*texts, *parts, spacing=10))
    if width_px:
        frame.setFixedWidth(width_px)
    return frame
