"""Tells from a file's own bytes whether it is a clip at all, and whether it is whole."""

from pathlib import Path
from typing import BinaryIO

MP4_FIRST_BOXES = (b"ftyp", b"moov", b"mdat", b"wide", b"free")
MP4_VITAL_BOXES = (b"moov", b"moof", b"mdat")
STILL_BRANDS = (b"heic", b"heix", b"mif1", b"avif")  # FFmpeg may decode just one of their tiles
MATROSKA_MAGIC = b"\x1a\x45\xdf\xa3"
MCAP_MAGIC = b"\x89MCAP0\r\n"
GIF_TRAILER = b"\0;"
MAX_BOXES = 100_000
# Matroska, GIF, MPEG and raw H.264 or H.265, Flash, Ogg, Windows Media, raw YUV.
CLIP_MAGICS = (
    *(MATROSKA_MAGIC, b"GIF8", b"\0\0\1", b"\0\0\0\1"),
    *(b"FLV\1", b"OggS", b"\x30\x26\xb2\x75", b"YUV4MPEG"),
)
CLIP_SUFFIXES = (".ts", ".mts", ".m2ts", ".mjpg", ".mjpeg")  # these have no signature of their own


def is_clip(path: Path, head: bytes) -> bool:
    """FFmpeg opens anything: it films a text file, or follows it as a playlist."""
    return (
        head.startswith(CLIP_MAGICS)
        or (head[4:8] in MP4_FIRST_BOXES and head[8:12] not in STILL_BRANDS)
        or head[8:12] == b"AVI "
        or (path.suffix.lower() in CLIP_SUFFIXES and b"\0" in head)
    )


def is_truncated(path: Path) -> bool:
    """FFmpeg takes a cut for the end, and its frame count is often only an estimate."""
    size = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(8)
        if head[4:] in MP4_FIRST_BOXES:
            return _mp4_is_truncated(file, size)
        if head.startswith(MATROSKA_MAGIC):
            return _matroska_end(file) > size
        if head.startswith(b"RIFF"):
            length = int.from_bytes(head[4:], "little")
            return length != 0xFFFFFFFF and 8 + length > size  # all ones: written to a pipe
        if head.startswith(b"GIF8"):
            file.seek(max(size - 256, 0))
            return not file.read().rstrip(b"\0\r\n").endswith(GIF_TRAILER)
    return False


def _mp4_is_truncated(file: BinaryIO, size: int) -> bool:
    start = 0
    for _ in range(MAX_BOXES):
        file.seek(start)
        box = file.read(16)
        length = int.from_bytes(box[:4], "big")
        if length == 1:
            length = int.from_bytes(box[8:], "big")
        if length < 8:  # the end of the file, or a box that runs up to it
            break
        start += length
        if start > size:
            return box[4:8] in MP4_VITAL_BOXES  # some phones append data of their own
    return False


def _matroska_end(file: BinaryIO) -> int:
    """Where the second element, which holds all the frames, ends."""
    end = 0
    for _ in range(2):
        file.seek(end + 4)
        field = file.read(8).ljust(8, b"\0")
        width = min(9 - field[0].bit_length(), 8)
        unknown = (1 << 7 * width) - 1
        length = int.from_bytes(field[:width], "big") & unknown
        end += 4 + width + (0 if length == unknown else length)
    return end
