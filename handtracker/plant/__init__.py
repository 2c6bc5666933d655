"""Reports to the plant, by MQTT and to Prometheus. Nothing here can command the monitor."""

from handtracker.plant.reporters import Plant

__all__ = ["Plant"]
