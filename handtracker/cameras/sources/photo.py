"""Still pictures. Pillow reads them: it tells a size before decoding, and keeps stderr clean."""

import struct
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
from PIL import Image, ImageOps, ImageSequence

from handtracker.cameras.sources.source import SourceInfo
from handtracker.errors import InputError
from handtracker.frames import Capture, DepthMap, Picture

MAX_PIXELS = 64_000_000
DEFAULT_FPS = 30.0
FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "PPM", "HEIF", "AVIF", "GIF")
PHOTO_STREAMS = (".mjpg", ".mjpeg")  # Pillow would take their first frame for all
SENSOR_BITS = (8, 10, 12, 14, 16)

pillow_heif.register_heif_opener()


class Photo:
    """A source of one frame."""

    def __init__(self, name: str) -> None:
        self._image: Picture | None = read_picture(Path(name))
        self.info = SourceInfo(name=name, live=False, fps=DEFAULT_FPS, frame_count=1)

    def read(self) -> Capture | None:
        image, self._image = self._image, None
        return None if image is None else Capture(0, 0.0, time.monotonic(), size_of(image), image)

    def close(self) -> None:
        self._image = None


class NoPhotoError(InputError):
    """Pillow knows no such file."""


def is_photo(path: Path) -> bool:
    """Whether it is a still picture. Raises InputError for a GIF that is cut short."""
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
    """Any photo as 8-bit BGR, the way up that its EXIF tag says."""
    with _opened(path) as photo:
        ImageOps.exif_transpose(photo, in_place=True)
        if photo.mode.startswith("I"):  # 16-bit grey, which Pillow would clip, not scale
            return cv2.cvtColor(_top_bits(np.asarray(photo)), cv2.COLOR_GRAY2BGR)
        return cv2.cvtColor(np.asarray(photo.convert("RGB")), cv2.COLOR_RGB2BGR)


def read_depth(path: Path) -> DepthMap:
    with _opened(path) as photo:
        if not photo.mode.startswith("I"):
            raise InputError(f"{path} is not depth: save it as a 16-bit grey PNG, in mm.")
        return np.array(photo, np.uint16)


def _top_bits(grey: DepthMap) -> Picture:
    """Infrared cameras save their 10 or 12 bits at the low end of the 16."""
    used = int(grey.max()).bit_length()
    bits = next((bits for bits in SENSOR_BITS if bits >= used), used)
    return (grey >> (bits - 8)).astype(np.uint8)


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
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
