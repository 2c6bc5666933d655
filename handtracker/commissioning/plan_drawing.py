"""Draws a planned station and its worst way in, with numbers but no words."""

import numpy as np

from handtracker.commissioning.plan import Layout
from handtracker.drawing.marks import CYAN, RED, WHITE, YELLOW
from handtracker.frames import Picture
from handtracker.station.way_drawing import GROUND, GUARD, Pane, draw_way_in
from handtracker.wording import Wording

SIZE_PX = (1500, 500)
KEY = Wording(
    "Left: the station from the side, with the view in light blue, the stop zone in red and the "
    "hazard in yellow. Middle and right: the worst way in, from above and from the side. Green is "
    "watched, and grey is a guard or the bed. A hand is unseen along the red line."
)

_LABEL_ROOM_MM = 550


def draw_layout(layout: Layout, size_px: tuple[int, int] = SIZE_PX) -> Picture:
    """Return a picture of the mounting, beside one of the search's result. `KEY` explains it."""
    width, height = size_px
    picture, third = np.full((height, width, 3), GROUND, np.uint8), width // 3
    _draw_mounting(layout, picture[:, :third])
    if detection := layout.survey.detection:
        picture[:, third:] = draw_way_in(detection, (width - third, height))
    return picture


def _draw_mounting(layout: Layout, picture: Picture) -> None:
    job, config, mounting = layout.job, layout.survey.config, layout.mounting
    assert config.hazard
    axis, lens = layout.towards_operator, mounting.lens
    bed_mm, floor_mm = layout.bed_mm @ axis, -job.bed_height_mm
    camera_mm = float(mounting.place_mm[:2] @ axis), layout.height_mm
    edges_px = np.array([lens.cx, lens.cy]) * (1 + np.outer((-1, 1), axis))
    view_mm = mounting.bench.under(edges_px, lens) @ axis
    left_mm = min(bed_mm[0], view_mm[0])
    right_mm = max(bed_mm[1], view_mm[1]) + _LABEL_ROOM_MM
    pane = Pane(picture, (left_mm, layout.height_mm), (right_mm, floor_mm))

    def box(along_mm: np.ndarray, low_mm: float, high_mm: float) -> list[tuple[float, float]]:
        first, last = along_mm.min(), along_mm.max()
        corners = [(first, low_mm), (first, high_mm), (last, high_mm), (last, low_mm)]
        return [*corners, corners[0]]

    pane.line([(left_mm, floor_mm), (right_mm, floor_mm)], GUARD, 1)
    pane.line(box(bed_mm, floor_mm, 0), GUARD, 2)
    pane.line(box(np.array(config.zones[0].outline_mm) @ axis, 0, job.reach_height_mm), RED, 2)
    pane.line(box(np.array(config.hazard.outline_mm) @ axis, 0, job.reach_height_mm), YELLOW, 2)
    pane.line([(view_mm[0], 0), camera_mm, (view_mm[1], 0)], CYAN, 1)
    pane.line([camera_mm, (camera_mm[0], 0)], WHITE, 1)
    pane.line([np.add(camera_mm, (-40, 0)), np.add(camera_mm, (40, 0))], WHITE, 8)
    pane.label(layout.height_mm, np.add(camera_mm, (60, -60)), WHITE)
    pane.label(job.reach_height_mm, (max(bed_mm[1], view_mm[1]), job.reach_height_mm - 100), RED)
    pane.label(job.bed_height_mm, (bed_mm[1], floor_mm / 2), GUARD)
