"""The demo's window. Its caller owns the loop: it hands over pictures and collects key presses."""

import time

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QCloseEvent, QKeyEvent
from PyQt6.QtWidgets import QApplication, QHBoxLayout, QVBoxLayout, QWidget

from handtracker.cameras.watchdog import CameraEvent
from handtracker.drawing.overlay import Overlay
from handtracker.frames import Frame, Picture
from handtracker_gui import theme
from handtracker_gui.demo_panel import HandCards, KeyLegend
from handtracker_gui.picture import PictureView

ESCAPE = "\x1b"
PANEL_WIDTH_PX = 290
SIZE_PX = (1280, 680)
MODES = {"edge": "Edge mode", "host": "Host mode", "cpu": "CPU mode"}


def open_window(source: str, overlay: Overlay) -> "DemoWindow":
    app = theme.application()
    window = DemoWindow(app, source, overlay)
    window.show()
    return window


class DemoWindow(QWidget):
    """Shows the demo's pictures, and collects the user's key presses."""

    def __init__(self, app: QApplication, source: str, overlay: Overlay) -> None:
        super().__init__()
        self._app = app
        self._overlay = overlay
        self._keys: list[str] = []
        self.picture = PictureView()
        self.banner = theme.label("SIMULATED: these pictures are not from a camera", "badge")
        self.mode = theme.label(role="value")
        self.fps = theme.label(role="value")
        self.message = theme.label(wrap=True)
        self.cards = HandCards(overlay)
        self.legend = KeyLegend(overlay, self._keys.append)
        self._lay_out()
        self.show_source(source)
        self.picture.show_notice("Starting")

    @property
    def watched(self) -> bool:
        """Whether anyone can see the window, and close it."""
        return self._app.platformName() not in ("offscreen", "minimal")

    def show_source(self, source: str) -> None:
        self.setWindowTitle(f"handtracker demo: {source}")

    def show_frame(self, frame: Frame, picture: Picture, fps: float) -> None:
        self.picture.show_picture(picture)
        self.picture.show_notice("")
        self.banner.setVisible(frame.simulated)
        self.mode.setText(MODES[frame.mode])
        self.fps.setText(f"{fps:.0f} FPS" if fps and self._overlay.show_fps else "")
        self.cards.show_hands(frame.hands)

    def show_event(self, event: CameraEvent) -> None:
        if event.kind == "crashed":
            self.picture.show_notice(event.text)
            self.cards.show_hands(())
            self.fps.clear()
        if event.kind not in ("starting", "running"):
            self.show_message(f"{event.text.rstrip('.')}. {event.advice}")

    def show_message(self, text: str) -> None:
        self.message.setText(f"{time.strftime('%H:%M:%S')}  {text}")

    def show_paused(self, paused: bool) -> None:
        self.legend.pause.setChecked(paused)

    def take_keys(self) -> list[str]:
        """Let Qt paint, and return the keys pressed since the last call. Closing counts as Esc."""
        self.legend.refresh()
        self._app.processEvents()
        keys = self._keys.copy()
        self._keys.clear()
        return keys

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        if event is not None:
            self._keys.append(ESCAPE if event.key() == Qt.Key.Key_Escape else event.text().lower())

    def closeEvent(self, event: QCloseEvent | None) -> None:
        self._keys.append(ESCAPE)

    def _lay_out(self) -> None:
        self.banner.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.banner.hide()
        readings = QHBoxLayout()
        readings.addWidget(self.mode, stretch=1)
        readings.addWidget(self.fps)
        panel = QWidget()
        panel.setFixedWidth(PANEL_WIDTH_PX)
        side = QVBoxLayout(panel)
        side.setContentsMargins(6, 0, 0, 0)
        side.addLayout(readings)
        side.addWidget(self.cards)
        side.addStretch()
        side.addWidget(self.legend)
        middle = QHBoxLayout()
        middle.addWidget(self.picture, stretch=1)
        middle.addWidget(panel)
        whole = QVBoxLayout(self)
        whole.addWidget(self.banner)
        whole.addLayout(middle, stretch=1)
        whole.addWidget(self.message)
        self.resize(*SIZE_PX)
