"""Passes statuses and events to each reporter that the config asks for."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Protocol

from handtracker.config import Config
from handtracker.extras import require

Json = Mapping[str, Any]


class Reporter(Protocol):
    """Passes statuses and events on to the plant. `problem` says why it cannot."""

    problem: str | None

    def status(self, status: Json) -> None: ...

    def event(self, event: Json) -> None: ...

    def close(self) -> None: ...


class Plant:
    """All reporters of a station. `status` and `event` never wait for a network, or fail.

    Certificates are looked for in `folder`. Raises ConfigError if one, or an extra, is missing.
    """

    def __init__(self, config: Config, *, folder: Path | None = None) -> None:
        self._reporters: dict[str, Reporter] = {}
        with ExitStack() as started:
            started.callback(self.close)
            if config.mqtt:
                require("paho", "mqtt")
                from handtracker.plant.mqtt import MqttReporter

                zones = [zone.name for zone in config.zones]
                cameras = [camera.name for camera in config.cameras]
                self._reporters["mqtt"] = MqttReporter(
                    config.mqtt, zones, cameras, folder or Path()
                )
            if config.metrics:
                require("prometheus_client", "metrics")
                from handtracker.plant.metrics import MetricsReporter

                self._reporters["metrics"] = MetricsReporter(config.metrics)
            started.pop_all()

    @property
    def problems(self) -> dict[str, str]:
        """The reason for each of "mqtt" and "metrics" that is down."""
        return {name: text for name, each in self._reporters.items() if (text := each.problem)}

    @property
    def has_reporters(self) -> bool:
        return bool(self._reporters)

    def status(self, status: Json) -> None:
        for reporter in self._reporters.values():
            reporter.status(status)

    def event(self, event: Json) -> None:
        for reporter in self._reporters.values():
            reporter.event(event)

    def close(self) -> None:
        while self._reporters:
            self._reporters.popitem()[1].close()

    def __enter__(self) -> "Plant":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
