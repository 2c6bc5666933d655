"""Finds what changed in a station's config and scenes, from the settings in the journal."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from handtracker.history.journal import Event, iter_events


@dataclass
class ConfigChange:
    """One change of a station's config or scene."""

    at: datetime
    """When a monitor first ran with it."""
    checksums: tuple[str, str]
    """The config's checksum before and after."""
    keys: dict[str, tuple[str | None, str | None]] = field(default_factory=dict)
    """Each value before and after; None if it was not set. Format 1 kept no values."""
    new_scene: bool = False


def read_changes(journal: Path, since: datetime, until: datetime) -> list[ConfigChange]:
    """Return the changes in a period, the oldest first."""
    last = {
        kind: next(iter_events(journal, kinds=[kind], until=since, limit=1), None)
        for kind in ("start", "config")
    }
    changes: dict[datetime, ConfigChange] = {}  # a run's config has the time of its start
    for event in iter_events(
        journal, kinds=list(last), since=since, until=until, oldest_first=True
    ):
        before, last[event.kind] = last[event.kind], event
        if before is None:
            continue
        change = ConfigChange(event.at, (before.config_checksum, event.config_checksum))
        if event.kind == "config":
            old, new = _values(before), _values(event)
            change.new_scene = old.pop("scene", None) != new.pop("scene", None)
            pairs = {key: (old.get(key), new.get(key)) for key in old | new}
            change.keys = {key: pair for key, pair in pairs.items() if pair[0] != pair[1]}
        if change.keys or change.new_scene or len(set(change.checksums)) > 1:
            changes[event.at] = change
    return list(changes.values())


def _values(event: Event) -> dict[str, str]:
    return dict(_flattened(event.report or {}, ""))


def _flattened(table: dict[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
    """Yield dotted keys, such as zones.front.height_mm, with their values."""
    for key, value in table.items():
        if isinstance(value, list) and value and all(isinstance(row, dict) for row in value):
            value = {row.get("name", number): row for number, row in enumerate(value, 1)}
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        elif value is not None and not (prefix and key == "name"):
            yield f"{prefix}{key}", _as_written(value)


def _as_written(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_as_written, value))}]"
    return f"{value:.10g}" if isinstance(value, float) else json.dumps(value, ensure_ascii=False)
