"""Shows all cameras side by side, and the depth and side view of the chosen one."""

from collections.abc import Mapping
from functools import partial

from PyQt6.QtGui import QMouseEvent, QResizeEvent
from PyQt6.QtWidgets import QGridLayout, QStackedWidget, QWidget

from handtracker.config import Config, Zone
from handtracker.station.status import CameraStatus, Status
from handtracker_gui.language import tr
from handtracker_gui.qt import Signal
from handtracker_gui.session import Session
from handtracker_gui.views.camera_views import CameraViews, occupied_zones
from handtracker_gui.widgets import ElidedText, column
from handtracker_gui.wording import CAMERA_HEALTH


class Tile(QWidget):
    """One camera's picture with its caption."""

    clicked = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.camera_views, self.caption = CameraViews(), ElidedText()
        self.setLayout(column(self.caption, self.camera_views.camera, spacing=2))

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        self.clicked.emit()


class CameraGrid(QWidget):
    """The cameras' pictures. The page places `depths` and `sides`, which show one camera.

    That is the camera that was clicked, or else the one with the newest stop or fault.
    """

    def __init__(self) -> None:
        super().__init__()
        self.tiles: dict[str, Tile] = {}
        self.depths, self.sides = QStackedWidget(), QStackedWidget()
        self.chosen, self.blend_depth = "", False
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._config: Config | None = None
        self._own: Mapping[str, Config] = {}
        self._troubled: str | None = None
        self._make_tiles(("",))

    @property
    def camera_views(self) -> CameraViews:
        return self.tiles[self.chosen].camera_views

    def follow(self, session: Session, notice: str = "") -> None:
        """Show the session's newest views. Call this on every tick."""
        status, config = session.status, session.config
        if config is not self._config:
            self._config = config
            self._own = {name: config.for_camera(name) for name in config.camera_names}
        names = tuple(name for name in session.running_cameras if name in self._own)
        if names and names != tuple(self.tiles):
            self._make_tiles(names)
        lit = occupied_zones(status)
        if (troubled := self._in_trouble(status, lit)) != self._troubled:
            self._troubled = troubled
            self._choose(troubled or self.chosen)
        for name, tile in self.tiles.items():
            view, zones = session.newest_view(name), self._zones_of(name)
            tile.camera_views.camera.station = self._own.get(name)
            tile.camera_views.show(view, zones, session.scenes.get(name), lit, notice)
            mark = "▶ " if name == self.chosen and len(self.tiles) > 1 else ""
            tile.caption.say(_caption(mark + name, status.cameras.get(name)))

    def blend(self, blended: bool) -> None:
        self.blend_depth = blended
        for tile in self.tiles.values():
            tile.camera_views.camera.blend_depth = blended

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        self._arrange()

    def _zones_of(self, camera: str) -> tuple[Zone, ...]:
        return self._own[camera].zones if camera in self._own else ()

    def _in_trouble(self, status: Status, lit: set[str]) -> str | None:
        """Return a camera that has a cause or an occupied zone, keeping to the last one."""
        named = [cause.camera for cause in status.causes]
        named += [name for name in self.tiles for z in self._zones_of(name) if z.name in lit]
        troubled = [name for name in named if name in self.tiles]
        return self._troubled if self._troubled in troubled else next(iter(troubled), None)

    def _make_tiles(self, names: tuple[str, ...]) -> None:
        for tile in self.tiles.values():
            self._grid.removeWidget(tile)
            for widget in (tile, tile.camera_views.depth, tile.camera_views.side):
                widget.hide()
                widget.deleteLater()
        self.tiles = {name: Tile() for name in names}
        for name, tile in self.tiles.items():
            tile.caption.setVisible(bool(name))
            tile.clicked.connect(partial(self._choose, name))
            self.depths.addWidget(tile.camera_views.depth)
            self.sides.addWidget(tile.camera_views.side)
        self._choose(names[0])
        self.blend(self.blend_depth)
        self._arrange()

    def _arrange(self) -> None:
        """Arrange the tiles in the number of columns that gives the largest pictures."""
        count = len(self.tiles)

        def picture_width(columns: int) -> float:
            return min(self.width() / columns, self.height() / -(-count // columns) * 16 / 9)

        columns = max(range(1, count + 1), key=picture_width)
        for index, tile in enumerate(self.tiles.values()):
            self._grid.removeWidget(tile)
            self._grid.addWidget(tile, *divmod(index, columns))

    def _choose(self, name: str) -> None:
        self.chosen = name
        self.depths.setCurrentWidget(self.camera_views.depth)
        self.sides.setCurrentWidget(self.camera_views.side)
        for tile in self.tiles.values():
            tile.camera_views.small_views = tile.camera_views is self.camera_views


def _caption(name: str, camera: CameraStatus | None) -> str:
    if camera is None:
        return name
    return tr(
        "{name} · {health} · {fps:.0f} FPS · restarts: {restarts}",
        name=name,
        health=CAMERA_HEALTH[camera.health],
        fps=camera.fps,
        restarts=camera.restarts,
    )
