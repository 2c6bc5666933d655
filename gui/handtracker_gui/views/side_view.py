"""Shows hands and intruders from the side, against the zones' height."""

import math
from collections.abc import Collection

import numpy as np
from PyQt6.QtCore import QLineF, QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QPainter, QPaintEvent, QPen, QPixmap, QPolygonF
from PyQt6.QtWidgets import QSizePolicy, QWidget

from handtracker.hands import BONES
from handtracker.station.status import View
from handtracker_gui import theme
from handtracker_gui.language import current_language, localise, tr
from handtracker_gui.views.camera_view import INTRUDER_BGR
from handtracker_gui.views.station_geometry import Points, StationGeometry
from handtracker_gui.views.station_marks import paint_zone

HAND_COLOUR = "#35dcf2"
MAX_DOTS = 150
GRID_STEPS_MM = (50, 100, 200, 500, 1000, 2000, 5000, 20_000)


class SideView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.site: StationGeometry | None = None
        self.view: View | None = None
        self.lit: Collection[str] = ()
        self._axes: tuple[object, QPixmap] | None = None
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMinimumSize(180, 80)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def show_view(self, view: View | None, site: StationGeometry | None) -> None:
        """Show a view or, for None, the zones alone."""
        self.view, self.site = view, site
        self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        site = self.site
        if site is None:
            with QPainter(self) as painter:
                painter.fillRect(self.rect(), QColor(theme.PANEL))
            return
        plot = QRectF(self.rect()).adjusted(36, 8, -1, -22)
        half_width, bottom, top = site.side_extent_mm()
        px_per_mm = min(plot.width() / 2 / half_width, plot.height() / (top - bottom))
        scale = np.array([px_per_mm, -px_per_mm])
        origin = np.array([plot.center().x(), plot.bottom()]) - (0, bottom) * scale

        def placed(points_mm: Points) -> list[QPointF]:
            return [QPointF(x, y) for x, y in (points_mm * scale + origin).tolist()]

        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._backdrop(plot, site, px_per_mm))
            painter.setClipRect(plot)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for shape in site.shapes:
                outline = QPolygonF(placed(shape.side))
                paint_zone(painter, outline, shape.zone, shape.zone.name in self.lit, bold=False)
            if self.view is None:
                return
            painter.setPen(QPen(QColor(HAND_COLOUR), 1))
            for hand in self.view.frame.hands:
                if hand.xyz_mm is not None:
                    joints = placed(site.from_side(hand.xyz_mm))
                    painter.drawLines([QLineF(joints[a], joints[b]) for a, b in BONES])
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
            painter.setPen(QPen(QColor(*INTRUDER_BGR[::-1]), 1))
            painter.drawPoints(QPolygonF(placed(site.from_side(_intruders_mm(self.view, site)))))

    def _backdrop(self, plot: QRectF, site: StationGeometry, px_per_mm: float) -> QPixmap:
        """Return the axes as a pixmap, which is cached because text is slow to draw."""
        key = site, self.size(), self.devicePixelRatioF(), current_language()
        if self._axes is None or self._axes[0] != key:
            pixmap = QPixmap(self.size() * self.devicePixelRatioF())
            pixmap.setDevicePixelRatio(self.devicePixelRatioF())
            pixmap.fill(QColor(theme.PANEL))
            with QPainter(pixmap) as painter:
                _paint_axes(painter, plot, site, px_per_mm)
            self._axes = key, pixmap
        return self._axes[1]


def _paint_axes(painter: QPainter, plot: QRectF, site: StationGeometry, px_per_mm: float) -> None:
    _, bottom, _ = site.side_extent_mm()
    top = bottom + plot.height() / px_per_mm if site.bench else 0
    step = next((mm for mm in GRID_STEPS_MM if mm * px_per_mm > 20), GRID_STEPS_MM[-1])
    align = Qt.AlignmentFlag
    painter.setFont(theme.font(11))
    lowest_mm = math.ceil(bottom / step) * step
    for mm in range(lowest_mm, int(top) + 1, step):
        y = plot.bottom() - (mm - bottom) * px_per_mm
        painter.setPen(QColor(theme.RAISED))
        painter.drawLine(QLineF(plot.left(), y, plot.right(), y))
        painter.setPen(QColor(theme.DIM))
        painter.drawText(
            QRectF(0, y - 8, 31, 16), align.AlignRight | align.AlignVCenter, str(abs(mm))
        )
    if site.bench:
        painter.fillRect(QRectF(plot.left(), plot.bottom(), plot.width(), 4), QColor(theme.DIM))
    axis = tr("mm above the bench") if site.bench else tr("mm from the camera")
    below = QRectF(plot.left(), plot.bottom() + 6, plot.width(), 16)
    painter.drawText(below, align.AlignCenter, localise(axis))


def _intruders_mm(view: View, site: StationGeometry) -> Points:
    """Return a sample of the intruding pixels in camera space, to show a glove or a tool."""
    mask, depth_mm = view.intrusion_mask, view.frame.depth_mm
    if mask is None or depth_mm is None or mask.shape != depth_mm.shape:
        return np.empty((0, 3))
    places = np.argwhere(mask[::6, ::6]) * 6
    places = places[:: len(places) // MAX_DOTS + 1]
    lens = site.lens.resized(*depth_mm.shape[::-1])
    points_mm = lens.to_camera(places[:, ::-1], depth_mm[places[:, 0], places[:, 1]])
    return points_mm[points_mm[:, 2] > 0]
