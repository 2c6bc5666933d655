"""The real command with all that a station connects to: relay, broker, metrics and a gesture."""

import subprocess
import sys

from tests.support.broker import Broker, objects, payloads
from tests.support.children import eventually
from tests.support.metrics import scrape
from tests.support.plc import free_port
from tests.support.relay import Relay

BASE = "handtracker/press"
CONFIG = """
[safety]
max_frame_age_ms = 60000
max_hands_age_ms = 60000
accept = ["hands_only", "no_heartbeat", "slow_frames"]

[[zones]]
name = "corner"
detect = "hands"
polygon = [[0, 0], [0.05, 0], [0, 0.05]]

[poses]
ANY = "?????"

[[triggers]]
name = "wave"
gesture = "ANY"
when = "periodic"
hold_ms = 0
"""


def test_a_station_reports_and_a_gesture_switches_its_lamp_but_gives_no_permit(tmp_path):
    path, port = tmp_path / "press.toml", free_port()
    command = [sys.executable, "-m", "handtracker", "monitor", str(path), "-i", "sim:crowd"]
    command += ["--cpu", "--headless", "--drive-outputs", "--log-file", str(tmp_path / "log")]
    with Relay() as relay, Broker(tmp_path) as broker:
        outputs = relay.toml(permit=1, trigger=2) + 'trigger = "wave"\n'
        path.write_text(f"{CONFIG}{outputs}{broker.toml()}[metrics]\nport = {port}\n")
        heard = broker.listen()
        with subprocess.Popen(command) as monitor:
            try:
                eventually(lambda: relay.levels(2)[:3] == [False, True, False])
                eventually(lambda: any(s["can_reset"] for s in objects(heard, f"{BASE}/state")))
                metrics = scrape(port)
            finally:
                monitor.terminate()
        eventually(lambda: payloads(heard, f"{BASE}/availability") == ["online", "offline"])
    assert monitor.returncode == 0
    assert relay.levels(1) == [False]
    events = objects(heard, f"{BASE}/events")
    assert {"start", "state", "gesture", "end"} <= {event["kind"] for event in events}
    assert all(event["simulated"] for event in events)
    assert (metrics["simulated",], metrics["permit",]) == (1, 0)
    assert metrics["frames_total",] > 0
