"""Finds the udev rule that lets users other than root open an OAK on Linux."""

import os
from pathlib import Path

USB_VENDOR = "03e7"
RULE = f'SUBSYSTEM=="usb", ATTRS{{idVendor}}=="{USB_VENDOR}", MODE="0666"'
INSTALL_RULE = (
    f"echo '{RULE}' | sudo tee /etc/udev/rules.d/80-movidius.rules "
    "&& sudo udevadm control --reload-rules && sudo udevadm trigger"
)
FOLDERS = ("/etc/udev/rules.d", "/run/udev/rules.d", "/usr/lib/udev/rules.d", "/lib/udev/rules.d")


def find_rule() -> Path | None:
    """Return the file that has a rule for the OAK's vendor, or None."""
    for path in (path for folder in FOLDERS for path in Path(folder).glob("*.rules")):
        text = path.read_text(errors="replace") if os.access(path, os.R_OK) else ""
        if any(USB_VENDOR in line.partition("#")[0] for line in text.lower().splitlines()):
            return path
    return None
