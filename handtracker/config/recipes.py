"""A recipe is a small file beside its station's config, with zones of its own.

It has the station's hazard and guards unless it gives its own. Its path stands for the station
with that recipe, so it has its own scene and records as well.
"""

import re
from datetime import datetime
from pathlib import Path
from typing import Any

from handtracker.errors import ConfigError
from handtracker.wording import Wording

RECIPE_TABLES = ("zones", "hazard", "hazards", "guards")

_STEM = re.compile(r"(.+)@([^@]+)\.recipe")
_NAME = re.compile(r'[^\s@/\\:*?"<>|](?:[^\x00-\x1f@/\\:*?"<>|]{0,63})')


def with_recipe(station: dict[str, Any], recipe: dict[str, Any]) -> dict[str, Any]:
    """Return a station's TOML values with those of a recipe in their place."""
    values = {**station, "zones": [], **recipe}
    own, inherited = recipe.get("hazards"), station.get("hazards")
    if isinstance(own, list) and isinstance(inherited, list):
        # Each camera keeps the station's hazard unless the recipe has one for that camera.
        replaced = {_camera_of(row) for row in own}
        kept = [row for row in inherited if not replaced & {_camera_of(row), None}]
        values["hazards"] = own + kept
    return values


def _camera_of(row: Any) -> str | None:
    return str(row["camera"]) if isinstance(row, dict) and "camera" in row else None


def station_path(path: Path) -> Path:
    """Return the config that a recipe's file belongs to. A config's own path is unchanged."""
    found = _STEM.fullmatch(path.stem)
    return path.with_name(found[1] + path.suffix) if found else path


def recipe_name(path: Path) -> str | None:
    found = _STEM.fullmatch(path.stem)
    return found[2] if found else None


def recipe_path(path: Path, name: str | None) -> Path:
    """Return the path of a station's recipe, whether it exists or not. None gives the station's."""
    station = station_path(path)
    if name is None:
        return station
    if not _NAME.fullmatch(name):
        raise ConfigError(
            Wording(
                "A recipe's name goes into its file's name: give 1 to 64 characters, without "
                "{marks}",
                marks='@ / \\ : * ? " < > |',
            )
        )
    return station.with_name(f"{station.stem}@{name}.recipe{station.suffix}")


def recipes_of(path: Path) -> list[str]:
    station = station_path(path)
    beside = station.parent.iterdir() if station.parent.is_dir() else ()
    return sorted(name for p in beside if (name := recipe_name(p)) and station_path(p) == station)


def remove_recipe(path: Path, name: str) -> None:
    """Remove a recipe by renaming its file, so that a mistake can be undone."""
    recipe = recipe_path(path, name)
    recipe.rename(f"{recipe}.removed-{datetime.now():%Y-%m-%d_%H%M%S}")


def find_recipe(path: Path, name: str | None) -> Path:
    """Return the path of a recipe, which must exist.

    With None the path is left as it is, and "" stands for the station's own zones.
    """
    if name is None:
        return path
    if name == "":
        return station_path(path)
    if name not in (known := recipes_of(path)):
        cure = f"choose one of {', '.join(known)}" if known else "make it in the window"
        wanted = recipe_path(path, name)
        raise ConfigError(f"There is no recipe {name!r}: {cure}, or write its zones to {wanted}.")
    return recipe_path(path, name)
