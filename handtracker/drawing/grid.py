"""Draws grids on a picture, so that a user can read off a zone's corners."""

import numpy as np
from numpy.typing import ArrayLike

from handtracker.drawing.marks import DARK, WHITE, draw_label, draw_lines, unit_px
from handtracker.frames import Intrinsics, Picture
from handtracker.geometry.bench_plane import BenchPlane

STEPS_MM = (10, 20, 50, 100, 200, 500, 1000, 2000)
MOST_CELLS = 16
NEAREST_MM = 50  # what is nearer to the lens, or behind it, has no place in the picture


def draw_fraction_grid(picture: Picture) -> None:
    """Draw a grid in tenths of the picture, the unit of a `polygon`."""
    height, width = picture.shape[:2]
    tenths = np.arange(1, 10) / 10
    for tenth in tenths:
        x, y = tenth * width, tenth * height
        _draw_line(picture, [(x, 0), (x, height)])
        _draw_line(picture, [(0, y), (width, y)])
    for tenth in tenths:
        draw_label(picture, [f"{tenth:.1f}"], (tenth * width, 0))
        draw_label(picture, [f"{tenth:.1f}"], (0, tenth * height - 13 * unit_px(picture)))


def draw_bench_grid(picture: Picture, bench: BenchPlane, lens: Intrinsics) -> None:
    """Draw a numbered grid in millimetres on the bench, the unit of an `outline_mm`."""
    lens = lens.resized(*picture.shape[1::-1])
    seen_mm = bench.distance_mm * lens.width / lens.fx
    step_mm = next((step for step in STEPS_MM if seen_mm / step <= MOST_CELLS), STEPS_MM[-1])
    marks_mm = np.arange(-MOST_CELLS, MOST_CELLS + 1) * step_mm
    crossings_mm = bench.to_camera(np.stack(np.broadcast_arrays(marks_mm, marks_mm[:, None], 0), 2))
    crossings_mm[crossings_mm[..., 2] < NEAREST_MM] = np.nan
    crossings_px = lens.to_picture(crossings_mm)
    for line in (*crossings_px, *crossings_px.swapaxes(0, 1)):
        _draw_line(picture, line[np.isfinite(line[:, 0])])
    for axis in (crossings_px[MOST_CELLS], crossings_px[:, MOST_CELLS]):
        for mark_mm, (x, y) in zip(marks_mm, axis, strict=True):
            if 0 < x < lens.width and 0 < y < lens.height:
                draw_label(picture, [str(mark_mm)], (x, y - 13 * unit_px(picture)))


def _draw_line(picture: Picture, points_px: ArrayLike) -> None:
    """Draw a light line beside a dark one, so that it shows on any background."""
    if len(points := np.asarray(points_px)) > 1:
        draw_lines(picture, [points + 1], DARK, 1)
        draw_lines(picture, [points], WHITE, 1)
