"""Serves the newest status to Prometheus."""

import logging
import time
from collections import Counter
from collections.abc import Iterator
from typing import get_args

from prometheus_client import CollectorRegistry, Metric, start_http_server
from prometheus_client.registry import Collector

from handtracker.config import Metrics
from handtracker.plant.plant import Json
from handtracker.safety.causes import State

log = logging.getLogger(__name__)

STALE_S = 2.0  # a monitor that has been silent for this long is shown as a fault


class MetricsReporter(Collector):
    """Serves the newest status as Prometheus metrics."""

    def __init__(self, settings: Metrics) -> None:
        self.problem: str | None = None
        self._newest: tuple[Json, float] = {}, time.monotonic()
        self._frames = 0
        self._entered: Counter[str] = Counter(dict.fromkeys(get_args(State), 0))
        self._events: Counter[str] = Counter()
        self._server = None
        registry = CollectorRegistry()
        registry.register(self)
        try:
            self._server, _ = start_http_server(settings.port, settings.host, registry)
        except OSError as error:
            address = f"{settings.host}:{settings.port}"
            self.problem = f"Cannot serve metrics on {address} ({error}): change [metrics]."
            log.warning("%s", self.problem)

    def status(self, status: Json) -> None:
        if status["frame"] is not None:
            self._frames += 1
        if status["state"] != self._newest[0].get("state"):
            self._entered[status["state"]] += 1
        self._newest = status, time.monotonic()

    def event(self, event: Json) -> None:
        self._events[event["kind"]] += 1

    def close(self) -> None:
        if self._server:
            self._server.shutdown()
            self._server.server_close()

    def collect(self) -> Iterator[Metric]:
        status, at_s = self._newest
        age_s = time.monotonic() - at_s
        yield _metric("status_age_seconds", "Since the monitor last spoke.", age_s)
        yield _metric("frames_total", "Frames judged.", self._frames)
        yield _metric("state_entries_total", "Changes of state.", dict(self._entered), "state")
        yield _metric("events_total", "Events, by kind.", dict(self._events), "kind")
        fresh = bool(status) and age_s < STALE_S
        state = status["state"] if fresh else "fault"
        states = {name: name == state for name in get_args(State)}
        yield _metric("state", "1 for the present state.", states, "state")
        yield _metric("permit", "Whether the machine may run.", fresh and status["permit"])
        if fresh:
            yield from _details(status)


def _details(status: Json) -> Iterator[Metric]:
    occupied = {name: state != "clear" for name, state in status["zones"].items()}
    yield _metric("zone_occupied", "1 unless the zone is known to be clear.", occupied, "zone")
    yield _metric("cause", "Why it is not clear.", dict.fromkeys(status["causes"], 1), "cause")
    yield _metric("notice", "Lesser troubles.", dict.fromkeys(status["notices"], 1), "notice")
    yield _metric("mode", "Where the hands are tracked.", {status["mode"]: 1}, "mode")
    checksum = {status["config_checksum"]: 1}
    yield _metric("config", "The config in force.", checksum, "checksum")
    yield _metric("simulated", "Whether the camera is simulated.", status["simulated"])
    yield _metric("replay", "Whether the pictures come from a file.", status["replay"])
    yield _metric("hands", "Hands in view.", status["hands"])
    yield _metric("fps", "Frames judged a second.", status["fps"])
    yield _metric("camera_up", "Whether frames are coming.", status["camera"] == "running")
    yield _metric("camera_restarts_total", "Restarts of the camera.", status["restarts"])
    if cameras := status["cameras"]:
        yield from _of_each(cameras)
    if status["nearest_mm"] is not None:
        yield _metric("nearest_meters", "To a stop zone.", status["nearest_mm"] / 1000)
    if status["response"]:
        times = {name: status["response"][f"{name}_ms"] / 1000 for name in ("median", "worst")}
        yield _metric("response_seconds", "From capture to output.", times, "statistic")


def _of_each(cameras: Json) -> Iterator[Metric]:
    """Yield each camera's metrics under separate names, so that a sum counts none twice."""
    up = {name: camera["health"] == "running" for name, camera in cameras.items()}
    yield _metric("by_camera_up", "Whether its frames are coming.", up, "camera")
    for key, metric, text in (
        ("fps", "fps", "Its frames judged a second."),
        ("hands", "hands", "Hands in its view."),
        ("restarts", "restarts_total", "Its restarts."),
    ):
        values = {name: camera[key] for name, camera in cameras.items()}
        yield _metric(f"by_camera_{metric}", text, values, "camera")


def _metric(name: str, text: str, values: float | Json, label: str = "") -> Metric:
    """Make a metric of one number, or of one for each label. A `_total` name is a counter."""
    name = f"handtracker_{name}"
    family = name.removesuffix("_total")
    metric = Metric(family, text, "gauge" if family == name else "counter")
    for key, value in ({"": values} if isinstance(values, int | float) else values).items():
        metric.add_sample(name, {label: key} if label else {}, float(value))
    return metric
