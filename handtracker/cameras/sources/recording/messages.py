"""Converts a frame to the messages of a recording, and back.

Viewers show a JPEG. A replay takes the exact colour from the frame's last message if it is there:
the tracker's thresholds would turn JPEG's noise into other events.
"""

import math
from collections.abc import Mapping
from dataclasses import astuple
from typing import Any

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict, PositiveFloat

from handtracker.cameras.sources.photo import DEFAULT_FPS, MAX_PIXELS, size_of
from handtracker.cameras.sources.recording import exact_colour, format_1
from handtracker.cameras.sources.recording.schemas import (
    COLOUR,
    COLOUR_LENS,
    DEPTH,
    DEPTH_LENS,
    FRAME,
    CameraCalibration,
    CompressedImage,
    FrameMessage,
    RawImage,
)
from handtracker.frames import Capture, DepthMap, Intrinsics, Picture

VERSION = 2
ONLY_JPEG = (cv2.IMWRITE_JPEG_QUALITY, 80)
PREVIEW_JPEG = (cv2.IMWRITE_JPEG_QUALITY, 40, cv2.IMWRITE_JPEG_OPTIMIZE, 1)  # beside exact colour


class Header(BaseModel):
    """The metadata at the start of a recording."""

    model_config = ConfigDict(allow_inf_nan=False)

    version: int = VERSION
    fps: PositiveFloat
    simulated: bool
    has_depth: bool
    camera: str = ""

    @classmethod
    def of(cls, first: Capture, fps: float, camera: str = "") -> "Header":
        found = {"simulated": first.simulated, "has_depth": first.depth_mm is not None}
        return cls(fps=fps, camera=camera, **found)


def encode(frame: Capture, time_ns: int, heading: Header, exact: bool) -> dict[str, bytes]:
    """Return the frame's messages by topic, in the order in which they are written."""
    seconds, nanos = divmod(time_ns, 10**9)
    stamp = {"timestamp": {"seconds": seconds, "nanos": nanos}}
    place = stamp | {"frame_id": heading.camera or "camera"}
    made, lens = {}, frame.intrinsics
    if lens:
        made[COLOUR_LENS] = _calibration(lens, place)
    if frame.image is not None:
        jpeg = cv2.imencode(".jpg", frame.image, PREVIEW_JPEG if exact else ONLY_JPEG)[1]
        made[COLOUR] = CompressedImage(data=jpeg.tobytes(), format="jpeg", **place)
    if frame.depth_mm is not None:
        width, height = size_of(frame.depth_mm)
        if lens:
            made[DEPTH_LENS] = _calibration(lens.resized(width, height), place)
        data = frame.depth_mm.astype("<u2", copy=False).tobytes()
        made[DEPTH] = RawImage(
            width=width, height=height, encoding="16UC1", step=2 * width, data=data, **place
        )
    # It comes last and lists the others, so a frame that a crash cut short is never half read.
    made[FRAME] = FrameMessage(
        time_s=frame.time_s,
        width=frame.size_px[0],
        height=frame.size_px[1],
        fps=heading.fps,
        camera=heading.camera,
        simulated=frame.simulated,
        topics=list(made),
        exact_color=exact_colour.pack(frame.image) if exact and frame.image is not None else [],
    )
    return {topic: message.SerializeToString() for topic, message in made.items()}


def decode(messages: Mapping[str, bytes]) -> Capture:
    """Return the capture, without index or capture time. Raises one of `container.DAMAGE`."""
    if format_1.holds(messages):
        return format_1.decode(messages)
    frame = FrameMessage.FromString(messages[FRAME])
    size_px = frame.width, frame.height
    if not (0 < math.prod(size_px) <= MAX_PIXELS and math.isfinite(frame.time_s)):
        raise ValueError("no such size or time")
    return Capture(
        0,
        frame.time_s,
        0.0,
        size_px,
        _colour(frame, messages) if COLOUR in frame.topics else None,
        _depth(messages[DEPTH]) if DEPTH in frame.topics else None,
        _lens(messages[COLOUR_LENS]) if COLOUR_LENS in frame.topics else None,
        simulated=frame.simulated,
    )


def header_from(messages: Mapping[str, bytes]) -> Header:
    """Rebuild the header from a frame, for a copy of a recording that has lost its metadata."""
    if format_1.holds(messages):
        return Header.of(decode(messages), DEFAULT_FPS)
    frame = FrameMessage.FromString(messages[FRAME])
    return Header.of(decode(messages), frame.fps, frame.camera)


def _calibration(lens: Intrinsics, place: dict[str, Any]) -> Any:
    fx, fy, cx, cy, width, height = astuple(lens)
    return CameraCalibration(
        width=width,
        height=height,
        distortion_model="plumb_bob",
        D=[0] * 5,
        K=[fx, 0, cx, 0, fy, cy, 0, 0, 1],
        R=[1, 0, 0, 0, 1, 0, 0, 0, 1],
        P=[fx, 0, cx, 0, 0, fy, cy, 0, 0, 0, 1, 0],
        **place,
    )


def _lens(message: bytes) -> Intrinsics:
    calibration = CameraCalibration.FromString(message)
    fx, _, cx, _, fy, cy, *_ = calibration.K
    if not (min(fx, fy, calibration.width, calibration.height) > 0 and np.isfinite(cx + cy + fx)):
        raise ValueError("no such lens")
    return Intrinsics(fx, fy, cx, cy, calibration.width, calibration.height)


def _colour(frame: Any, messages: Mapping[str, bytes]) -> Picture:
    size_px = frame.width, frame.height
    if frame.exact_color:
        return exact_colour.unpack(frame.exact_color, size_px)
    jpeg = CompressedImage.FromString(messages[COLOUR]).data
    picture = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR) if jpeg else None
    if picture is None or size_of(picture) != size_px:
        raise ValueError("not the picture announced")
    return picture


def _depth(message: bytes) -> DepthMap:
    image = RawImage.FromString(message)
    return np.frombuffer(image.data, "<u2").reshape(image.height, image.width).astype(np.uint16)
