"""Any source with any way of tracking, behind one interface, in this process."""

from handtracker.camera.camera import Camera, Diagnostics
from handtracker.camera.opening import open_camera

__all__ = ["Camera", "Diagnostics", "open_camera"]
