"""Runs the camera in a child process, with deadlines, restarts and stepping down."""

from handtracker.cameras.watchdog.attached import attached_ids
from handtracker.cameras.watchdog.events import CameraEvent
from handtracker.cameras.watchdog.supervisor import CameraUpdate, Watchdog

__all__ = ["CameraEvent", "CameraUpdate", "Watchdog", "attached_ids"]
