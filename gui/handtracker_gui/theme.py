"""The look that all our windows share, and labels that keep users' text as text."""

import html
import sys

import cv2
from PyQt6.QtCore import Qt
from PyQt6.QtGui import QColor, QFont, QPalette
from PyQt6.QtWidgets import QApplication, QLabel

BACKGROUND = "#12161c"
PANEL = "#1c222b"
RAISED = "#2a323e"
LINE = "#3a4452"
TEXT = "#eef2f6"
DIM = "#9ba7b6"
INK = "#10141a"  # text on a bright colour

# Signal colours follow IEC 60204-1, and mean nothing else anywhere in the windows.
GREEN = "#17934d"
YELLOW = "#ffc400"
ORANGE = "#ff8c1a"
RED = "#d8232a"
BLUE = "#1f6fe0"
BRIGHT_GREEN = "#2fd673"  # for lamps and lines on a dark ground
BRIGHT_RED = "#ff3b42"
VIOLET = "#b79cff"  # not a signal: marks a simulation or a replay

FONT_FAMILIES = [
    "Segoe UI",
    "Noto Sans",
    "Noto Sans CJK TC",
    "Microsoft JhengHei UI",
    "DejaVu Sans",
]
FONT_PX = 14

_STYLE = f"""
QLabel[role="caption"] {{ color: {DIM}; }}
QLabel[role="note"] {{ color: {DIM}; font-size: 12px; }}
QLabel[role="value"] {{ font-size: 18px; font-weight: bold; }}
QLabel[role="problem"] {{ color: {YELLOW}; }}
QLabel[role="refusal"] {{
    background: #4a1519; border-left: 6px solid {BRIGHT_RED}; border-radius: 4px; padding: 1px 8px;
}}
QLabel[role="heading"] {{ font-size: 20px; font-weight: bold; }}
QLabel[role="badge"] {{
    background: {VIOLET}; color: {INK}; font-weight: bold; border-radius: 4px; padding: 3px 10px;
}}
QFrame[role="card"] {{ background: {PANEL}; border-radius: 6px; }}
QDialog {{ background: {PANEL}; border: 1px solid {DIM}; }}
QPushButton {{
    background: {RAISED}; border: 1px solid {LINE}; border-radius: 4px; padding: 6px 14px;
}}
QPushButton:hover, QPushButton:focus {{ border-color: {DIM}; }}
QPushButton:checked, QPushButton:pressed {{ background: {LINE}; border-color: {TEXT}; }}
QPushButton[role="primary"] {{ background: {BLUE}; border-color: {BLUE}; font-weight: bold; }}
QPushButton[role="primary"]:focus {{ border-color: {TEXT}; }}
QPushButton[role="primary"]:pressed {{ background: #1553ad; }}
QPushButton:disabled, QPushButton[role="primary"]:disabled {{
    background: {PANEL}; border-color: {RAISED}; color: #667283;
}}
QPushButton[large="true"] {{ font-size: 24px; padding: 12px; }}
QPushButton[role="tab"] {{
    background: none; border: none; border-bottom: 3px solid transparent; border-radius: 0;
    color: {DIM}; padding: 7px 16px; font-weight: bold;
}}
QPushButton[role="tab"][small="true"] {{ padding: 0 10px 2px; }}
QPushButton[role="tab"]:hover, QPushButton[role="tab"]:focus {{ color: {TEXT}; }}
QPushButton[role="tab"]:checked {{ color: {TEXT}; border-bottom-color: {BLUE}; }}
QPushButton[role="tab"]:disabled {{ color: #566170; }}
QLineEdit, QPlainTextEdit {{ border: 1px solid {LINE}; border-radius: 3px; padding: 3px; }}
QLineEdit:focus, QPlainTextEdit:focus {{ border-color: {BLUE}; }}
QCheckBox::indicator {{ width: 13px; height: 13px; border: 2px solid {DIM}; border-radius: 3px; }}
QCheckBox::indicator:checked {{ background: {BLUE}; border-color: {TEXT}; }}
QProgressBar {{ background: {RAISED}; border: none; max-height: 6px; }}
QProgressBar::chunk {{ background: {DIM}; }}
QListView::item, QTreeView::item {{ padding: 4px 18px 4px 4px; }}
QHeaderView::section {{ background: {RAISED}; color: {DIM}; border: none; padding: 5px 8px; }}
QTableView, QListView, QTreeView {{ border: 1px solid {LINE}; gridline-color: {RAISED}; }}
"""


def application() -> QApplication:
    """Return the process's QApplication, creating it with our theme if there is none."""
    app: object = QApplication.instance()
    if not isinstance(app, QApplication):
        app = QApplication(sys.argv[:1])
    if app.styleSheet() != _STYLE:
        cv2.setNumThreads(0)  # a window must leave the other cores to the camera and the monitor
        app.setStyle("Fusion")
        app.setFont(font(FONT_PX))
        app.setPalette(_palette())
        app.setStyleSheet(_STYLE)
    return app


def font(size_px: int, bold: bool = False) -> QFont:
    result = QFont()
    result.setFamilies(FONT_FAMILIES)
    result.setPixelSize(max(size_px, 1))
    result.setBold(bold)
    return result


def label(text: str = "", role: str | None = None, wrap: bool = False) -> QLabel:
    """Make a label that never reads its text as HTML. `role` chooses its style."""
    result = QLabel()
    result.setTextFormat(Qt.TextFormat.PlainText)
    result.setText(text)
    result.setWordWrap(wrap)
    result.setProperty("role", role)
    return result


def plain_tip(text: str) -> str:
    """Return a tooltip that shows `text` literally, since Qt has no plain-text tooltips."""
    return f'<p style="white-space:pre-wrap">{html.escape(text)}</p>' if text else ""


def _palette() -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(QColor(RAISED), QColor(BACKGROUND))
    for roles, colour in (
        ((role.WindowText, role.Text, role.ButtonText, role.HighlightedText), TEXT),
        ((role.Base,), BACKGROUND),
        ((role.AlternateBase,), PANEL),
        ((role.Highlight,), BLUE),
        ((role.PlaceholderText,), DIM),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor("#667283"))
    return palette
