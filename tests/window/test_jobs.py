"""The question of a first run, and the two simple jobs."""

from pathlib import Path

import pytest
from PyQt6.QtWidgets import QAbstractButton, QLabel

from handtracker.config import load_config
from tests.support import pins
from tests.support.monitor import write_config
from tests.support.window import click, click_at, fill, shown, until

FAKE_BLINKA = Path(__file__).parents[1] / "support" / "fake_blinka"


def visible_words(window):
    widgets = window.findChildren((QLabel, QAbstractButton))
    return " ".join(widget.text() for widget in widgets if widget.isVisible()).lower()


def test_watching_hands_needs_nothing_and_leads_back_to_the_question(open_window):
    window = open_window(None, "sim:crowd", job=None)
    click(window.intro.watch)
    until(lambda: str(window.banner.message.cause) == "Hands in view: 4")
    click(window.intro.back)
    until(lambda: shown(window) == "WELCOME")
    assert not window.session.path.exists()


def test_an_alert_takes_one_page_and_the_window_never_speaks_of_a_permit(
    open_window, tmp_path, monkeypatch
):
    monkeypatch.syspath_prepend(FAKE_BLINKA)
    monkeypatch.setenv(pins.VARIABLE, str(tmp_path))
    window = open_window(None, "sim:crowd", job=None)
    click(window.intro.warn)
    page = window.setup
    until(lambda: "nearest hand" in page.nearest.text())
    assert "would warn" not in page.nearest.text()
    click_at(page.picture, (0.5, 0.15))
    fill(page.distance, 450)
    until(lambda: "would warn" in page.nearest.text())
    fill(page.pin, "CO")
    click(page.start)
    until(lambda: "Write C0" in page.problem.text())
    fill(page.pin, "C0")
    click(page.test)
    until(lambda: "off again" in page.result.text())
    assert pins.Pins(tmp_path).levels("C0") == [False, True, False]
    assert "permit" not in visible_words(window) and not window.banner.message.has_permit

    click(page.start)
    until(lambda: shown(window) == "WARNING" and window.operating.nearest.number != "—")
    config = load_config(window.session.path)
    assert (config.zones[0].radius_mm, config.outputs[0].pin) == (450, "C0")
    assert config.camera.max_hands == 8
    assert config.zones[0].centre_mm == pytest.approx((0, -280, 1000), abs=60)
    assert not window.banner.message.has_permit
    assert [word for word in ("permit", "reset", "daily") if word in visible_words(window)] == []

    click(window.header.setup)
    assert (window.setup.distance.value(), window.setup.pin.text()) == (450, "C0")


def test_the_zone_editor_adds_a_distance_around_a_zone_and_keeps_it_with_that_zone(
    open_window, tmp_path
):
    window = open_window(write_config(tmp_path), "sim:empty")
    click(window.header.setup)
    page, draft = window.setup.zones, window.setup.draft
    click(window.setup.tabs[page])
    click(page.add_around)
    fill(page.form.radius_mm, 120)
    until(lambda: page.canvas.site and len(page.canvas.site.shapes) == 2 and not page.lacking())
    click_at(page.canvas, (0.5, 0.5))
    fill(page.form.name, "die")
    assert [(zone.around, zone.radius_mm) for zone in draft.config.zones[1:]] == [("die", 120)]
    click(page.delete)
    assert draft.config.zones == ()
