"""The loop that joins camera, safety and outputs, and its journal."""
