"""ImageManip and the networks as the script uses them: every wait has a deadline."""

import math
import time
from typing import Any

from depthai import ImageManipConfig, RotatedRect

from handtracker.cameras.oak.device.bounds import bound_crop, halved
from handtracker.cameras.oak.device.protocol import (
    FIRST_HOST_TICKET,
    MANIP_CONFIG,
    MANIP_IMAGE,
    MANIP_RESULT,
    inputs,
    is_plausible,
    outputs,
    passthrough,
)
from handtracker.tracking.portable.geometry import LANDMARK_INPUT_PX, Crop

POLL_S = 0.001
MANIP_DEADLINE_S = 0.2  # it shares the warp engine with stereo
NETWORK_DEADLINE_S = 2.0  # a network skips nothing, and its first run may be slow


class NoReplyError(Exception):
    """A node skipped a request, as ImageManip does with a crop that it cannot make."""


class NonsenseError(Exception):
    """A network gave numbers that no working one gives."""


def await_message(port: Any, deadline_s: float) -> Any:
    """Return the port's next message, or raise NoReplyError. `get` would wait for ever."""
    while (message := port.tryGet()) is None:
        if time.monotonic() > deadline_s:
            raise NoReplyError
        time.sleep(POLL_S)
    return message


class Cropper:
    """Cuts crops from one frame. The only sender of ImageManip requests."""

    def __init__(self, io: Any, frame: Any, max_crop_px: int | None) -> None:
        self._io, self._max_crop_px = io, max_crop_px
        self._size = frame.getWidth(), frame.getHeight()
        self._copies = [frame]  # each half the size of the one before

    def thumbnail(self, size_px: int) -> Any:
        config = ImageManipConfig()
        config.setResizeThumbnail(size_px, size_px, 0, 0, 0)
        return self._manipulate(self._copies[0], config)

    def cut(
        self, wanted: Crop, size_px: int = LANDMARK_INPUT_PX, black_border: bool = False
    ) -> tuple[Crop, Any] | None:
        """Return the nearest crop that the limit allows, and its picture."""
        limit_px = self._max_crop_px and self._max_crop_px * size_px // LANDMARK_INPUT_PX
        bounded = bound_crop(wanted, *self._size, limit_px)
        if bounded is None:
            return None
        (crop, halvings), (width, height) = bounded, self._size
        rect = RotatedRect()
        rect.center.x, rect.center.y = crop.x / width, crop.y / height
        rect.size.width, rect.size.height = crop.side / width, crop.side / height
        rect.angle = math.degrees(crop.angle)
        config = ImageManipConfig()
        config.setCropRotatedRect(rect, True)
        config.setResize(size_px, size_px)
        config.setKeepAspectRatio(False)
        if not black_border:
            config.setWarpBorderReplicatePixels()
        return crop, self._manipulate(self._copy(halvings), config)

    def _copy(self, halvings: int) -> Any:
        while len(self._copies) <= halvings:
            larger = self._copies[-1]
            config = ImageManipConfig()
            config.setResize(*halved(larger.getWidth(), larger.getHeight()))
            config.setKeepAspectRatio(False)
            self._copies.append(self._manipulate(larger, config))
        return self._copies[halvings]

    def _manipulate(self, picture: Any, config: Any) -> Any:
        self._io[MANIP_CONFIG].send(config)
        self._io[MANIP_IMAGE].send(picture)
        deadline_s = time.monotonic() + MANIP_DEADLINE_S
        while True:
            reply = await_message(self._io[MANIP_RESULT], deadline_s)
            # Skip a late reply to an earlier request.
            if reply.getSequenceNum() == picture.getSequenceNum():
                return reply


class Network:
    """A network node. Each picture gets a ticket number, which comes back with its answer."""

    def __init__(self, io: Any, name: str, layers: dict[str, str]) -> None:
        self._in, self._out, self._layers = io[inputs(name)], io[outputs(name)], layers
        self._passthrough = io[passthrough(name)]
        self._ticket = 0

    def ask(self, picture: Any) -> int:
        self._ticket = (self._ticket + 1) % FIRST_HOST_TICKET
        picture.setSequenceNum(self._ticket)
        return self.forward(picture)

    def forward(self, picture: Any) -> int:
        self._in.send(picture)
        return picture.getSequenceNum()

    def answer(self, ticket: int) -> Any:
        deadline_s = time.monotonic() + NETWORK_DEADLINE_S
        while True:
            question = await_message(self._passthrough, deadline_s)
            reply = await_message(self._out, time.monotonic() + NETWORK_DEADLINE_S)
            if question.getSequenceNum() == ticket:  # skip a late reply to an earlier request
                return reply

    def values(self, ticket: int) -> dict[str, list[float]]:
        """Return the answer's layers, by role."""
        answer = self.answer(ticket)
        values = {role: answer.getLayerFp16(layer) for role, layer in self._layers.items()}
        if not all(is_plausible(role, values[role]) for role in values):
            raise NonsenseError
        return values
