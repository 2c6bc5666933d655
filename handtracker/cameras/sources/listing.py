"""Turns a folder or a pattern such as *.jpg into the sources that it stands for."""

import glob
from collections.abc import Iterator
from pathlib import Path

from handtracker.cameras.sources.names import is_file
from handtracker.cameras.sources.rgbd import is_rgbd_folder, name_order
from handtracker.errors import InputError

MEDIA_SUFFIXES = {
    *(".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm"),
    *(".heic", ".heif", ".avif", ".gif", ".mp4", ".m4v", ".mov", ".mkv", ".avi", ".webm"),
    *(".mpg", ".mpeg", ".mts", ".wmv", ".3gp", ".mjpg", ".mjpeg", ".mcap"),
}


def list_sources(name: str, leave_out: Path | None = None) -> list[str]:
    """Return the sources in a folder or matching a pattern. Any other name stands for itself.

    Patterns are expanded here because Windows shells do not. `leave_out` is where the results
    go, so that a second run does not track the pictures that the first one drew.
    """
    path = Path(name)
    if not name or not is_file(name) or "://" in name:
        return [name]
    if path.is_dir():
        paths = [path]
    elif not path.exists() and glob.escape(name) != name:
        matches = glob.glob(name, recursive=True)  # noqa: PTH207 (Path takes no absolute pattern)
        paths = [Path(match) for match in sorted(matches, key=name_order)]
    else:
        return [name]
    found = dict.fromkeys(source for each in paths for source in _sources_in(each, leave_out))
    if not found:
        raise InputError(f"{name} has no photos, clips or recordings: check the path.")
    return [name if source == path else str(source) for source in found]


def _sources_in(path: Path, leave_out: Path | None) -> Iterator[Path]:
    if leave_out and path.resolve() == leave_out.resolve():
        return
    if not path.is_dir():
        if path.suffix.lower() in MEDIA_SUFFIXES:
            yield path
    elif is_rgbd_folder(path):
        yield path
    else:
        for child in sorted(path.iterdir(), key=lambda child: name_order(child.name)):
            may_loop = child.is_symlink() and child.is_dir()
            if not (child.name.startswith(".") or may_loop):
                yield from _sources_in(child, leave_out)
