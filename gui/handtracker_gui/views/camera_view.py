"""The camera's picture, with skeletons, zones and the intruding pixels."""

from collections.abc import Collection, Sequence

import cv2
import numpy as np
from PyQt6.QtCore import QPointF, QRectF
from PyQt6.QtGui import QColor, QPainter, QPen, QPolygonF

from handtracker.config import Config
from handtracker.drawing import colour_depth, draw_skeleton
from handtracker.drawing.resolution import tint_resolution
from handtracker.frames import Picture
from handtracker.station.status import View
from handtracker_gui import theme
from handtracker_gui.language import tr
from handtracker_gui.picture import PictureView
from handtracker_gui.views.station_geometry import Points, StationGeometry, ZoneShape
from handtracker_gui.views.station_marks import (
    COLOURS,
    name_hazard_and_guards,
    paint_hazard_and_guards,
    paint_tag,
    paint_zone,
)

INTRUDER_BGR = (200, 0, 255)
SMALLEST_MARK_PX = 20


class CameraView(PictureView):
    def __init__(self) -> None:
        super().__init__()
        self.blend_depth = False
        self.resolution: tuple[Points, float] | None = None
        """The map of the smallest object, and the size that is wanted, to tint the picture with."""
        self.site: StationGeometry | None = None
        self.station: Config | None = None
        """The config of this camera, if its hazard and guards are to be drawn."""
        self._view: View | None = None
        self.marks: Sequence[tuple[float, ...]] = ()
        """The boxes that messages point at, numbered from 1."""
        self._lit: Collection[str] = ()

    def show_view(self, view: View, site: StationGeometry) -> None:
        self.site, self._view = site, view
        picture = _compose(view, site, self.blend_depth)
        if self.resolution:
            tint_resolution(picture, *self.resolution)
        self.show_picture(picture)

    def light_zones(self, names: Collection[str]) -> None:
        if names != self._lit:
            self._lit = names
            self.update()

    def polygon(self, fractions: Points) -> QPolygonF:
        left, top, width, height = QRectF(self.picture_rect()).getRect()
        return QPolygonF(QPointF(left + x * width, top + y * height) for x, y in fractions.tolist())

    def from_bench(self, points_mm: Sequence[Sequence[float]]) -> QPolygonF:
        """Return points on the bench as pixels of the widget."""
        assert self.site
        return QPolygonF(map(self.to_widget, self.site.in_picture(points_mm)))

    def room(self) -> QRectF:
        """Return the part of the widget that may be drawn on."""
        return QRectF(self.picture_rect())

    def paint_over(self, painter: QPainter) -> None:
        if self.site is None:
            return
        painter.setFont(theme.font(max(self.picture_rect().width() // 64, 12), bold=True))
        painter.save()
        painter.setClipRect(self.room())
        shapes = sorted(self.site.shapes, key=lambda shape: shape.zone.level == "stop")
        for shape in shapes:
            self._paint_shape(painter, shape)
        if self.station and self.site.bench:
            paint_hazard_and_guards(painter, self.station, self.from_bench)
            name_hazard_and_guards(painter, self.station, self.from_bench, self.room())
        for shape in shapes:
            self._paint_name(painter, shape)
        if self._view and self._view.hands_age_s > 0:
            self._paint_ages(painter, self._view)
        self._paint_marks(painter)
        painter.restore()

    def _paint_ages(self, painter: QPainter, view: View) -> None:
        """Label each skeleton with its age, or it would seem to have missed a moving hand."""
        words = tr("{age_ms:.0f} ms ago", age_ms=view.hands_age_s * 1000)
        for hand in view.frame.hands:
            _, top, right, _ = np.divide(hand.box, view.frame.size_px * 2)
            paint_tag(
                painter, words, self.to_widget((right, top)), self.room(), theme.INK, theme.TEXT
            )

    def _paint_marks(self, painter: QPainter) -> None:
        for number, (left, top, right, bottom) in enumerate(self.marks, 1):
            box = QRectF(self.to_widget((left, top)), self.to_widget((right, bottom)))
            spare_px = max(SMALLEST_MARK_PX - min(box.width(), box.height()), 0) / 2
            box.adjust(-spare_px, -spare_px, spare_px, spare_px)
            painter.setPen(QPen(QColor(theme.ORANGE), 2))
            painter.setBrush(QColor(255, 255, 255, 60))
            painter.drawRect(box)
            paint_tag(painter, str(number), box.topRight(), self.room(), theme.ORANGE)

    def _paint_shape(self, painter: QPainter, shape: ZoneShape) -> None:
        base = self.polygon(shape.corners)
        paint_zone(painter, base, shape.zone, shape.zone.name in self._lit, bold=True)
        if shape.top is not None:
            top = self.polygon(shape.top)
            faint = QColor(COLOURS[shape.zone.level])
            faint.setAlpha(150)
            painter.setPen(QPen(faint, 1))
            painter.drawPolygon(top)
            for index in range(len(shape.top)):
                painter.drawLine(base[index], top[index])

    def _paint_name(self, painter: QPainter, shape: ZoneShape) -> None:
        corner = self.to_widget(min(shape.corners.tolist(), key=sum))
        corner += QPointF(6, -painter.fontMetrics().height() - 1)
        if shape.zone.level == "stop":
            paint_tag(painter, shape.zone.name, corner, self.room(), theme.RED, "white")
        else:
            paint_tag(painter, shape.zone.name, corner, self.room(), COLOURS[shape.zone.level])


def _compose(view: View, site: StationGeometry, blend_depth: bool) -> Picture:
    frame = view.frame
    width, height = frame.size_px
    picture = np.zeros((height, width, 3), np.uint8) if frame.image is None else frame.image.copy()
    if blend_depth and frame.depth_mm is not None:
        colours = colour_depth(frame.depth_mm[::2, ::2], *site.depth_range_mm) >> 1
        picture >>= 1
        rows: Picture = cv2.resize(colours, (width, len(colours)), interpolation=cv2.INTER_NEAREST)
        picture += rows[np.arange(height) * len(rows) // height]  # quicker than one resize
    if view.intrusion_mask is not None:
        _tint(picture, view.intrusion_mask.astype(np.uint8, copy=False))
    for hand in frame.hands:
        draw_skeleton(picture, hand)
    return picture


def _tint(picture: Picture, mask: Points) -> None:
    x, y, width, height = cv2.boundingRect(mask)
    kx, ky = picture.shape[1] / mask.shape[1], picture.shape[0] / mask.shape[0]
    part = picture[
        round(y * ky) : round((y + height) * ky), round(x * kx) : round((x + width) * kx)
    ]
    if part.size:
        mask = mask[y : y + height, x : x + width]
        mask = cv2.resize(mask, part.shape[1::-1], interpolation=cv2.INTER_NEAREST)
        row = np.tile(np.array(INTRUDER_BGR, np.uint8), (part.shape[1], 1))
        cv2.copyTo((part >> 1) + (row >> 1), mask, part)
