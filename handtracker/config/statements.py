"""Finds the line numbers of keys and errors in a TOML text, which tomlkit does not give."""

import re
from bisect import bisect_left
from collections.abc import Callable
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from handtracker.config.fields import KeyPath

# Saves parsing after each line of a long list.
_MAY_BEGIN = re.compile(r"\s*($|#|[^=]*=|\[[^,]*\]\s*(#|$))")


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
    """Return the line on which `key` is set or, if it is missing, on which its table starts."""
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
