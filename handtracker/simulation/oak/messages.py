"""Messages as they exist inside the device. Their methods are those that a script may call."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.cameras.oak.library import dai
from handtracker.cameras.oak.link import as_bytes, picture_message


class Buffer:
    """A buffer of bytes, which cannot grow."""

    def __init__(self, size: int) -> None:
        self._data = memoryview(bytearray(size))

    def getData(self) -> memoryview:
        return self._data


@dataclass(eq=False)
class ImgFrame:
    sequence: int
    pixels: NDArray[Any]
    """BGR or depth, whatever its type."""
    type: str
    stamp: timedelta = timedelta()
    exposure_s: float = 0.0

    def getSequenceNum(self) -> int:
        return self.sequence

    def setSequenceNum(self, sequence: int) -> None:
        self.sequence = sequence

    def getWidth(self) -> int:
        return self.pixels.shape[1]

    def getHeight(self) -> int:
        return self.pixels.shape[0]


@dataclass(eq=False)
class NNData:
    sequence: int
    layers: dict[str, NDArray[np.float16]]

    def getLayerFp16(self, name: str) -> list[float]:
        return self.layers[name].tolist() if name in self.layers else []


def size_of(message: Buffer | ImgFrame | NNData) -> int:
    """Return a message's size on the link, in bytes."""
    if isinstance(message, ImgFrame):
        return message.pixels.nbytes // (2 if message.type == "NV12" else 1)
    if isinstance(message, NNData):
        return sum(values.nbytes for values in message.layers.values())
    return len(message.getData())


def from_host(message: Any) -> Buffer | ImgFrame:
    data = message.getData()
    if isinstance(message, dai.ImgFrame):
        pixels = data.reshape(3, message.getHeight(), message.getWidth()).transpose(1, 2, 0).copy()
        return ImgFrame(message.getSequenceNum(), pixels, message.getType().name)
    buffer = Buffer(data.size)
    buffer.getData()[:] = data.tobytes()
    return buffer


def to_host(message: Buffer | ImgFrame | NNData, metadata_only: bool) -> Any:
    """Convert a message to one of the library's own."""
    if isinstance(message, ImgFrame):
        return _frame_to_host(message, metadata_only)
    if isinstance(message, NNData):
        return _layers_to_host(message)
    buffer = dai.Buffer()
    buffer.setData(np.frombuffer(message.getData(), np.uint8))
    return buffer


class _ExposedFrame(dai.ImgFrame):
    """The library's own frame, whose exposure time cannot be set from Python."""

    exposure_s = 0.0

    def getExposureTime(self) -> timedelta:
        return timedelta(seconds=self.exposure_s)


def _frame_to_host(frame: ImgFrame, metadata_only: bool) -> dai.ImgFrame:
    if frame.type == "BGR888p" and not metadata_only:
        return picture_message(frame.pixels, frame.sequence)
    message = _ExposedFrame()
    message.exposure_s = frame.exposure_s
    message.setType(getattr(dai.ImgFrame.Type, frame.type))
    message.setWidth(frame.getWidth())
    message.setHeight(frame.getHeight())
    message.setSequenceNum(frame.sequence)
    message.setTimestamp(frame.stamp)
    if not metadata_only:
        message.setData(as_bytes(_nv12(frame.pixels) if frame.type == "NV12" else frame.pixels))
    return message


def _nv12(picture: NDArray[Any]) -> NDArray[Any]:
    planes = cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420)
    colour = planes[picture.shape[0] :].reshape(2, 1, -1)
    planes[picture.shape[0] :] = cv2.merge(list(colour)).reshape(-1, picture.shape[1])
    return planes


def _layers_to_host(data: NNData) -> dai.NNData:
    tensors, offset = [], 0
    for name, values in data.layers.items():
        tensor = dai.TensorInfo()
        tensor.name, tensor.dataType, tensor.offset = name, dai.TensorInfo.DataType.FP16, offset
        tensor.numDimensions, tensor.dims, tensor.strides = 1, [values.size], [values.itemsize]
        tensors.append(tensor)
        offset += values.nbytes
    message = dai.NNData()
    message.getRaw().tensors = tensors  # type: ignore[attr-defined]
    message.setData(as_bytes(np.concatenate(list(data.layers.values()))))
    message.setSequenceNum(data.sequence)
    return message
