"""Reports to the plant, by MQTT and to Prometheus. Nothing here can command the monitor."""

from handtracker.plant.plant import Plant

__all__ = ["Plant"]
