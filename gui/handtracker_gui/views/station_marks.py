"""Draws the zones, the hazard, the guards and the worst way in on the camera's picture."""

from collections.abc import Callable, Sequence

from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QBrush, QColor, QPainter, QPen, QPolygonF

from handtracker.config import Config, Zone
from handtracker.station.detection import Detection
from handtracker_gui import theme
from handtracker_gui.language import localise, tr

GUARD_COLOUR = "#d5dae0"
BOUNDARY_COLOUR = "#35dcf2"
TAG_WIDTH = 16  # in heights of a line

Placing = Callable[[Sequence[Sequence[float]]], QPolygonF]
"""A function that turns points on the bench into pixels of the widget."""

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


def paint_hazard_and_guards(painter: QPainter, config: Config, placed: Placing) -> None:
    """Hatch the hazard, and draw a guard as a thick line and a boundary as a dashed one."""
    if hazard := config.hazard:
        painter.setPen(QPen(QColor(theme.YELLOW), 2))
        painter.setBrush(QBrush(QColor(theme.YELLOW), Qt.BrushStyle.BDiagPattern))
        painter.drawPolygon(placed(hazard.outline_mm))
        for edge_mm in hazard.closed_edges_mm:
            _paint_line(painter, placed(edge_mm), GUARD_COLOUR)
    for guard in config.guards:
        if guard.covered_by:
            _paint_line(painter, placed(guard.line_mm), BOUNDARY_COLOUR, Qt.PenStyle.DashLine)
        else:
            _paint_line(painter, placed(guard.line_mm), GUARD_COLOUR)


def name_hazard_and_guards(
    painter: QPainter, config: Config, placed: Placing, room: QRectF
) -> None:
    """Put a name on the hazard, and on the longest piece of each guard that is in sight."""
    if config.hazard:
        outline = placed(config.hazard.outline_mm).boundingRect()
        if outline.intersects(room):
            paint_tag(painter, tr("Hazard"), outline.topLeft() + QPointF(7, 7), room, theme.YELLOW)
    for guard in config.guards:
        pieces = (placed(segment_mm) for segment_mm in guard.segments_mm)
        in_sight = [piece for piece in pieces if room.contains(piece.boundingRect().center())]
        if not in_sight:
            continue
        longest = max(in_sight, key=lambda piece: (piece[1] - piece[0]).manhattanLength())
        beside = longest.boundingRect().center() + QPointF(10, -22)
        if guard.covered_by:
            name = tr("Watched by {camera}", camera=guard.covered_by)
            paint_tag(painter, name, beside, room, BOUNDARY_COLOUR)
        else:
            paint_tag(painter, tr("Guard"), beside, room, GUARD_COLOUR)


def paint_way_in(painter: QPainter, detection: Detection, placed: Placing, room: QRectF) -> None:
    """Draw the way where it passes over the bench, as the guards are, and write its height."""
    if not detection.path_mm:
        return
    path, seen_from = placed(detection.path_mm), len(detection.unseen_way_mm) - 1
    _paint_line(painter, path.mid(seen_from), "white", width_px=2)
    _paint_line(painter, path.mid(0, seen_from + 1), theme.BRIGHT_RED, Qt.PenStyle.DotLine)
    painter.setPen(QPen(QColor("white"), 1.5))
    painter.setBrush(QColor(theme.BRIGHT_RED))
    painter.drawEllipse(path[seen_from], 6.0, 6.0)
    words = tr("Unseen up to here, {height_mm} mm high", height_mm=detection.path_mm[seen_from][2])
    paint_tag(painter, words, path[seen_from] + QPointF(10, 6), room, "white")


def paint_tag(
    painter: QPainter,
    words: str,
    corner: QPointF,
    room: QRectF,
    ground: str,
    ink: str = theme.INK,
) -> None:
    """Write on a small plate, with its top left as near to `corner` as the room allows."""
    metrics = painter.fontMetrics()
    text = metrics.elidedText(
        localise(words), Qt.TextElideMode.ElideRight, TAG_WIDTH * metrics.height()
    )
    tag = QRectF(0, 0, metrics.horizontalAdvance(text) + 12, metrics.height())
    tag.moveTo(
        max(min(corner.x(), room.right() - tag.width()), room.left()),
        max(min(corner.y(), room.bottom() - tag.height()), room.top()),
    )
    painter.fillRect(tag, QColor(ground))
    painter.setPen(QColor(ink))
    painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, text)


def _paint_line(
    painter: QPainter,
    line: QPolygonF,
    colour: str,
    style: Qt.PenStyle = Qt.PenStyle.SolidLine,
    width_px: int = 4,
) -> None:
    """Draw the line with a dark edge, so that it shows on any bench."""
    painter.setPen(QPen(QColor(theme.INK), width_px + 2))
    painter.drawPolyline(line)
    painter.setPen(QPen(QColor(colour), width_px, style))
    painter.drawPolyline(line)


def paint_zone(painter: QPainter, outline: QPolygonF, zone: Zone, lit: bool, bold: bool) -> None:
    """Draw a zone. Only a stop zone has a solid line, so levels differ by more than colour."""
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
