"""Each test is a user who waits for something to show, then acts, while the real loop runs."""

import time

import numpy as np
import pytest
from handtracker_gui.demo import DemoWindow, open_window
from handtracker_gui.demo_panel import HandCard
from PyQt6.QtCore import Qt, QTimer

from handtracker.cli.limits import Limits
from handtracker.cli.player import Player
from handtracker.cli.status_lines import StatusLines
from handtracker.drawing.overlay import Overlay
from handtracker.settings import CameraSettings
from tests.support.media import OPEN_HAND_S, read_all, scene_frames, true_joints_mm, write_recording


@pytest.fixture
def watch(qtbot, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(DemoWindow, "watched", True)
    overlay = Overlay()
    window = open_window("test", overlay)
    qtbot.addWidget(window)
    lines = StatusLines(overlay, periodic=False, trace=False, palms_only=False)
    player = Player(overlay, lines, window, None, Limits(None, None))

    def play(user, **settings):
        steps, waiting_for = user(window, lines.rate), [lambda: True]

        def act():
            try:
                if waiting_for[0] and waiting_for[0]():
                    waiting_for[0] = next(steps, None)
            except AssertionError:
                player.stop()
                raise

        timer = QTimer(interval=0, timeout=act)
        timer.start()
        player.play(CameraSettings(real_time=True, **settings))
        timer.stop()
        assert waiting_for == [None], "the demo ended before the user was done"

    return play


def turns(count):
    """Comes true after so many turns of the loop."""
    left = iter(range(count))
    return lambda: next(left, None) is None


def hand_recording(path, count):
    return str(write_recording(path, scene_frames([OPEN_HAND_S + i / 30 for i in range(count)])))


def test_a_single_picture_stays_and_obeys_the_keys(watch, qtbot, tmp_path):
    true_cm = np.linalg.norm(true_joints_mm(), axis=1).min() / 10

    def user(window, rate):
        yield lambda: rate.frames
        yield turns(20)
        card = window.findChildren(HandCard)[0]
        assert window.banner.isVisible()
        assert window.mode.text() == "CPU mode"
        assert (card.side.text(), card.gesture.text()) == ("#1 right", "")
        assert int(card.distance.text().removesuffix(" cm")) == pytest.approx(true_cm, abs=3)
        qtbot.keyClick(window, "7")
        yield lambda: card.gesture.text() == "FIVE" and window.legend.switches["7"].isChecked()
        with_skeleton = window.picture.picture
        qtbot.mouseClick(window.legend.switches["4"], Qt.MouseButton.LeftButton)
        yield lambda: (window.picture.picture != with_skeleton).any()
        qtbot.keyClick(window, Qt.Key.Key_Escape)

    watch(user, source=hand_recording(tmp_path / "one.mcap", 1))


def test_a_paused_clip_waits_and_loses_no_frame(watch, qtbot, tmp_path, capsys):
    def user(window, rate):
        yield lambda: rate.frames
        qtbot.keyClicks(window, " s")
        yield lambda: "snapshot.jpg" in window.message.text()
        shown = rate.frames
        yield turns(20)
        assert rate.frames == shown < 6
        qtbot.keyClick(window, Qt.Key.Key_Space)

    watch(user, source=hand_recording(tmp_path / "six.mcap", 6))
    assert capsys.readouterr().out.startswith("6 frames, 6 with a hand, 1 id")
    assert read_all(tmp_path / "snapshot.jpg")[0].size_px == (768, 432)


def test_a_crash_shows_until_the_camera_is_back(watch, tmp_path):
    (faults := tmp_path / "faults").touch()

    def user(window, rate):
        yield lambda: rate.frames  # a crash before that would come again at each start
        faults.write_text(f"resource_locker@{time.monotonic()}\n")
        yield lambda: "ResourceLocker" in window.picture.notice
        assert "Make the hand's cut-out smaller" in window.message.text()
        yield lambda: not window.picture.notice
        assert window.mode.text() == "Edge mode"
        window.close()

    watch(user, source="sim:empty", mode="edge", sim_faults=(f"@{faults}",))
