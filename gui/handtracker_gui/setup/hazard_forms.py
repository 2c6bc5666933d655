"""The fields of the hazard, and those of one guard. Each form sends the keys that were edited."""

from collections.abc import Sequence

import numpy as np
from PyQt6.QtCore import QSignalBlocker
from PyQt6.QtWidgets import QComboBox, QGridLayout, QWidget

from handtracker.config import Guard, Hazard
from handtracker.config.zones import FARTHEST_MM
from handtracker_gui.fields import TableForm
from handtracker_gui.language import localise, tr
from handtracker_gui.qt import Signal
from handtracker_gui.widgets import CheckBox, SpinBox, Text, column, form
from handtracker_gui.wording import SIDES


def _bench_offset() -> SpinBox:
    return SpinBox("mm", -FARTHEST_MM, FARTHEST_MM, 10)


class HazardForm(QWidget):
    edited = Signal(dict)

    def __init__(self) -> None:
        super().__init__()
        self.edges = {side: _bench_offset() for side in SIDES}
        self.closed = {side: CheckBox(tr("Guard on it")) for side in SIDES}
        self.reach = TableForm(Hazard, ["reach_height_mm"])
        self.reach.edited.connect(self.edited)
        grid = QGridLayout()
        grid.setVerticalSpacing(4)
        about_closed = tr("A fixed guard runs along this edge of the hazard, and no farther.")
        for index, (side, words) in enumerate(SIDES.items()):
            self.edges[side].valueChanged.connect(self._move_edges)
            self.closed[side].clicked.connect(self._close_edges)
            self.closed[side].explain(about_closed)
            for place, widget in enumerate(
                (Text(words, "caption"), self.edges[side], self.closed[side])
            ):
                grid.addWidget(widget, index, place)
        self.setLayout(column(grid, self.reach, spacing=4))

    def show_hazard(self, hazard: Hazard | None, reach_height_mm: float) -> None:
        self.setEnabled(hazard is not None)
        corners = hazard.outline_mm if hazard else ((0, 0),)
        ends_mm = (*np.min(corners, axis=0), *np.max(corners, axis=0))
        for (side, amount), end_mm in zip(self.edges.items(), ends_mm, strict=True):
            amount.show_value(end_mm)
            self.closed[side].setChecked(bool(hazard and side in hazard.closed))
        self.reach.fields["reach_height_mm"].show_value(reach_height_mm)

    def _move_edges(self) -> None:
        left, top, right, bottom = (amount.value() for amount in self.edges.values())
        corners = (left, top), (right, top), (right, bottom), (left, bottom)
        self.edited.emit({"outline_mm": corners})

    def _close_edges(self) -> None:
        self.edited.emit({"closed": [s for s, check in self.closed.items() if check.isChecked()]})


class GuardForm(QWidget):
    """A guard's fields. A corner can be typed as measured, even far outside the picture."""

    edited = Signal(dict)
    corner_chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.corner = SpinBox("", 1, 1, 1)
        self.x_mm, self.y_mm = _bench_offset(), _bench_offset()
        self.covered_by = QComboBox()
        self._line_mm: Sequence[tuple[float, float]] = ()
        self._form = form(
            (tr("Corner"), self.corner),
            (tr("To the right"), self.x_mm),
            (tr("Down the picture"), self.y_mm),
            (tr("This line is"), self.covered_by),
        )
        self._form.setContentsMargins(0, 0, 0, 0)
        self.setLayout(self._form)
        self.corner.valueChanged.connect(lambda number: self.corner_chosen.emit(number - 1))
        self.x_mm.valueChanged.connect(self._move_corner)
        self.y_mm.valueChanged.connect(self._move_corner)
        self.covered_by.activated.connect(
            lambda: self.edited.emit({"covered_by": self.covered_by.currentData()})
        )

    def show_guard(self, guard: Guard, corner: int, neighbours: Sequence[str]) -> None:
        self._line_mm = guard.line_mm
        corner = min(corner, len(guard.line_mm) - 1)
        with QSignalBlocker(self.corner):
            self.corner.setMaximum(len(guard.line_mm))
            self.corner.setValue(corner + 1)
        self.x_mm.show_value(guard.line_mm[corner][0])
        self.y_mm.show_value(guard.line_mm[corner][1])
        self.covered_by.clear()
        self.covered_by.addItem(localise(tr("A fixed guard")))
        for name in neighbours:
            self.covered_by.addItem(localise(tr("Watched by {camera}", camera=name)), name)
        self.covered_by.setCurrentIndex([None, *neighbours].index(guard.covered_by))
        self._form.setRowVisible(self.covered_by, bool(neighbours))

    def _move_corner(self) -> None:
        old, new = self._line_mm[self.corner.value() - 1], (self.x_mm.value(), self.y_mm.value())
        self.edited.emit({"line_mm": [new if each == old else each for each in self._line_mm]})
