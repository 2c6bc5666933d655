"""Compresses a picture without loss, as a list of planes.

An OAK sends YUV 4:2:0, half the bytes of the BGR that is made of it. Such a picture is stored as
its Y, U and V again, with a fourth plane for the few values that they do not give back. Any other
is stored as B - G, G and R - G. All sums wrap around at 256.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import cv2
import numpy as np
import zstandard
from numpy.typing import NDArray

from handtracker.frames import Picture

Plane = NDArray[Any]

STRIP_ROWS = 32  # converted at a time, to stay in the processor's cache
SAMPLE_EVERY = 16
MAX_AMENDED_SHARE = 0.1
AS_IT_IS, ACROSS, ACROSS_AND_DOWN = range(3)  # a plane's first byte: which differences it stores

# Repeats in sensor noise are chance, and cost more than they save, so hardly search for any.
_FOR_NOISE = zstandard.ZstdCompressionParameters.from_level(1, min_match=7, hash_log=6)
# BT.601 in 20-bit fixed point, as OpenCV has it. Its own result may differ between processors.
_LUMA = (np.maximum(np.arange(256) - 16, 0) * 1220542 + (1 << 19)).astype(np.int32)
_CHROMA = ((2116026, 0), (-409993, -852492), (0, 1673527))


def pack(picture: Picture) -> list[bytes]:
    if _came_from_yuv(picture):
        planes = _to_yuv(picture)
        return [*map(_pack_plane, planes), _compress(AS_IT_IS, picture - _from_yuv(*planes))]
    blue, green, red = cv2.split(picture)
    return [_pack_plane(plane) for plane in (blue - green, green, red - green)]


def unpack(planes: Sequence[bytes], size_px: tuple[int, int]) -> Picture:
    width, height = size_px
    if len(planes) == 3:
        blue, green, red = (_unpack_plane(plane, (height, width)) for plane in planes)
        return cv2.merge((blue + green, green, red + green))
    half = height // 2, width // 2
    shapes = (height, width), half, half, (height, width, 3)
    y, u, v, amends = (_unpack_plane(*each) for each in zip(planes, shapes, strict=True))
    return _from_yuv(y, u, v) + amends


def _came_from_yuv(picture: Picture) -> bool:
    """Guess from a few rows whether the picture was YUV. A wrong guess only costs size."""
    height, width = picture.shape[:2]
    if height % 2 or width % 2:
        return False
    sample = picture.reshape(-1, 2, width, 3)[::SAMPLE_EVERY].reshape(-1, width, 3)
    return bool(np.mean(_from_yuv(*_to_yuv(sample)) != sample) < MAX_AMENDED_SHARE)


def _to_yuv(picture: Picture) -> tuple[Plane, Plane, Plane]:
    height, width = picture.shape[:2]
    planes = cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420)
    u, v = planes[height:].reshape(2, height // 2, width // 2)
    return planes[:height], u, v


def _from_yuv(y: Plane, u: Plane, v: Plane) -> Picture:
    channels = np.empty((3, len(u), 2, y.shape[1]), np.uint8)
    for top in range(0, len(u), STRIP_ROWS):
        rows = slice(top, top + STRIP_ROWS)
        luma = cv2.LUT(y[2 * top : 2 * rows.stop], _LUMA).reshape(-1, 2, y.shape[1])
        blue, red = (plane[rows].repeat(2, axis=1).astype(np.int32) - 128 for plane in (u, v))
        for channel, (of_blue, of_red) in zip(channels, _CHROMA, strict=True):
            sums = luma + (of_blue * blue + of_red * red)[:, None]
            sums >>= 20
            channel[rows] = sums.clip(np.int32(0), np.int32(255), out=sums)
    return cv2.merge(list(channels.reshape(3, *y.shape)))


def _pack_plane(plane: Plane) -> bytes:
    """Compress a plane as differences across, or across and down, whichever is smaller."""
    across = plane.copy()
    across[:, 1:] -= plane[:, :-1]
    down = across.copy()
    down[1:] -= across[:-1]
    sizes = [len(_compress(0, steps[::SAMPLE_EVERY])) for steps in (across, down)]
    return _compress(ACROSS, across) if sizes[0] <= sizes[1] else _compress(ACROSS_AND_DOWN, down)


def _compress(kind: int, values: Plane) -> bytes:
    compressor = zstandard.ZstdCompressor(compression_params=_FOR_NOISE)
    return bytes([kind]) + compressor.compress(np.ascontiguousarray(values).data)


def _unpack_plane(packed: bytes, shape: tuple[int, ...]) -> Plane:
    values = inflate(packed[1:], shape, np.uint8)
    if packed[0] == ACROSS_AND_DOWN:
        add_down(values)
    return values if packed[0] == AS_IT_IS else values.cumsum(axis=1, dtype=np.uint8)


def inflate(packed: bytes, shape: tuple[int, ...], kind: type[np.unsignedinteger]) -> Plane:
    if zstandard.frame_content_size(packed) != np.prod(shape) * np.dtype(kind).itemsize:
        raise ValueError("not of the size announced")
    return np.frombuffer(zstandard.decompress(packed), kind).reshape(shape).copy()


def add_down(steps: Plane) -> None:
    """Add each row to the one below it, in place. This is far quicker than `cumsum`."""
    for above, row in pairwise(steps):
        row += above
