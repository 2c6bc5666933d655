"""Groups the config's wires into devices, and locks each against a second monitor."""

import hashlib
import os
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from handtracker.errors import ConfigError
from handtracker.extras import require
from handtracker.outputs.drivers import driver_info
from handtracker.outputs.messages import Device, Line
from handtracker.wording import Wording

if TYPE_CHECKING:
    from handtracker.config import Config, Input, Output

_SHARED_LOCKS = Path("/run/lock")  # unlike /tmp, a systemd service and a shell see the same one


def plan_devices(config: "Config", drive: bool, sim_wires: Path | None = None) -> list[Device]:
    """Group the wires by device. Unless `drive`, one dry device stands in for all."""
    # Each output comes with its index in the config. An input has none.
    wires: list[tuple[Output | Input, int | None]] = [
        *((wire, index) for index, wire in enumerate(config.outputs)),
        *((wire, None) for wire in config.inputs),
    ]
    if not drive or not wires:
        place = {"sim_wires": sim_wires}
        dry_lines = tuple(Line(wire.name, index, place) for wire, index in wires)
        return [Device("dry", "dry", dry_lines)]

    groups: dict[tuple[str, str], list[Line]] = {}
    for wire, index in wires:
        kind = driver_info(wire.driver)
        if kind.module:
            require(kind.module, kind.extra)
        label = " ".join([wire.driver, *(str(wire.place[key]) for key in kind.device_keys)])
        line = Line(wire.name, index, wire.place, wire.active_low)
        groups.setdefault((wire.driver, label), []).append(line)

    # The response time is measured on the devices with a permit or, if there are none, on all.
    timed = [key for key, lines in groups.items() if any(line.name == "permit" for line in lines)]
    return [
        Device(*key, tuple(lines), timed=key in timed or not timed) for key, lines in groups.items()
    ]


def lock_devices(devices: list[Device], folder: str | None) -> ExitStack:
    """Lock the devices. The system releases the locks when this process ends, even by a crash."""
    import filelock  # slow to import, and not needed in the output process

    locks = _locks_folder()
    with ExitStack() as held:
        for device in devices:
            for claim in _claims(device, folder):
                digest = hashlib.sha256(f"{device.driver} {claim}".encode()).hexdigest()[:16]
                path = locks / f"handtracker-{digest}.lock"
                lock = filelock.FileLock(path, timeout=0, mode=0o666, thread_local=False)
                try:
                    held.enter_context(lock)
                except filelock.Timeout:
                    raise ConfigError(
                        Wording(
                            "Another handtracker is already using {device}: stop it first.",
                            device=device.label,
                        )
                    ) from None
        return held.pop_all()


def _locks_folder() -> Path:
    if chosen := os.environ.get("HANDTRACKER_LOCKS"):
        return Path(chosen)
    return _SHARED_LOCKS if os.access(_SHARED_LOCKS, os.W_OK) else Path(tempfile.gettempdir())


def _claims(device: Device, folder: str | None) -> set[str]:
    """Return what to lock for a device: a whole port or USB board, or single pins and coils."""
    claims = (driver_info(device.driver).claim(line, folder) for line in device.lines)
    return {claim for claim in claims if claim is not None}
