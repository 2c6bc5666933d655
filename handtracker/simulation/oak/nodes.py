"""The links and the networks, and what all nodes do alike."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np

from handtracker.cameras.oak.blobs import shaves_of, twin_of
from handtracker.errors import ModelError
from handtracker.inference.cpu import Model
from handtracker.inference.selfcheck import output_roles
from handtracker.simulation.oak import costs
from handtracker.simulation.oak.chip import Chip
from handtracker.simulation.oak.graph import NodeSpec, NotModelledError, Output, Queue
from handtracker.simulation.oak.messages import ImgFrame, NNData, from_host, size_of, to_host
from handtracker.simulation.oak.timeline import IDLE_S, Timeline


class Node:
    """A node, which works whenever each input has a message and the output has room.

    In lock step it does so at once, in the thread that gave it the work.
    """

    def __init__(self, inputs: Sequence[Queue], output: Output, chip: Chip, jobs: int = 1) -> None:
        self._inputs, self._output, self._chip = inputs, output, chip
        self._busy, self._idle_jobs = threading.RLock(), jobs
        chip.nodes.append(self)
        for queue in inputs:
            queue.on_arrival = self.catch_up

    def catch_up(self) -> None:
        with self._busy:
            while self._can_start():
                messages = [queue.take() for queue in self._inputs]
                if timeline := self._chip.timeline:
                    self._idle_jobs -= 1
                    self._start(timeline, self.book(timeline.now_s(), *messages), messages)
                elif (result := self.work(*messages)) is not None:
                    self.deliver(result, *messages)

    def book(self, ready_s: float, *messages: Any) -> float:
        """Reserve the time for a job, and return when a real camera would have done it."""
        raise NotImplementedError

    def work(self, *messages: Any) -> Any:
        raise NotImplementedError

    def deliver(self, result: Any, *messages: Any) -> None:
        self._output.send(result)

    def _can_start(self) -> bool:
        ready = self._idle_jobs > 0 and all(self._inputs) and self._output.can_send()
        return ready and not self._chip.stopped.is_set()

    def _start(self, timeline: Timeline, done_s: float, messages: list[Any]) -> None:
        timeline.at(done_s, lambda: self._finish(self.work(*messages), messages))

    def _finish(self, result: Any, messages: list[Any]) -> None:
        if result is not None:
            self.deliver(result, *messages)
        messages.clear()  # which gives back their places in their pools
        with self._busy:
            self._idle_jobs += 1
        self._chip.catch_up()


class XLinkOut(Node):
    def __init__(self, spec: NodeSpec, chip: Chip) -> None:
        spec.allow_changes("streamName", "metadataOnly")
        self.stream = spec.properties["streamName"]
        self.host_queue = Queue(16, blocking=True)  # the library's default
        self.host_queue.on_arrival = chip.wake_host
        self._metadata_only = spec.properties["metadataOnly"]
        output = Output()
        output.links.append(self.host_queue)
        super().__init__([spec.inputs["in"]], output, chip)

    def book(self, ready_s: float, *messages: Any) -> float:
        size, cable = 0 if self._metadata_only else size_of(messages[0]), self._chip.cable
        return self._chip.down_link.book(ready_s, size / cable.down_bytes_per_s) + cable.delay_s

    def work(self, *messages: Any) -> Any:
        return to_host(messages[0], self._metadata_only)


class XLinkIn(Node):
    def __init__(self, spec: NodeSpec, chip: Chip) -> None:
        self.stream, self.max_bytes = spec.properties["streamName"], spec.properties["maxDataSize"]
        self.host_queue = Queue(16, blocking=True)
        spec.outputs["out"].pool_size = spec.properties["numFrames"]
        super().__init__([self.host_queue], spec.outputs["out"], chip)

    def book(self, ready_s: float, *messages: Any) -> float:
        size, cable = messages[0].getData().size, self._chip.cable
        return self._chip.up_link.book(ready_s, size / cable.up_bytes_per_s) + cable.delay_s

    def work(self, *messages: Any) -> Any:
        return from_host(messages[0])


class NeuralNetwork(Node):
    """Runs the ONNX model from which its blob was compiled, and rounds the outputs to 16 bits."""

    def __init__(self, spec: NodeSpec, chip: Chip, blob_folders: Sequence[Path | None]) -> None:
        spec.allow_ports("in", "out", "passthrough")
        spec.allow_changes("blobSize", "blobUri", "numThreads", "numNCEPerThread", "numFrames")
        blob = spec.assets[spec.properties["blobUri"]]
        twin = _find_twin(blob, blob_folders)
        self._layers = output_roles(twin)
        self._model = Model(twin, self._layers, None)
        self._passthrough = spec.outputs["passthrough"]
        self._dice = np.random.default_rng(0)
        spec.outputs["out"].pool_size = spec.properties["numFrames"]
        self._last: tuple[bytes, list[Any]] = b"", []
        self._jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()
        threads = spec.properties["numThreads"]
        super().__init__([spec.inputs["in"]], spec.outputs["out"], chip, threads)
        if chip.timeline:
            if spec.properties["numNCEPerThread"] != 1:
                raise NotModelledError("a network that may take both engines")
            self._takes_s = costs.network_s(twin, shaves_of(blob), chip.has_stereo)
            chip.start_thread(self._compute, "simulated network")

    def book(self, ready_s: float, *messages: Any) -> float:
        return self._chip.engines.book(ready_s, self._takes_s)

    def work(self, *messages: Any) -> NNData | None:
        [frame] = messages
        if not isinstance(frame, ImgFrame) or frame.type != "BGR888p":
            raise NotModelledError("a network's input other than a planar BGR picture")
        side = self._model.input_px
        if frame.pixels.shape[:2] != (side, side):
            size = f"{frame.getWidth()}x{frame.getHeight()}"
            self._chip.log("ERR", f"Input image ({size}) does not match NN ({side}x{side})")
            return None
        # The known picture comes again and again, and times the camera, not this computer.
        if (pixels := frame.pixels.tobytes()) != self._last[0]:
            self._last = pixels, self._model(frame.pixels)
        values = [output.ravel().astype(np.float16) for output in self._last[1]]
        if self._chip.gives_garbage:
            values = [np.frombuffer(self._dice.bytes(v.nbytes), np.float16) for v in values]
        return NNData(frame.sequence, dict(zip(self._layers, values, strict=True)))

    def deliver(self, result: Any, *messages: Any) -> None:
        self._passthrough.send(messages[0])
        super().deliver(result)

    def _start(self, timeline: Timeline, done_s: float, messages: list[Any]) -> None:
        """Run the network on its own thread, as frames must not wait for it."""
        self._jobs.put(
            lambda: timeline.at(done_s, partial(self._finish, self.work(*messages), messages))
        )

    def _compute(self) -> None:
        while not self._chip.stopped.is_set():
            with suppress(Empty):
                self._jobs.get(timeout=IDLE_S)()


def _find_twin(blob: bytes, folders: Sequence[Path | None]) -> str:
    for folder in folders[:-1]:
        try:
            return twin_of(blob, folder)
        except ModelError:
            continue
    return twin_of(blob, folders[-1])
