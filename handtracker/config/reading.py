"""Reads a config file. Each error is one line that names the key, its line and the cure."""

import difflib
import re
from bisect import bisect_left
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, get_args

import tomlkit
from pydantic import ValidationError
from pydantic_core import ErrorDetails
from tomlkit.exceptions import TOMLKitError

from handtracker.config.fields import BadKeyError, KeyPath, Table
from handtracker.config.models import Config
from handtracker.config.recipes import RECIPE_TABLES, station_path, with_recipe
from handtracker.errors import ConfigError
from handtracker.wording import Wording, as_wording, words_of

MAX_BYTES = 64 * 1024
NEAR_SPELLING = 0.75  # difflib's ratio for two swapped letters in four

AnyTable = TypeVar("AnyTable", bound=Table)

_PROBLEMS = {
    "missing": "is missing",
    "tuple_type": "must be a list in [brackets] or, for tables, a [[double-bracket]] header",
    "model_type": "must be a table with a [single-bracket] header",
    "float_type": "must be a number, without quotes or unit",
    "int_type": "must be a whole number, without quotes",
    "bool_type": "must be true or false, without quotes",
    "string_type": "must be text in quotes",
    "string_pattern_mismatch": "is damaged: remove the line, and set the PIN in the window",
}


# Only a line of this form can begin a statement. This saves parsing after each line of a long list.
_MAY_BEGIN = re.compile(r"\s*($|#|[^=]*=|\[[^,]*\]\s*(#|$))")


def load_config(path: str | Path) -> Config:
    """Read a config. A recipe's path gives the station's config with that recipe's tables."""
    path, station = Path(path), station_path(Path(path))
    recipe = None if path == station else (read_text(path), str(path))
    return parse_config(read_text(station), str(station), recipe)


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"Cannot read the config {path}: {error.strerror}.") from None
    if len(data) > MAX_BYTES:
        raise ConfigError(f"{path} is over {MAX_BYTES // 1024} KB, which no config is.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ConfigError(f"{path}, line {line}: this is not UTF-8. Save it as UTF-8.") from None


def parse_config(text: str, name: str = "config", recipe: tuple[str, str] | None = None) -> Config:
    """Check a config's text. `name` is for messages, and `recipe` is a recipe's text and name."""
    values = parse_toml(text, name)
    if recipe:
        own = parse_toml(*recipe)
        if stray := own.keys() - {"version", *RECIPE_TABLES}:
            raise ConfigError(
                f"{recipe[1]} holds {min(stray)!r}, but a recipe has only [[zones]], [hazard] and "
                f"[[guards]]: move that to {name}."
            )
        values = with_recipe(values, own)
    try:
        return Config.model_validate(values)
    except ValidationError as error:
        key, problem = _explain(error, Config)
        text, name = recipe if recipe and key and key[0] in own else (text, name)
        raise ConfigError(f"{name}, line {line_of(text, key)}: {problem}") from None


def parse_toml(text: str, name: str) -> dict[str, Any]:
    try:
        return tomlkit.parse(text).unwrap()
    except (TOMLKitError, RecursionError) as error:
        raise ConfigError(f"{name}, {_syntax_problem(text, error)}") from None


def revise(table: AnyTable, **changes: Any) -> AnyTable:
    """Return a checked copy of a config, or of one of its tables, with `changes`."""
    try:
        return type(table).model_validate({**dict(table), **changes})
    except ValidationError as error:
        raise ConfigError(_explain(error, type(table))[1]) from None


def _syntax_problem(text: str, error: Exception) -> str:
    problem = re.sub(r"\.? at line \d+ col \d+$", "", str(error)).rstrip(".")
    line = getattr(error, "line", 1)
    if "already exists" in problem:  # noticed only where the table ends
        line = line_of_error(text)
    hint = ""
    if "\\" in "".join(text.split("\n")[line - 1 : line]):
        hint = " Put a Windows path in 'single quotes'."
    return f"line {line}: this is not valid TOML: {problem}.{hint}"


def _explain(error: ValidationError, root: type[Table]) -> tuple[KeyPath, str]:
    # A misspelt key also shows as a missing one. Report the spelling.
    first = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    key = tuple(part for part in first["loc"] if part != "[key]")
    cause = first.get("ctx", {}).get("error")
    if isinstance(cause, BadKeyError):
        key += cause.key
    spelt = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in key)
    problem = words_of(cause) if cause else _problem(first, root)
    return key, Wording("{key} {problem}.", key=repr(spelt[1:])[1:-1], problem=as_wording(problem))


def _problem(error: ErrorDetails, root: type[Table]) -> str:
    if error["type"] == "extra_forbidden":
        *parents, key = error["loc"]
        known = list(_table_at(root, parents).model_fields)
        if meant := _near_spelling(str(key), known):
            return f"is not a known key: write {meant}, or remove it"
        return f"is not a known key: choose from {', '.join(known)}"
    if error["type"] == "less_than_equal":
        return Wording("must be less than or equal to {most:.10g}", most=error["ctx"]["le"])
    if error["type"] == "greater_than_equal":
        return Wording("must be greater than or equal to {least:g}", least=error["ctx"]["ge"])
    return _PROBLEMS.get(error["type"]) or re.sub(r"^\w+ should", "must", error["msg"])


def _near_spelling(key: str, known: list[str]) -> str | None:
    """Return the known key that differs by a slip of the keyboard, or only in its unit."""
    by_stem = {_without_unit(name): name for name in known}
    close = difflib.get_close_matches(_without_unit(key.lower()), by_stem, 1, NEAR_SPELLING)
    return by_stem[close[0]] if close else None


def _without_unit(key: str) -> str:
    return re.sub(r"_(mm|cm|m|ms|s|h|px)$", "", key)


def _table_at(table: Any, key: list[str | int]) -> type[Table]:
    for part in key:
        if isinstance(part, str):
            annotation = table.model_fields[part].annotation
            table = (get_args(annotation) or [annotation])[0]
    return table


def split_statements(text: str) -> list[str]:
    """Split TOML into lines, but keep a value that spans several in one piece."""
    statements: list[str] = []
    for line in re.findall(r".*\n|.+", text):
        if statements and not (_MAY_BEGIN.match(line) and _parses(statements[-1])):
            statements[-1] += line
        else:
            statements.append(line)
    return statements


def line_of(text: str, key: KeyPath) -> int:
    """Return the line on which `key` is set or, if it is missing, on which its table starts.

    tomlkit gives no line numbers, so ever longer parts of the text are parsed until one has the
    key.
    """
    depth = _depth(text, key)
    return _first_line(text, lambda start: _depth(start, key) == depth)


def line_of_error(text: str) -> int:
    """Return the line of the first statement that the parser refuses."""
    return _first_line(text, lambda start: not _parses(start))


def _parses(text: str) -> bool:
    try:
        tomlkit.parse(text).unwrap()
    except TOMLKitError:
        return False
    return True


def _first_line(text: str, holds: Callable[[str], bool]) -> int:
    """Return the line of the first statement with which the text so far satisfies `holds`."""
    parts = split_statements(text)
    index = bisect_left(range(len(parts)), True, key=lambda i: holds("".join(parts[: i + 1])))
    return "".join(parts[:index]).count("\n") + 1


def _depth(text: str, key: KeyPath) -> int:
    """Return how many parts of `key` exist in the text."""
    values: Any = tomlkit.parse(text).unwrap()
    for depth, part in enumerate(key):
        try:
            values = values[part]
        except (LookupError, TypeError):
            return depth
    return len(key)
