import platformdirs
import pytest
from handtracker_gui import language, theme
from handtracker_gui.operating import alarm
from handtracker_gui.session import Session
from handtracker_gui.window import MonitorWindow
from PyQt6 import sip

from handtracker.settings import CameraSettings


@pytest.fixture(autouse=True)
def desktop(qtbot, tmp_path, monkeypatch):
    """In English, silent, and with user folders of its own."""
    theme.application()
    monkeypatch.setattr(platformdirs, "user_config_path", lambda *_, **__: tmp_path / "config")
    monkeypatch.setattr(platformdirs, "user_cache_path", lambda *_, **__: tmp_path / "cache")
    monkeypatch.setattr(language, "system_language", lambda: "en")
    monkeypatch.setattr(alarm, "PLAYERS", ())
    yield
    language.set_language("en")


@pytest.fixture
def open_window():
    windows = []

    def open_(path, source, job="guard", **options):
        """Without a config, `job` answers the first question."""
        window = MonitorWindow(Session(path, CameraSettings(source=source, mode="cpu"), **options))
        windows.append(window)
        window.resize(1366, 768)
        window.show()
        if path is None and job:
            getattr(window.intro, job).click()
        return window

    yield open_
    for window in windows:
        window.hide()
        window.shut_down()
        sip.delete(window)
