import json
import re
import ssl
import sys
import time
from dataclasses import replace

import psutil
import pytest

from handtracker.config import parse_config
from handtracker.errors import ConfigError
from handtracker.plant import Plant
from handtracker.station.status import CameraStatus, Status
from tests.support.broker import Broker, objects, payloads
from tests.support.children import eventually

BASE = "handtracker/press"
AVAILABILITY = f"{BASE}/availability"
CLEAR = Status(state="clear", permit=True, causes=(), zones={"die": "clear"}, simulated=True)
STOP = Status(state="stop", causes=("intrusion:die",), zones={"die": "object"}, nearest_mm=0.0)
TLS = {"tls": True, "ca_file": "broker.pem", "cert_file": "press.pem", "key_file": "press.key"}


def zone(name):
    return f"[[zones]]\nname = {json.dumps(name)}\npolygon = [[0, 0], [1, 0], [1, 1]]\n"


@pytest.fixture
def broker(tmp_path):
    with Broker(tmp_path) as broker:
        yield broker


def test_state_events_and_health_arrive_and_only_availability_is_retained(broker):
    heard = broker.listen()
    with Plant(parse_config(broker.toml())) as plant:
        eventually(lambda: payloads(heard, AVAILABILITY) == ["online"])
        for status in [CLEAR] * 500 + [STOP, CLEAR]:
            plant.status(status.to_json())
        plant.event({"kind": "reset"})
        assert not plant.problems
    eventually(lambda: payloads(heard, AVAILABILITY) == ["online", "offline"])
    states = objects(heard, f"{BASE}/state")
    assert [state["state"] for state in states[-3:]] == ["clear", "stop", "clear"]
    assert len(states) < 50
    assert (states[0]["simulated"], states[-2]["causes"]) == (True, ["intrusion:die"])
    assert payloads(heard, f"{BASE}/zones/die")[-2:] == ["object", "clear"]
    assert objects(heard, f"{BASE}/events") == [{"station": "press", "kind": "reset"}]
    assert objects(heard, f"{BASE}/health")[0]["camera"] == "starting"
    retained = [(message.topic, message.payload) for message in broker.listen() if message.retain]
    assert retained == [(AVAILABILITY, b"offline")]


@pytest.mark.parametrize("harm", ["kill", "suspend"])
def test_the_will_speaks_for_a_dead_or_frozen_monitor(broker, harm):
    code = (
        "import sys, time; from handtracker.plant import Plant; "
        "from handtracker.config import parse_config; "
        "plant = Plant(parse_config(sys.argv[1])); time.sleep(600)"
    )
    heard = broker.listen()
    with psutil.Popen([sys.executable, "-c", code, broker.toml(keepalive_s=1)]) as monitor:
        try:
            eventually(lambda: payloads(heard, AVAILABILITY)[-1:] == ["online"])
            getattr(monitor, harm)()
            eventually(lambda: payloads(heard, AVAILABILITY)[-1:] == ["offline"])
        finally:
            monitor.kill()


def test_events_wait_for_a_dead_broker_but_an_old_clear_does_not(broker):
    broker.stop()
    with Plant(parse_config(broker.toml())) as plant:
        assert "cannot be reached" in eventually(lambda: plant.problems)["mqtt"]
        plant.status(CLEAR.to_json())
        plant.event({"kind": "start"})
        broker.start()
        heard = broker.listen()
        eventually(lambda: payloads(heard, AVAILABILITY) and not plant.problems)
        plant.status(STOP.to_json())
        eventually(lambda: payloads(heard, f"{BASE}/state"))
    assert [state["state"] for state in objects(heard, f"{BASE}/state")] == ["stop"]
    assert [event["kind"] for event in objects(heard, f"{BASE}/events")] == ["start"]


def test_a_frozen_broker_blocks_nobody_however_much_is_sent(broker):
    heard = broker.listen()
    with Plant(parse_config(broker.toml(keepalive_s=1))) as plant:
        eventually(lambda: payloads(heard, AVAILABILITY))
        broker.process.suspend()
        for _ in range(3000):  # far more than the sockets hold
            plant.event({"kind": "notice", "detail": "x" * 10_000})
            plant.status(STOP.to_json())
        assert "was lost" in eventually(lambda: plant.problems)["mqtt"]


def test_a_broker_that_thaws_delivers_no_old_clear_as_current(broker):
    heard = broker.listen()

    def tell(status):
        plant.status(replace(status, unix_time_s=time.time()).to_json())
        time.sleep(0.1)
        return objects(heard, f"{BASE}/state")

    with Plant(parse_config(broker.toml(keepalive_s=60))) as plant:
        eventually(lambda: tell(CLEAR))
        broker.process.suspend()
        for status in [CLEAR] * 25 + [STOP] * 25:
            before = len(tell(status))
        thawed_s = time.time()
        broker.process.resume()
        eventually(lambda: not tell(STOP)[-1]["permit"])
    clear = [state for state in objects(heard, f"{BASE}/state")[before:] if state["permit"]]
    assert len(clear) <= 1  # one was on its way
    assert all(state["expires_unix_s"] < thawed_s for state in clear)


def test_each_of_several_cameras_has_its_topic_and_its_entity(broker):
    heard = broker.listen()
    tables = "".join(f'[[cameras]]\nname = "{name}"\nsource = "sim:empty"\n' for name in "AB")
    running, failed = CameraStatus(health="running"), CameraStatus(health="failed", detail="Gone.")
    with Plant(parse_config(tables + broker.toml(home_assistant=True))) as plant:
        eventually(lambda: payloads(heard, AVAILABILITY) == ["online"])
        for second in (running, running, failed):
            plant.status(Status(cameras={"A": running, "B": second}).to_json())
    eventually(lambda: payloads(heard, AVAILABILITY) == ["online", "offline"])
    told = [(each["camera"], each["health"]) for each in objects(heard, f"{BASE}/cameras/B")]
    assert told == [("B", "running"), ("B", "failed")]
    entities = [json.loads(m.payload) for m in heard if m.topic.startswith("homeassistant/")]
    assert {each["name"]: each["state_topic"] for each in entities}["Camera B"].endswith(
        "cameras/B"
    )


def test_stations_and_zones_of_any_name_keep_to_their_own_topics(broker):
    stations, zones = ["a/b", "a+b", "a_b", "#", "沖床", "車床"], ["{{ 1 }}/#", "左", "右"]
    heard = broker.listen()
    text = "".join(map(zone, zones))
    plants = [
        Plant(parse_config(text + broker.toml(station=name, home_assistant=True)))
        for name in stations
    ]
    eventually(lambda: sum(message.payload == b"online" for message in heard) == len(stations))
    for plant in plants:
        plant.status(Status(zones=dict.fromkeys(zones, "clear")).to_json())
        plant.close()
    eventually(lambda: sum(message.payload == b"offline" for message in heard) == len(stations))
    published = {message.topic for message in heard}
    assert all(re.fullmatch(r"[\w/-]+", topic, re.ASCII) for topic in published)
    retained = broker.listen()
    assert not any(b"clear" in message.payload for message in retained)
    entities = [json.loads(m.payload) for m in retained if m.topic.startswith("homeassistant/")]
    assert len({entity["unique_id"] for entity in entities}) == len(stations) * (8 + len(zones))
    assert {entity["device"]["name"] for entity in entities} == set(stations)
    for entity in entities:
        assert {entity["state_topic"], entity["availability_topic"]} <= published
        for key in re.findall(r"value_json\.(\w+)", entity.get("value_template", "")):
            assert key in objects(heard, entity["state_topic"])[0]


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"password_env": "BROKER_PASSWORD"}, None),
        ({"password": "wrong"}, "check username and password"),
        ({"password": "sesame", "ca_file": "press.pem"}, "certificate verify failed"),
    ],
)
def test_tls_and_password(tmp_path, monkeypatch, keys, problem):
    monkeypatch.setenv("BROKER_PASSWORD", "sesame")
    with Broker(tmp_path, secure=True) as broker:
        heard = broker.listen()
        text = broker.toml(port=broker.tls_port, username="press", **TLS | keys)
        with Plant(parse_config(text), folder=tmp_path) as plant:
            if problem:
                assert problem in eventually(lambda: plant.problems)["mqtt"]
                assert not payloads(heard, AVAILABILITY)
            else:
                eventually(lambda: payloads(heard, AVAILABILITY) == ["online"])


@pytest.mark.parametrize(
    ("keys", "said"),
    [(TLS, "broker.pem"), ({"username": "u", "password_env": "NOT_SET_HERE"}, "NOT_SET_HERE")],
)
def test_a_missing_secret_is_a_config_error(broker, tmp_path, keys, said):
    with pytest.raises(ConfigError, match=said):
        Plant(parse_config(broker.toml(**keys)), folder=tmp_path)


def test_an_authority_that_python_3_13_refuses_is_named_as_the_cause(tmp_path, monkeypatch):
    def strict(**options):
        context = lenient(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    lenient = ssl.create_default_context
    monkeypatch.setattr(ssl, "create_default_context", strict)
    with Broker(tmp_path, secure=True, bare_authority=True) as broker:
        text = broker.toml(port=broker.tls_port, **TLS | {"ca_file": "authority.pem"})
        with Plant(parse_config(text), folder=tmp_path) as plant:
            assert "with key usage" in eventually(lambda: plant.problems)["mqtt"]


@pytest.mark.parametrize(
    "table",
    [
        "[mqtt]",
        "[metrics]",
        "[modbus_server]",
        '[[outputs]]\nsignal = "permit"\ndriver = "modbus"\naddress = 0',
    ],
)
def test_a_mistyped_host_is_refused_in_any_table(table):
    with pytest.raises(ConfigError, match="host must be a name, or an address"):
        parse_config(f'{table}\nhost = "127.0.0..1"')
