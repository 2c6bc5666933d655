"""Queues, pools and links by the device's rules, and the nodes as the pipeline describes them."""

from __future__ import annotations

import threading
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakSet

from handtracker.cameras.oak.library import dai
from handtracker.errors import InputError


class NotModelledError(InputError):
    """The pipeline uses something of which the simulator would have to guess the effect."""

    def __init__(self, what: str) -> None:
        super().__init__(f"The simulated OAK does not model {what}: use a real camera.")


class Queue:
    """A queue. When full, it blocks its producer or, if not blocking, drops its oldest."""

    def __init__(self, size: int, blocking: bool) -> None:
        self.size, self.blocking = size, blocking
        self.on_arrival: Callable[[], None] = lambda: None
        self._messages: deque[Any] = deque()
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._messages)

    def has_room(self) -> bool:
        return not self.blocking or len(self._messages) < self.size

    def put(self, message: Any) -> None:
        with self._lock:
            self._messages.append(message)
            while len(self._messages) > self.size:
                self._messages.popleft()
        self.on_arrival()

    def take(self) -> Any:
        """Return the oldest message, or None."""
        with self._lock:
            return self._messages.popleft() if self._messages else None

    def take_all(self) -> list[Any]:
        return list(iter(self.take, None))


class Output:
    """A node's output. A message uses a place in its pool for as long as anyone holds it."""

    def __init__(self) -> None:
        self.links: list[Queue] = []
        self.pool_size: int | None = None
        self._in_use: WeakSet[Any] = WeakSet()

    def can_send(self) -> bool:
        pool_empty = self.pool_size is not None and len(self._in_use) >= self.pool_size
        return not pool_empty and all(queue.has_room() for queue in self.links)

    def send(self, message: Any) -> None:
        if self.pool_size is not None:
            self._in_use.add(message)
        for queue in self.links:
            queue.put(message)


@dataclass
class NodeSpec:
    """One node of the serialised pipeline, with its linked ports."""

    kind: str
    properties: dict[str, Any]
    ports: dict[str, dict[str, Any]]
    assets: dict[str, Any]
    inputs: dict[str, Queue] = field(default_factory=dict)
    outputs: dict[str, Output] = field(default_factory=lambda: defaultdict(Output))

    def allow_ports(self, *names: str) -> None:
        for name in {*self.inputs, *self.outputs} - set(names):
            raise NotModelledError(f"the port {self.kind}.{name}")

    def allow_changes(self, *paths: str) -> None:
        """Raise NotModelledError if any property but these differs from the library's default."""
        untouched = dai.Pipeline()
        untouched.create(getattr(dai.node, self.kind))
        [(_, default)] = untouched.serializeToJson()["pipeline"]["nodes"]
        for path in _differences(self.properties, default["properties"]):
            if not any(f"{path}.".startswith(f"{allowed}.") for allowed in paths):
                raise NotModelledError(f"{self.kind}'s setting {path}")


def read_pipeline(pipeline: dai.Pipeline) -> list[NodeSpec]:
    # As JSON, a blob would be a list of millions of numbers. Take the assets out meanwhile.
    managers = {node.id: node.getAssetManager() for node in pipeline.getAllNodes()}
    assets = {number: manager.getAll() for number, manager in managers.items()}
    for number, manager in managers.items():
        for asset in assets[number]:
            manager.remove(asset.key)
    schema = pipeline.serializeToJson()["pipeline"]
    specs = {}
    for number, node in schema["nodes"]:
        managers[number].addExisting(assets[number])
        ports = {port["name"]: port for _, port in node["ioInfo"]}
        contents = {f"asset:{asset.key}": asset.data for asset in assets[number]}
        specs[number] = NodeSpec(node["name"], node["properties"], ports, contents)
    for link in schema["connections"]:
        target, name = specs[link["node2Id"]], link["node2Input"]
        port = target.ports[name]
        queue = target.inputs.setdefault(name, Queue(port["queueSize"], port["blocking"]))
        specs[link["node1Id"]].outputs[link["node1Output"]].links.append(queue)
    return list(specs.values())


def _differences(actual: Any, default: Any, path: str = "") -> list[str]:
    if not (isinstance(actual, dict) and isinstance(default, dict)):
        return [] if actual == default else [path.lstrip(".")]
    return [
        found
        for key in actual
        for found in _differences(actual[key], default[key], f"{path}.{key}")
    ]
