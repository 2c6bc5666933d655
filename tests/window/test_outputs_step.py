"""Picking a serial port, turning the Modbus server on, and limiting the clips."""

import sys
from types import SimpleNamespace

import pytest
from handtracker_gui.session import Session
from handtracker_gui.setup import wire_form
from handtracker_gui.setup.draft import Draft
from handtracker_gui.setup.outputs import OutputsStep
from handtracker_gui.setup.safety import SafetyStep
from PyQt6.QtCore import Qt
from PyQt6.QtTest import QTest

from handtracker.config import Journal, ModbusServer
from handtracker.settings import CameraSettings
from tests.support.monitor import PRESS, write_config
from tests.support.window import click, fill


@pytest.fixture
def step(tmp_path):
    session = Session(write_config(tmp_path, PRESS), CameraSettings(source="sim:empty"))
    step = OutputsStep(session, Draft(session), SimpleNamespace(show=lambda *_: None))
    step.show()
    step.activateWindow()
    step.enter()
    yield step
    step.leave()
    step.hide()
    session.close()


def attach(monkeypatch, folder, *locations):
    ports = [
        SimpleNamespace(
            portName=lambda place=place: place.replace("\\", "/").rpartition("/")[2],
            systemLocation=lambda place=place: place,
            description=lambda place=place: "" if "ttyS" in place else "CH340",
            hasVendorIdentifier=lambda place=place: "ttyS" not in place,
        )
        for place in locations
    ]
    info = SimpleNamespace(availablePorts=lambda: ports)
    monkeypatch.setattr(wire_form, "QSerialPortInfo", info)
    monkeypatch.setattr(wire_form, "BY_PATH", folder)


def test_a_board_that_is_plugged_in_meanwhile_is_picked_from_the_list(step, monkeypatch, tmp_path):
    attach(monkeypatch, tmp_path, r"\\.\COM12")
    step.form.ports.showPopup()
    step.form.ports.hidePopup()
    QTest.keyClick(step.form.ports, Qt.Key.Key_Down)
    assert step.form.ports.currentText() == "COM12 · CH340"
    click(step.add)
    assert step.draft.config.outputs[0].port == "COM12"


@pytest.mark.skipif(sys.platform == "win32", reason="needs links")
def test_on_linux_a_board_is_named_by_its_socket_and_comes_first(monkeypatch, tmp_path):
    attach(monkeypatch, tmp_path, "/dev/ttyS0", "/dev/ttyUSB1")
    (tmp_path / "usb-0:2:1.0-port0").symlink_to("../../ttyUSB1")
    assert list(wire_form.serial_ports().items()) == [
        (str(tmp_path / "usb-0:2:1.0-port0"), "ttyUSB1 · CH340"),
        ("/dev/ttyS0", "ttyS0"),
    ]


def test_the_modbus_server_is_turned_on_and_off(step):
    assert step.draft.config.modbus_server is None
    click(step.server.on)
    fill(step.server.port, 5021)
    fill(step.server.timer, 150)
    click(step.server.reports_only)
    expected = ModbusServer(port=5021, timer_ms=150, reports_only=True)
    assert step.draft.config.modbus_server == expected
    click(step.server.on)
    assert step.draft.config.modbus_server is None


def test_pictures_are_turned_off(qtbot, step):
    qtbot.addWidget(safety := SafetyStep(step.session, step.draft, step.preview))
    safety.show()
    safety.enter()
    click(safety.pictures.fields["snapshots"])
    assert step.draft.config.journal == Journal(snapshots=False)
    assert not safety.pictures.fields["clips"].isEnabled()
