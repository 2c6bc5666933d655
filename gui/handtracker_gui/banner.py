"""The banner, which shows the state by word, symbol and colour, with its cause and cure."""

import math
from dataclasses import dataclass

from PyQt6.QtCore import QPointF, QRect, QRectF, Qt
from PyQt6.QtGui import QColor, QFontMetrics, QPainter, QPaintEvent, QPen, QPolygonF
from PyQt6.QtWidgets import QWidget

from handtracker.station.status import Status
from handtracker_gui import theme
from handtracker_gui.language import localise, tr
from handtracker_gui.wording import cause_and_cure, look_and_word

COLOURS = {  # the colours of the background and of the text
    "clear": (theme.GREEN, "white"),
    "warning": (theme.YELLOW, theme.INK),
    "muted": ("#f4f6f8", theme.INK),
    "stop": (theme.RED, "white"),
    "await_reset": (theme.BLUE, "white"),
    "fault": ("#8e1620", "white"),
    "idle": (theme.LINE, "white"),
}


Points = tuple[tuple[float, float], ...]  # in a square from -1 to 1, y down


@dataclass(frozen=True)
class Message:
    """What the banner says."""

    look: str
    """A state, or "idle" while the monitor is off on purpose."""
    word: str
    cause: str
    cure: str = ""
    permit: bool | None = False
    """Whether the permit is on. None while that is not known."""
    replay: bool = False
    has_permit: bool = True
    """False for a job without a permit, which the banner then does not mention."""
    refusal: str = ""
    """A reason that may be too long for the banner. The window shows it underneath."""

    @classmethod
    def of(cls, status: Status) -> "Message":
        cause: str = tr("All zones are clear")
        cure: str = ""
        if status.causes:
            cause, cure = cause_and_cure(status.causes[0])
        if status.state == "muted" and status.muting_left_s is not None:
            cure = tr("Muting ends in {seconds} s.", seconds=round(status.muting_left_s))
        if status.warns_only and status.state == "warning":
            cure = ""  # the usual advice speaks of a machine
        look, word = look_and_word(status.state, status.causes)
        return cls(look, word, cause, cure, status.permit, status.replay, not status.warns_only)


class Banner(QWidget):
    """The wide bar that shows a `Message`."""

    def __init__(self) -> None:
        super().__init__()
        self.message = Message.of(Status())

    def show_message(self, message: Message) -> None:
        if message != self.message:
            self.message = message
            self.setAccessibleName(f"{localise(message.word)}: {localise(message.cause)}")
            self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        message, height = self.message, self.height()
        ground, ink = map(QColor, COLOURS[message.look])
        margin = height // 6
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(ground)
            painter.drawRoundedRect(self.rect(), 6, 6)
            side = height - 2 * margin
            paint_symbol(
                painter, message.look, QRectF(margin * 1.5, margin, side, side), ink, ground
            )
            painter.setPen(ink)
            word = QRect(side + margin * 3, 0, self.width() * 3 // 10, height)
            word_px = _write(painter, word, message.word, height * 62 // 100, bold=True)
            left = word.left() + word_px + margin * 2
            right = self._paint_permit(painter, margin) if message.has_permit else self.width()
            right -= margin
            self._paint_reason(painter, QRect(left, margin // 2, right - left, height - margin))

    def _paint_reason(self, painter: QPainter, area: QRect) -> None:
        message, size_px = self.message, max(self.height() // 4, 17)
        upper = area.adjusted(0, 0, 0, -area.height() * 48 // 100 if message.cure else 0)
        _write(painter, upper, message.cause, size_px, bold=True)
        lower = area.adjusted(0, upper.height(), 0, 0)
        _write(painter, lower, message.cure, max(size_px * 7 // 10, 14))

    def _paint_permit(self, painter: QPainter, margin: int) -> int:
        """Paint the permit's box, and return its left edge."""
        width = max(self.height() * 14 // 10, 130)
        box = QRect(self.width() - width - margin, margin // 2, width, self.height() - margin)
        painter.drawLine(box.left(), margin, box.left(), self.height() - margin)
        box.adjust(margin, 0, 0, 0)
        half = box.height() * 45 // 100
        permit = self.message.permit
        level: str = tr("ON") if permit else tr("OFF")
        if permit is None:
            level = "…"
        size_px = max(self.height() // 6, 13)
        caption = tr("Replayed permit") if self.message.replay else tr("Run permit")
        _write(painter, box.adjusted(0, 0, 0, half - box.height()), caption, size_px)
        _write(painter, box.adjusted(0, half, 0, 0), level, size_px * 18 // 10, bold=True)
        return box.left()


def _write(painter: QPainter, area: QRect, words: str, size_px: int, bold: bool = False) -> int:
    """Write the text as large as fits, up to `size_px`, and return its width.

    It takes two lines if one is not enough.
    """
    text = localise(words)
    natural_px = QFontMetrics(theme.font(size_px, bold)).horizontalAdvance(text)
    fitting_px = min(size_px, size_px * area.width() * 97 // 100 // max(natural_px, 1))
    flags = int(Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextDontClip)
    if fitting_px < (two_lines_px := min(area.height() * 36 // 100, size_px)):
        fitting_px = two_lines_px
        flags |= Qt.TextFlag.TextWordWrap
    painter.setFont(theme.font(max(fitting_px, 11), bold))
    room_px = area.width() * 18 // 10 if flags & Qt.TextFlag.TextWordWrap else area.width()
    text = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, room_px)
    return painter.drawText(area, flags, text).width()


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
    """Paint a state's symbol, so that no two states differ by colour alone.

    The symbols are drawn from lines, because fonts vary between computers.
    """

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
