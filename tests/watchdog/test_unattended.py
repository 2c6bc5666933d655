import configparser
import logging
import signal
import socket
import sys
import threading
import uuid

import pytest

from handtracker.cameras.watchdog import unattended
from handtracker.cameras.watchdog.unattended import Systemd, on_stop_signal, rotating_log
from tests.support.children import PATIENCE_S, ROOT, eventually

log = logging.getLogger("handtracker.test")


@pytest.fixture(params=["path", "abstract"])
def manager(request, tmp_path, monkeypatch):
    """A socket in the place of systemd's."""
    if sys.platform != "linux":
        pytest.skip("systemd is for Linux")
    name = str(tmp_path / "s") if request.param == "path" else f"@{uuid.uuid4().hex}"
    monkeypatch.setenv("NOTIFY_SOCKET", name)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind("\0" + name[1:] if request.param == "abstract" else name)
        listener.settimeout(PATIENCE_S)
        yield listener


def test_systemd_hears_ready_once_then_the_watchdog_then_stopping(manager, monkeypatch):
    monkeypatch.setenv("WATCHDOG_USEC", "0")
    systemd = Systemd()
    systemd.alive("fault")
    systemd.alive("stop: 沖床\nREADY=1")
    systemd.close()
    assert [manager.recv(999).decode().split("\n") for _ in range(3)] == [
        ["READY=1", "WATCHDOG=1", "STATUS=fault"],
        ["WATCHDOG=1", "STATUS=stop: 沖床 READY=1"],
        ["STOPPING=1"],
    ]


def test_a_manager_that_does_not_read_blocks_nothing(manager, monkeypatch):
    monkeypatch.setenv("WATCHDOG_USEC", "0")
    systemd = Systemd()
    for _ in range(5000):
        systemd.alive("clear")
    systemd.close()
    assert manager.recv(999).startswith(b"READY=1")


def test_the_example_unit_restarts_a_monitor_that_stops_reporting():
    unit = configparser.ConfigParser(interpolation=None)
    unit.read(ROOT / "examples" / "handtracker.service")
    service = unit["Service"]
    assert (service["Type"], service["Restart"]) == ("notify", "always")
    assert int(service["WatchdogSec"]) > 0
    assert "--headless" in service["ExecStart"].split()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stop_signal_calls_back_and_the_old_handler_returns(number):
    before, calls = signal.getsignal(number), []
    with on_stop_signal(lambda: calls.append("stop")):
        signal.raise_signal(number)
    assert calls == ["stop"]
    assert signal.getsignal(number) is before


def test_logs_rotate_and_the_console_gets_only_warnings(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(unattended, "LOG_BYTES", 500)
    monkeypatch.setattr(unattended, "FLUSH_S", PATIENCE_S)
    path = tmp_path / "紀錄" / "monitor.log"
    with rotating_log(path):
        for number in range(200):
            log.info("Line %d", number)
        log.warning("手在區域內")
    assert len(list(path.parent.iterdir())) == 1 + unattended.OLD_LOGS
    assert all(file.stat().st_size < 600 for file in path.parent.iterdir())
    assert path.read_text("utf-8").endswith("WARNING 手在區域內\n")
    assert caplog.messages == ["手在區域內"]


def test_a_paused_terminal_does_not_hold_up_the_logger(tmp_path, monkeypatch):
    resumed, shown = threading.Event(), []

    class Terminal(logging.Handler):
        def emit(self, record):
            resumed.wait(PATIENCE_S)
            shown.append(record)

    monkeypatch.setattr(logging.root, "handlers", [Terminal()])
    with rotating_log(tmp_path / "monitor.log"):
        for _ in range(3 * unattended.WAITING_RECORDS):
            log.warning("Stop")
        assert not shown
        resumed.set()
        eventually(lambda: shown)


def test_a_log_that_cannot_be_opened_is_only_a_warning(tmp_path, caplog):
    with rotating_log(tmp_path):
        log.warning("Still running")
    assert "No log is kept" in caplog.text
    eventually(lambda: "Still running" in caplog.text)
