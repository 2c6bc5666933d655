"""ImageManip: its documented rules, and the crash that its users report."""

import math
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np

from handtracker.frames import Picture
from handtracker.simulation.oak import costs
from handtracker.simulation.oak.chip import Chip
from handtracker.simulation.oak.graph import NodeSpec, NotModelledError
from handtracker.simulation.oak.messages import ImgFrame
from handtracker.simulation.oak.nodes import Node

# Our assumption. No limit is published; the reports are of hands at 30 to 40 cm, whose crops
# measure about this much in a picture of 1152x648.
CRASH_SHRINK_FACTOR = 2.5
MAX_OUTPUT_WIDTH_PX = 4056
INVALID = "Invalid configuration or input image - skipping frame"


@dataclass(slots=True)
class RotatedRect:
    center: Any = field(default_factory=lambda: SimpleNamespace(x=0.0, y=0.0))
    size: Any = field(default_factory=lambda: SimpleNamespace(width=0.0, height=0.0))
    angle: float = 0.0


class ImageManipConfig:
    def __init__(self) -> None:
        self.rect: RotatedRect | None = None
        self.size_px = (0, 0)
        self.letterbox_colour: tuple[int, int, int] | None = None
        self.keep_aspect, self.replicate = True, False

    def setCropRotatedRect(self, rect: RotatedRect, normalized: bool = True) -> None:
        if not normalized:
            raise NotModelledError("a turned crop in pixels")
        self.rect = rect

    def setResize(self, width: int, height: int) -> None:
        self.size_px = width, height

    def setResizeThumbnail(self, width: int, height: int, red: int, green: int, blue: int) -> None:
        self.size_px, self.letterbox_colour = (width, height), (blue, green, red)

    def setKeepAspectRatio(self, keep: bool) -> None:
        self.keep_aspect = keep

    def setWarpBorderReplicatePixels(self) -> None:
        self.replicate = True


class ImageManip(Node):
    def __init__(self, spec: NodeSpec, chip: Chip) -> None:
        spec.allow_changes("numFramesPool", "outputFrameSize")
        if "inputConfig" not in spec.inputs or not spec.ports["inputConfig"]["waitForMessage"]:
            raise NotModelledError("an ImageManip that does not wait for each config")
        self._max_bytes = spec.properties["outputFrameSize"]
        self._previous: ImgFrame | None = None
        spec.outputs["out"].pool_size = spec.properties["numFramesPool"]
        inputs = [spec.inputs["inputConfig"], spec.inputs["inputImage"]]
        super().__init__(inputs, spec.outputs["out"], chip)

    def book(self, ready_s: float, *messages: Any) -> float:
        config, frame = messages
        share = min(config.rect.size.width * config.rect.size.height, 1) if config.rect else 1
        return ready_s + costs.manip_s(share * frame.pixels.size + 3 * math.prod(config.size_px))

    def work(self, *messages: Any) -> ImgFrame | None:
        config, frame = messages
        self._previous = frame  # the firmware keeps it, and so its place in its pool
        if problem := self._problem(config, frame):
            self._chip.log("ERR", problem)
            return None
        if config.rect and _shrink_factor(config, frame) > CRASH_SHRINK_FACTOR:
            self._chip.strike("resource_locker")
            return None
        return ImgFrame(frame.sequence, _manipulate(config, frame.pixels), frame.type, frame.stamp)

    def _problem(self, config: ImageManipConfig, frame: ImgFrame) -> str | None:
        if frame.type != "BGR888p":
            raise NotModelledError(f"ImageManip on a picture of type {frame.type}")
        skip, self._chip.skips_next_crop = self._chip.skips_next_crop, False
        width, height = config.size_px
        if skip or not (0 < width <= MAX_OUTPUT_WIDTH_PX and height > 0):
            return INVALID
        if 3 * width * height > self._max_bytes:
            return (
                f"Output image is bigger ({3 * width * height}B) than maximum frame size "
                f"specified in properties ({self._max_bytes}B) - skipping frame"
            )
        if rect := config.rect:
            inside = 0 <= rect.center.x <= 1 and 0 <= rect.center.y <= 1
            sized = 0 < rect.size.width < math.inf and 0 < rect.size.height < math.inf
            if frame.getWidth() % 16 or not (inside and sized and math.isfinite(rect.angle)):
                return INVALID
        return None


def _shrink_factor(config: ImageManipConfig, frame: ImgFrame) -> float:
    assert config.rect
    size, (width, height) = config.rect.size, config.size_px
    return max(size.width * frame.getWidth() / width, size.height * frame.getHeight() / height)


def _manipulate(config: ImageManipConfig, picture: Picture) -> Picture:
    if config.letterbox_colour is not None:
        if config.rect:
            raise NotModelledError("a thumbnail of a turned crop")
        return _letterbox(picture, config.size_px, config.letterbox_colour)
    if config.keep_aspect:
        raise NotModelledError("a resize that keeps the aspect ratio")
    if config.rect is None:
        return cv2.resize(picture, config.size_px)
    rect, scale = config.rect, np.array(picture.shape[1::-1])
    cos, sin = math.cos(math.radians(rect.angle)), math.sin(math.radians(rect.angle))
    steps = scale * (rect.size.width, rect.size.height) / config.size_px
    turn = np.array([[cos, -sin], [sin, cos]]) * steps  # clockwise on the screen
    centre = scale * (rect.center.x, rect.center.y) - 0.5
    origin = centre - turn @ (np.array(config.size_px) - 1) / 2
    return cv2.warpAffine(
        picture,
        np.column_stack([turn, origin]),
        config.size_px,
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE if config.replicate else cv2.BORDER_CONSTANT,
    )


def _letterbox(picture: Picture, size_px: tuple[int, int], colour: tuple[int, ...]) -> Picture:
    scale = min(size_px[0] / picture.shape[1], size_px[1] / picture.shape[0])
    width, height = round(picture.shape[1] * scale), round(picture.shape[0] * scale)
    left, top = (size_px[0] - width) // 2, (size_px[1] - height) // 2
    result = np.full((size_px[1], size_px[0], 3), colour, np.uint8)
    result[top : top + height, left : left + width] = cv2.resize(picture, (width, height))
    return result
