"""Adds, renames, changes and removes a config's cameras.

Each function raises ConfigError if the result would be invalid.
"""

from collections.abc import Iterable
from typing import Any

from handtracker.config.cameras import Camera, NamedCamera, Row
from handtracker.config.models import Config
from handtracker.config.reading import revise


def with_own(config: Config, name: str, **tables: Any) -> Config:
    """Replace one camera's `camera`, `zones`, `hazard` or `guards`. It reverses `for_camera`."""
    if not config.cameras:
        return revise(config, **tables)
    changes: dict[str, Any] = {}
    if "camera" in tables:
        row = NamedCamera(**dict(tables["camera"]), name=name)
        changes["cameras"] = [row if old.name == name else old for old in config.cameras]
    for table in tables.keys() & {"zones", "guards"}:
        changes[table] = _swapped(getattr(config, table), name, tables[table])
    if "hazard" in tables:
        changes["hazards"] = _swapped(config.hazards, name, filter(None, [tables["hazard"]]))
    return revise(config, **changes)


def with_renamed(config: Config, old: str, new: str) -> Config:
    """Rename a camera. Naming the single `[camera]` makes it the first of `[[cameras]]`."""
    own = config.for_camera(old)
    row = revise(NamedCamera(**dict(own.camera), name="_"), name=new)
    zones = _renamed(config.zones, old, row.name)
    hazards = _renamed((*config.hazards, *filter(None, [config.hazard])), old, row.name)
    guards = [
        revise(guard, covered_by=row.name) if guard.covered_by == old else guard
        for guard in _renamed(config.guards, old, row.name)
    ]
    cameras = [row if each.name == old else each for each in config.cameras] or [row]
    tables = {"zones": zones, "hazard": None, "hazards": hazards, "guards": guards}
    return revise(config, camera=Camera(), cameras=cameras, **tables)


def with_camera(config: Config, name: str, source: str) -> Config:
    """Return the config with one more of `[[cameras]]`."""
    first = config.camera_names[0]
    config = with_renamed(config, first, first)  # a lone camera's zones need not have named it
    return revise(config, cameras=[*config.cameras, {"name": name, "source": source}])


def without_camera(config: Config, name: str) -> Config:
    """Remove a camera with its zones, hazard and guards, and the boundaries that it covered."""
    config = with_own(config, name, zones=(), hazard=None, guards=())
    cameras = [row for row in config.cameras if row.name != name]
    guards = [guard for guard in config.guards if guard.covered_by != name]
    return revise(config, cameras=cameras, guards=guards)


def _renamed(rows: Iterable[Row], old: str, new: str) -> list[Row]:
    return [revise(row, camera=new) if row.camera in (old, None) else row for row in rows]


def _swapped(rows: Iterable[Row], camera: str, own: Iterable[Row]) -> list[Row]:
    """Replace one camera's rows. The others keep their places, by which a PLC knows the zones."""
    new = [row.model_copy(update={"camera": camera}) for row in own]
    result = []
    for row in rows:
        if row.camera not in (camera, None):
            result.append(row)
        elif new:
            result.append(new.pop(0))
    return result + new
