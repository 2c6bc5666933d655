"""The links and the networks. A node works at once, in the thread that gave it the work."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from handtracker.errors import ModelError
from handtracker.inference.cpu import Model
from handtracker.inference.selfcheck import output_roles
from handtracker.oak.blobs import twin_of
from handtracker.simulation.oak.chip import Chip
from handtracker.simulation.oak.graph import NotModelledError, Output, Queue, Spec
from handtracker.simulation.oak.messages import ImgFrame, NNData, from_host, to_host


class Node:
    """Works whenever each input has a message and the output can take the result."""

    def __init__(self, inputs: Sequence[Queue], output: Output, chip: Chip) -> None:
        self._inputs, self._output, self._chip = inputs, output, chip
        self._busy = threading.RLock()
        for queue in inputs:
            queue.on_arrival = self.catch_up

    def catch_up(self) -> None:
        with self._busy:
            while all(self._inputs) and self._output.can_send() and not self._chip.stopped.is_set():
                result = self.work(*(queue.take() for queue in self._inputs))
                if result is not None:
                    self._output.send(result)

    def work(self, *messages: Any) -> Any:
        raise NotImplementedError


class XLinkOut(Node):
    def __init__(self, spec: Spec, chip: Chip) -> None:
        spec.allow_changes("streamName", "metadataOnly")
        self.stream = spec.properties["streamName"]
        self.host_queue = Queue(16, blocking=True)  # the library's default
        self.host_queue.on_arrival = chip.wake_host
        self._metadata_only = spec.properties["metadataOnly"]
        output = Output()
        output.links.append(self.host_queue)
        super().__init__([spec.inputs["in"]], output, chip)

    def work(self, *messages: Any) -> Any:
        return to_host(messages[0], self._metadata_only)


class XLinkIn(Node):
    def __init__(self, spec: Spec, chip: Chip) -> None:
        self.stream, self.max_bytes = spec.properties["streamName"], spec.properties["maxDataSize"]
        self.host_queue = Queue(16, blocking=True)
        spec.outputs["out"].pool_size = spec.properties["numFrames"]
        super().__init__([self.host_queue], spec.outputs["out"], chip)

    def work(self, *messages: Any) -> Any:
        return from_host(messages[0])


class NeuralNetwork(Node):
    """Runs the ONNX model from which its blob was compiled, and rounds the outputs to 16 bits."""

    def __init__(self, spec: Spec, chip: Chip, blob_folders: Sequence[Path | None]) -> None:
        spec.allow_ports("in", "out", "passthrough")
        spec.allow_changes("blobSize", "blobUri", "numThreads", "numFrames")
        twin = _find_twin(spec.assets[spec.properties["blobUri"]], blob_folders)
        self._layers = output_roles(twin)
        self._model = Model(twin, self._layers, None)
        self._passthrough = spec.outputs["passthrough"]
        self._dice = np.random.default_rng(0)
        spec.outputs["out"].pool_size = spec.properties["numFrames"]
        super().__init__([spec.inputs["in"]], spec.outputs["out"], chip)

    def work(self, *messages: Any) -> NNData | None:
        [frame] = messages
        if not isinstance(frame, ImgFrame) or frame.type != "BGR888p":
            raise NotModelledError("a network's input other than a planar BGR picture")
        side = self._model.input_px
        if frame.pixels.shape[:2] != (side, side):
            size = f"{frame.getWidth()}x{frame.getHeight()}"
            self._chip.log("ERR", f"Input image ({size}) does not match NN ({side}x{side})")
            return None
        values = [output.ravel().astype(np.float16) for output in self._model(frame.pixels)]
        if self._chip.gives_garbage:
            values = [np.frombuffer(self._dice.bytes(v.nbytes), np.float16) for v in values]
        self._passthrough.send(frame)
        return NNData(frame.sequence, dict(zip(self._layers, values, strict=True)))


def _find_twin(blob: bytes, folders: Sequence[Path | None]) -> str:
    for folder in folders[:-1]:
        try:
            return twin_of(blob, folder)
        except ModelError:
            continue
    return twin_of(blob, folders[-1])
