"""What the operating view shows and sounds."""

import sys
import wave
from dataclasses import replace
from itertools import combinations
from types import SimpleNamespace
from unittest.mock import patch

import cv2
import numpy as np
import pytest
from handtracker_gui import dialogs, language, theme
from handtracker_gui.banner import COLOURS, paint_symbol
from handtracker_gui.operating import alarm
from handtracker_gui.operating.page import OperatingPage
from handtracker_gui.views import camera_view, station_marks
from handtracker_gui.widgets import ElidedText
from PyQt6.QtCore import QRectF, Qt
from PyQt6.QtGui import QColor, QImage, QPainter
from PyQt6.QtWidgets import QLabel

from handtracker.config import Config, parse_config
from handtracker.monitor import Status, View
from handtracker.safety.causes import Cause
from handtracker.safety.speed import SpeedLimit
from tests.support.guarded import GUARD, HAZARD
from tests.support.monitor import GLOVE, PRESS, taught_scene
from tests.support.stations import Depth
from tests.support.window import click, dialog_of, until, view_of

STOP = Status(state="stop", causes=(Cause.parse("intrusion:press"),), nearest_mm=0.0)


@pytest.fixture
def page(qtbot):
    page = OperatingPage(reset=lambda: None, restart=lambda: None)
    qtbot.addWidget(page)
    page.resize(1346, 548)
    page.show()
    yield page
    page.alarm.close()


def test_a_stale_picture_loses_its_skeleton(page):
    view, sight = view_of(), page.camera_grid.camera_views
    with patch.object(camera_view, "draw_skeleton", lambda picture, _: picture.fill(255)):
        view = View(replace(view.frame, hands=("a hand",)))
        sight.show(view)
        assert sight.camera.picture.min() == 255
        sight.show(view, notice="The camera failed")
    assert np.array_equal(sight.camera.picture, view.frame.image)


def colour_at(view, place):
    return view.grab().toImage().pixelColor(view.to_widget(place).toPoint())


def test_intruding_pixels_are_marked_and_a_stale_picture_turns_grey(page):
    config, scene, camera = (
        parse_config(PRESS),
        taught_scene(),
        page.camera_grid.camera_views.camera,
    )
    frame = view_of([GLOVE]).frame
    mask = Depth(config, scene).judge(frame).mask
    deepest = np.unravel_index(cv2.distanceTransform(mask, cv2.DIST_L2, 3).argmax(), mask.shape)
    on_glove = np.divide(deepest, mask.shape)[::-1]
    page.camera_grid.camera_views.show(View(frame), config.zones, scene)
    plain, beside = colour_at(camera, on_glove), colour_at(camera, (0.1, 0.5))

    page.camera_grid.camera_views.show(View(frame, mask), config.zones, scene)
    assert colour_at(camera, on_glove).green() < plain.green() * 0.6
    assert colour_at(camera, (0.1, 0.5)) == beside and not camera.notice

    page.camera_grid.camera_views.show(view_of([GLOVE], age_s=3), config.zones, scene)
    assert camera.notice.startswith("NOT LIVE") and page.camera_grid.camera_views.side.view is None
    assert colour_at(camera, (0.88, 0.2)).saturation() == 0


def test_depth_is_beside_the_picture_and_can_be_blended_into_it(page):
    page.camera_grid.camera_views.show(view_of())
    plain = colour_at(page.camera_grid.camera_views.camera, (0.2, 0.9))
    assert page.camera_grid.camera_views.depth.picture.picture is not None
    click(page.blend)
    page.camera_grid.camera_views.show(view_of())
    assert (
        colour_at(page.camera_grid.camera_views.camera, (0.2, 0.9)).saturation()
        > plain.saturation() + 50
    )


def test_the_picture_has_most_of_the_page_and_shows_the_hazard_and_its_guards(page):
    camera, config = page.camera_grid.camera_views.camera, Config(hazard=HAZARD, guards=[GUARD])
    camera.station = config
    page.camera_grid.camera_views.show(view_of(), scene=taught_scene())
    picture = camera.picture_rect()
    assert picture.width() * picture.height() > 0.55 * page.width() * page.height()
    on_guard, on_hazard = camera.site.in_picture([(-300, 0), (-100, -300)])
    assert colour_at(camera, on_guard) == QColor(station_marks.GUARD_COLOUR)
    assert colour_at(camera, on_hazard).blue() < 80 < colour_at(camera, on_hazard).red()


def test_a_skeleton_from_an_older_picture_shows_its_age(page):
    frame, written = view_of().frame, []
    hand = SimpleNamespace(box=(100, 100, 200, 200), xyz_mm=None)
    tracking = replace(frame.tracking, hands=(hand,))
    with (
        patch.object(camera_view, "draw_skeleton"),
        patch.object(camera_view, "paint_tag", lambda _, words, *__: written.append(str(words))),
    ):
        for age_s in (0, 0.12, 5):
            page.camera_grid.camera_views.show(
                View.of(frame, replace(tracking, time_s=frame.time_s - age_s))
            )
            page.camera_grid.camera_views.camera.grab()
    assert written == ["120 ms ago"]


def test_a_camera_without_depth_or_calibration_is_drawn(page):
    frame = replace(view_of().frame, depth_mm=None, intrinsics=None)
    page.camera_grid.camera_views.show(View(frame), parse_config(PRESS).zones)
    page.grab()
    assert (
        page.camera_grid.camera_views.depth.picture.notice == "No depth"
        and page.camera_grid.camera_views.camera.site.shapes
    )


def test_an_unknown_distance_is_never_shown_as_zero(page):
    """luxonis/depthai-nodes#309"""
    page.show_status(STOP)
    assert page.nearest.number == "0"
    page.show_status(replace(STOP, nearest_mm=None))
    assert page.nearest.number == "—"


def test_each_state_has_a_shape_of_its_own():
    def silhouette(look):
        image = QImage(48, 48, QImage.Format.Format_Grayscale8)
        image.fill(0)
        with QPainter(image) as painter:
            paint_symbol(painter, look, QRectF(4, 4, 40, 40), QColor("white"), QColor("black"))
        return np.frombuffer(image.constBits().asstring(48 * 48), np.uint8)

    for one, other in combinations(map(silhouette, COLOURS), 2):
        assert np.count_nonzero(one != other) > 100


def test_silence_lasts_until_there_is_a_new_cause(page):
    def sounds(status):
        page.alarm.follow(status)
        page.show_status(status)
        return page.alarm.sounding

    assert not sounds(Status()), "starting is no cause for alarm"
    assert sounds(STOP)
    click(page.silence)
    assert not sounds(STOP)
    assert sounds(replace(STOP, state="fault", causes=(Cause.parse("too_dark"), *STOP.causes)))
    assert not sounds(Status(state="clear", causes=()))
    assert sounds(STOP)
    click(page.sound)
    page.show_status(STOP)
    assert not sounds(STOP)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows plays the sound by itself")
def test_the_alarm_is_handed_to_the_systems_player(page, tmp_path, monkeypatch):
    player, heard = tmp_path / "player", tmp_path / "heard.wav"
    player.write_text(f'#!/bin/sh\ncp "$1" "{heard}.part" && mv "{heard}.part" "{heard}"\n')
    player.chmod(0o755)
    monkeypatch.setattr(alarm, "PLAYERS", ("no-such-player", str(player)))
    page.alarm.follow(STOP)
    until(heard.exists)
    with wave.open(str(heard)) as sound:
        assert np.frombuffer(sound.readframes(10**6), "<i2").std() > 10_000


def test_users_text_is_never_read_as_markup(page, qtbot):
    name = "<h1>press</h1>" * 9
    dialogs.tell(page, name, name)
    labels = dialog_of(page).findChildren(QLabel) + page.findChildren(QLabel)
    assert {label.textFormat() for label in labels} == {Qt.TextFormat.PlainText}

    line = ElidedText(name)
    qtbot.addWidget(line)
    line.resize(80, 20)
    line.grab()
    assert line.toolTip() == theme.plain_tip(name) and "<h1>" not in line.toolTip()


@pytest.mark.parametrize(
    ("code", "words"), [("en", "unseen 365 mm"), ("zh_TW", "365 mm 處可能有人")]
)
def test_the_page_says_why_the_speed_is_limited(page, code, words):
    language.set_language(code)
    page.show_speed(True)
    page.show_status(Status(speed_limit=SpeedLimit("unseen_space", 365, 1530)))
    assert page.speed_limit.isVisible() and words in page.speed_limit.text()
    page.show_status(Status(speed_percent=100, speed_limit=None))
    assert page.speed_limit.text() == ""
