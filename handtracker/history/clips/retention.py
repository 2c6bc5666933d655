"""Deletes old clips and recordings, but only those that the monitor itself wrote.

Nothing in a file could show that, as a copy has the same content, and another station may have
the same names. So each file that we write is registered outside its folder: press.clips/A.mcap has
the entry .press.clips.own/A.mcap, which holds its priority.
"""

import logging
import re
import shutil
import time
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from enum import IntEnum
from functools import partial
from pathlib import Path
from typing import NamedTuple

from handtracker.cameras.sources.recording import Recorder
from handtracker.config import Config
from handtracker.config.recipes import recipe_path, recipes_of
from handtracker.history.clips.folders import clip_name, clips_folder, is_marked, recordings_folder
from handtracker.history.journal import iter_events, journal_path

log = logging.getLogger(__name__)

DAY_S = 86_400
ROOM_FOR_A_CLIP_BYTES = 500_000_000
_RECORDING_NAME = re.compile(r"\d{4}-\d\d-\d\d_\d{6}")


class Priority(IntEnum):
    """How much a file is worth keeping. None is deleted to make room for a lower priority."""

    REHEARSAL = 0
    """A clip from a simulation or a replay."""
    ORDINARY = 1
    """The clip of a fault, or a recording."""
    INTRUSION = 2

    @classmethod
    def of_clip(cls, state: str, real: bool) -> "Priority":
        if not real:
            return cls.REHEARSAL
        return cls.INTRUSION if state == "stop" else cls.ORDINARY


class _Group(NamedTuple):
    """The files of one clip or recording: one for each camera."""

    priority: Priority
    written_s: float
    paths: list[Path]


def register(path: Path, priority: Priority = Priority.ORDINARY) -> None:
    """Note that we wrote this file, so that the limits on age and size apply to it."""
    entry = _entry_of(path)
    entry.parent.mkdir(exist_ok=True)
    entry.write_text(priority.name)


def expires(path: Path) -> bool:
    """Say whether the limits on age and size apply to this file, unless it is marked."""
    return path.is_file() and not path.is_symlink() and _entry_of(path).is_file()


def new_recorder(
    config_path: Path, config: Config, path: Path, fps: float, camera: str
) -> Recorder:
    """Start a recording. The limits apply to it only if its path is a `new_recording_path`."""
    in_folder = path.parent == recordings_folder(config_path)
    if not (in_folder and _RECORDING_NAME.fullmatch(clip_name(path))):
        return Recorder(path, fps, camera=camera)
    share_bytes = config.journal.recordings_mb * 1e6 / len(config.camera_names)
    on_open = partial(register, path)
    return Recorder(path, fps, camera=camera, on_open=on_open, max_bytes=share_bytes)


def enforce_limits(config_path: Path, config: Config, in_use: Collection[Path] = ()) -> None:
    """Delete what is older or larger than the config's `[journal]` allows."""
    limits, journal = config.journal, journal_path(config_path, config)
    _register_older_clips(journal)
    _trim([clips_folder(journal)], limits.clip_days, limits.clips_mb, in_use)
    configs = [recipe_path(config_path, name) for name in (None, *recipes_of(config_path))]
    _trim(map(recordings_folder, configs), limits.recording_days, limits.recordings_mb, in_use)


def make_room(new: Path, priority: Priority, in_use: Collection[Path]) -> None:
    """Delete old clips until the disk has room for a new one."""
    for group in reversed(_expiring([new.parent])):
        if group.priority > priority or shutil.disk_usage(new.parent).free >= ROOM_FOR_A_CLIP_BYTES:
            return
        _delete(group, "room", [new, *in_use])


def _register_older_clips(journal: Path) -> None:
    """Register the clips that the journal's events name. Release 0.2.0 kept no register."""
    folder = clips_folder(journal)
    if _register_of(folder).exists() or not folder.is_dir():
        return
    priorities: dict[str, Priority] = defaultdict(lambda: Priority.REHEARSAL)
    for event in iter_events(journal, kinds=["state", "camera"]):
        priority = Priority.of_clip(event.state, real=not (event.simulated or event.replay))
        priorities[event.clip] = max(priorities[event.clip], priority)
    _register_of(folder).mkdir(exist_ok=True)
    for path in folder.glob("?*.mcap"):
        if clip_name(path) in priorities:
            register(path, priorities[clip_name(path)])


def _trim(folders: Iterable[Path], days: float, max_mb: float, in_use: Collection[Path]) -> None:
    """Delete the files that exceed the limit on age or on size.

    Marked files do not count. The limit on size never deletes the last clip.
    """
    total_bytes = 0
    for group in _expiring(folders):
        if time.time() - group.written_s > days * DAY_S:
            _delete(group, "age", in_use)
            continue
        is_first = total_bytes == 0
        total_bytes += sum(path.stat().st_size for path in group.paths)
        if total_bytes > max_mb * 1e6 and not is_first:
            _delete(group, "room", in_use)


def _expiring(folders: Iterable[Path]) -> list[_Group]:
    """List our unmarked files, the highest priority first, and within one the newest first."""
    by_name: dict[tuple[Path, str], list[Path]] = defaultdict(list)
    for folder in folders:
        for entry in _register_of(folder).glob("*.mcap"):
            path = folder / entry.name
            if not path.exists():
                entry.unlink(missing_ok=True)  # if the user brings it back, it is theirs
            elif expires(path) and not is_marked(path):
                by_name[folder, clip_name(path)].append(path)
    groups = [
        _Group(max(map(_priority_of, paths)), max(path.stat().st_mtime for path in paths), paths)
        for paths in by_name.values()
    ]
    return sorted(groups, reverse=True)


def _delete(group: _Group, why: str, in_use: Collection[Path]) -> None:
    if clip_name(group.paths[0]) in map(clip_name, in_use):
        return
    for path in group.paths:
        if not is_marked(path):  # the user may have marked it meanwhile
            with suppress(PermissionError):  # on Windows, while somebody plays it
                path.unlink()
                _entry_of(path).unlink(missing_ok=True)
                log.info("Deleted %s, for its %s.", path, why)


def _priority_of(path: Path) -> Priority:
    """Return a file's priority. An entry that a power cut left empty counts as the highest."""
    return Priority.__members__.get(_entry_of(path).read_text("latin-1"), Priority.INTRUSION)


def _register_of(folder: Path) -> Path:
    return folder.with_name(f".{folder.name}.own")


def _entry_of(path: Path) -> Path:
    return _register_of(path.parent) / path.name
