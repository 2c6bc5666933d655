"""Saves annotated pictures as a clip or a photo."""

import os
from pathlib import Path

import cv2

from handtracker.cameras.sources.clip import Clip
from handtracker.cameras.sources.names import is_same_file
from handtracker.cameras.sources.opencv import name_for_opencv, silence_opencv
from handtracker.cameras.sources.photo import size_of
from handtracker.errors import HandTrackerError, InputError
from handtracker.frames import Picture

CODECS = {".mp4": "mp4v", ".mov": "mp4v", ".mkv": "mp4v", ".avi": "MJPG"}
PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")
MAX_HOLD_S = 60  # a longer gap is cut short
SNAPSHOT = Path("snapshot.jpg")


class PictureFile:
    """A clip of all the pictures written or, by the path's suffix, a photo of the last."""

    def __init__(self, path: str | os.PathLike[str], source: str) -> None:
        self.path = Path(path)
        self._codec = CODECS.get(self.path.suffix.lower())
        self._clip: cv2.VideoWriter | None = None
        self._last: Picture | None = None
        self._held: tuple[Picture, float] | None = None  # and when the next picture is due
        self._size_px = (0, 0)
        if not self._codec and self.path.suffix.lower() not in PHOTO_SUFFIXES:
            suffixes = " ".join((*CODECS, *PHOTO_SUFFIXES))
            raise InputError(f"Cannot save {path}: end its name with one of {suffixes}")
        if not self.path.parent.is_dir():
            raise InputError(f"Cannot save {path}: make its folder first.")
        if is_same_file(source, self.path):
            raise InputError(f"{path} is also the input: save under another name.")

    def write(self, picture: Picture, fps: float, time_s: float | None = None) -> None:
        """With `time_s`, the last picture stands in for skipped ones, to keep the true speed."""
        if self._codec is None:
            self._last = picture
            return
        if self._clip is None:
            self._size_px = size_of(picture)
            self._clip = self._open_clip(self._codec, fps)
        elif time_s is not None and self._held:
            held, due_s = self._held
            skipped = max(round((time_s - due_s) * fps), 0)
            for _ in range(min(skipped, round(MAX_HOLD_S * fps))):
                self._clip.write(held)
            time_s = due_s + skipped / fps
        if size_of(picture) != self._size_px:  # OpenCV would skip it without a word
            picture = cv2.resize(picture, self._size_px)
        self._clip.write(picture)
        self._held = None if time_s is None else (picture, time_s + 1 / fps)

    def close(self) -> None:
        clip, last, self._clip, self._last = self._clip, self._last, None, None
        if last is not None:
            save_photo(self.path, last)
        if clip is not None:
            clip.release()
            try:
                Clip(str(self.path)).close()  # OpenCV does not report a failed write either
            except InputError as error:
                message = f"{self.path} was not saved whole: make room on the disk."
                raise HandTrackerError(message) from error

    def _open_clip(self, codec: str, fps: float) -> cv2.VideoWriter:
        silence_opencv()
        fourcc = cv2.VideoWriter.fourcc(*codec)
        name = name_for_opencv(self.path)
        clip = cv2.VideoWriter(name, cv2.CAP_FFMPEG, fourcc, round(fps, 2), self._size_px)
        if not clip.isOpened():
            raise InputError(f"Cannot save {self.path}: choose a place that you may write to.")
        return clip


def save_photo(path: Path, picture: Picture) -> None:
    # cv2.imwrite cannot take a Chinese path on Windows.
    path.write_bytes(cv2.imencode(path.suffix.lower(), picture)[1].tobytes())
