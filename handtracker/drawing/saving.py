"""Saves annotated pictures as a video or a photo."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import cv2

from handtracker.cameras.sources.names import is_same_file
from handtracker.cameras.sources.photo import size_of
from handtracker.errors import HandTrackerError, InputError
from handtracker.frames import Picture

# By suffix, FFmpeg's names for the container and the codec. Browsers play VP9, but neither a
# .mov nor an .avi file.
VIDEO_FORMATS = {
    ".mp4": ("mp4", "libvpx-vp9"),
    ".webm": ("webm", "libvpx-vp9"),
    ".mkv": ("matroska", "libvpx-vp9"),
    ".mov": ("mov", "mpeg4"),
    ".avi": ("avi", "mpeg4"),
}
# OpenCV's writer cannot pass these on, and without them VP9 is about 80 times slower.
CODEC_OPTIONS = {
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8", "crf": "24", "b": "0"},
    "mpeg4": {"qmin": "2", "qmax": "3"},
}
BT_601 = 6  # the colours that FFmpeg converts to; unless told, a browser guesses others for HD
PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")
MAX_HOLD_S = 60  # a longer gap is cut short
SNAPSHOT = Path("snapshot.jpg")


class VideoWriter:
    """Encodes pictures at a steady rate, in the format that `suffix` stands for."""

    def __init__(self, path: Path, suffix: str, fps: float, size_px: tuple[int, int]) -> None:
        import av  # it is large, and most runs save no video

        self._path, self._frame_of = path, av.VideoFrame.from_ndarray
        container, codec = VIDEO_FORMATS[suffix]
        self._container = av.open(f"file:{path}", "w", format=container)
        rate = Fraction(round(fps * 100), 100)
        stream = self._container.add_stream(codec, rate, CODEC_OPTIONS[codec])
        assert isinstance(stream, av.VideoStream)
        self._stream = stream
        self._stream.width, self._stream.height = size_px
        self._stream.codec_context.colorspace = BT_601
        self._stream.codec_context.gop_size = max(round(2 * fps), 1)  # so that seeking is quick
        try:
            self._container.start_encoding()
        except OSError as error:
            raise InputError(
                f"Cannot save {path} ({error.strerror}): choose a place that you may write to."
            ) from error

    def write(self, picture: Picture) -> None:
        """Add a picture. One of another size is scaled to the video's."""
        with self._reporting_a_full_disk():
            self._container.mux(self._stream.encode(self._frame_of(picture, format="bgr24")))

    def close(self) -> None:
        with self._reporting_a_full_disk(), self._container:
            self._container.mux(self._stream.encode(None))

    @contextmanager
    def _reporting_a_full_disk(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            message = f"{self._path} was not saved whole ({error.strerror}): make room on the disk."
            raise HandTrackerError(message) from error


class PictureFile:
    """A video of all the pictures written or, by the path's suffix, a photo of the last."""

    def __init__(self, path: str | os.PathLike[str], source: str) -> None:
        self.path = Path(path)
        self._suffix = self.path.suffix.lower()
        self._video: VideoWriter | None = None
        self._last: Picture | None = None
        # The last picture, and when the next is due.
        self._held: tuple[Picture, float] | None = None
        if self._suffix not in (suffixes := (*VIDEO_FORMATS, *PHOTO_SUFFIXES)):
            raise InputError(f"Cannot save {path}: end its name with one of {' '.join(suffixes)}")
        if not self.path.parent.is_dir():
            raise InputError(f"Cannot save {path}: make its folder first.")
        if is_same_file(source, self.path):
            raise InputError(f"{path} is also the input: save under another name.")

    def write(self, picture: Picture, fps: float, time_s: float | None = None) -> None:
        """Add a picture. With `time_s`, skipped frames are filled in to keep the true speed."""
        if self._suffix in PHOTO_SUFFIXES:
            self._last = picture
            return
        if self._video is None:
            self._video = VideoWriter(self.path, self._suffix, fps, size_of(picture))
        elif time_s is not None and self._held:
            held, due_s = self._held
            skipped = max(round((time_s - due_s) * fps), 0)
            for _ in range(min(skipped, round(MAX_HOLD_S * fps))):
                self._video.write(held)
            time_s = due_s + skipped / fps
        self._video.write(picture)
        self._held = None if time_s is None else (picture, time_s + 1 / fps)

    def close(self) -> None:
        video, last, self._video, self._last = self._video, self._last, None, None
        if last is not None:
            save_photo(self.path, last)
        if video is not None:
            video.close()


def save_photo(path: Path, picture: Picture) -> None:
    # cv2.imwrite cannot take a Chinese path on Windows.
    path.write_bytes(cv2.imencode(path.suffix.lower(), picture)[1].tobytes())
