"""What a recording holds, and how a frame becomes messages and back.

Colour is lossless like depth: the tracker's thresholds would turn JPEG's noise into other events.
"""

import struct
import zlib
from dataclasses import asdict

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict, PositiveFloat, PositiveInt

from handtracker.frames import Frame, Intrinsics, Picture
from handtracker.sources.photo import MAX_PIXELS, size_of

VERSION = 1
METADATA_NAME = "handtracker"
MAGIC = b"\x89MCAP0\r\n"
COLOUR, DEPTH, FRAME = "/color", "/depth", "/frame"
PNG_SIZE = struct.Struct(">16xII")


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
    size_px: tuple[PositiveInt, PositiveInt]
    intrinsics: Lens | None
    simulated: bool
    crc32: dict[str, int]
    """Of the PNG on each topic that belongs to this frame."""


def encode(frame: Frame) -> dict[str, bytes]:
    """The frame's messages by topic, in the order of writing."""
    pngs = {
        topic: cv2.imencode(".png", pixels)[1].tobytes()
        for topic, pixels in ((COLOUR, frame.image), (DEPTH, frame.depth_mm))
        if pixels is not None
    }
    message = FrameMessage(
        time_s=frame.time_s,
        size_px=frame.size_px,
        intrinsics=Lens(**asdict(frame.intrinsics)) if frame.intrinsics else None,
        simulated=frame.simulated,
        crc32={topic: zlib.crc32(png) for topic, png in pngs.items()},
    )
    return pngs | {FRAME: message.model_dump_json().encode()}


def decode(messages: dict[str, bytes], index: int, captured_at_s: float) -> Frame:
    """Raises ValueError if the messages are damaged."""
    message = FrameMessage.model_validate_json(messages[FRAME])
    pixels = {topic: _pixels(messages.get(topic, b""), crc) for topic, crc in message.crc32.items()}
    image, depth_mm = pixels.get(COLOUR), pixels.get(DEPTH)
    if image is not None and (image.shape[2:], size_of(image)) != ((3,), message.size_px):
        raise ValueError("the picture is not as announced")
    if depth_mm is not None and (depth_mm.ndim, depth_mm.dtype) != (2, np.uint16):
        raise ValueError("the depth is not 16-bit grey")
    return Frame(
        index,
        message.time_s,
        captured_at_s,
        message.size_px,
        image,
        depth_mm,
        Intrinsics(**message.intrinsics.model_dump()) if message.intrinsics else None,
        simulated=message.simulated,
    )


def _pixels(png: bytes, crc32: int) -> Picture:
    if len(png) < PNG_SIZE.size or zlib.crc32(png) != crc32:
        raise ValueError("wrong checksum")
    width, height = PNG_SIZE.unpack_from(png)
    if width * height > MAX_PIXELS:
        raise ValueError("too large")
    pixels = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise ValueError("not a PNG")
    return pixels
