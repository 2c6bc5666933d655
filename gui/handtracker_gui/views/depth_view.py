"""Shows depth as colours, with a scale."""

import math

import numpy as np
from PyQt6.QtCore import QRect, Qt
from PyQt6.QtGui import QColor, QImage, QPainter, QPaintEvent
from PyQt6.QtWidgets import QWidget

from handtracker.drawing import colour_depth
from handtracker.frames import Frame
from handtracker_gui import theme
from handtracker_gui.picture import PictureView
from handtracker_gui.views.station_geometry import StationGeometry
from handtracker_gui.widgets import column


class DepthView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.picture, self._scale = PictureView(theme.PANEL), _Scale()
        self.setLayout(column(self.picture, self._scale, spacing=4))

    def show_frame(self, frame: Frame, site: StationGeometry) -> None:
        depth_mm = frame.depth_mm
        self._scale.show_range(None if depth_mm is None else site.depth_range_mm)
        if depth_mm is None or not self.picture.isVisible():
            self.picture.show_picture(None)
            return
        # Colour no more pixels than are shown.
        step = math.ceil(depth_mm.shape[1] / self.picture.picture_rect().width())
        self.picture.show_picture(colour_depth(depth_mm[::step, ::step], *site.depth_range_mm))


class _Scale(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._range_mm: tuple[int, int] | None = None
        self.setFixedHeight(28)

    def show_range(self, range_mm: tuple[int, int] | None) -> None:
        if range_mm != self._range_mm:
            self._range_mm = range_mm
            self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        if self._range_mm is None:
            return
        near_mm, far_mm = self._range_mm
        ramp_mm = np.linspace(max(near_mm, 1), far_mm, 256).astype(np.uint16)[None]
        ramp = colour_depth(ramp_mm, near_mm, far_mm).tobytes()
        align = Qt.AlignmentFlag
        with QPainter(self) as painter:
            bar = QRect(0, 0, self.width(), 9)
            painter.drawImage(bar, QImage(ramp, 256, 1, QImage.Format.Format_BGR888))
            painter.setFont(theme.font(12))
            painter.setPen(QColor(theme.DIM))
            for side, mm in (
                (align.AlignLeft, near_mm),
                (align.AlignHCenter, (near_mm + far_mm) // 2),
                (align.AlignRight, far_mm),
            ):
                painter.drawText(self.rect(), side | align.AlignBottom, f"{mm} mm")
