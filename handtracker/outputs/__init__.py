"""The process that owns the pins, and one driver for each kind of hardware."""
