import re
import shutil
from datetime import timedelta
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

from handtracker.cli.main import main
from handtracker.history.daily_results import DailyTestResult, save_result
from handtracker.history.journal import read_events
from handtracker.monitor import View
from handtracker.safety.causes import Cause, Reason
from tests.support.monitor import PRESS, bench
from tests.support.shifts import MORNING, MOVING, Shift

FIXTURES = Path(__file__).parents[1] / "fixtures"


class Page(HTMLParser):
    def __init__(self, config, *options, since=MORNING):
        super().__init__()
        path = config.with_name("report.html")
        assert main(["report", str(config), "--since", str(since), "-o", str(path), *options]) == 0
        self.tags, self.links, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))
        self.text = self.text.partition("56px }")[2]  # after the style

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]
        self.text += "|" * (tag in ("td", "b"))

    def handle_data(self, data):
        self.text += data


def reach_to(y_px):
    """On the bench, a metre away: each pixel of the depth map is 1.92 mm."""
    mask = np.zeros((360, 640), np.uint8)
    mask[y_px:250, 310:330] = 255
    return View(bench().render(0, []).frame(), mask)


def trip(shift, seconds):
    shift.run(pins=MOVING, depth=["press"], view=reach_to(230))
    return shift.run(seconds - 0.4, depth=["press"]).run().run(0.2).run(reset=True)


def test_it_adds_up_a_shift(tmp_path):
    shift = Shift(tmp_path).cycle(reach_to(180)).cycle()
    for nearest_mm in (150, 70, None, 120, None):
        shift.run(pins=MOVING, nearest_mm=nearest_mm)
    trip(trip(shift, 30).run(200, worst_ms=95), 50).run(20, faults=["too_dark"]).run(40).end()
    text = Page(shift.path).text
    assert "Routine cycles|2Times stopped|3" in text
    assert '|Something is in "press"|2|80 s|0 s|It is too dark|1|50 s|30 s' in text
    assert f'|Something is in "press"{"|" * 10}1|1|' in text  # at 9 and at 10
    assert "|40 ms|95 ms" in text
    assert [int(mm) for mm in re.findall(r"\|(\d+) mm", text)] == pytest.approx([96, 96, 70], 0.1)
    assert "Reaches that stopped the machinepress02Routine loadingpress01" in text


def test_a_stop_across_the_start_of_the_period_gives_its_time_but_not_its_count(tmp_path):
    (shift := Shift(tmp_path)).run(pins=MOVING, depth=["press"]).run().run(960).end(power_cut=True)
    text = Page(shift.path, since=MORNING + timedelta(minutes=5)).text
    assert '|Something is in "press"|0|10 min|10 min' in text


def test_simulations_and_set_up_never_mix_with_the_machine(tmp_path):
    trip(shift := Shift(tmp_path, marks={"simulated": True}), 10).end()
    assert "SIMULATED" in (text := Page(shift.path).text) and "Times stopped|1" in text
    trip(
        Shift(
            tmp_path, MORNING + timedelta(hours=1), {"notices": (Cause(Reason.PERMIT_WITHHELD),)}
        ),
        10,
    ).end()
    assert "SIMULATED" not in (text := Page(shift.path).text) and "Times stopped|0" in text
    assert "Left out" in text


@pytest.mark.parametrize("language", ["en", "zh-tw"])
def test_names_stay_text_and_the_page_needs_no_other_file(tmp_path, language):
    name = "<script>Camera {0}&amp;"
    Shift(tmp_path).end()
    shift = Shift(tmp_path, MORNING + timedelta(hours=1), tables=PRESS.replace("press", name))
    trip(shift, 10).end()
    facts = {"rod_mm": 20, "checksums": shift.station.checksums, "simulated": False}
    result = DailyTestResult(outcome="missed", by=name, zone=name, maps={name: ["#."]}, **facts)
    save_result(shift.station, result)
    page = Page(shift.path, "--language", language)
    assert f"zones.{name}.polygon" in page.text and page.text.count(name) == 5
    assert "script" not in page.tags and all(link.startswith("data:") for link in page.links)
    english = re.findall(r"\b(?:the|of|in|by|or|Time)\b", page.text)
    assert bool(english) == (language == "en")


@pytest.mark.parametrize(
    ("version", "found"),
    [
        ("v1", [r'Something is in "press"\|[1-9]']),
        ("v2", [r"Routine cycles\|[1-9]", "left: The camera stopped", "passed, by", "clear_ms"]),
    ],
)
def test_stored_journals_are_reported(tmp_path, version, found):
    (config := tmp_path / "old.toml").write_text(PRESS)
    journal = shutil.copy(FIXTURES / version / "journal.sqlite", tmp_path / "old.journal.sqlite")
    events = read_events(journal)
    text = Page(config, "--until", str(events[0].at), since=events[-1].at).text
    assert all(re.search(pattern, text) for pattern in found)


def test_starting_up_is_no_stop(tmp_path):
    (shift := Shift(tmp_path, reset="auto")).end()
    assert "Times stopped|0Time lost|0 s" in Page(shift.path).text


def test_outputs_that_start_again_under_a_running_machine_are_a_stop(tmp_path):
    shift = Shift(tmp_path)
    shift.run(20, faults=["outputs_starting"]).run(10).run(reset=True).end()
    assert "Times stopped|1Time lost|30 s" in Page(shift.path).text


def test_bad_input_gets_one_line_and_overwrites_nothing(tmp_path, capsys):
    shift = Shift(tmp_path)
    assert main(["report", str(shift.path)]) == 2
    assert "run the monitor first" in capsys.readouterr().err
    events = shift.end()
    for options in (["-o", shift.journal], ["-o", tmp_path / "no" / "a.html"], ["--until", "8d"]):
        assert main(["report", str(shift.path), *map(str, options)]) == 2
        assert capsys.readouterr().err.count("\n") == 1
    assert read_events(shift.journal, oldest_first=True) == events
