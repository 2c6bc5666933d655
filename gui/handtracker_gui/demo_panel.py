"""The panel beside the demo's picture: a card for each hand, and a button for each key."""

from collections.abc import Callable, Sequence

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QFrame, QGridLayout, QHBoxLayout, QPushButton, QVBoxLayout, QWidget

from handtracker.drawing.overlay import KEYS, Overlay, distance_text
from handtracker.hands import Hand
from handtracker.settings import MAX_HANDS
from handtracker_gui import theme


class HandCard(QFrame):
    """Shows one hand's side, gesture and distance."""

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.side = theme.label(role="caption")
        self.gesture = theme.label(role="value")
        self.distance = theme.label(role="value")
        self.gesture.setMinimumWidth(1)  # a long name gives way to the distance
        row = QHBoxLayout(self)
        row.setContentsMargins(10, 4, 10, 4)
        row.addWidget(self.side)
        row.addWidget(self.gesture, stretch=1)
        row.addWidget(self.distance)


class HandCards(QWidget):
    """Shows a card for each tracked hand."""

    def __init__(self, overlay: Overlay) -> None:
        super().__init__()
        self._overlay = overlay
        self._cards = [HandCard() for _ in range(MAX_HANDS)]
        self._note = theme.label(role="note", wrap=True)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        for widget in (*self._cards, self._note):
            column.addWidget(widget)
        self.show_hands(())

    def show_hands(self, hands: Sequence[Hand]) -> None:
        for card, hand in zip(self._cards, sorted(hands, key=lambda hand: hand.id), strict=False):
            card.side.setText(f"#{hand.id} {hand.handedness}")
            card.gesture.setText(hand.gesture if self._overlay.show_gesture else None)
            card.distance.setText(distance_text(hand))
        for number, card in enumerate(self._cards):
            card.setVisible(number < len(hands))
        if any(hand.xyz_from == "size" for hand in hands):
            self._note.setText("~ is estimated from the hand's size")
        else:
            self._note.setText("" if hands else "No hand is tracked")


class KeyLegend(QWidget):
    """A button for each of the demo's keys."""

    def __init__(self, overlay: Overlay, press: Callable[[str], None]) -> None:
        super().__init__()
        self._overlay = overlay
        self._press = press
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(4)
        self.setStyleSheet("QPushButton { text-align: left; padding: 4px 8px; font-size: 12px; }")
        self.switches = {key: self._add(key, f"{key}  {name}") for key, (_, name) in KEYS.items()}
        self.pause = self._add(" ", "Space  Pause")
        self._add("q", "q  Quit")

    def refresh(self) -> None:
        for key, button in self.switches.items():
            button.setChecked(self._overlay.is_on(key))

    def _add(self, key: str, text: str) -> QPushButton:
        button = QPushButton(text)
        button.setCheckable(True)
        button.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # or the space bar would click it
        button.clicked.connect(lambda: self._press(key))
        self._grid.addWidget(button, *divmod(self._grid.count(), 2))
        return button
