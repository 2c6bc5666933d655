"""How a zone is drawn, in the picture and in the side view alike."""

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QColor, QPainter, QPen, QPolygonF

from handtracker.safety.config import Zone
from handtracker_gui import theme

COLOURS = {"stop": theme.BRIGHT_RED, "warning": theme.YELLOW}
LIT_ALPHA = {"stop": 56, "warning": 24}


def paint_zone(painter: QPainter, outline: QPolygonF, zone: Zone, lit: bool, width: float) -> None:
    """A warning zone is dashed, so that the levels differ by more than colour."""
    colour = QColor(COLOURS[zone.level])
    if lit:
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)  # the pen hides the edge
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(colour.red(), colour.green(), colour.blue(), LIT_ALPHA[zone.level]))
        painter.drawPolygon(outline)
        painter.restore()
    style = Qt.PenStyle.SolidLine if zone.level == "stop" else Qt.PenStyle.DashLine
    painter.setPen(QPen(colour, width, style))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.drawPolygon(outline)
