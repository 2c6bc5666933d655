"""Reads still pictures.

It uses Pillow, which can tell a picture's size before decoding it, and prints no errors.
"""

import struct
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tokenize import TokenError
from typing import Any

import cv2
import numpy as np
import pillow_heif
from numpy.typing import NDArray
from PIL import Image, ImageFile, ImageOps, ImageSequence

from handtracker.cameras.sources.source import SourceInfo
from handtracker.errors import InputError
from handtracker.frames import Capture, DepthMap, Picture

MAX_PIXELS = 64_000_000
DEFAULT_FPS = 30.0
FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "PPM", "HEIF", "AVIF", "GIF")
PHOTO_STREAMS = (".mjpg", ".mjpeg")  # Pillow would read only their first frame
SENSOR_BITS = (8, 10, 12, 14, 16)

pillow_heif.register_heif_opener()


class Photo:
    """Gives a photo as a single frame."""

    def __init__(self, name: str) -> None:
        self._image: Picture | None = read_picture(Path(name))
        self.info = SourceInfo(name=name, live=False, fps=DEFAULT_FPS, frame_count=1)

    def read(self) -> Capture | None:
        image, self._image = self._image, None
        return None if image is None else Capture(0, 0.0, time.monotonic(), size_of(image), image)

    def close(self) -> None:
        self._image = None


class NoPhotoError(InputError):
    """The file is in no format that Pillow knows."""


def is_photo(path: Path) -> bool:
    """Return whether it is a still picture. Raise InputError for a GIF that is cut short."""
    with suppress(NoPhotoError), _opened(path) as photo:
        if photo.format != "GIF":
            return path.suffix.lower() not in PHOTO_STREAMS
        for frame in ImageSequence.Iterator(photo):  # FFmpeg would play it up to the cut
            frame.load()
    return False


def size_of(image: Picture | DepthMap) -> tuple[int, int]:
    return image.shape[1], image.shape[0]


def check_size(name: object, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise _too_large(name)


def read_picture(path: Path) -> Picture:
    """Return any photo as 8-bit BGR, the way up that its EXIF tag says."""
    with _opened(path) as photo:
        if _has_16_bit_colour(photo):  # Pillow would keep only the high bytes
            photo.load()  # Pillow raises on damage, where OpenCV would only print
            flags = cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH
            if (deep := cv2.imdecode(np.fromfile(path, np.uint8), flags)) is not None:
                return _top_bits(deep)
        ImageOps.exif_transpose(photo, in_place=True)
        if photo.mode.startswith("I"):  # 16-bit grey, which Pillow would clip, not scale
            return cv2.cvtColor(_top_bits(np.asarray(photo)), cv2.COLOR_GRAY2BGR)
        return cv2.cvtColor(np.asarray(photo.convert("RGB")), cv2.COLOR_RGB2BGR)


def read_depth(path: Path) -> NDArray[Any]:
    """Return the numbers in a depth picture or a .npy file, in the file's own unit."""
    if path.suffix.lower() == ".npy":
        return _read_array(path)
    with _opened(path) as photo:
        if not photo.mode.startswith(("I", "F")):
            raise InputError(f"{path} is not depth: save it as a 16-bit grey PNG, in mm.")
        return np.array(photo)


def _read_array(path: Path) -> NDArray[Any]:
    try:
        mapped = np.lib.format.open_memmap(path, mode="r")  # so its size is known before reading
    except (ValueError, EOFError, SyntaxError, TokenError) as error:
        raise InputError(f"{path} is damaged, or not an array: save it with numpy.save.") from error
    if mapped.size > MAX_PIXELS:
        raise _too_large(path)
    return np.array(mapped)


def _has_16_bit_colour(photo: ImageFile.ImageFile) -> bool:
    stored_as = str(photo.tile[0].args) if photo.tile else ""
    return photo.format in ("PNG", "TIFF") and photo.mode in ("RGB", "RGBA") and ";16" in stored_as


def _top_bits(pixels: NDArray[Any]) -> Picture:
    """Return the highest 8 bits in use. Cameras save their 10 or 12 at the low end of the 16."""
    used = int(pixels.max()).bit_length()
    bits = next((bits for bits in SENSOR_BITS if bits >= used), used)
    return (pixels >> (bits - 8)).astype(np.uint8)


@contextmanager
def _opened(path: Path) -> Iterator[ImageFile.ImageFile]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about odd EXIF tags, palettes and sizes
            with Image.open(path, formats=FORMATS) as photo:
                check_size(path, *photo.size)
                yield photo
    except InputError:
        raise
    except (PermissionError, FileNotFoundError) as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except Image.DecompressionBombError as error:
        raise _too_large(path) from error
    except Image.UnidentifiedImageError as error:
        raise NoPhotoError(f"{path} is damaged, or not a photo: save it as JPEG or PNG.") from error
    except (
        OSError,
        ValueError,
        IndexError,
        struct.error,
        SyntaxError,
        EOFError,
        RuntimeError,
    ) as error:
        raise InputError(f"{path} is truncated or damaged: copy it again.") from error


def _too_large(name: object) -> InputError:
    return InputError(f"{name} has more than {MAX_PIXELS // 10**6} megapixels: scale it down.")
