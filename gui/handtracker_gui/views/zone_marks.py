"""How a zone is drawn, in the picture and in the side view alike."""

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QColor, QPainter, QPen, QPolygonF

from handtracker.config import Zone
from handtracker_gui import theme

COLOURS = {
    "stop": theme.BRIGHT_RED,
    "slow": theme.ORANGE,
    "warning": theme.YELLOW,
    "ignore": theme.DIM,
}
LIT_ALPHA = {"stop": 56, "slow": 36, "warning": 24, "ignore": 0}
DASHES = {"slow": [14, 3, 3, 3], "warning": [9, 5], "ignore": [2, 4]}
# Qt draws four thin lines several times as fast as one wide line.
_BOLD_OFFSETS_PX = [(x, y) for x in (-0.6, 0.6) for y in (-0.6, 0.6)]


def paint_zone(painter: QPainter, outline: QPolygonF, zone: Zone, lit: bool, bold: bool) -> None:
    """Only a stop zone has a solid line, so that the levels differ by more than colour."""
    colour = QColor(COLOURS[zone.level])
    if lit:
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)  # the pen hides the edge
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(colour.red(), colour.green(), colour.blue(), LIT_ALPHA[zone.level]))
        painter.drawPolygon(outline)
        painter.restore()
    pen = QPen(colour, 1)
    if zone.level in DASHES:
        pen.setDashPattern(DASHES[zone.level])
    painter.setPen(pen)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for x, y in _BOLD_OFFSETS_PX if bold else [(0, 0)]:
        painter.drawPolygon(outline.translated(x, y))
