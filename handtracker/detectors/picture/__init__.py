"""Finds the faults that make a picture worthless: covered, dark, dazzled or moved."""
