"""Reports to the plant: MQTT and Prometheus. Nothing here can give the permit."""
