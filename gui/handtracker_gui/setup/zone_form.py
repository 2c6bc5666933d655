"""Shows the fields of one zone in a form, and passes on what the user edits."""

import re
from typing import Any

from PyQt6.QtCore import pyqtSlot
from PyQt6.QtWidgets import QLineEdit, QWidget

from handtracker.config import Zone
from handtracker_gui import language
from handtracker_gui.fields import amount_for, caption_of
from handtracker_gui.language import localise, tr
from handtracker_gui.qt import Signal
from handtracker_gui.widgets import ComboBox, form
from handtracker_gui.wording import LEVELS

DEFAULT_HEIGHT_MM = 200


class ZoneForm(QWidget):
    edited = Signal(dict)

    def __init__(self) -> None:
        super().__init__()
        self.name = QLineEdit()
        self.level = ComboBox(LEVELS)
        self.detect = ComboBox({"anything": tr("Anything"), "hands": tr("Bare hands only")})
        self.extent = ComboBox({"height": tr("Up from the bench"), "depth": tr("From the camera")})
        self.height_mm = amount_for(Zone, "height_mm")
        self.near_mm = amount_for(Zone, "near_mm")
        self.far_mm = amount_for(Zone, "far_mm")
        self.radius_mm = amount_for(Zone, "radius_mm")
        self.clearance_mm = amount_for(Zone, "clearance_mm")
        self.sets = QLineEdit()
        self._form = form(
            (caption_of(Zone, "name"), self.name),
            (caption_of(Zone, "level"), self.level),
            (caption_of(Zone, "detect"), self.detect),
            (tr("Measured"), self.extent),
            (caption_of(Zone, "height_mm"), self.height_mm),
            (caption_of(Zone, "near_mm"), self.near_mm),
            (caption_of(Zone, "far_mm"), self.far_mm),
            (caption_of(Zone, "radius_mm"), self.radius_mm),
            (caption_of(Zone, "clearance_mm"), self.clearance_mm),
            (caption_of(Zone, "sets"), self.sets),
        )
        self._form.setContentsMargins(0, 0, 0, 0)
        self.setLayout(self._form)
        self.name.editingFinished.connect(self._rename)
        self.level.activated.connect(lambda: self._edit(level=self.level.value))
        self.detect.activated.connect(lambda: self._edit(detect=self.detect.value))
        self.extent.activated.connect(self._change_extent)
        self.height_mm.valueChanged.connect(lambda mm: self._edit(height_mm=mm))
        self.near_mm.valueChanged.connect(lambda mm: self._edit(near_mm=mm or None))
        self.far_mm.valueChanged.connect(lambda mm: self._edit(far_mm=mm or None))
        self.radius_mm.valueChanged.connect(lambda mm: self._edit(radius_mm=mm))
        self.clearance_mm.valueChanged.connect(lambda mm: self._edit(clearance_mm=mm))
        self.sets.editingFinished.connect(self._change_sets)
        self._translate_hint()
        language.changed.connect(self._translate_hint)

    @pyqtSlot()
    def _translate_hint(self) -> None:
        self.sets.setPlaceholderText(localise(tr("All")))

    def show_zone(self, zone: Zone | None, has_bench: bool) -> None:
        self.setEnabled(zone is not None)
        by_height = zone.height_mm is not None if zone else has_bench
        self.name.setText(zone.name if zone else "")
        self.extent.value = "height" if by_height else "depth"
        self.extent.setEnabled((has_bench or by_height) and not (zone and zone.outline_mm))
        is_round = bool(zone and zone.radius_mm)
        self.level.setEnabled(not is_round)
        self._form.setRowVisible(self.extent, not is_round)
        self._form.setRowVisible(self.radius_mm, is_round)
        self._form.setRowVisible(self.height_mm, by_height)
        self._form.setRowVisible(self.near_mm, not (by_height or is_round))
        self._form.setRowVisible(self.far_mm, not (by_height or is_round))
        self.height_mm.show_value((zone and zone.height_mm) or DEFAULT_HEIGHT_MM)
        if zone:
            self.level.value, self.detect.value = zone.level, zone.detect
            self.clearance_mm.show_value(zone.clearance_mm)
            self.sets.setText(", ".join(zone.sets or ()))
            self.radius_mm.show_value(zone.radius_mm)
            self.near_mm.show_value(zone.near_mm)
            self.far_mm.show_value(zone.far_mm)

    def _edit(self, **changes: Any) -> None:
        self.edited.emit(changes)

    def _rename(self) -> None:
        if self.name.isModified():
            self.name.setModified(False)
            self._edit(name=self.name.text())

    def _change_sets(self) -> None:
        if self.sets.isModified():
            self.sets.setModified(False)
            names = [name.strip() for name in re.split("[,，、]", self.sets.text())]
            self._edit(sets=[*filter(None, names)] or None)

    def _change_extent(self) -> None:
        if self.extent.value == "depth":
            self._edit(height_mm=None)
        else:
            self._edit(height_mm=self.height_mm.value(), near_mm=None, far_mm=None)
