"""Everything that the window can say, it can say in Traditional Chinese."""

import ast
import re
import string
from pathlib import Path

import handtracker_gui
import pytest
from handtracker_gui import banner, language
from handtracker_gui.language import as_message, localise, system_language
from handtracker_gui.wording import cause_and_cure
from PyQt6.QtCore import QLocale
from PyQt6.QtGui import QPainter

import handtracker
from handtracker.cameras.oak import notices
from handtracker.cameras.sources import open_source
from handtracker.cameras.watchdog import events
from handtracker.config import Config, parse_config, revise, save_config
from handtracker.detectors.depth import assessment
from handtracker.errors import HandTrackerError
from handtracker.history.sign_off import LIMITS
from handtracker.language import LANGUAGES, read_catalogue
from handtracker.monitor import Status
from handtracker.outputs.devices import lock_devices, plan_devices
from handtracker.safety import speed
from handtracker.safety.causes import Cause, Reason
from handtracker.station.loading import load_station
from handtracker.wording import Wording
from tests.support.monitor import HANDS_ONLY, PRESS, write_config

CHINESE = re.compile("[一-鿿]")
SAME_IN_BOTH = {"FPS", "CPU", "Modbus TCP", "FT232H (Blinka)"}


def catalogue():
    return {entry.msgid: entry.msgstr for entry in read_catalogue("zh_TW").translated_entries()}


def templates():
    folders = (Path(package.__file__).parent for package in (handtracker, handtracker_gui))
    for path in (path for folder in folders for path in folder.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            called = getattr(node.func, "id", "") if isinstance(node, ast.Call) else ""
            if called == "tr" or (called == "Wording" and isinstance(node.args[0], ast.Constant)):
                yield ast.literal_eval(node.args[0])
    yield LIMITS
    yield from speed.TEXTS.values()
    yield from (text for reason in Reason for text in (reason.text, reason.cure))
    yield from (text for pair in events.TEXTS.values() for text in pair if text)
    yield from (assessment.PLACE, *assessment.TEXTS.values())
    yield from (text for name, text in vars(notices).items() if name.isupper())


def mistakes(folder):
    """What a user of the window can do wrong, each as a function that raises."""
    config = parse_config(PRESS)
    (zone,) = config.zones
    relay = {"signal": "permit", "driver": "serial_relay", "port": str(folder / "relay")}
    plc = {"signal": "permit", "driver": "modbus", "host": "localhost", "address": 0}
    for changes in (
        {"polygon": [(0, 0), (1, 1)]},
        {"polygon": [(0, 0), (1, 1), (1, 1), (0, 1)]},
        {"polygon": [(0, 0), (1, 1), (1, 0), (0, 1)]},
        {"polygon": [(0, 0), (0.5, 0.5), (1, 1)]},
        {"near_mm": 900, "far_mm": 800},
        {"name": " "},
    ):
        yield lambda changes=changes: revise(zone, **changes)
    wires = [
        *(relay | wrong for wrong in ({"port": None}, {"port": 3}, {"active_low": True})),
        *(relay | {"channel": channel} for channel in ("one", 0, 99)),
        *(plc | wrong for wrong in ({"port": "COM3"}, {"active_low": True})),
        {"signal": "permit", "driver": "blinka", "pin": "C0", "active_low": True},
        {"signal": "permit", "driver": "callback", "function": "lamp"},
    ]
    for changes in (
        {"zones": [zone, zone]},
        {"outputs": [relay, relay]},
        {"inputs": [relay | {"signal": "reset"}]},
        *({"outputs": [wire]} for wire in wires),
    ):
        yield lambda changes=changes: revise(config, **changes)
    permit = '[[outputs]]\nsignal = "permit"\ndriver = "serial_relay"\nport = "COM3"\n'
    for tables in ("", PRESS, PRESS + permit, HANDS_ONLY):
        yield lambda tables=tables: load_station(
            write_config(folder, tables, taught=False), "sim:bench"
        )
    (folder / "cut.mcap").write_text("not a recording")
    yield lambda: open_source(folder / "cut.mcap")
    yield lambda: open_source(folder / "gone.mcap")
    yield lambda: save_config(folder / "gone" / "press.toml", Config())
    devices = plan_devices(revise(config, outputs=[relay]), drive=True)
    with lock_devices(devices, str(folder)):
        yield lambda: lock_devices(devices, str(folder))


def placeholders(template):
    return sorted(part[1:] for part in string.Formatter().parse(template) if part[1])


def test_the_catalogue_has_every_text_and_no_other(tmp_path):
    shown = set(templates())
    for mistake in mistakes(tmp_path):
        with pytest.raises(HandTrackerError) as raised:
            mistake()
        words = as_message(raised.value)
        assert str(words) == str(raised.value)
        shown |= {
            words.template,
            *(v.template for v in words.values.values() if isinstance(v, Wording)),
        }
    assert sorted(shown - set(catalogue())) == [], "to be translated"
    assert sorted(set(catalogue()) - shown) == [], "left over"


def test_each_translation_is_chinese_and_has_the_same_placeholders():
    for english, chinese in catalogue().items():
        assert placeholders(chinese) == placeholders(english), english
        has_words = re.search("[A-Za-z]", re.sub("{.*?}", "", english))
        assert CHINESE.search(chinese) or not has_words or english in SAME_IN_BOTH, english


def test_names_are_never_translated_or_formatted():
    language.set_language("zh_TW")
    assert localise(cause_and_cure(Cause.parse("intrusion:Camera"))[0]) == "「Camera」內有物體"
    assert localise(cause_and_cure(Cause.parse("intrusion:{0}: <i>"))[0]) == "「{0}: <i>」內有物體"


def test_an_empty_text_stays_empty():
    language.set_language("zh_TW")
    assert localise(as_message("")) == ""


def test_a_crash_is_named_and_a_warning_keeps_its_values():
    language.set_language("zh_TW")
    assert "韌體鎖死" in localise(cause_and_cure(Cause.parse("camera_failed:resource_locker"))[0])
    assert "只能傳送 15 FPS" in localise(Wording(notices.SLOW_USB, fps=15))
    assert localise(as_message("Words that we do not know.")) == "Words that we do not know."


@pytest.mark.parametrize(
    ("system", "ours"),
    [("zh_TW", "zh_TW"), ("zh_HK", "zh_TW"), ("zh_CN", "en"), ("de_DE", "en"), ("C", "en")],
)
def test_it_follows_the_system(monkeypatch, system, ours):
    monkeypatch.setattr(QLocale, "system", lambda: QLocale(system))
    assert system_language() == ours


@pytest.mark.parametrize("code", LANGUAGES)
@pytest.mark.parametrize("size_px", [(1346, 128), (1346, 58), (1900, 180)])
def test_every_cause_fits_the_banner(qtbot, monkeypatch, code, size_px):
    written, draw = [], QPainter.drawText

    def draw_and_check(painter, area, flags, text):
        taken = draw(painter, area, flags, text)
        written.append(text)
        assert not text.endswith("…") and taken.width() <= area.width(), text
        assert painter.font().pixelSize() >= 12, text
        return taken

    monkeypatch.setattr(QPainter, "drawText", draw_and_check)
    language.set_language(code)
    widget = banner.Banner()
    qtbot.addWidget(widget)
    widget.resize(*size_px)
    crashes = [name for name, (text, _) in events.TEXTS.items() if "{" not in text]
    causes = [f"{reason}:press" for reason in Reason if reason.effect != "notice"]
    for cause in (*causes, *(f"camera_failed:{name}" for name in crashes)):
        state = Cause.parse(cause).reason.effect
        widget.show_message(banner.Message.of(Status(state=state, causes=(Cause.parse(cause),))))
        widget.grab()
        assert localise(widget.message.cause) in written
