"""The OAK camera: pipelines, device script, connection and version policy."""
