"""Rendered scenes, the simulated OAK and injected faults."""
