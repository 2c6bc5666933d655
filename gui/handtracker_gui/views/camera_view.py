"""The camera's picture, with skeletons, zones and the intruding pixels."""

from collections.abc import Collection

import cv2
import numpy as np
from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QPainter, QPen, QPolygonF

from handtracker.drawing import colour_depth, draw_skeleton
from handtracker.drawing.resolution import tint_resolution
from handtracker.frames import Picture
from handtracker.station.status import View
from handtracker_gui import theme
from handtracker_gui.picture import PictureView
from handtracker_gui.views.site import Points, Shape, Site
from handtracker_gui.views.zone_marks import COLOURS, paint_zone

INTRUDER_BGR = (200, 0, 255)
NAME_WIDTH_PX = 220


class CameraView(PictureView):
    def __init__(self) -> None:
        super().__init__()
        self.blend_depth = False
        self.resolution: tuple[Points, float] | None = None
        """The map of the smallest object, and the size that is wanted, to tint the picture with."""
        self.site: Site | None = None
        self._lit: Collection[str] = ()

    def show_view(self, view: View, site: Site) -> None:
        self.site = site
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

    def paint_over(self, painter: QPainter) -> None:
        if self.site is None:
            return
        painter.save()
        painter.setClipRect(self.picture_rect())
        shapes = sorted(self.site.shapes, key=lambda shape: shape.zone.level == "stop")
        for shape in shapes:
            self._paint_shape(painter, shape)
        for shape in shapes:
            self._paint_name(painter, shape)
        painter.restore()

    def _paint_shape(self, painter: QPainter, shape: Shape) -> None:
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

    def _paint_name(self, painter: QPainter, shape: Shape) -> None:
        rect = self.picture_rect()
        painter.setFont(theme.font(max(rect.width() // 64, 12), bold=True))
        metrics = painter.fontMetrics()
        name = metrics.elidedText(shape.zone.name, Qt.TextElideMode.ElideRight, NAME_WIDTH_PX)
        tag = QRectF(0, 0, metrics.horizontalAdvance(name) + 12, metrics.height())
        corner = self.to_widget(min(shape.corners.tolist(), key=sum))
        tag.moveTo(
            max(min(corner.x() + 6, rect.right() - tag.width()), rect.left()),
            max(corner.y() - tag.height() - 1, rect.top()),
        )
        stop = shape.zone.level == "stop"
        painter.fillRect(tag, QColor(theme.RED if stop else COLOURS[shape.zone.level]))
        painter.setPen(QColor("white" if stop else theme.INK))
        painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, name)


def _compose(view: View, site: Site, blend_depth: bool) -> Picture:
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
