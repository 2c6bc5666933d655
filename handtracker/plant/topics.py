"""One station's MQTT topics, and how Home Assistant is to read them."""

import hashlib
import re
import socket
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from typing import Any

from handtracker.config import Mqtt

EXPIRE_S = 15  # Home Assistant shows a value as unavailable once it is this old

# Component, name, topic, template, further keys.
_ENTITIES: tuple[tuple[str, str, str, str, dict[str, str]], ...] = (
    ("sensor", "State", "state", "value_json.state", {}),
    ("sensor", "Cause", "state", "value_json.causes | first | default('none')", {}),
    ("binary_sensor", "Permit", "state", "'ON' if value_json.permit else 'OFF'", {}),
    (
        "binary_sensor",
        "Fault",
        "state",
        "'ON' if value_json.state == 'fault' else 'OFF'",
        {"device_class": "problem"},
    ),
    (
        "sensor",
        "Nearest",
        "state",
        "value_json.nearest_mm",
        {"device_class": "distance", "unit_of_measurement": "mm"},
    ),
    ("binary_sensor", "Simulated", "state", "'ON' if value_json.simulated else 'OFF'", {}),
    ("sensor", "FPS", "health", "value_json.fps | round(1)", {"entity_category": "diagnostic"}),
    ("sensor", "Restarts", "health", "value_json.restarts", {"entity_category": "diagnostic"}),
)


def slug(name: str) -> str:
    """Return a name that is safe as one level of a topic. A hash keeps altered names distinct."""
    safe = re.sub(r"[^A-Za-z0-9_-]+", "_", name)
    return name if safe == name else f"{safe.strip('_')}-{_digest(name)}".lstrip("-")


def camera_topic(name: str) -> str:
    """Return a camera's topic, relative to the station's."""
    return f"cameras/{slug(name)}"


class Topics:
    """The names of one station's topics."""

    def __init__(self, settings: Mqtt) -> None:
        self.station = settings.station or socket.gethostname()
        self.base = f"{settings.prefix}/{slug(self.station)}"
        self.availability = f"{self.base}/availability"
        self.client_id = f"handtracker-{_digest(self.base)}"
        self._discovery_prefix = settings.discovery_prefix

    def zone(self, name: str) -> str:
        return f"{self.base}/zones/{slug(name)}"

    def discovery(
        self, zones: Sequence[str], cameras: Sequence[str]
    ) -> Iterator[tuple[str, dict[str, Any]]]:
        """Yield Home Assistant's discovery messages. Users' names never go into a template."""
        for component, name, topic, template, keys in _ENTITIES:
            keys = {"value_template": f"{{{{ {template} }}}}", **keys}
            yield self._entity(component, name.lower(), name, f"{self.base}/{topic}", keys)
        for zone in zones:
            yield self._entity("sensor", f"zone_{slug(zone)}", f"Zone {zone}", self.zone(zone), {})
        for camera in cameras:
            key, topic = f"camera_{slug(camera)}", f"{self.base}/{camera_topic(camera)}"
            keys = {"value_template": "{{ value_json.health }}", "entity_category": "diagnostic"}
            yield self._entity("sensor", key, f"Camera {camera}", topic, keys)

    def _entity(
        self, component: str, key: str, name: str, topic: str, keys: dict[str, str]
    ) -> tuple[str, dict[str, Any]]:
        return f"{self._discovery_prefix}/{component}/{self.client_id}/{key}/config", {
            "name": name,
            "unique_id": f"{self.client_id}-{key}",
            "state_topic": topic,
            "availability_topic": self.availability,
            "expire_after": EXPIRE_S,
            "device": {
                "identifiers": [self.client_id],
                "name": self.station,
                "model": "handtracker",
                "sw_version": version("oak-handtracker"),
            },
            **keys,
        }


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:10]
