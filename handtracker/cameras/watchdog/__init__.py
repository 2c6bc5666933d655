"""The camera in a child process: deadlines, restarts and stepping down."""

from handtracker.cameras.watchdog.attached import attached_ids
from handtracker.cameras.watchdog.events import CameraEvent
from handtracker.cameras.watchdog.supervisor import News, Watchdog

__all__ = ["CameraEvent", "News", "Watchdog", "attached_ids"]
