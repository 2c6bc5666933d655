"""The monitor: the loop that connects cameras, detectors, the decision and the outputs."""

from handtracker.monitor.loop import Monitor
from handtracker.monitor.process import MonitorProcess
from handtracker.station.status import Status, View

__all__ = ["Monitor", "MonitorProcess", "Status", "View"]
