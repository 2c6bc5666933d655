"""A symbol for each state, so that none differs by colour alone. They are drawn, as fonts vary."""

import math

from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QPainter, QPen, QPolygonF

Points = tuple[tuple[float, float], ...]  # in a square from -1 to 1, y down


def _arc(corners: int, radius: float, start_deg: float = 0, sweep_deg: float = 360) -> Points:
    angles = (math.radians(start_deg + sweep_deg * i / corners) for i in range(corners + 1))
    return tuple((radius * math.cos(angle), radius * math.sin(angle)) for angle in angles)


_DISC = _arc(48, 1)
_SQUARE = ((-0.9, -0.9), (0.9, -0.9), (0.9, 0.9), (-0.9, 0.9))
_FINGERS = (
    *(((x, top), (x, 0.3)) for x, top in ((-0.2, -0.52), (0.02, -0.62), (0.24, -0.54))),
    ((0.46, -0.32), (0.46, 0.3), (0.3, 0.58), (-0.12, 0.58), (-0.56, 0.05)),
    *(((-0.2, y), (0.38, y)) for y in (0.12, 0.27, 0.42)),
)
# A filled outline, and the strokes on it.
_SYMBOLS: dict[str, tuple[Points, tuple[Points, ...]]] = {
    "clear": (_DISC, (((-0.48, 0.02), (-0.14, 0.38), (0.5, -0.36)),)),
    "warning": (
        ((0, -1), (1.08, 0.88), (-1.08, 0.88)),
        (((0, -0.36), (0, 0.25)), ((0, 0.58), (0, 0.59))),
    ),
    "muted": (_SQUARE, (((-0.45, 0.45), (-0.45, -0.45), (0, 0.15), (0.45, -0.45), (0.45, 0.45)),)),
    "stop": (_arc(8, 1.08, 22.5), _FINGERS),
    "await_reset": (_DISC, (_arc(24, 0.52, 20, 295), ((0.5, -0.62), (0.5, -0.24), (0.12, -0.24)))),
    "fault": (_arc(4, 1.12), (((-0.3, -0.3), (0.3, 0.3)), ((-0.3, 0.3), (0.3, -0.3)))),
    "idle": (_DISC, (((-0.25, -0.4), (-0.25, 0.4)), ((0.25, -0.4), (0.25, 0.4)))),
}


def paint_symbol(painter: QPainter, name: str, box: QRectF, fill: QColor, stroke: QColor) -> None:
    def placed(points: Points) -> QPolygonF:
        return QPolygonF(box.center() + QPointF(x, y) * (box.width() / 2) for x, y in points)

    outline, strokes = _SYMBOLS[name]
    painter.save()
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(fill)
    painter.drawPolygon(placed(outline))
    pen = QPen(stroke, box.width() * 0.088)
    pen.setCapStyle(Qt.PenCapStyle.RoundCap)
    pen.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
    painter.setPen(pen)
    for points in strokes:
        painter.drawPolyline(placed(points))
    painter.restore()
