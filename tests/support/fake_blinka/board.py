"""Stands in for Blinka's `board` with an FT232H: importing it opens the USB device, once."""

import os

from tests.support.pins import Pins

if not os.environ.get("BLINKA_FT232H"):
    raise NotImplementedError("Board not supported GENERIC_LINUX_PC.")
if Pins().is_set("unplugged"):
    raise RuntimeError("BLINKA_FT232H environment variable set, but no FT232H device found")

C0, C1, C2 = "C0", "C1", "C2"
