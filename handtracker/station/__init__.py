"""A config with its cameras and taught scenes: whether it may arm, and its status."""
