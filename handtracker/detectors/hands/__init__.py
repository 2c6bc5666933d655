"""Finds tracked hands in the zones, and those that vanish there."""
