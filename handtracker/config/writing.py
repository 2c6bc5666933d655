"""Saves a config, changing as little of the user's own text as possible."""

import re
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import platformdirs
import tomlkit
from pydantic import ValidationError
from tomlkit.exceptions import TOMLKitError

from handtracker.config.fields import Table
from handtracker.config.models import Config
from handtracker.config.reading import (
    MAX_BYTES,
    AnyTable,
    load_config,
    parse_config,
    parse_toml,
    read_text,
    revise,
    split_statements,
)
from handtracker.config.recipes import RECIPE_TABLES, station_path
from handtracker.config.zones import Guard, Hazard
from handtracker.errors import ConfigError
from handtracker.files import write_atomically
from handtracker.wording import Wording

_SPELT_OUT = {"version", "level", "detect"}  # written in a new table even at their defaults
_TELLING_KEYS = {"name", "signal", "polygon", "outline_mm", "line_mm", "pin", "address"}


@dataclass
class _Block:
    """One table of the file. The comments just above its header belong to it.

    tomlkit edits each block. Given a whole file, it would hand those comments to the table before.
    """

    above: str
    header: str
    body: str

    @property
    def name(self) -> str:
        return next(iter(tomlkit.parse(self.header)), "")


def merge(base: AnyTable, ours: AnyTable, theirs: AnyTable) -> AnyTable:
    """Merge our changes to `base` with theirs. Where both changed the same key, ours wins."""
    values = {
        key: _merged(getattr(base, key), getattr(ours, key), getattr(theirs, key))
        for key in type(base).model_fields
    }
    return revise(ours, **values)


def _merged(base: Any, ours: Any, theirs: Any) -> Any:
    """Merge one value, which may be a table, a list of tables or a plain value."""
    if ours == base:
        return theirs
    if theirs == base:
        return ours
    if all(isinstance(table, Table) for table in (base, ours, theirs)):
        return merge(base, ours, theirs)
    if isinstance(ours, tuple) and all(isinstance(row, Table) for row in (*ours, *(theirs or ()))):
        base_rows, our_rows, their_rows = (
            {_identity(row): row for row in rows or ()} for rows in (base, ours, theirs)
        )
        merged = (
            _merged(base_rows.get(key), our_rows.get(key), their_rows.get(key))
            for key in our_rows | their_rows
        )
        return tuple(filter(None, merged))
    # If one side removed a zone and the other changed it, the zone stays.
    return theirs if ours is None and isinstance(theirs, Table) else ours


def _identity(row: Any) -> tuple[str | None, str]:
    if isinstance(row, Guard):
        return row.camera, str(row.line_mm)
    return row.camera if isinstance(row, Hazard) else row.name, getattr(row, "label", "")


def save_config(path: str | Path, config: Config) -> None:
    """Replace the file in one step. Comments stay, and move with the table they describe."""
    path, station = Path(path), station_path(Path(path))
    if path == station:
        texts = {path: _new_text(path, config)}
    else:
        stored = load_config(station)
        shared = revise(config, **{table: getattr(stored, table) for table in RECIPE_TABLES})
        texts = {station: _new_text(station, shared), path: _recipe_text(path, config, stored)}
    recipe = None if path == station else (texts[path], str(path))
    too_long = any(len(text.encode()) > MAX_BYTES for text in texts.values())
    if too_long or parse_config(texts[station], str(station), recipe) != config:
        raise ConfigError(f"{path} was not saved, as it would not read back: simplify the config.")
    for each, text in texts.items():
        _write(each, text.encode())


def _cameras_with_a_hazard(config: Config) -> set[str | None]:
    return {hazard.camera for hazard in (config.hazard, *config.hazards) if hazard}


def _recipe_text(path: Path, config: Config, station: Config) -> str:
    """Return a recipe's text, without what it inherits, so that it follows the station."""
    if _cameras_with_a_hazard(station) - _cameras_with_a_hazard(config):
        raise ConfigError(
            Wording(
                "A recipe with no hazard of its own uses the station's hazard. Mark this "
                "recipe's hazard, or remove the station's."
            )
        )
    written = parse_toml(read_text(path), str(path)) if path.exists() else {}
    own = {
        table: getattr(config, table)
        for table in RECIPE_TABLES
        if table == "zones" or table in written or getattr(config, table) != getattr(station, table)
    }
    text = _new_text(path, Config().model_copy(update=own))
    if station.guards and not config.guards and "guards" not in tomlkit.parse(text):
        return f"guards = []\n{text}"
    return text


def _new_text(path: Path, config: Config) -> str:
    old = read_text(path) if path.exists() else ""
    try:
        text = _rewrite(old.replace("\r\n", "\n"), config)
    except TOMLKitError:
        parse_config(old, str(path))  # raise with the line, rather than overwrite the user's typing
        raise
    return text.replace("\n", "\r\n") if "\r\n" in old else text


def _write(path: Path, data: bytes) -> None:
    try:
        write_atomically(path, data)
    except OSError as error:
        raise ConfigError(
            Wording("Cannot save the config {path}: {reason}.", path=path, reason=error.strerror)
        ) from None


def _rewrite(text: str, config: Config) -> str:
    tomlkit.parse(text)
    top, *blocks = _split_blocks(text)
    # Tables written inline or with dotted keys are above the first header, and stay there.
    top_keys = {"version", *tomlkit.parse(top.body)}
    _update(top, config, top_keys)
    blocks = [block for block in blocks if block.name in Config.model_fields]
    for name, value in config:
        if name not in top_keys:
            blocks = _place(blocks, name, None if name == "camera" and config.cameras else value)
    text = top.body
    for block in blocks:
        text = f"{text.rstrip()}\n\n{block.above}{block.header}{block.body}"
    return text.rstrip() + "\n"


def _split_blocks(text: str) -> list[_Block]:
    rows: list[tuple[list[str], str, list[str]]] = [([], "", [])]
    for statement in split_statements(text + "\n"):
        body = rows[-1][2]
        if statement.lstrip().startswith("["):
            above: list[str] = []
            while body and body[-1].startswith("#"):
                above.insert(0, body.pop())
            rows.append((above, statement, []))
        else:
            body.append(statement)
    return [_Block("".join(above), header, "".join(body)) for above, header, body in rows]


def _place(blocks: list[_Block], name: str, value: Any) -> list[_Block]:
    """Make the blocks called `name` hold `value`, in the places that they had."""
    places = [index for index, block in enumerate(blocks) if block.name == name]
    old = [blocks[index] for index in places]
    if isinstance(value, tuple):
        rows, new = list(value), _match(old, value, f"[[{name}]]\n")
    elif value is None or (not old and value == getattr(Config(), name)):
        rows, new = [], []  # a table that has only defaults is not added to the file
    else:
        rows, new = [value], old[:1] or [_Block("", f"[{name}]\n", "")]
    for block, row in zip(new, rows, strict=True):
        _update(block, row)

    # Each old place takes one new block, and the last place takes all that are left.
    result = []
    for index, block in enumerate(blocks):
        if index not in places:
            result.append(block)
        elif new:
            taken = len(new) if index == places[-1] else 1
            result += new[:taken]
            new = new[taken:]
    return result + new


def _match(old: list[_Block], rows: tuple[Table, ...], header: str) -> list[_Block]:
    """Return the old block that each row came from, even if it was moved, edited or renamed."""
    pairs = []
    for block_index, block in enumerate(old):
        written = tomlkit.parse(block.body).unwrap()
        for row_index, row in enumerate(rows):
            values = row.model_dump(mode="json")
            same = {key for key in written if written[key] == values.get(key)}
            if telling := same & _TELLING_KEYS:
                likeness = "name" in same, len(telling), len(same)
                pairs.append((likeness, row_index, block_index))

    # Pair the most alike first. Equal pairs are taken in the order of the rows, then the blocks.
    pairs.sort(key=lambda pair: pair[1:])
    pairs.sort(key=lambda pair: pair[0], reverse=True)
    found: dict[int, int] = {}
    for _, row_index, block_index in pairs:
        if row_index not in found and block_index not in found.values():
            found[row_index] = block_index
    return [old[found[i]] if i in found else _Block("", header, "") for i in range(len(rows))]


def _update(block: _Block, table: Table | dict[str, str], keys: set[str] | None = None) -> None:
    # Comments after the last key stay last, so that new keys do not go below them.
    statements = split_statements(block.body)
    end = len(statements)
    while keys is None and end and re.match(r"\s*(#|$)", statements[end - 1]):
        end -= 1
    document = tomlkit.parse("".join(statements[:end]))
    _set_values(document, table, keys)
    block.body = tomlkit.dumps(document) + "".join(statements[end:])


def _set_values(
    written: tomlkit.TOMLDocument, table: Table | dict[str, str], keys: set[str] | None
) -> None:
    values: dict[str, Any]
    if isinstance(table, dict):
        values, before = table, dict(written)
    else:
        values = table.model_dump(mode="json", include=keys, exclude_none=True)
        before = _meaning(written, table)
    for key in [key for key in written if key not in values]:
        del written[key]
    for key, value in values.items():
        if value != before.get(key):
            written[key] = _item(value)


def _meaning(written: tomlkit.TOMLDocument, table: Table) -> dict[str, Any]:
    """Return the values that the text stands for, including defaults.

    They are compared with the new values, so that only real changes are written.
    """
    model = type(table)
    if not written:
        defaults = model.model_construct().model_dump(mode="json")
        return {key: value for key, value in defaults.items() if key not in _SPELT_OUT}
    try:
        return model.model_validate(written.unwrap()).model_dump(mode="json")
    except ValidationError:
        return {}


def _item(value: Any) -> Any:
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update({key: _item(part) for key, part in value.items()})
        return table
    if isinstance(value, list):
        array = tomlkit.array()
        array.extend(_item(part) for part in value)
        return array
    return int(value) if isinstance(value, float) and value.is_integer() else value


def default_config_path() -> Path:
    """Return the path at which the guided set-up saves its first config."""
    return platformdirs.user_config_path("handtracker", appauthor=False) / "station.toml"


def new_config_path() -> Path:
    """Return the default path or, if a station is already there, a free name beside it."""
    path = default = default_config_path()
    numbers = count(2)
    while path.exists():
        path = default.with_stem(f"{default.stem}-{next(numbers)}")
    return path
