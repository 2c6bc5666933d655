"""Tracking code that also runs in the camera's Script node: Python 3.9, no NumPy or typing."""
