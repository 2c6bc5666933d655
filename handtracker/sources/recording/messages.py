"""What a recording holds, and how a frame becomes messages and back.

Colour is lossless like depth: the tracker's thresholds would turn JPEG's noise into other events.
"""

import math
from dataclasses import asdict
from itertools import pairwise
from typing import Any

import numpy as np
import zstandard
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, PositiveFloat, PositiveInt

from handtracker.frames import Capture, Intrinsics
from handtracker.sources.photo import MAX_PIXELS, size_of

VERSION = 1
METADATA_NAME = "handtracker"
COLOUR, DEPTH, FRAME = "/color", "/depth", "/frame"
PICTURE_ENCODING = "row-delta+zstd"

Size = tuple[PositiveInt, PositiveInt]


class _Strict(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class Heading(_Strict):
    """The metadata record that opens a recording."""

    version: int = VERSION
    fps: PositiveFloat
    simulated: bool
    has_depth: bool


class Lens(_Strict):
    fx: PositiveFloat
    fy: PositiveFloat
    cx: float
    cy: float
    width: PositiveInt
    height: PositiveInt


class FrameMessage(_Strict):
    """Follows a frame's pictures, so a frame that a crash cut short is never half read."""

    time_s: float
    size_px: Size
    intrinsics: Lens | None
    simulated: bool
    has_colour: bool
    depth_size_px: Size | None


def encode(frame: Capture) -> dict[str, bytes]:
    """The frame's messages by topic, in the order of writing."""
    message = FrameMessage(
        time_s=frame.time_s,
        size_px=frame.size_px,
        intrinsics=Lens(**asdict(frame.intrinsics)) if frame.intrinsics else None,
        simulated=frame.simulated,
        has_colour=frame.image is not None,
        depth_size_px=None if frame.depth_mm is None else size_of(frame.depth_mm),
    )
    pictures = ((COLOUR, frame.image), (DEPTH, frame.depth_mm))
    packed = {topic: _pack(pixels) for topic, pixels in pictures if pixels is not None}
    return packed | {FRAME: message.model_dump_json().encode()}


def decode(messages: dict[str, bytes], index: int, captured_at_s: float) -> Capture:
    """Raises ValueError, KeyError or ZstdError if the messages are damaged."""
    message = FrameMessage.model_validate_json(messages[FRAME])
    size, depth_size = message.size_px, message.depth_size_px
    if max(math.prod(size), math.prod(depth_size or ())) > MAX_PIXELS:
        raise ValueError("too large")
    return Capture(
        index,
        message.time_s,
        captured_at_s,
        size,
        _unpack(messages[COLOUR], (*size[::-1], 3), np.uint8) if message.has_colour else None,
        _unpack(messages[DEPTH], depth_size[::-1], np.uint16) if depth_size else None,
        Intrinsics(**message.intrinsics.model_dump()) if message.intrinsics else None,
        simulated=message.simulated,
    )


def _pack(pixels: NDArray[Any]) -> bytes:
    """Each row less the row above, compressed: about PNG's size, several times as fast."""
    steps = pixels.copy()
    steps[1:] -= pixels[:-1]
    return zstandard.ZstdCompressor(level=1, write_checksum=True).compress(steps.tobytes())


def _unpack(packed: bytes, shape: tuple[int, ...], kind: type[np.unsignedinteger]) -> NDArray[Any]:
    if zstandard.frame_content_size(packed) != math.prod(shape) * np.dtype(kind).itemsize:
        raise ValueError("not of the size announced")
    pixels = np.frombuffer(zstandard.decompress(packed), kind).reshape(shape).copy()
    for above, row in pairwise(pixels):  # far quicker than cumsum down the columns
        row += above
    return pixels
