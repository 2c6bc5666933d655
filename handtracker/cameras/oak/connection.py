"""Finds an OAK and boots it. Only here does a real camera differ from the simulated one."""

import ipaddress
import os
import re
from typing import Any

from handtracker.cameras.oak import udev
from handtracker.cameras.oak.library import dai
from handtracker.errors import CameraError, InputError, NoCameraError

OAK_4 = (
    "An OAK 4 needs depthai 3, which handtracker cannot use: it takes the OAK-D of series 1 and 2."
)


def open_device(wanted: str | None, search_network: bool) -> dai.Device:
    """Boot the OAK with that id or IP address, or the first that is free."""
    info = find_device(wanted, search_network)
    try:
        return dai.Device(dai.Pipeline().getDeviceConfig(), info)
    except RuntimeError as error:
        if re.search("in use|ALREADY_IN_USE", str(error)):  # depthai's errors have no types
            raise _in_use() from error
        if re.search("Insufficient permissions|INSUFFICIENT_PERMISSIONS", str(error)):
            raise _no_permission() from error
        if wanted and _is_address(wanted):
            raise NoCameraError(
                f"No OAK answers at {wanted} ({error}): check its address and its power. {OAK_4}"
            ) from error
        raise CameraError(
            f"The OAK did not start ({error}): plug it in again, with a short USB 3 cable.",
            "boot_failed",
        ) from error


def find_device(wanted: str | None, search_network: bool) -> dai.DeviceInfo:
    if wanted and _is_address(wanted):
        return _at_address(wanted)
    attached = attached_devices(search_network)
    matching = [info for info in attached if not wanted or wanted.upper() == info.getMxId().upper()]
    permitted = [info for info in matching if not _lacks_permission(info)]
    for info in permitted:
        if info.state != dai.XLinkDeviceState.X_LINK_BOOTED:
            return info
    if permitted:
        raise _in_use()
    if any(map(_lacks_permission, attached)):  # without permission, its id is unknown too
        raise _no_permission()
    if any(wanted is None or wanted.upper() == info.getMxId().upper() for info in _newer()):
        raise InputError(f"The OAK that was found is of a later series. {OAK_4}")
    if attached:
        others = ", ".join(info.getMxId() for info in attached)
        raise NoCameraError(f"OAK {wanted} is not attached: plug it in, or choose from {others}.")
    raise NoCameraError(
        "No OAK is attached: plug one in, give --device ADDRESS for one on the network, "
        "or use -i with a file, a webcam number or sim:bench. "
        "An OAK 4 is not found: it needs depthai 3."
    )


def _in_use() -> CameraError:
    return CameraError("The OAK is in use: close the other program that has it open.", "in_use")


def _no_permission() -> CameraError:
    message = f"Insufficient permissions to open the OAK. Run: {udev.INSTALL_RULE}"
    return CameraError(message, "no_permission")


def attached_devices(search_network: bool) -> list[dai.DeviceInfo]:
    """Return the attached devices that have a Myriad X."""
    # Left to itself, depthai broadcasts on every network.
    os.environ["DEPTHAI_PROTOCOL"] = "any" if search_network else "usb"
    try:
        return dai.XLinkConnection.getAllConnectedDevices(dai.X_LINK_ANY_STATE, False)
    except TypeError:  # 2.15 has no second argument
        return dai.XLinkConnection.getAllConnectedDevices(dai.X_LINK_ANY_STATE)
    except RuntimeError:  # there is no USB at all, as in most containers
        return []


def _newer() -> list[dai.DeviceInfo]:
    """Return the devices with a later chip. depthai lists them from 2.30 on, and only if asked."""
    try:
        found = dai.XLinkConnection.getAllConnectedDevices(
            dai.X_LINK_ANY_STATE, False, dai.X_LINK_ANY_PLATFORM
        )
    except (TypeError, RuntimeError):
        return []
    return [info for info in found if int(info.platform) > int(dai.X_LINK_MYRIAD_X)]


def _lacks_permission(info: Any) -> bool:
    return hasattr(info, "status") and info.status.name == "X_LINK_INSUFFICIENT_PERMISSIONS"


def _is_address(text: str) -> bool:
    try:
        ipaddress.IPv4Address(text)
    except ValueError:
        return False
    return True


def _at_address(address: str) -> dai.DeviceInfo:
    if hasattr(dai.DeviceInfo, "name"):
        return dai.DeviceInfo(address)
    info: Any = dai.DeviceInfo()  # depthai 2.15
    info.state = dai.XLinkDeviceState.X_LINK_BOOTLOADER
    info.desc.protocol, info.desc.name = dai.XLinkProtocol.X_LINK_TCP_IP, address
    return info
