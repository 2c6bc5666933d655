"""The detectors, which watch the zones by depth, hands or picture, and produce `Evidence`."""
