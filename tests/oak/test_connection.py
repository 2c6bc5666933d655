"""Choosing a camera. The library's list of devices is replaced: no test looks for a real one."""

import json
import os

import pytest

from handtracker.cameras.oak import connection, udev
from handtracker.cameras.oak.library import dai
from handtracker.errors import CameraError, InputError, NoCameraError
from handtracker.simulation.oak import SimulatedOak
from tests.support.oak import filmed, open_simulated


def usb(device_id, state=dai.X_LINK_UNBOOTED, status=dai.X_LINK_SUCCESS):
    return dai.DeviceInfo("1.2", device_id, state, dai.X_LINK_USB_VSC, dai.X_LINK_MYRIAD_X, status)


@pytest.fixture
def attach(monkeypatch):
    """Returns the list of the protocols that each search was allowed."""
    monkeypatch.setenv("DEPTHAI_PROTOCOL", "usb")

    def attach(*devices):
        searches = []

        def search(state, skip_invalid, platform=dai.X_LINK_MYRIAD_X):
            searches.append(os.environ["DEPTHAI_PROTOCOL"])
            if not devices:
                raise RuntimeError("Couldn't retrieve all connected devices")
            return [d for d in devices if platform in (d.platform, dai.X_LINK_ANY_PLATFORM)]

        monkeypatch.setattr(dai.XLinkConnection, "getAllConnectedDevices", search)
        return searches

    return attach


def test_no_camera_is_a_plain_error_after_a_look_at_usb_alone(attach):
    searches = attach()
    with pytest.raises(NoCameraError, match=r"No OAK is attached.*sim:bench"):
        open_simulated("rgb")
    assert set(searches) == {"usb"}


def test_the_network_is_searched_only_when_asked(attach):
    searches = attach(usb("A1"))
    assert connection.find_device("127.0.0.1", search_network=False).name == "127.0.0.1"
    connection.find_device(None, search_network=True)
    connection.find_device("A1", search_network=False)
    assert searches == ["any", "usb"]


def test_a_named_camera_is_never_replaced_by_another(attach):
    """luxonis/depthai-core#845: after a drop, reconnect to the same unit only."""
    attach(usb("A1"), usb("B2"))
    assert connection.find_device("b2", False).getMxId() == "B2"
    attach(usb("A1"))
    with pytest.raises(NoCameraError, match=r"B2 is not attached.*A1"):
        connection.find_device("B2", False)


def test_an_oak_4_is_told_that_it_needs_depthai_3(attach):
    oak_4 = usb("C3")
    oak_4.platform = dai.XLinkPlatform(4000)
    attach(oak_4)
    with pytest.raises(InputError, match="OAK 4 needs depthai 3"):
        connection.find_device(None, True)
    attach(oak_4, usb("A1"))
    assert connection.find_device(None, True).getMxId() == "A1"
    with pytest.raises(InputError, match="OAK 4 needs depthai 3"):
        connection.find_device("C3", True)


def test_a_camera_in_use_is_passed_over_or_named(attach):
    busy = usb("A1", dai.X_LINK_BOOTED)
    attach(busy, usb("B2"))
    assert connection.find_device(None, False).getMxId() == "B2"
    with pytest.raises(CameraError, match="in use"):
        connection.find_device("A1", False)


def test_a_missing_udev_rule_is_named_with_its_command(attach, tmp_path, monkeypatch):
    attach(usb("", status=dai.X_LINK_INSUFFICIENT_PERMISSIONS))
    with pytest.raises(CameraError, match=r"03e7.*udevadm"):
        connection.find_device(None, False)
    monkeypatch.setattr(udev, "FOLDERS", [tmp_path])
    (tmp_path / "80.rules").write_text(f"# {udev.RULE}\n")
    assert udev.find_rule() is None
    (tmp_path / "80.rules").write_text(f"{udev.RULE}\n")
    assert udev.find_rule() == tmp_path / "80.rules"


def test_the_dump_of_an_earlier_crash_is_read_when_opening():
    class Crashed(SimulatedOak):
        def hasCrashDump(self):  # noqa: N802
            return True

        def getCrashDump(self):  # noqa: N802
            dump = dai.CrashDump()
            dump.deviceId = "A1"
            return dump

    with open_simulated(device=Crashed(filmed("crowd")), track_hands=False) as camera:
        assert json.loads(camera.diagnostics().crash_dump)["deviceId"] == "A1"
