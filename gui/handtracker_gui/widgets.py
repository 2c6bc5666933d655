"""Small widgets that show plain text in the current language, and helpers for layouts."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from PyQt6.QtCore import QSignalBlocker, Qt, pyqtSlot
from PyQt6.QtGui import QPainter, QPaintEvent
from PyQt6.QtWidgets import (
    QBoxLayout,
    QCheckBox,
    QComboBox,
    QFormLayout,
    QFrame,
    QLabel,
    QLayout,
    QListWidget,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QSpinBox,
    QStackedWidget,
    QWidget,
)

from handtracker_gui import language, theme
from handtracker_gui.language import localise

STRETCH = None
Part = QWidget | QLayout | None


class Text(QLabel):
    """A label of plain text that follows the window's language."""

    def __init__(self, words: str = "", role: str | None = None, wrap: bool = False) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setWordWrap(wrap)
        self.say(words)
        language.changed.connect(self._render)

    def say(self, *words: str) -> None:
        """Show each of `words` on a line of its own."""
        self._words = words
        self._render()

    @pyqtSlot()
    def _render(self) -> None:
        self.setText("\n".join(map(localise, self._words)))


class ElidedText(Text):
    """One line of text. What does not fit is cut short, and is shown in the tooltip."""

    def __init__(self, words: str = "", role: str | None = None) -> None:
        super().__init__(words, role)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        shown = self.fontMetrics().elidedText(
            self.text(), Qt.TextElideMode.ElideRight, self.width()
        )
        self.setToolTip("" if shown == self.text() else theme.plain_tip(self.text()))
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self.alignment(), shown)


class ErrorText(Text):
    """A red label that says why something cannot be done, on as many lines as it needs."""

    def __init__(self) -> None:
        super().__init__(role="refusal", wrap=True)
        self.hide()

    def show_reason(self, words: str) -> None:
        """Show the reason or, if there is none, hide."""
        self.say(words)
        self.setVisible(bool(words))
        # A crowded layout would squeeze a wrapped label, and cut its last lines off.
        self.setMinimumHeight(max(self.heightForWidth(self.width()), 0) if words else 0)


class Button(QPushButton):
    """A button whose label follows the window's language."""

    def __init__(
        self, words: str, on_click: Callable[[], object] | None = None, role: str | None = None
    ) -> None:
        super().__init__()
        self.setProperty("role", role)
        self.setAutoDefault(False)
        self.say(words)
        language.changed.connect(self._render)
        if on_click:
            self.clicked.connect(lambda: on_click())

    def say(self, words: str) -> None:
        self._words = words
        self._render()

    @pyqtSlot()
    def _render(self) -> None:
        self.setText(localise(self._words))


class CheckBox(QCheckBox):
    """A check box whose label follows the window's language."""

    def __init__(self, words: str) -> None:
        super().__init__(localise(words))
        self._words = words
        self._explanation: str = ""
        language.changed.connect(self._render)

    def explain(self, words: str) -> None:
        """Show these words while the mouse rests on it."""
        self._explanation = words
        self._render()

    @pyqtSlot()
    def _render(self) -> None:
        self.setText(localise(self._words))
        self.setToolTip(theme.plain_tip(localise(self._explanation)))


class ComboBox(QComboBox):
    """A choice of one of several values. `activated` fires only when the user chooses."""

    def __init__(self, options: Mapping[Any, str]) -> None:
        super().__init__()
        self._options = dict(options)
        self.addItems(map(localise, options.values()))
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        language.changed.connect(self._render)

    @property
    def value(self) -> Any:
        return list(self._options)[self.currentIndex()]

    @value.setter
    def value(self, value: Any) -> None:
        self.setCurrentIndex(list(self._options).index(value))

    @pyqtSlot()
    def _render(self) -> None:
        for index, words in enumerate(self._options.values()):
            self.setItemText(index, localise(words))


class SpinBox(QSpinBox):
    """A whole number with a unit. With `none`, 0 stands for no value and shows those words."""

    def __init__(self, unit: str, least: int, most: int, step: int, none: str = "") -> None:
        super().__init__()
        self.setRange(least, most)
        self.setSingleStep(step)
        self.setSuffix(f" {unit}")
        self.setKeyboardTracking(False)  # or typing 850 would pass through 8 and 85
        self._none = none
        self._render()
        language.changed.connect(self._render)

    def show_value(self, value: float | None) -> None:
        """Show a value without `valueChanged`, which is kept for the user's changes."""
        self.blockSignals(True)
        self.setValue(round(value or 0))
        self.blockSignals(False)

    @pyqtSlot()
    def _render(self) -> None:
        self.setSpecialValueText(localise(self._none))


class NameList(QListWidget):
    """A short list. `currentRowChanged` fires only when the user chooses."""

    def __init__(self) -> None:
        super().__init__()
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setMinimumHeight(58)
        self._names: list[str] = []

    def show_names(self, names: Sequence[str], current: int) -> None:
        with QSignalBlocker(self):
            if (texts := [localise(name) for name in names]) != self._names:
                self._names = texts
                self.clear()
                self.addItems(texts)
            self.setCurrentRow(current)


class Tabs(QWidget):
    """Shows one of several widgets, under a row of their names."""

    def __init__(self, *pages: tuple[str, QWidget]) -> None:
        super().__init__()
        stack, self.buttons = QStackedWidget(), []
        for name, page in pages:
            stack.addWidget(page)
            button = Button(name, partial(stack.setCurrentWidget, page), "tab")
            button.setCheckable(True)
            button.setAutoExclusive(True)
            button.setProperty("small", True)
            self.buttons.append(button)
        self.buttons[0].setChecked(True)
        self.setLayout(column(row(*self.buttons, STRETCH, spacing=0), stack, spacing=4))


def row(*parts: Part, spacing: int = 8) -> QBoxLayout:
    return _box(QBoxLayout.Direction.LeftToRight, parts, spacing)


def column(*parts: Part, spacing: int = 8) -> QBoxLayout:
    return _box(QBoxLayout.Direction.TopToBottom, parts, spacing)


def form(*rows: tuple[str, QWidget]) -> QFormLayout:
    layout = QFormLayout()
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    layout.setVerticalSpacing(4)
    for words, field in rows:
        layout.addRow(Text(words, "caption"), field)
    return layout


def card(layout: QLayout) -> QFrame:
    frame = QFrame()
    frame.setProperty("role", "card")
    layout.setContentsMargins(12, 8, 12, 8)
    frame.setLayout(layout)
    return frame


def scrolling(layout: QLayout) -> QScrollArea:
    """Return an area that shows the layout, with a scroll bar if it is too long."""
    content, area = QWidget(), QScrollArea()
    content.setLayout(layout)
    area.setWidget(content)
    area.setWidgetResizable(True)
    area.setMinimumHeight(40)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setStyleSheet("QScrollArea, QScrollArea > QWidget > QWidget { background: transparent }")
    return area


def _box(direction: QBoxLayout.Direction, parts: tuple[Part, ...], spacing: int) -> QBoxLayout:
    box = QBoxLayout(direction)
    box.setContentsMargins(0, 0, 0, 0)
    box.setSpacing(spacing)
    for part in parts:
        if part is STRETCH:
            box.addStretch(1)
        elif isinstance(part, QWidget):
            box.addWidget(part)
        else:
            box.addLayout(part)
    return box
