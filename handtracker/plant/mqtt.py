"""Publishes to a broker from a thread of its own. It subscribes to nothing."""

import contextlib
import json
import logging
import math
import os
import queue
import ssl
import sys
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from paho.mqtt.client import Client, MQTTMessageInfo
from paho.mqtt.enums import CallbackAPIVersion

from handtracker.config import Mqtt
from handtracker.errors import ConfigError
from handtracker.plant.plant import Json
from handtracker.plant.topics import Topics, camera_topic

log = logging.getLogger(__name__)

MAX_WAITING = 1000  # events kept for a broker that is away; later ones are in the journal only
GOODBYE_S = 1.0
SEND_WITHIN_S = 0.5  # a summary that cannot be sent within this time is dropped
EXPIRES_AFTER_PAUSES = 2

_STRICT_CHECKS = range(78, 95)  # OpenSSL's codes for what Python refuses from 3.13 on
_NEWER_CERTIFICATES = ": make the certificates again, with key usage and key identifiers"

# For each topic: the keys whose change is sent at once, the other keys, and the interval.
_SUMMARIES = {
    "state": (
        ("state", "permit", "causes", "zones", "zone_set", "can_reset", "simulated", "replay"),
        ("nearest_mm", "hands"),
        1.0,
    ),
    "health": (
        ("camera", "restarts", "mode", "notices", "simulated", "replay", "detection_distance_mm"),
        ("fps", "hands_fps", "response", "safety_distance_mm", "detail", "config_checksum"),
        5.0,
    ),
}
_OF_A_CAMERA = ("health", "restarts", "mode"), ("fps", "hands_fps", "hands", "detail"), 5.0


class MqttReporter:
    """Publishes statuses and events to an MQTT broker."""

    def __init__(
        self, settings: Mqtt, zones: Sequence[str], cameras: Sequence[str], folder: Path
    ) -> None:
        self.problem: str | None = None
        self._topics = Topics(settings)
        entities = self._topics.discovery(zones, cameras)
        self._discovery = list(entities) if settings.home_assistant else []
        self._sent: dict[str, tuple[list[Any], float]] = {}
        self._queue: queue.SimpleQueue[tuple[str, Json, float] | None] = queue.SimpleQueue()
        self._answers: queue.SimpleQueue[int] = queue.SimpleQueue()
        self._closing = False
        port = settings.port or (8883 if settings.tls else 1883)
        self._broker = f"{settings.host}:{port}"
        self._client = client = _make_client(settings, self._topics, folder)
        client.on_connect = self._on_connect
        client.on_connect_fail = self._on_connect_fail
        client.on_disconnect = self._on_disconnect
        client.on_unsubscribe = lambda _client, _data, mid, *_: self._answers.put(mid)
        client.connect_async(settings.host, port, settings.keepalive_s)
        client.loop_start()
        self._thread = threading.Thread(target=self._publish_all, name="mqtt", daemon=True)
        self._thread.start()

    def status(self, status: Json) -> None:
        for topic, keys in _SUMMARIES.items():
            self._summarise(topic, status, *keys)
        for name, camera in status["cameras"].items():
            self._summarise(camera_topic(name), camera, *_OF_A_CAMERA, camera=name)

    def event(self, event: Json) -> None:
        self._post("events", event)

    def close(self) -> None:
        self._queue.put(None)
        self._thread.join(2 * GOODBYE_S)

    def _summarise(
        self,
        topic: str,
        status: Json,
        urgent: Sequence[str],
        others: Sequence[str],
        pause_s: float,
        **summary: object,
    ) -> None:
        values, now_s = [status.get(key) for key in urgent], time.monotonic()
        sent_values, sent_at_s = self._sent.get(topic, (None, -math.inf))
        if values != sent_values or now_s >= sent_at_s + pause_s:
            self._sent[topic] = values, now_s
            summary |= {key: status.get(key) for key in (*urgent, *others)}
            summary["unix_time_s"] = round(time.time(), 3)
            summary["expires_unix_s"] = round(time.time() + EXPIRES_AFTER_PAUSES * pause_s, 3)
            self._post(topic, summary)

    def _post(self, topic: str, values: Json) -> None:
        if self._queue.qsize() < MAX_WAITING:
            self._queue.put((topic, {"station": self._topics.station, **values}, time.monotonic()))

    def _publish_all(self) -> None:
        while (item := self._queue.get()) is not None:
            topic, values, posted_s = item
            # A state is neither retained nor queued, so that an old "clear" never arrives late.
            qos = int(topic == "events")
            if not (qos or self._broker_answers(by_s=posted_s + SEND_WITHIN_S)):
                continue
            self._client.publish(f"{self._topics.base}/{topic}", _dumps(values), qos)
            if topic == "state":
                for zone, state in (values["zones"] or {}).items():
                    self._client.publish(self._topics.zone(zone), state)
        self._closing = True
        if self._client.is_connected():  # a clean goodbye sends no will
            with contextlib.suppress(RuntimeError, ValueError):
                self._announce("offline").wait_for_publish(GOODBYE_S)
        self._client.disconnect()
        self._client.loop_stop()

    def _broker_answers(self, by_s: float) -> bool:
        """Say whether the broker answers now. A frozen one would deliver our messages late."""
        if time.monotonic() < by_s and self._client.is_connected():
            _, asked = self._client.unsubscribe(self._topics.availability)
            with contextlib.suppress(queue.Empty):
                while self._answers.get(timeout=max(0, by_s - time.monotonic())) != asked:
                    pass
                return time.monotonic() < by_s
        return False

    def _announce(self, availability: str) -> MQTTMessageInfo:
        qos = 1 if availability == "offline" else 0  # "online" must not wait behind queued events
        return self._client.publish(self._topics.availability, availability, qos, retain=True)

    def _on_connect(self, client: Client, _data: Any, _flags: Any, reason: Any, *_: Any) -> None:
        if reason.is_failure:
            self._complain(f"refuses us ({reason}): check username and password")
        elif not self._closing:
            self.problem = None
            self._sent = {}
            for topic, payload in self._discovery:
                client.publish(topic, _dumps(payload), retain=True)
            self._announce("online")

    def _on_connect_fail(self, *_: Any) -> None:
        # paho passes no reason, but calls this while it handles the exception.
        error = sys.exc_info()[1]
        strict = getattr(error, "verify_code", None) in _STRICT_CHECKS
        cure = _NEWER_CERTIFICATES if strict else ""
        self._complain(f"cannot be reached ({error}){cure}")

    def _on_disconnect(
        self, _client: Client, _data: Any, _flags: Any, reason: Any, *_: Any
    ) -> None:
        if not (self._closing or self.problem):
            self._complain(f"was lost ({reason}): check it, and whether it expects TLS")

    def _complain(self, text: str) -> None:
        problem = f"The MQTT broker {self._broker} {text}."
        if problem != self.problem:
            log.warning("%s", problem)
        self.problem = problem


def _make_client(settings: Mqtt, topics: Topics, folder: Path) -> Client:
    client = Client(CallbackAPIVersion.VERSION2, client_id=topics.client_id)
    client.will_set(topics.availability, "offline", qos=1, retain=True)
    client.max_queued_messages_set(MAX_WAITING)
    client.reconnect_delay_set(1, 10)
    if settings.username:
        client.username_pw_set(settings.username, _password(settings))
    if settings.tls:
        client.tls_set_context(_tls_context(settings, folder))
    return client


def _password(settings: Mqtt) -> str | None:
    if settings.password_env and settings.password_env not in os.environ:
        raise ConfigError(f"mqtt.password_env names {settings.password_env}, which is not set.")
    return os.environ[settings.password_env] if settings.password_env else settings.password


def _tls_context(settings: Mqtt, folder: Path) -> ssl.SSLContext:
    names = [settings.ca_file, settings.cert_file, settings.key_file]
    ca, cert, key = (folder / name if name else None for name in names)
    try:
        context = ssl.create_default_context(cafile=ca)
        if cert:
            context.load_cert_chain(cert, key, password="")  # never prompt for one
    except OSError as error:
        raise ConfigError(
            f"Cannot load the MQTT certificates ({', '.join(filter(None, names))}) from "
            f"{folder.resolve()}: {error.strerror}. Give PEM files without a passphrase."
        ) from None
    return context


def _dumps(values: Json) -> str:
    return json.dumps(values, default=str)
