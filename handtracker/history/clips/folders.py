"""Where clips and the window's recordings lie, and which of them go for age or room.

A file is NAME.mcap or NAME.CAMERA.mcap, and NAME.keep marks all of that name. One is deleted only
if its own heading gives the folder and name that it has: not one that was copied in or renamed.
"""

import logging
import re
import shutil
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing, suppress
from datetime import datetime
from functools import lru_cache
from pathlib import Path

from handtracker.cameras.sources.recording import Recorder
from handtracker.cameras.sources.recording.container import DAMAGE, Reader
from handtracker.config import Config
from handtracker.config.recipes import recipe_path, recipes_of
from handtracker.history.journal import journal_path

log = logging.getLogger(__name__)

DAY_S = 86_400
ROOM_FOR_A_CLIP_BYTES = 500_000_000
REHEARSAL = "_rehearsal"  # ends the name of a clip from a simulation or a replay
_RECORDING_NAME = re.compile(r"\d{4}-\d\d-\d\d_\d{6}")


def clips_folder(journal: Path) -> Path:
    """Beside the journal, whose events name them."""
    return journal.with_name(journal.stem.removesuffix(".journal") + ".clips")


def clip_path(folder: Path, name: str, camera: str) -> Path:
    return folder / ".".join(filter(None, (name, camera, "mcap")))


def clip_marks(journal: Path) -> dict[str, bool]:
    """For the name of each clip that is still there, whether it is marked."""
    return {_name(path): is_marked(path) for path in clips_folder(journal).glob("*.mcap")}


def clip_files(journal: Path, name: str) -> dict[str, Path]:
    """Of an event's `clip`, by camera. Empty if it has none, or none any more."""
    found = sorted(clips_folder(journal).glob("*.mcap")) if name else []
    return {path.stem.partition(".")[2]: path for path in found if _name(path) == name}


def recordings_folder(config_path: Path) -> Path:
    return config_path.with_suffix(".recordings")


def new_recording_path(config_path: Path) -> Path:
    return recordings_folder(config_path) / f"{datetime.now():%Y-%m-%d_%H%M%S}.mcap"


def new_recorder(
    config_path: Path, config: Config, path: Path, fps: float, camera: str
) -> Recorder:
    """The limits hold for a `new_recording_path`, and not for a path of the caller's choice."""
    if path.parent != recordings_folder(config_path) or not _RECORDING_NAME.fullmatch(_name(path)):
        return Recorder(path, fps, camera=camera)
    share_bytes = config.journal.recordings_mb * 1e6 / len(config.camera_names)
    return Recorder(path, fps, camera=camera, expires_as=expiry_name(path), max_bytes=share_bytes)


def expiry_name(path: Path) -> str:
    return f"{path.parent.name}/{path.name}"


def expires(path: Path) -> bool:
    """Whether the limits hold for this file, unless it is marked."""
    if path.is_symlink() or not path.is_file():
        return False
    return _stated_name(path, path.stat().st_mtime_ns) == expiry_name(path)


def is_marked(path: Path) -> bool:
    return _mark_of(path).exists()


def mark(path: Path, keep: bool) -> None:
    if keep:
        _mark_of(path).touch()
    else:
        _mark_of(path).unlink(missing_ok=True)


def enforce_limits(config_path: Path, config: Config, in_use: Iterable[Path] = ()) -> None:
    limits, busy = config.journal, set(map(_mark_of, in_use))
    clips = clips_folder(journal_path(config_path, config))
    _trim([clips], limits.clip_days, limits.clips_mb, busy)
    configs = [recipe_path(config_path, name) for name in (None, *recipes_of(config_path))]
    _trim(map(recordings_folder, configs), limits.recording_days, limits.recordings_mb, busy)


def make_room(new: Path, in_use: Iterable[Path]) -> None:
    """For a new clip, which on a full disk must not be lost to keep old ones."""
    busy = set(map(_mark_of, (new, *in_use)))
    for _, paths in reversed(_expiring([new.parent])):
        outranks = _is_real(paths[0]) > _is_real(new)
        if outranks or shutil.disk_usage(new.parent).free >= ROOM_FOR_A_CLIP_BYTES:
            return
        _delete(paths, "room", busy)


def _trim(folders: Iterable[Path], days: float, max_mb: float, busy: set[Path]) -> None:
    """Marked files do not count, or they would crowd out every new one. The newest has room."""
    total_bytes = 0
    for rank, (written_s, paths) in enumerate(_expiring(folders)):
        total_bytes += sum(path.stat().st_size for path in paths)
        if time.time() - written_s > days * DAY_S:
            _delete(paths, "age", busy)
        elif rank and total_bytes > max_mb * 1e6:
            _delete(paths, "room", busy)


def _expiring(folders: Iterable[Path]) -> list[tuple[float, list[Path]]]:
    """When each was written, and the files of its cameras. Real ones first, newest first."""
    groups: dict[Path, list[Path]] = defaultdict(list)
    for path in (path for folder in folders for path in folder.glob("*.mcap")):
        with suppress(OSError):
            if not is_marked(path) and expires(path):
                groups[_mark_of(path)].append(path)
    dated = ((max(path.stat().st_mtime for path in paths), paths) for paths in groups.values())
    return sorted(dated, key=lambda each: (_is_real(each[1][0]), each[0]), reverse=True)


def _is_real(path: Path) -> bool:
    return not _name(path).endswith(REHEARSAL)


def _delete(paths: list[Path], why: str, busy: set[Path]) -> None:
    for path in paths:
        if _mark_of(path) not in busy and not is_marked(path):  # as it may be by now
            with suppress(PermissionError):  # on Windows, while somebody plays it
                path.unlink()
                log.info("Deleted %s, for its %s.", path, why)


def _name(path: Path) -> str:
    return path.name.partition(".")[0]


def _mark_of(path: Path) -> Path:
    return path.with_name(f"{_name(path)}.keep")


@lru_cache(10_000)
def _stated_name(path: Path, _written_ns: int) -> str:
    with closing(Reader(path)) as reader:
        with suppress(*DAMAGE):
            next(reader.entries(), None)
        return (reader.metadata or {}).get("expires_as", "")
