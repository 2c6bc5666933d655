"""A widget that shows the newest picture, as large as fits."""

from typing import Any

import cv2
import numpy as np
from PyQt6.QtCore import QPointF, QRect, QSize, Qt
from PyQt6.QtGui import QColor, QImage, QPainter, QPaintEvent, QRegion
from PyQt6.QtWidgets import QSizePolicy, QWidget

from handtracker.frames import Picture
from handtracker_gui import theme


class PictureView(QWidget):
    """Shows one picture. A newer one replaces it at once, so frames cannot queue up."""

    def __init__(self, ground: str = theme.BACKGROUND) -> None:
        """Create the view, with `ground` as the colour beside the picture."""
        super().__init__()
        self._ground = QColor(ground)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)  # spares painting the parents
        self.picture: Picture | None = None
        self.notice = ""
        self._pixels: Picture | None = None  # reused: fresh memory costs more than filling it
        self.setMinimumSize(160, 60)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def show_picture(self, picture: Picture | None) -> None:
        """Show a BGR picture. It is not copied, so do not write to it afterwards."""
        self.picture = picture
        self.update()

    def show_notice(self, notice: str) -> None:
        """Grey the picture out under a notice, such as that it is stale. "" removes the notice."""
        if notice != self.notice:
            self.notice = notice
            self.update()

    def picture_rect(self) -> QRect:
        """Return the rectangle that the picture takes up in the widget."""
        height, width = (9, 16) if self.picture is None else self.picture.shape[:2]
        size = QSize(width, height).scaled(self.size(), Qt.AspectRatioMode.KeepAspectRatio)
        left, top = (self.width() - size.width()) // 2, (self.height() - size.height()) // 2
        return QRect(left, top, max(size.width(), 1), max(size.height(), 1))

    def to_widget(self, fraction: tuple[float, float]) -> QPointF:
        """Convert fractions of the picture to pixels of the widget."""
        rect = self.picture_rect()
        return QPointF(
            rect.x() + fraction[0] * rect.width(), rect.y() + fraction[1] * rect.height()
        )

    def to_fraction(self, point: QPointF) -> tuple[float, float]:
        """Convert a point of the widget to fractions of the picture, kept within the picture."""
        rect = self.picture_rect()
        x, y = (point.x() - rect.x()) / rect.width(), (point.y() - rect.y()) / rect.height()
        return min(max(x, 0.0), 1.0), min(max(y, 0.0), 1.0)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        rect = self.picture_rect()
        with QPainter(self) as painter:
            painter.setClipRegion(QRegion(self.rect()) - QRegion(rect))
            painter.fillRect(self.rect(), self._ground)
            painter.setClipping(False)
            if self.picture is None:
                painter.fillRect(rect, QColor(theme.RAISED))
            else:
                self._paint_picture(painter, self.picture, rect)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self.paint_over(painter)
            if self.notice:
                self._paint_notice(painter, rect)

    def paint_over(self, painter: QPainter) -> None:
        """Draw on top of the picture. Subclasses override this."""

    def _paint_picture(self, painter: QPainter, picture: Picture, rect: QRect) -> None:
        # Qt scales quickly only with 32-bit pixels.
        if self.notice:
            grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY) // np.uint8(2)
            self._pixels = cv2.cvtColor(grey, cv2.COLOR_GRAY2BGRA, self._pixels)
        else:
            self._pixels = cv2.cvtColor(picture, cv2.COLOR_BGR2BGRA, self._pixels)
        height, width = picture.shape[:2]
        memory: Any = self._pixels.data  # the stubs ask for bytes, which would be a copy
        near_own_size = 0.8 <= rect.width() * self.devicePixelRatioF() / width <= 1.25
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, not near_own_size)
        painter.drawImage(rect, QImage(memory, width, height, QImage.Format.Format_RGB32))

    def _paint_notice(self, painter: QPainter, rect: QRect) -> None:
        flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
        painter.setFont(theme.font(max(rect.width() // 28, 13), bold=True))
        text = painter.boundingRect(rect.adjusted(12, 0, -12, 0), flags, self.notice)
        band = QRect(rect.x(), text.y() - 10, rect.width(), text.height() + 20)
        painter.fillRect(band, QColor(0, 0, 0, 190))
        painter.setPen(QColor(theme.TEXT))
        painter.drawText(rect.adjusted(12, 0, -12, 0), flags, self.notice)
