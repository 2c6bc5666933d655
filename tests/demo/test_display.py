import ctypes
import os
import sys
from pathlib import Path

import cv2
import pytest

from handtracker.drawing import display

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="other systems have a display")


def test_no_display(monkeypatch, caplog):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    assert not display.can_open_window()
    assert caplog.messages == ["Running without a window. There is no display."]


def test_qt_not_installed(monkeypatch):
    monkeypatch.setitem(sys.modules, "PyQt6", None)
    assert "pip install PyQt6" in display.window_problem()


def test_a_platform_that_would_abort_qt(monkeypatch):
    monkeypatch.setenv("QT_QPA_PLATFORM", "nonsense")
    monkeypatch.setattr(ctypes, "CDLL", lambda name: None)
    assert "check DISPLAY and QT_QPA_PLATFORM" in display.window_problem()


def test_missing_libraries_are_named_with_the_command_that_installs_them(monkeypatch):
    """Qt aborts without libxcb-cursor0: FatihMakes/Mark-LIII#75."""

    def load(name):
        if name in ("libxcb-cursor.so.0", "libxcb-icccm.so.4"):
            raise OSError(name)

    monkeypatch.setenv("QT_QPA_PLATFORM", "nonsense")
    monkeypatch.setattr(ctypes, "CDLL", load)
    assert display.window_problem().endswith("sudo apt install libxcb-cursor0 libxcb-icccm4")


def test_opencvs_plugin_path_is_dropped_but_a_users_font_path_is_kept(monkeypatch):
    """OpenCV's own Qt plugin aborts PyQt programs: opencv/opencv-python#736."""
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    monkeypatch.setenv("QT_QPA_PLATFORM_PLUGIN_PATH", str(Path(cv2.__file__).parent / "qt"))
    monkeypatch.setenv("QT_QPA_FONTDIR", "/opt/fonts")
    assert display.window_problem() is None
    assert "QT_QPA_PLATFORM_PLUGIN_PATH" not in os.environ
    assert os.environ["QT_QPA_FONTDIR"] == "/opt/fonts"
