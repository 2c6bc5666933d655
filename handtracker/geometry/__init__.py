"""Zones as volumes in camera space, and the bench that they stand on."""
