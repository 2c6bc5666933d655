"""A station is a config with its cameras and taught scenes. This package loads and checks it."""
