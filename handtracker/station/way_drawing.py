"""Draws the worst way in from above and from the side, with numbers but no words."""

import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.drawing.marks import CYAN, RED, WHITE, YELLOW, Colour, draw_text
from handtracker.frames import Picture
from handtracker.station.detection import Detection
from handtracker.wording import Wording

SIZE_PX = (1200, 640)
KEY = Wording(
    "Left: from above. Right: from the side, along the worst way in. Green is watched, and dark "
    "green only at some heights. Blue is unwatched, but no hand gets there unseen. Yellow is the "
    "hazard, grey a guard, and light blue another camera's boundary. A hand is unseen along the "
    "red line, and seen along the white one."
)

GROUND: Colour = (34, 30, 28)
_WATCHED: Colour = (84, 140, 66)
_PARTLY_WATCHED: Colour = (54, 78, 44)
_ISLAND: Colour = (140, 96, 60)
GUARD: Colour = (170, 170, 170)
_MARGIN = 0.05  # of a pane, on each side
_TEXT_PX = 17


def draw_way_in(detection: Detection, size_px: tuple[int, int] = SIZE_PX) -> Picture:
    """Return a picture of the search's result. `KEY` explains its colours."""
    width, height = size_px
    picture = np.full((height, width, 3), GROUND, np.uint8)
    _draw_from_above(detection, picture[:, : width // 2])
    _draw_from_the_side(detection, picture[:, width // 2 :])
    return picture


class Pane:
    """A part of the picture that shows a rectangle of millimetres, to scale."""

    def __init__(self, picture: Picture, first_mm: Sequence[float], last_mm: Sequence[float]):
        """Show the rectangle that has these points at its top left and bottom right."""
        self._picture, self._first_mm, self._last_mm = picture, first_mm, last_mm
        room_px, span_mm = np.array(picture.shape[1::-1]), np.subtract(last_mm, first_mm)
        self._px_per_mm = (room_px * (1 - 2 * _MARGIN) / np.abs(span_mm)).min() * np.sign(span_mm)
        self._corner_px = (room_px - span_mm * self._px_per_mm) / 2

    def fill(self, colours: NDArray[Any]) -> None:
        (left, top), (right, bottom) = self._to_px([self._first_mm, self._last_mm])
        self._picture[top:bottom, left:right] = cv2.resize(
            colours, (right - left, bottom - top), interpolation=cv2.INTER_NEAREST
        )

    def line(self, points_mm: Any, colour: Colour, width_px: int) -> None:
        cv2.polylines(self._picture, [self._to_px(points_mm)], False, colour, width_px, cv2.LINE_AA)

    def label(self, length_mm: float, place_mm: Any, colour: Colour, below: bool = False) -> None:
        x, y = self._to_px([place_mm])[0].tolist()
        x = min(x + 10, self._picture.shape[1] - 5 * _TEXT_PX)
        y = y + _TEXT_PX + 8 if below else max(y - 10, _TEXT_PX)
        draw_text(self._picture, f"{length_mm:.0f} mm", (x, y), _TEXT_PX, colour)

    def way(self, points_mm: NDArray[Any], detection: Detection) -> None:
        seen_from = len(detection.unseen_way_mm) - 1
        self.line(points_mm[seen_from:], WHITE, 2)
        self.line(points_mm[: seen_from + 1], RED, 3)
        x, y = self._to_px(points_mm)[seen_from].tolist()
        cv2.circle(self._picture, (x, y), 6, RED, cv2.FILLED, cv2.LINE_AA)
        self.label(detection.distance_mm, points_mm[seen_from], WHITE, below=True)

    def _to_px(self, points_mm: Any) -> NDArray[Any]:
        points_px = np.subtract(points_mm, self._first_mm) * self._px_per_mm + self._corner_px
        return np.rint(points_px).astype(np.int32)


def _draw_from_above(detection: Detection, picture: Picture) -> None:
    space, plan = detection.space, detection.space.plan
    colours = np.full((*plan.shape, 3), _ISLAND, np.uint8)
    flooded, watched = detection.flooded.any(axis=0), space.watched.any(axis=0)
    unwatched = (space.passable & ~space.watched).any(axis=0)
    colours[~unwatched] = _WATCHED
    colours[flooded] = GROUND
    colours[flooded & watched] = _PARTLY_WATCHED
    colours[detection.hazard_mm > 0] = YELLOW
    pane = Pane(picture, plan.centres_mm[0, 0], plan.centres_mm[-1, -1])
    pane.fill(colours)
    for segment_mm in plan.guards_mm:
        pane.line(segment_mm, GUARD, 5)
    for guard in space.assessment.config.guards:
        if guard.covered_by:
            pane.line(guard.line_mm, CYAN, 5)
    if math.isfinite(detection.distance_mm):
        pane.way(np.array(detection.path_mm)[:, :2], detection)


def _draw_from_the_side(detection: Detection, picture: Picture) -> None:
    """Draw a vertical section along the way in, unfolded flat."""
    if math.isinf(detection.distance_mm):
        return
    space, plan, path_mm = detection.space, detection.space.plan, np.array(detection.path_mm, float)
    steps_mm = np.linalg.norm(np.diff(path_mm[:, :2], axis=0), axis=1)
    along_mm = np.concatenate([[0], steps_mm.cumsum()])
    # The cut goes on a little, into the hazard.
    last_mm = path_mm[-1, :2] - path_mm[-2, :2]
    beyond_mm = path_mm[-1, :2] + 100 * last_mm / max(steps_mm[-1], 1)
    cut_mm, cut_along_mm = np.vstack([path_mm[:, :2], beyond_mm]), [*along_mm, along_mm[-1] + 100]
    samples_mm = np.arange(0, cut_along_mm[-1], plan.cell_mm / 2)
    places_mm = np.column_stack([np.interp(samples_mm, cut_along_mm, axis) for axis in cut_mm.T])
    rows, columns = plan.columns_at(places_mm)

    colours = np.full((len(space.heights_mm), len(samples_mm), 3), _ISLAND, np.uint8)
    colours[space.watched[:, rows, columns]] = _WATCHED
    colours[detection.flooded[:, rows, columns]] = GROUND
    colours[~space.passable[:, rows, columns]] = GUARD
    heights_mm, tops_mm = space.heights_mm[:, None], detection.hazard_mm[rows, columns]
    colours[(tops_mm > 0) & (heights_mm >= 0) & (heights_mm <= tops_mm)] = YELLOW
    reach_mm, length_mm = space.heights_mm[-1], cut_along_mm[-1]
    pane = Pane(picture, (0, reach_mm), (length_mm, space.heights_mm[0]))
    pane.fill(np.ascontiguousarray(colours[::-1]))
    pane.line([(0, 0), (length_mm, 0)], GUARD, 2)
    pane.line([(0, reach_mm), (length_mm, reach_mm)], GUARD, 1)
    pane.label(reach_mm, (0, reach_mm), GUARD)
    pane.way(np.column_stack([along_mm, path_mm[:, 2]]), detection)
