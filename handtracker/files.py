"""Writes files so that a crash cannot damage them, and keeps formulas out of spreadsheets."""

import os
import re
import shutil
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

_FORMULA_STARTS = ("=", "+", "-", "@")
_DRAFT = re.compile(r"\.handtracker-(\d{1,9})-.+\.tmp")
_OLDEST_DRAFT_S = 86_400  # by then, its process id may be that of another program


def write_atomically(path: Path, data: bytes) -> None:
    """Write a file so that a crash or a full disk leaves the old one whole."""
    with replacing(path) as draft:
        draft.write_bytes(data)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path, whose file replaces `path` unless the block raises.

    Drafts that killed processes left in that folder are deleted first.
    """
    path = path.resolve()  # through a link, so that the link stays
    _delete_abandoned_drafts(path)
    draft = path.with_name(f".handtracker-{os.getpid()}-{path.name}.tmp")
    try:
        with draft.open("wb") as file:
            if path.exists():
                # Set the permissions before writing the data, which may hold a password.
                draft.chmod(path.stat().st_mode | stat.S_IWUSR)
            yield draft
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def spreadsheet_text(value: Any) -> Any:
    """Keep a spreadsheet from running a cell as a formula."""
    if isinstance(value, str) and (
        value.lstrip().startswith(_FORMULA_STARTS) or value.startswith(("\t", "\r"))
    ):
        return f"'{value}"
    return value


def _delete_abandoned_drafts(path: Path) -> None:
    # Release 0.2.0 named its drafts as other programs may, so only those of this file are ours.
    older_draft = re.compile(rf"\.{re.escape(path.name)}\.(\d{{1,9}})\.tmp")
    for draft in path.parent.glob(".*.tmp"):
        if match := _DRAFT.fullmatch(draft.name) or older_draft.fullmatch(draft.name):
            with suppress(OSError):  # another process was quicker, or it is another user's
                is_old = time.time() - draft.stat().st_mtime > _OLDEST_DRAFT_S
                if is_old or not psutil.pid_exists(int(match[1])):
                    draft.unlink()
