"""Forms for the config's tables. Each caption, unit and range comes from the key's own field."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import TypeAdapter
from PyQt6.QtWidgets import QWidget

from handtracker.config.fields import Table
from handtracker_gui.language import as_message, tr
from handtracker_gui.qt import Signal
from handtracker_gui.widgets import CheckBox, ComboBox, SpinBox, Text, form

LARGEST = 100_000_000  # for a key with no upper limit
UNITS = {  # the unit and the arrows' step, by the end of a key's name
    "_mm_s": ("mm/s", 50),
    "_mm": ("mm", 5),
    "_ms": ("ms", 10),
    "_px": ("px", 32),
    "_mb": ("MB", 1000),
    "_percent": ("%", 10),
    "_h": ("h", 1),
    "_s": ("s", 1),
}
ZERO_MEANS = {
    "machine_stop_ms": tr("Not measured"),
    "speed_mm_s": tr("No robot"),
    "test_every_h": tr("Never"),
    "near_mm": tr("No limit"),
    "far_mm": tr("No limit"),
}


def caption_of(table: type[Table], key: str) -> str:
    title = table.model_fields[key].title
    assert title, f"{table.__name__}.{key} needs a title to be shown in the window"
    return as_message(title)


def amount_for(table: type[Table], key: str) -> SpinBox:
    """Return a field for the whole numbers that this key takes."""
    schema = TypeAdapter(table.model_fields[key].rebuild_annotation()).json_schema()
    limits = schema.get("anyOf", [schema])[0]  # the other choice is None
    least = max(math.ceil(limits.get("minimum", 0)), limits.get("exclusiveMinimum", -1) + 1)
    unit, step = next((UNITS[end] for end in UNITS if key.endswith(end)), ("", 1))
    zero_means = ZERO_MEANS.get(key, "")
    most = int(limits.get("maximum", LARGEST))
    return SpinBox(unit, 0 if zero_means else least, most, step, zero_means)


class TableForm(QWidget):
    """A form for some keys of one table. A key that is in `choices` gets a drop-down list."""

    edited = Signal(dict)

    def __init__(
        self,
        table: type[Table],
        keys: Sequence[str],
        choices: Mapping[str, Mapping[Any, str]] | None = None,
    ) -> None:
        super().__init__()
        self.fields: dict[str, Any] = {}
        self._table, self._form = table, form()
        self._form.setContentsMargins(0, 0, 0, 0)
        self.setLayout(self._form)
        for key in keys:
            self._add(key, (choices or {}).get(key))

    def show_table(self, values: Table | None) -> None:
        """Show these values or, for None, the table's defaults."""
        for key, field in self.fields.items():
            described = self._table.model_fields[key]
            default = None if described.is_required() else described.default
            value = getattr(values, key, default)
            if isinstance(field, ComboBox):
                field.value = value
            elif isinstance(field, CheckBox):
                field.setChecked(bool(value))
            else:
                field.show_value(value)

    def show_key(self, key: str, shown: bool) -> None:
        self._form.setRowVisible(self.fields[key], shown)

    def _add(self, key: str, options: Mapping[Any, str] | None) -> None:
        def send(value: Any) -> None:
            self.edited.emit({key: value})

        described, caption = self._table.model_fields[key], caption_of(self._table, key)
        if options:
            self.fields[key] = choice = ComboBox(options)
            choice.activated.connect(lambda: send(choice.value))
            self._form.addRow(Text(caption, "caption"), choice)
        elif described.annotation is bool:
            self.fields[key] = check = CheckBox(caption)
            check.clicked.connect(send)
            self._form.addRow(check)
        else:
            self.fields[key] = amount = amount_for(self._table, key)
            zero = None if described.default is None else 0
            amount.valueChanged.connect(lambda value: send(value or zero))
            self._form.addRow(Text(caption, "caption"), amount)
