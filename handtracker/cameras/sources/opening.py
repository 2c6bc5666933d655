"""Opens a webcam, a file or a folder as a source, by what it contains."""

import os
import re
from pathlib import Path

from handtracker.cameras.sources.names import WEBCAM
from handtracker.cameras.sources.photo import Photo, is_photo
from handtracker.cameras.sources.source import Source
from handtracker.cameras.sources.video import Clip, Webcam
from handtracker.errors import InputError
from handtracker.wording import Wording

URL = re.compile(r"[a-z][a-z0-9+.-]+://", re.IGNORECASE)


def open_source(name: str | int | os.PathLike[str]) -> Source:
    """Open a webcam by its number, or a photo, clip, recording or RGB-D folder by its path."""
    text = str(name) if isinstance(name, int) else os.fspath(name)
    if webcam := WEBCAM.fullmatch(text):
        return Webcam(int(webcam[1]))
    if URL.match(text):
        raise InputError("The source is a URL, and none is opened: save it as a file first.")
    if not text:
        raise InputError("The source's name is empty: give a file, a folder or a webcam number.")
    try:
        return _open_path(text)
    except OSError as error:
        raise InputError(f"Cannot read {text}: {error.strerror}. Check the path.") from error


def _open_path(name: str) -> Source:
    # These libraries are imported late: they would slow down every restart of a camera.
    from mcap.writer import MCAP0_MAGIC

    path = Path(name)
    if path.is_dir():
        from handtracker.cameras.sources.rgbd import RgbdFolder

        return RgbdFolder(name)
    if not path.exists():
        raise InputError(Wording("{name} does not exist: check the path.", name=name))
    if not path.is_file():
        raise InputError(f"{name} is not an ordinary file: give a photo, clip or recording.")
    with path.open("rb") as file:
        head = file.read(len(MCAP0_MAGIC))
    if not head:
        raise InputError(f"{name} is empty: copy or record it again.")
    if head == MCAP0_MAGIC:
        from handtracker.cameras.sources.recording import Replay

        return Replay(name)
    if path.suffix.lower() == ".mcap":
        raise InputError(
            Wording("{name} is damaged or not a recording: copy or record it again.", name=name)
        )
    return Photo(name) if is_photo(path) else Clip(name)
