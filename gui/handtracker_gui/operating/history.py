"""The nearest distance, in large type and as a plot of the last half minute."""

import time
from collections import deque
from itertools import groupby

from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QPainter, QPaintEvent, QPen, QPolygonF
from PyQt6.QtWidgets import QSizePolicy, QWidget

from handtracker.station.status import Status
from handtracker_gui import theme
from handtracker_gui.language import localise, tr

SPAN_S = 30
SAMPLE_EVERY_S = 0.1
TOPS_MM = (100, 200, 400, 1000, 2000)
STRIP_COLOURS = {"stop": theme.RED, "fault": theme.RED, "warning": theme.YELLOW}


class NearestDistance(QWidget):
    """Shows the nearest distance in large type."""

    def __init__(self) -> None:
        super().__init__()
        self.number = "—"
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMinimumHeight(48)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def show_distance(self, nearest_mm: float | None) -> None:
        number = "—" if nearest_mm is None else f"{nearest_mm:.0f}"
        if number != self.number:
            self.number = number
            self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        digits = max(len(self.number), 3)
        size_px = int(min(self.height() * 1.1, self.width() / (0.62 * digits + 0.7)))
        baseline = self.height() // 2 + size_px * 36 // 100
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.PANEL))
            right = self.width()
            for text, font, colour in (
                (" mm", theme.font(size_px * 3 // 10), theme.DIM),
                (self.number, theme.font(size_px, bold=True), theme.TEXT),
            ):
                painter.setFont(font)
                painter.setPen(QColor(colour))
                right -= painter.fontMetrics().horizontalAdvance(text)
                painter.drawText(right, baseline, text)


class DistanceHistory(QWidget):
    """A plot of the nearest distance, over a strip that marks warnings, stops and faults."""

    def __init__(self) -> None:
        super().__init__()
        self.samples: deque[tuple[float, float | None, str]] = deque(
            maxlen=round(SPAN_S / SAMPLE_EVERY_S)
        )
        self.setMinimumHeight(80)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def add(self, status: Status) -> None:
        now_s = time.monotonic()
        if not self.samples or now_s - self.samples[-1][0] >= SAMPLE_EVERY_S:
            self.samples.append((now_s, status.nearest_mm, status.state))
            self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        plot = QRectF(self.rect()).adjusted(34, 8, -2, -26)
        now_s = time.monotonic()
        recent = [
            (plot.right() - (now_s - at_s) / SPAN_S * plot.width(), nearest_mm, state)
            for at_s, nearest_mm, state in self.samples
            if now_s - at_s <= SPAN_S
        ]
        highest_mm = max((mm or 0 for _, mm, _ in recent), default=0)
        top_mm = next((mm for mm in TOPS_MM if mm >= highest_mm), TOPS_MM[-1])
        with QPainter(self) as painter:
            self._paint_axes(painter, plot, top_mm)
            for state, run in groupby(recent, key=lambda sample: sample[2]):
                xs = [x for x, *_ in run]
                strip = QRectF(xs[0], plot.bottom() + 3, xs[-1] - xs[0] + 1, 5)
                painter.fillRect(strip, QColor(STRIP_COLOURS.get(state, theme.LINE)))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor(theme.TEXT), 1))
            points = [
                None if mm is None else QPointF(x, _y(plot, mm / top_mm)) for x, mm, _ in recent
            ]
            for _, stretch in groupby(points, key=lambda point: point is None):
                painter.drawPolyline(QPolygonF(point for point in stretch if point is not None))

    def _paint_axes(self, painter: QPainter, plot: QRectF, top_mm: int) -> None:
        align = Qt.AlignmentFlag
        painter.setFont(theme.font(11))
        for mm in (0, top_mm // 2, top_mm):
            y = _y(plot, mm / top_mm)
            painter.setPen(QColor(theme.LINE))
            painter.drawLine(QPointF(plot.left(), y), QPointF(plot.right(), y))
            painter.setPen(QColor(theme.DIM))
            painter.drawText(
                QRectF(0, y - 8, 29, 16), align.AlignRight | align.AlignVCenter, str(mm)
            )
        below = QRectF(plot.left(), plot.bottom() + 10, plot.width(), 16)
        painter.drawText(below, align.AlignLeft, localise(tr("{seconds} s ago", seconds=SPAN_S)))
        painter.drawText(below, align.AlignRight, localise(tr("now")))


def _y(plot: QRectF, share: float) -> float:
    return plot.bottom() - min(share, 1) * plot.height()
