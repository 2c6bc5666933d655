"""Overlays drawn with OpenCV, for windows, snapshots and saved video."""
