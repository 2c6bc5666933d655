"""Where things are in a TOML text, which its parser does not tell."""

import re
from bisect import bisect_left
from collections.abc import Callable
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from handtracker.config.fields import KeyPath

_TOKEN = re.compile(
    r'"""(?:\\.|[^\\])*?"{3,5}'
    r"|'''.*?'{3,5}"
    r'|"(?:\\.|[^"\\])*"'
    r"|'[^']*'"
    r"|#[^\n]*"
    r"|[][{}\n]",
    re.DOTALL,
)


def split_statements(text: str) -> list[str]:
    """Split valid TOML into lines, but keep a value that spans several in one piece."""
    statements, start, depth = [], 0, 0
    for token in _TOKEN.finditer(text):
        depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
        if token[0] == "\n" and depth == 0:
            statements.append(text[start : token.end()])
            start = token.end()
    return [*statements, text[start:]] if text[start:] else statements


def line_of(text: str, key: KeyPath) -> int:
    """The line on which `key` is set or, if it is missing, on which its table starts."""
    depth = _depth(text, key)
    return _first_line(text, lambda start: _depth(start, key) == depth)


def line_of_error(text: str) -> int:
    """The line of the first statement that the parser refuses."""

    def is_refused(start: str) -> bool:
        try:
            tomlkit.parse(start).unwrap()
        except TOMLKitError:
            return True
        return False

    return _first_line(text, is_refused)


def _first_line(text: str, holds: Callable[[str], bool]) -> int:
    """The line of the first statement with which the text so far satisfies `holds`."""
    parts = split_statements(text)
    index = bisect_left(range(len(parts)), True, key=lambda i: holds("".join(parts[: i + 1])))
    return "".join(parts[:index]).count("\n") + 1


def _depth(text: str, key: KeyPath) -> int:
    """How many parts of `key` exist."""
    values: Any = tomlkit.parse(text).unwrap()
    for depth, part in enumerate(key):
        try:
            values = values[part]
        except (LookupError, TypeError):
            return depth
    return len(key)
