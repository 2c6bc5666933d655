"""Several cameras in the window, and set-up on a recording."""

from dataclasses import replace
from types import SimpleNamespace

from handtracker_gui import language
from handtracker_gui.banner import Message
from handtracker_gui.qt import repeat
from handtracker_gui.session import Session
from handtracker_gui.setup import camera as camera_step
from handtracker_gui.setup import preview
from handtracker_gui.setup.flow import SetupFlow
from handtracker_gui.views.camera_grid import CameraGrid

from handtracker.cameras.sources.recording import Recorder
from handtracker.cameras.watchdog import CameraUpdate
from handtracker.config import load_config
from handtracker.detectors.scene import scene_path
from handtracker.monitor import Status
from handtracker.safety.causes import Cause
from handtracker.station.loading import load_station
from handtracker.station.status import CameraStatus
from tests.support.monitor import PRESS, bench, taught_scene, write_cameras, write_config
from tests.support.window import SQUARE, click, draw, fill, until, view_of


def test_the_wall_shows_every_camera_and_follows_the_trouble(qtbot, tmp_path):
    session = Session(write_cameras(tmp_path, dict.fromkeys(("left", "right"), "sim:empty")))
    cameras = {"left": CameraStatus(health="running", fps=30), "right": CameraStatus(restarts=2)}
    views = {"left": view_of()}
    monitor = SimpleNamespace(status=Status(causes=(), cameras=cameras), take_view=views.get)
    session.monitor.current, wall = monitor, CameraGrid()
    qtbot.addWidget(wall)
    wall.follow(session)
    left, right = wall.tiles.values()
    assert [shape.zone.name for shape in left.camera_views.camera.site.shapes] == ["left zone"]
    assert (
        right.camera_views.camera.notice == "No picture yet"
        and "restarts: 2" in right.caption.text()
    )
    assert wall.camera_views is left.camera_views
    monitor.status = replace(monitor.status, causes=(Cause.parse("glare:right"),))
    wall.follow(session)
    assert wall.sides.currentWidget() is right.camera_views.side
    assert str(Message.of(monitor.status).cause).startswith("right: Glare")


class StillCamera:
    """In place of a watchdog, for an OAK that is not here."""

    info = SimpleNamespace(
        live=True, fps=30, has_depth=True, device_id=None, stereo=None, warnings=()
    )

    def __init__(self, settings):
        self._update = CameraUpdate(capture=view_of().frame)

    def poll(self, timeout_s):
        update, self._update = self._update, CameraUpdate()
        return update

    def close(self):
        pass


def test_set_up_adds_a_camera_binds_it_and_goes_through_each(qtbot, tmp_path, monkeypatch):
    monkeypatch.setattr(preview, "Watchdog", StillCamera)
    monkeypatch.setattr(camera_step, "attached_ids", lambda: ["AAA", "BBB"])
    path = write_config(tmp_path, '[camera]\ndevice = "AAA"\n' + PRESS)
    setup = SetupFlow(session := Session(path), lambda: None)
    qtbot.addWidget(setup)
    setup.resize(1346, 600)
    setup.show()
    repeat(setup.tick, 10, setup)
    click(setup.camera.add)
    until(lambda: setup.draft.settings.device == "BBB")
    fill(setup.camera.name, "right")
    setup.draft.teach("right", taught_scene())
    for step in (setup.teach, setup.hazard, setup.zones):
        click(setup.next)
        until(lambda step=step: setup.step is step)
    until(lambda: setup.zones.canvas.site)
    assert not setup.zones.canvas.site.shapes and not setup.next.isEnabled()
    click(setup.zones.add_stop)
    draw(setup.zones.canvas, SQUARE)
    for _ in range(4):
        click(setup.back)
    assert (setup.step, setup.draft.camera) == (setup.zones, "Camera 1")
    assert not setup.zones.undo.isEnabled() and setup.next.text() == "Next camera"
    click(setup.save)
    until(lambda: not setup.draft.unsaved)
    setup.end()
    session.close()
    station = load_station(path, None)
    owners = {name: (v.settings.device, *v.outlines) for name, v in station.cameras.items()}
    assert owners == {"Camera 1": ("AAA", "press"), "right": ("BBB", "Stop zone 1")}


def test_zones_are_drawn_on_a_recording_and_next_stays_put(open_window, tmp_path):
    recorder = Recorder(recording := tmp_path / "station.mcap", 30)
    for index in range(8):
        recorder.add(bench().render(index / 30).frame(index), wait=True)
    recorder.close(60)
    window = open_window(None, str(recording))
    setup = window.setup
    click(setup.tabs[setup.teach])
    until(lambda: setup.preview.ended)
    click(setup.teach.start)
    until(lambda: setup.draft.scene)
    click(setup.tabs[setup.zones])
    until(lambda: setup.preview.ended and setup.zones.canvas.site)
    click(setup.zones.add_stop)
    draw(setup.zones.canvas, SQUARE)
    assert not setup.zones.canvas.notice
    click(setup.save)
    until(lambda: not setup.draft.unsaved)
    saved = load_config(setup.draft.path)
    assert saved.zones[0].height_mm and scene_path(setup.draft.path).exists()
    assert saved.camera.source == "rgb", "the station must not come to guard the recording"

    places = set()
    for code, notices in (("en", ()), ("zh_TW", ("permit_withheld",))):
        language.set_language(code)
        monitor = SimpleNamespace(
            status=Status(notices=tuple(map(Cause.parse, notices))), running=True, error=None
        )
        window.session.monitor.current = monitor
        for step in setup.steps[:-2]:
            setup.go_to(step)
            for _ in range(3):
                until(lambda: window.tick() is None)
            middle = setup.next.mapTo(window, setup.next.rect().center())
            places.add((middle.x(), middle.y()))
    assert len(places) == 1, places
