"""The Script node: runs the uploaded text with only what the firmware's Python 3.9 has."""

import ast
import builtins
import importlib
import threading
import time
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

from handtracker.simulation.oak.chip import Chip, PoweredOff
from handtracker.simulation.oak.graph import NotModelledError, Output, Spec
from handtracker.simulation.oak.manip import ImageManipConfig, RotatedRect
from handtracker.simulation.oak.messages import Buffer
from handtracker.simulation.oak.nodes import Node

MODULES = ("math", "marshal", "struct", "json", "re", "collections", "itertools", "datetime")
MISSING_BUILTINS = ("open", "input", "aiter", "anext", "ExceptionGroup", "EncodingWarning")
IDLE_WAIT_S = 0.02


class Script:
    def __init__(self, spec: Spec, chip: Chip, nodes: Sequence[Node]) -> None:
        spec.allow_changes("scriptName", "scriptUri")
        self._text = spec.assets[spec.properties["scriptUri"]].tobytes().decode()
        self._chip, self._nodes = chip, nodes
        self._arrival = threading.Event()
        self._clock_s = 0.0
        self._io: dict[str, Any] = {}
        for name, queue in spec.inputs.items():
            queue.on_arrival = self._arrival.set
            self._io[name] = SimpleNamespace(tryGet=queue.take)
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
        """Only a polling script sleeps, so rest until a message comes instead of spinning.

        The script's clock runs only here: a busy computer must not make it miss a deadline.
        """
        if seconds > IDLE_WAIT_S:
            raise NotModelledError("a script that sleeps for long")
        for node in self._nodes:  # the script may have given back what one was waiting for
            node.catch_up()
        start_s = time.monotonic()
        self._arrival.wait(IDLE_WAIT_S)
        self._arrival.clear()
        self._clock_s += min(time.monotonic() - start_s, IDLE_WAIT_S)
        if self._chip.stopped.is_set():
            raise PoweredOff

    def _sender(self, output: Output) -> Callable[[Any], None]:
        def send(message: Any) -> None:
            while not output.can_send():
                self._sleep(0)
            output.send(message)

        return send


def _zip_without_strict(*iterables: Any) -> Any:
    return zip(*iterables, strict=False)
