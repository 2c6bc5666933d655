"""Rewrites the manual's tables of config keys, causes and flags from the code.

python scripts/manual.py

A table stands between `<!-- table: NAME -->` and `<!-- end -->`. NAME is the function here that
yields its rows, followed by any arguments.
"""

import argparse
import ast
import importlib
import inspect
import json
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

from pydantic import BaseModel

from handtracker.cli.main import COMMANDS
from handtracker.cli.options import add_camera_arguments
from handtracker.config import models
from handtracker.safety.causes import Cause, Reason

PAGES = sorted((Path(__file__).parents[1] / "docs").glob("*.md"))
MARKED = re.compile(r"(<!-- table: (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)

Row = tuple[str, ...]


def keys(*names: str) -> Iterator[Row]:
    """Yield the table of the keys of these config classes."""
    yield "Key", "Default", "Meaning"
    tables: list[type[BaseModel]] = [getattr(models, name) for name in names]
    meanings = dict(pair for table in tables for pair in _docstrings(table))
    for key, field in {k: f for table in tables for k, f in table.model_fields.items()}.items():
        if field.is_required():
            default = "required"
        else:
            default = "" if field.default is None else f"`{json.dumps(field.default)}`"
        yield f"`{key}`", default, meanings.get(key, "")


def causes() -> Iterator[Row]:
    """Yield the table of causes, the most urgent first."""
    yield "Cause", "State", "Meaning", "What to do"
    for reason in Reason:
        cause = Cause(reason, "NAME" if reason.subject else "")
        effect = f"{reason.effect}, latched" if reason.latched else reason.effect
        yield f"`{cause}`", effect, cause.text, reason.cure


def commands() -> Iterator[Row]:
    """Yield the table of commands, each with the flags that are not camera flags."""
    yield "Command", "What it does", "Its own flags"
    shared = argparse.ArgumentParser()
    add_camera_arguments(shared)
    for name, summary in COMMANDS.items():
        parser = argparse.ArgumentParser()
        importlib.import_module(f"handtracker.cli.{name}").add_arguments(parser)
        own = [flag for flag in _flags(parser) if flag not in shared._option_string_actions]
        yield f"`{name}`", summary, " ".join(f"`{flag}`" for flag in dict.fromkeys(own))


def camera_flags() -> Iterator[Row]:
    """Yield the table of the flags that the commands which open a camera share."""
    yield "Flag", "Meaning"
    parser = argparse.ArgumentParser(add_help=False)
    add_camera_arguments(parser)
    for action in parser._actions:
        yield ", ".join(f"`{flag}`" for flag in action.option_strings), action.help or ""


def _docstrings(table: type[BaseModel]) -> Iterator[tuple[str, str]]:
    """Yield each key of a config class, with the docstring that stands under it."""
    for cls in table.__mro__[: table.__mro__.index(BaseModel)]:
        for key, text in pairwise(ast.iter_child_nodes(ast.parse(inspect.getsource(cls)).body[0])):
            if isinstance(key, ast.AnnAssign) and isinstance(text, ast.Expr):
                yield ast.unparse(key.target), " ".join(ast.literal_eval(text.value).split())


def _flags(parser: argparse.ArgumentParser) -> Iterator[str]:
    for action in parser._actions:
        yield from action.option_strings[-1:]
        if isinstance(action, argparse._SubParsersAction):
            yield from (flag for each in action.choices.values() for flag in _flags(each))


def _markdown(rows: Iterable[Row]) -> str:
    head, *body = rows
    rule = "|---" * len(head) + "|\n"
    first, *others = (f"| {' | '.join(row)} |\n" for row in (head, *body))
    return first + rule + "".join(others)


def current(text: str) -> str:
    """Return the page's text, with each table written afresh from the code."""

    def fill(marked: re.Match[str]) -> str:
        name, *arguments = marked[2].split()
        return marked[1] + _markdown(globals()[name](*arguments)) + marked[3]

    return MARKED.sub(fill, text)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(current(page.read_text("utf-8")), "utf-8", newline="\n")
