"""The loop that joins camera, zones, state machine and outputs; and its journal."""

from handtracker.monitor.loop import Monitor
from handtracker.monitor.process import MonitorProcess
from handtracker.station.status import Status, View

__all__ = ["Monitor", "MonitorProcess", "Status", "View"]
