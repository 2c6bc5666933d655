import socket

import psutil

from handtracker.config import Config
from handtracker.plant import Plant
from handtracker.station.status import CameraStatus, ResponseTime, Status
from tests.support.metrics import scrape
from tests.support.plc import free_port

ZONE = 'a "zone" \\ 區'
CLEAR = Status(frame=1, state="clear", permit=True, causes=(), zones={ZONE: "clear"})


def listening():
    return {tuple(c.laddr) for c in psutil.Process().net_connections() if c.status == "LISTEN"}


def test_off_by_default_and_on_loopback_when_asked_for():
    before, port = listening(), free_port()
    with Plant(Config()):
        assert listening() == before
    with Plant(Config(metrics={"port": port})):
        assert listening() - before == {("127.0.0.1", port)}
    assert listening() == before


def test_metrics_follow_the_status_and_never_show_a_stale_permit(monkeypatch):
    monkeypatch.setattr("handtracker.plant.metrics.STALE_S", 600)
    port = free_port()
    stop = Status(state="stop", zones={ZONE: "hand"}, nearest_mm=250, response=ResponseTime(40, 90))
    with Plant(Config(metrics={"port": port})) as plant:
        assert scrape(port)["state", "fault"] == 1
        for status in (CLEAR, CLEAR, stop):
            plant.status(status.to_json())
        plant.event({"kind": "reset"})
        expected = {
            ("permit",): 0,
            ("state", "stop"): 1,
            ("zone_occupied", ZONE): 1,
            ("frames_total",): 2,
            ("state_entries_total", "clear"): 1,
            ("events_total", "reset"): 1,
            ("nearest_meters",): 0.25,
            ("response_seconds", "worst"): 0.09,
        }
        assert expected.items() <= scrape(port).items()
        plant.status(CLEAR.to_json())
        assert scrape(port)["permit",] == 1
        assert ("nearest_meters",) not in scrape(port)
        monkeypatch.setattr("handtracker.plant.metrics.STALE_S", 0)
        assert (scrape(port)["permit",], scrape(port)["state", "clear"]) == (0, 0)


def test_each_of_several_cameras_is_named(monkeypatch):
    monkeypatch.setattr("handtracker.plant.metrics.STALE_S", 600)
    port = free_port()
    left, right = CameraStatus(health="running", fps=29), CameraStatus(health="failed", restarts=2)
    with Plant(Config(metrics={"port": port})) as plant:
        plant.status(Status(cameras={"left": left, "右": right}, restarts=2).to_json())
        expected = {
            ("by_camera_up", "left"): 1,
            ("by_camera_up", "右"): 0,
            ("by_camera_fps", "left"): 29,
            ("by_camera_restarts_total", "右"): 2,
            ("camera_restarts_total",): 2,
        }
        assert expected.items() <= scrape(port).items()


def test_a_port_in_use_is_a_problem_and_no_reason_to_stop_guarding():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        config = Config(metrics={"port": taken.getsockname()[1]})
        with Plant(config) as plant:
            plant.status(CLEAR.to_json())
            assert "Cannot serve metrics" in plant.problems["metrics"]
