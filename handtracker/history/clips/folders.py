"""The paths of clips and of the window's recordings, and the marks that keep them.

A file is NAME.mcap or NAME.CAMERA.mcap, and NAME.keep marks all of that name.
"""

import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path


def clips_folder(journal: Path) -> Path:
    """Return the folder of the clips, which is beside the journal."""
    return journal.with_name(journal.stem.removesuffix(".journal") + ".clips")


def clip_path(folder: Path, name: str, camera: str) -> Path:
    return folder / (f"{name}.{camera}.mcap" if camera else f"{name}.mcap")


def clip_name(path: Path) -> str:
    """Return the name that the files of all cameras share."""
    return path.name.partition(".")[0]


def clip_marks(journal: Path, finished_for_s: float = 0) -> dict[str, bool]:
    """Return the name of each existing clip, and whether it is marked.

    Files that were written to within the last `finished_for_s` are left out.
    """
    marks = {}
    for path in clips_folder(journal).glob("*.mcap"):
        with suppress(FileNotFoundError):  # it has just expired
            if abs(time.time() - path.stat().st_mtime) >= finished_for_s:
                marks[clip_name(path)] = is_marked(path)
    return marks


def clip_files(journal: Path, name: str) -> dict[str, Path]:
    """Return the files of a clip by camera. The result is empty if it has been deleted."""
    found = sorted(clips_folder(journal).glob("*.mcap")) if name else []
    return {path.stem.partition(".")[2]: path for path in found if clip_name(path) == name}


def recordings_folder(config_path: Path) -> Path:
    return config_path.with_suffix(".recordings")


def new_recording_path(config_path: Path) -> Path:
    return recordings_folder(config_path) / f"{datetime.now():%Y-%m-%d_%H%M%S}.mcap"


def is_marked(path: Path) -> bool:
    return _mark_of(path).exists()


def mark(path: Path, keep: bool) -> None:
    """Exempt a clip or recording from the limits on age and size, or undo that."""
    if keep:
        _mark_of(path).touch()
    else:
        _mark_of(path).unlink(missing_ok=True)


def _mark_of(path: Path) -> Path:
    return path.with_name(f"{clip_name(path)}.keep")
