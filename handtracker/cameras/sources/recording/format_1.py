"""Reads the frames of format 1: JSON, and pictures stored as differences between rows."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, PositiveInt

from handtracker.cameras.sources.photo import MAX_PIXELS
from handtracker.cameras.sources.recording.exact_colour import add_down, inflate
from handtracker.cameras.sources.recording.schemas import FRAME
from handtracker.frames import Capture, Intrinsics

Size = tuple[PositiveInt, PositiveInt]


class _Frame(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    time_s: float
    size_px: Size
    intrinsics: Intrinsics | None
    simulated: bool
    has_colour: bool
    depth_size_px: Size | None


def holds(messages: Mapping[str, bytes]) -> bool:
    return messages[FRAME].startswith(b"{")  # no protobuf message of ours begins so


def decode(messages: Mapping[str, bytes]) -> Capture:
    frame = _Frame.model_validate_json(messages[FRAME])
    size, depth_size = frame.size_px, frame.depth_size_px
    if max(math.prod(size), math.prod(depth_size or ())) > MAX_PIXELS:
        raise ValueError("too large")
    image = _unpack(messages["/color"], (*size[::-1], 3), np.uint8) if frame.has_colour else None
    depth_mm = _unpack(messages["/depth"], depth_size[::-1], np.uint16) if depth_size else None
    lens = frame.intrinsics
    return Capture(0, frame.time_s, 0.0, size, image, depth_mm, lens, simulated=frame.simulated)


def _unpack(packed: bytes, shape: tuple[int, ...], kind: type[np.unsignedinteger]) -> NDArray[Any]:
    add_down(pixels := inflate(packed, shape, kind))
    return pixels
