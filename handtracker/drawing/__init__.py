"""Draws hands and depth onto BGR pictures, with no window involved."""

from handtracker.drawing.hands import draw_skeleton
from handtracker.drawing.marks import colour_depth, draw_label, draw_outline

__all__ = ["colour_depth", "draw_label", "draw_outline", "draw_skeleton"]
