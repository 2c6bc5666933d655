"""Lets the user draw and reshape outlines on the camera's picture.

The canvas only asks for a change, by a signal, and its page makes the change.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np
from PyQt6.QtCore import QLineF, QPointF, QRect, QRectF, Qt
from PyQt6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPen, QPolygonF

from handtracker.settings import Outline
from handtracker.station.detection import Detection
from handtracker_gui import theme
from handtracker_gui.qt import Signal
from handtracker_gui.views.camera_view import CameraView
from handtracker_gui.views.station_marks import paint_way_in

REACH_PX = 10
HANDLE_PX = 5.0
ZOOMS = (1.0, 0.8, 0.6, 0.4, 0.25)  # the picture's size, as a share of what would fit
NUDGES: dict[int, tuple[int, int]] = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, -1),
    Qt.Key.Key_Down: (0, 1),
}


@dataclass(frozen=True)
class Figure:
    """Something that the user can pick and reshape."""

    name: str
    corners: Outline
    """The corners, as fractions of the picture."""
    is_line: bool = False
    """Whether it is an open line, whose last corner is not joined to its first."""
    stays_in_picture: bool = False

    @property
    def edges(self) -> list[Outline]:
        return list(pairwise(self.corners if self.is_line else (*self.corners, *self.corners[:1])))

    @property
    def middles(self) -> Outline:
        return tuple(((ax + bx) / 2, (ay + by) / 2) for (ax, ay), (bx, by) in self.edges)


class Canvas(CameraView):
    """The camera's picture, with figures that the mouse can draw and reshape."""

    drawn = Signal(tuple)
    picked = Signal(str)
    reshaped = Signal(tuple, bool)  # the new corners, and whether this continues the same drag

    def __init__(self) -> None:
        super().__init__()
        self.figures: Sequence[Figure] = ()
        self.selected: str | None = None
        self.corner: int | None = None
        """The chosen corner of the selected figure."""
        self.sketch: list[tuple[float, float]] | None = None
        """The corners so far, while a new figure is being drawn."""
        self.sketches_line = False
        self.way_in: Detection | None = None
        self.zoom_step = 0
        self.pointer = QPointF()
        self._drag: tuple[QPointF, Outline] | None = None  # where it began, and from what
        self._dragged = False
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def start_sketch(self, line: bool = False) -> None:
        self.sketch, self.sketches_line = [], line
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setFocus()

    def end_sketch(self) -> None:
        self.sketch, self.corner = None, None
        self.unsetCursor()
        self.update()

    def zoom_out(self, steps: int) -> None:
        """Shrink the picture, to make room for what lies beyond it. Negative steps enlarge it."""
        self.zoom_step = min(max(self.zoom_step + steps, 0), len(ZOOMS) - 1)
        self.update()

    def show_all_figures(self) -> None:
        """Zoom out just until every corner is in sight."""
        corners = [corner for figure in self.figures for corner in figure.corners]
        for self.zoom_step in range(len(ZOOMS)):
            if all(self.room().contains(self.to_widget(corner)) for corner in corners):
                break
        self.update()

    def picture_rect(self) -> QRect:
        whole = super().picture_rect()
        rect = QRect(whole.topLeft(), whole.size() * ZOOMS[self.zoom_step])
        rect.moveCenter(whole.center())
        return rect

    def room(self) -> QRectF:
        return QRectF(self.rect())

    def place_at(self, point: QPointF) -> tuple[float, float]:
        """Convert a point of the widget to fractions of the picture. They may be outside 0 to 1."""
        rect = self.picture_rect()
        return (point.x() - rect.x()) / rect.width(), (point.y() - rect.y()) / rect.height()

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        assert event
        point, left = event.position(), event.button() == Qt.MouseButton.LeftButton
        if self.sketch is not None:
            self._sketch_at(point, left, self.sketch)
            return
        corners, middles = self._figure.corners, self._figure.middles
        self.corner, self._dragged = self._near(point, corners), False
        middle = self._near(point, middles)
        if not left:
            self._delete_corner()
        elif self.corner is not None:
            self._drag = point, corners
        elif middle is not None:
            self.corner, self._dragged = middle + 1, True
            corners = (*corners[: middle + 1], middles[middle], *corners[middle + 1 :])
            self.reshaped.emit(corners, False)
            self._drag = point, corners
        elif name := self._figure_at(point):
            self.picked.emit(name)
            self._drag = (point, self._figure.corners) if name == self.selected else None
        self.update()

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        assert event
        self.pointer = event.position()
        if self._drag:
            start, corners = self._drag
            if self._dragged or QLineF(start, self.pointer).length() > 3:  # more than a shaky click
                self.reshaped.emit(self._moved(corners, self.pointer - start), self._dragged)
                self._dragged = True
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent | None) -> None:
        self._drag = None

    def mouseDoubleClickEvent(self, event: QMouseEvent | None) -> None:
        if self.sketch and len(self.sketch) >= 3:
            self.drawn.emit(tuple(self.sketch))
        else:
            self.mousePressEvent(event)

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        assert event
        key = event.key()
        erase = key in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace)
        if self.sketch is not None and key == Qt.Key.Key_Escape:
            self.end_sketch()
        elif self.sketch and key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.drawn.emit(tuple(self.sketch))
        elif self.sketch and erase:
            self.sketch.pop()
        elif erase:
            self._delete_corner()
        elif key in NUDGES and (corners := self._figure.corners):
            self.reshaped.emit(self._moved(corners, QPointF(*NUDGES[key])), event.isAutoRepeat())
        else:
            super().keyPressEvent(event)
        self.update()

    def paint_over(self, painter: QPainter) -> None:
        super().paint_over(painter)
        if self.way_in and self.site and self.site.bench:
            paint_way_in(painter, self.way_in, self.from_bench, self.room())
        corners = self._figure.corners if self.sketch is None else tuple(self.sketch)
        if self.sketch:
            painter.setPen(QPen(QColor("white"), 2))
            painter.drawPolyline(QPolygonF([*map(self.to_widget, corners), self.pointer]))
        painter.setPen(QPen(QColor(theme.INK), 1))
        painter.setBrush(QColor("white"))
        if self.sketch is None:
            for middle in self._figure.middles:
                painter.drawEllipse(self.to_widget(middle), HANDLE_PX - 1, HANDLE_PX - 1)
        reach = QPointF(HANDLE_PX, HANDLE_PX)
        for index, point in enumerate(map(self.to_widget, corners)):
            painter.setBrush(QColor(theme.BLUE if index == self.corner else "white"))
            painter.drawRect(QRectF(point - reach, point + reach))

    @property
    def _figure(self) -> Figure:
        """The selected figure, or an empty one."""
        return next((each for each in self.figures if each.name == self.selected), Figure("", ()))

    def _sketch_at(self, point: QPointF, left: bool, sketch: list[tuple[float, float]]) -> None:
        near = self._near(point, tuple(sketch))
        if self.sketches_line and near == 0 and len(sketch) >= 3:
            self.drawn.emit((*sketch, sketch[0]))
        elif not left or near == (len(sketch) - 1 if self.sketches_line else 0):
            self.drawn.emit(tuple(sketch))
        elif near is None:
            sketch.append(self._snapped(point) if self.sketches_line else self.place_at(point))
        self.pointer = point
        self.update()

    def _snapped(self, point: QPointF) -> tuple[float, float]:
        """Return a corner that is near the point, if any is, so that lines join with no gap."""
        corners = tuple(corner for figure in self.figures for corner in figure.corners)
        near = self._near(point, corners)
        return self.place_at(point) if near is None else corners[near]

    def _delete_corner(self) -> None:
        index, self.corner, corners = self.corner, None, self._figure.corners
        if index is not None:
            self.reshaped.emit((*corners[:index], *corners[index + 1 :]), False)

    def _moved(self, corners: Outline, by_px: QPointF) -> Outline:
        """Return the corners with the chosen one moved or, if none is chosen, all of them."""
        rect, points = self.picture_rect(), np.array(corners)
        moving = np.ones(len(points), bool)
        if self.corner is not None and self.corner < len(points):
            moving = (points == points[self.corner]).all(axis=1)  # both ends of a closed line
        shift = np.array([by_px.x() / rect.width(), by_px.y() / rect.height()])
        if self._figure.stays_in_picture:
            shift = np.clip(shift, -points[moving].min(axis=0), 1 - points[moving].max(axis=0))
        points[moving] += shift
        return tuple((x, y) for x, y in points.tolist())

    def _near(self, point: QPointF, places: Outline) -> int | None:
        distances = [QLineF(point, self.to_widget(place)).length() for place in places]
        return int(np.argmin(distances)) if min(distances, default=np.inf) <= REACH_PX else None

    def _figure_at(self, point: QPointF) -> str | None:
        """Return the smallest figure there, as one inside another could not be picked otherwise."""
        hits = []
        for figure in self.figures:
            if figure.is_line:
                if any(self._depth_px(point, edge) >= -REACH_PX for edge in figure.edges):
                    hits.append((0.0, figure.name))
            elif self._depth_px(point, figure.corners) >= 0:
                hits.append((cv2.contourArea(np.array(figure.corners, np.float32)), figure.name))
        return min(hits)[1] if hits else None

    def _depth_px(self, point: QPointF, outline: Outline) -> float:
        """Return how far the point is inside the outline, which is negative outside it."""
        corners_px = np.array([(p.x(), p.y()) for p in map(self.to_widget, outline)], np.float32)
        return cv2.pointPolygonTest(corners_px, (point.x(), point.y()), measureDist=True)
