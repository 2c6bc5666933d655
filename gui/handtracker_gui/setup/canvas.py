"""Drawing and reshaping outlines with the mouse. It only asks: the page makes each change."""

from collections.abc import Sequence

import cv2
import numpy as np
from PyQt6.QtCore import QLineF, QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPen, QPolygonF

from handtracker.settings import Outline
from handtracker_gui import theme
from handtracker_gui.qt import Signal
from handtracker_gui.views.camera_view import CameraView

REACH_PX = 10
HANDLE_PX = 5.0
NUDGES: dict[int, tuple[int, int]] = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, -1),
    Qt.Key.Key_Down: (0, 1),
}


class Canvas(CameraView):
    drawn = Signal(tuple)
    picked = Signal(str)
    reshaped = Signal(tuple, bool)  # and whether this continues the same drag

    def __init__(self) -> None:
        super().__init__()
        self.selected: str | None = None
        self.sketch: list[tuple[float, float]] | None = None
        """The corners so far, while a new zone is being drawn."""
        self.trouble_spots: Sequence[tuple[float, ...]] = ()
        self._corner: int | None = None
        self._drag: tuple[QPointF, Outline] | None = None  # where it began, and from what
        self._dragged = False
        self._pointer = QPointF()
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def start_sketch(self) -> None:
        self.sketch = []
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setFocus()

    def end_sketch(self) -> None:
        self.sketch, self._corner = None, None
        self.unsetCursor()
        self.update()

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        assert event
        point, left = event.position(), event.button() == Qt.MouseButton.LeftButton
        if self.sketch is not None:
            self._sketch_at(point, left, self.sketch)
            return
        corners = self._corners()
        self._corner, self._dragged = self._near(point, corners), False
        middle = self._near(point, _middles(corners))
        if not left:
            self._delete_corner()
        elif self._corner is not None:
            self._drag = point, corners
        elif middle is not None:
            self._corner, self._dragged = middle + 1, True
            corners = (*corners[: middle + 1], _middles(corners)[middle], *corners[middle + 1 :])
            self.reshaped.emit(corners, False)
            self._drag = point, corners
        elif name := self._zone_at(point):
            self.picked.emit(name)
            self._drag = (point, self._corners()) if name == self.selected else None
        self.update()

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        assert event
        self._pointer = event.position()
        if self._drag:
            start, corners = self._drag
            if self._dragged or QLineF(start, self._pointer).length() > 3:  # not a shaky click
                self.reshaped.emit(self._moved(corners, self._pointer - start), self._dragged)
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
        elif key in NUDGES and (corners := self._corners()):
            self.reshaped.emit(self._moved(corners, QPointF(*NUDGES[key])), event.isAutoRepeat())
        else:
            super().keyPressEvent(event)
        self.update()

    def paint_over(self, painter: QPainter) -> None:
        super().paint_over(painter)
        painter.setPen(QPen(QColor("white"), 1.5, Qt.PenStyle.DotLine))
        painter.setBrush(QColor(255, 255, 255, 70))
        for left, top, right, bottom in self.trouble_spots:
            painter.drawRect(QRectF(self.to_widget((left, top)), self.to_widget((right, bottom))))
        corners = self._corners() if self.sketch is None else tuple(self.sketch)
        if self.sketch:
            painter.setPen(QPen(QColor("white"), 2))
            painter.drawPolyline(QPolygonF([*map(self.to_widget, corners), self._pointer]))
        painter.setPen(QPen(QColor(theme.INK), 1))
        painter.setBrush(QColor("white"))
        for middle in _middles(corners) if self.sketch is None else ():
            painter.drawEllipse(self.to_widget(middle), HANDLE_PX - 1, HANDLE_PX - 1)
        reach = QPointF(HANDLE_PX, HANDLE_PX)
        for index, point in enumerate(map(self.to_widget, corners)):
            painter.setBrush(QColor(theme.BLUE if index == self._corner else "white"))
            painter.drawRect(QRectF(point - reach, point + reach))

    def _corners(self) -> Outline:
        shapes = self.site.shapes if self.site else []
        shape = next((shape for shape in shapes if shape.zone.name == self.selected), None)
        return tuple((x, y) for x, y in shape.corners.tolist()) if shape else ()

    def _sketch_at(self, point: QPointF, left: bool, sketch: list[tuple[float, float]]) -> None:
        near = self._near(point, tuple(sketch))
        if near == 0 or not left:
            self.drawn.emit(tuple(sketch))
        elif near is None:
            sketch.append(self.to_fraction(point))
        self._pointer = point
        self.update()

    def _delete_corner(self) -> None:
        index, self._corner, corners = self._corner, None, self._corners()
        if index is not None:
            self.reshaped.emit((*corners[:index], *corners[index + 1 :]), False)

    def _moved(self, corners: Outline, by_px: QPointF) -> Outline:
        """The chosen corner or, with none, all of them; no farther than the picture's edge."""
        rect, points = self.picture_rect(), np.array(corners)
        moving = points if self._corner is None else points[self._corner : self._corner + 1]
        if len(moving):
            shift = (by_px.x() / rect.width(), by_px.y() / rect.height())
            moving += np.clip(shift, -moving.min(axis=0), 1 - moving.max(axis=0))
        return tuple((x, y) for x, y in points.tolist())

    def _near(self, point: QPointF, places: Outline) -> int | None:
        distances = [QLineF(point, self.to_widget(place)).length() for place in places]
        return int(np.argmin(distances)) if min(distances, default=np.inf) <= REACH_PX else None

    def _zone_at(self, point: QPointF) -> str | None:
        """The smallest, or a zone inside another could not be picked."""
        hits = [
            (cv2.contourArea(shape.corners.astype(np.float32)), shape.zone.name)
            for shape in (self.site.shapes if self.site else [])
            if self.polygon(shape.corners).containsPoint(point, Qt.FillRule.OddEvenFill)
        ]
        return min(hits)[1] if hits else None


def _middles(corners: Outline) -> Outline:
    edges = zip(corners, corners[1:] + corners[:1], strict=True)
    return tuple(((ax + bx) / 2, (ay + by) / 2) for (ax, ay), (bx, by) in edges)
