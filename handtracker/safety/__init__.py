"""The safety rules: how evidence becomes the permit, and when the monitor may arm.

Start with `decision.decide`. Nothing in this package handles pixels or does I/O.
"""
