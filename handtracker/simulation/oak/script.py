"""The Script node: runs the uploaded text with only what the firmware's Python 3.9 has."""

import ast
import builtins
import importlib
import threading
import time
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

from handtracker.simulation.oak import costs
from handtracker.simulation.oak.chip import Chip, PoweredOff
from handtracker.simulation.oak.graph import NodeSpec, NotModelledError, Output, Queue
from handtracker.simulation.oak.manip import ImageManipConfig, RotatedRect
from handtracker.simulation.oak.messages import Buffer

MODULES = ("math", "marshal", "struct", "json", "re", "collections", "itertools", "datetime")
MISSING_BUILTINS = ("open", "input", "aiter", "anext", "ExceptionGroup", "EncodingWarning")
IDLE_WAIT_S = 0.02


class Script:
    def __init__(self, spec: NodeSpec, chip: Chip) -> None:
        spec.allow_changes("scriptName", "scriptUri")
        self._text = spec.assets[spec.properties["scriptUri"]].tobytes().decode()
        self._chip = chip
        self._arrival = threading.Event()
        self._clock_s = 0.0
        self._busy_until_s = 0.0
        """The script's own clock: when a real camera would have got this far."""
        self._io: dict[str, Any] = {}
        for name, queue in spec.inputs.items():
            self._io[name] = SimpleNamespace(tryGet=self._receiver(queue))
        for name, output in spec.outputs.items():
            self._io[name] = SimpleNamespace(send=self._sender(output))

    def run(self) -> None:
        names = {
            name: value for name, value in vars(builtins).items() if name not in MISSING_BUILTINS
        }
        scope = {
            "__name__": "__main__",
            "__builtins__": names | {"__import__": self._import, "zip": _zip_without_strict},
            "node": SimpleNamespace(io=self._io, warn=lambda text: self._chip.log("WARN", text)),
            "Buffer": Buffer,
            "ImageManipConfig": ImageManipConfig,
            "RotatedRect": RotatedRect,
        }
        exec(compile(ast.parse(self._text, feature_version=(3, 9)), "<script>", "exec"), scope)

    def _import(self, name: str, *_: Any) -> Any:
        if name == "time":
            return SimpleNamespace(monotonic=lambda: self._clock_s, sleep=self._sleep)
        if name not in MODULES:
            raise ModuleNotFoundError(f"No module named {name!r}")
        return importlib.import_module(name)

    def _sleep(self, seconds: float) -> None:
        """Sleep until a message comes, since only a polling script sleeps.

        The script's clock runs only while the chip's does: a busy computer must not make it miss
        a deadline.
        """
        if seconds > IDLE_WAIT_S:
            raise NotModelledError("a script that sleeps for long")
        self._chip.catch_up()
        clock = self._chip.timeline.reached_s if self._chip.timeline else time.monotonic
        start_s = clock()
        self._arrival.wait(IDLE_WAIT_S)
        self._arrival.clear()
        self._clock_s += min(max(clock() - start_s, 0), IDLE_WAIT_S)
        if self._chip.stopped.is_set():
            raise PoweredOff

    def _receiver(self, queue: Queue) -> Callable[[], Any]:
        arrived_s = 0.0

        def note_arrival() -> None:
            nonlocal arrived_s
            arrived_s = self._chip.timeline.now_s() if self._chip.timeline else 0.0
            self._arrival.set()

        def take() -> Any:
            if (message := queue.take()) is not None:
                self._busy_until_s = max(self._busy_until_s, arrived_s)
            return message

        queue.on_arrival = note_arrival
        return take

    def _sender(self, output: Output) -> Callable[[Any], None]:
        def send(message: Any) -> None:
            while not output.can_send():
                self._sleep(0)
            self._busy_until_s += costs.SCRIPT_S_PER_MESSAGE
            self._chip.at(self._busy_until_s, partial(output.send, message))

        return send


def _zip_without_strict(*iterables: Any) -> Any:
    return zip(*iterables, strict=False)
