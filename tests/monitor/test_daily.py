"""The daily test, and the station that demands one."""

import time
from dataclasses import replace
from datetime import datetime, timedelta
from types import SimpleNamespace

import numpy as np
import pytest

from handtracker.cli.main import main
from handtracker.commissioning.daily_test import DailyTest, with_simulated_rod
from handtracker.commissioning.example import example_config
from handtracker.config.recipes import recipe_name, recipe_path
from handtracker.detectors.depth.detector import DepthDetector
from handtracker.errors import InputError
from handtracker.history.daily_results import DailyTestResult, read_results, save_result
from handtracker.history.journal import Event, journal_path, store
from handtracker.monitor import Status, View
from handtracker.monitor.clocks import DailyTestTimer
from handtracker.safety.evidence import Finding
from handtracker.settings import CameraSettings
from handtracker.simulation.scenes import HandPose, open_scene
from handtracker.simulation.scenes.bench import YELLOW, Prism, block
from handtracker.simulation.scenes.press import PRESS as PRESS_STAGE
from handtracker.simulation.scenes.press import Press
from handtracker.station.loading import load_station
from tests.support import deciding
from tests.support.monitor import HANDS_ONLY, LEFT_EDGE, PATIENT, PRESS, bench, write_config
from tests.support.shifts import AT_REST, MOVING, station_of

ACROSS_MM = range(-190, 200, 25)


@pytest.fixture(scope="module")
def station(tmp_path_factory):
    return load_station(write_config(tmp_path_factory.mktemp("daily")), "sim:empty")


class Sweeper:
    """Shows a test what real depth detection makes of things on the bench."""

    def __init__(self, station):
        self.test, self._index = DailyTest(station), 0
        assessment = station.cameras[""].survey.assessment
        self._depth = DepthDetector(assessment) if assessment else None
        self.show(None)

    def show(self, *places_mm, size_mm=(20, 900), base_mm=45, **changes):
        for x_mm in places_mm:
            things = (
                []
                if x_mm is None
                else [Prism(block(x_mm, 0, *size_mm), base_mm, base_mm + 20, YELLOW)]
            )
            frame, seen = bench().render(self._index, things).frame(self._index), False
            if self._depth:
                seen = self._depth.examine(frame, 0).about("press") is Finding.OCCUPIED
            self.tell(View(frame, self._depth and self._depth.mask), ("depth",) * seen, **changes)
        return self.test

    def tell(self, view, seen_by, **changes):
        status = Status(
            frame=self._index,
            time_s=self._index / 3,
            state="stop" if seen_by else "clear",
            zones={"press": "object" if seen_by else "clear"},
            seen_by={"press": seen_by},
            notices=("permit_withheld",),
            config_checksum=self.test.station.checksums[0],
        )
        self.test.observe(replace(status, **changes))
        self.test.see({"": view})
        self._index += 1


def test_it_passes_once_the_rod_has_been_everywhere(station):
    sweeper = Sweeper(station)
    result = sweeper.show(*ACROSS_MM[:8]).result("Line 1")
    assert result.outcome == "unfinished"
    assert all(row.startswith("##") and row.endswith("..") for row in result.maps["press"])
    assert sweeper.show(*ACROSS_MM[8:]).result("Line 1").outcome == "passed"


@pytest.mark.parametrize("cover", [{}, {"state": "stop", "zones": {"press": "hand"}}])
def test_one_frame_without_the_rod_fails_even_if_a_hand_is_tracked(station, cover):
    (sweeper := Sweeper(station)).show(*ACROSS_MM[:3])
    assert sweeper.show(None, **cover).outcome == "missed"


def test_a_flicker_on_the_way_in_is_no_result(station):
    assert Sweeper(station).show(-190, None, -190, None).result("Line 1") is None


@pytest.mark.parametrize(
    ("thing", "advice"),
    [
        ({"size_mm": (150, 900)}, "too thick"),
        ({"size_mm": (44, 900)}, "too thick"),
        ({"base_mm": 200}, "lower"),
        ({"base_mm": 700}, "lower"),
    ],
)
def test_something_thick_or_high_fills_nothing(station, thing, advice):
    test = Sweeper(station).show(-40, 0, 40, **thing)
    assert (test.phase, test.sweep.share) == ("sweeping", 0)
    assert advice in test.instruction


@pytest.fixture(scope="module")
def press(tmp_path_factory):
    return load_station(example_config("sim:press", tmp_path_factory.mktemp("press")), "sim:press")


def sweep_press(press, frames):
    """Returns the map that real depth detection fills from these frames."""
    camera = press.cameras[""]
    depth = DepthDetector(camera.survey.assessment)
    sweep = DailyTest(press).sweep
    for frame in frames:
        depth.examine(frame, 0)
        sweep.add(View(frame, depth.mask))
    return sweep


def test_the_simulated_press_offers_a_rod_that_fills_the_map(press):
    rod = with_simulated_rod(press.config, {"": CameraSettings()})[""].sim_rod
    scene = open_scene("press", rod=rod)
    frames = (scene.render(time_s).frame() for time_s in np.arange(2, 10, 0.4))
    assert sweep_press(press, frames).share == 1


@pytest.mark.parametrize("gloved", [False, True])
def test_an_arm_is_no_rod_although_its_wrist_is_as_thin(press, gloved):
    scene = open_scene("press", empty=True)
    at_rest = Press().things()
    arms = (
        HandPose((x_mm, y_mm, PRESS_STAGE.bench_mm - 60), heading_deg=-90, gloved=gloved).body()
        for x_mm in (-200, 50, 300)
        for y_mm in (-100, 150)
    )
    frames = (scene.render(1, [*at_rest, arm]).frame() for arm in arms)
    assert sweep_press(press, frames).share == 0


def test_after_a_fault_the_zone_begins_again_from_empty(station):
    (sweeper := Sweeper(station)).show(*ACROSS_MM[:3])
    sweeper.show(0, state="fault")
    test = sweeper.show(0, 20)
    assert (test.phase, test.sweep.share, test.outcome) == ("emptying", 0, None)


def test_a_hands_only_zone_is_swept_by_hand(tmp_path):
    sweeper = Sweeper(station_of(write_config(tmp_path, HANDS_ONLY, taught=False)))
    assert "bare hand" in sweeper.test.instruction
    for x in np.arange(0.36, 0.66, 0.03):
        landmarks = np.array([(x - 0.02, 0.3), (x + 0.02, 0.3), (x + 0.02, 0.7), (x - 0.02, 0.7)])
        frame = SimpleNamespace(
            index=0, size_px=(1, 1), hands=[SimpleNamespace(landmarks=landmarks)]
        )
        sweeper.tell(View(frame), ("hands",))
    sweeper.tell(None, ("hands",))
    assert sweeper.test.outcome == "passed"


def test_a_replay_tests_nothing(tmp_path):
    with pytest.raises(InputError, match="replay"):
        DailyTest(station_of(write_config(tmp_path, taught=False), "sweep.mcap"))


def test_the_command_journals_a_pass_that_meets_the_demand(tmp_path, capsys):
    path = write_config(tmp_path, LEFT_EDGE, test_every_h=8, **PATIENT)
    station = station_of(path, "sim:rod")
    assert DailyTestTimer(station).validity() == "overdue"
    assert main(["test", str(path), "-i", "sim:rod", "--cpu", "--by", "林"]) == 0
    assert "SIMULATED. Daily test passed, by 林" in capsys.readouterr().out
    assert DailyTestTimer(station).validity() == "valid"
    assert DailyTestTimer(station_of(path, "rgb")).validity() == "overdue"
    ((event, _),) = read_results(journal_path(path, station.config))
    assert event.simulated


def journalled(tmp_path, history, **safety):
    """`history` has hours ago, and what happened then."""
    station = station_of(write_config(tmp_path, PRESS, taught=False, **safety))
    for hours, what in history:
        event = Event(at=datetime.now().astimezone() - timedelta(hours=hours), kind="end", state="")
        if what != "ran":
            outcome, _, how = what.partition(" ")
            checksums = ("another", None) if how == "elsewhere" else station.checksums
            facts = {
                "by": "Line 1",
                "rod_mm": 20,
                "zone": "press",
                "maps": {},
                "checksums": checksums,
            }
            result = DailyTestResult(outcome=outcome, simulated=how == "simulated", **facts)
            event = replace(event, kind="test", report=result.model_dump())
        store.append(journal_path(station.config_path, station.config), [(event, None)], 1e6)
    return station


@pytest.mark.parametrize(
    ("history", "demanded", "otherwise"),
    [
        ([], "overdue", "valid"),
        ([(2, "passed"), (1, "ran")], "valid", "valid"),
        ([(7.5, "passed")], "ending", "valid"),
        ([(8.1, "passed")], "overdue", "valid"),
        ([(1, "passed simulated")], "overdue", "valid"),
        ([(2, "passed"), (1, "missed simulated")], "valid", "valid"),
        ([(1, "passed elsewhere")], "overdue", "valid"),
        ([(2, "passed"), (1, "passed elsewhere")], "valid", "valid"),
        ([(2, "passed"), (1, "missed elsewhere")], "failed", "failed"),
        ([(2, "passed"), (1, "unfinished")], "failed", "valid"),
        ([(3, "passed"), (2, "missed"), (1, "unfinished")], "failed", "failed"),
        ([(2, "missed"), (1, "passed")], "valid", "valid"),
        ([(-1, "passed")], "overdue", "valid"),
        ([(2, "passed"), (-20, "ran")], "overdue", "valid"),
        ([(4, "passed"), (1, "ran"), (3, "ran")], "overdue", "valid"),
        ([(-20, "ran"), (1, "passed")], "valid", "valid"),
    ],
)
def test_what_the_journal_must_hold(tmp_path, history, demanded, otherwise):
    (tmp_path / "other").mkdir()
    assert DailyTestTimer(journalled(tmp_path, history, test_every_h=8)).validity() == demanded
    assert DailyTestTimer(journalled(tmp_path / "other", history)).validity() == otherwise


def test_a_failure_that_the_journal_cannot_take_still_counts(tmp_path, monkeypatch):
    station = journalled(tmp_path, [(1, "passed")], test_every_h=8)
    [(_, passed)] = read_results(journal_path(station.config_path, station.config))

    def refuse(*_):
        raise InputError("The disk is full.")

    with monkeypatch.context() as full, pytest.raises(InputError):
        full.setattr(store, "append", refuse)
        save_result(station, passed.model_copy(update={"outcome": "missed"}))
    assert DailyTestTimer(station).validity() == "failed"
    save_result(station, passed)
    assert DailyTestTimer(station).validity() == "valid"


def result_of(station, outcome):
    facts = {"by": "Line 1", "rod_mm": 20, "zone": "press", "maps": {}, "simulated": False}
    recipe = recipe_name(station.config_path)
    return DailyTestResult(outcome=outcome, checksums=station.checksums, recipe=recipe, **facts)


@pytest.mark.parametrize("stored_by_0_2", [False, True])
@pytest.mark.parametrize("change", ["delete", "damage", "clip_days = 7", 'path = "other.sqlite"'])
def test_only_a_pass_clears_a_failure(tmp_path, change, stored_by_0_2):
    station = journalled(tmp_path, [(1, "missed")] if stored_by_0_2 else [])
    if stored_by_0_2:
        assert DailyTestTimer(station).validity() == "failed"
    else:
        save_result(station, result_of(station, "missed"))
    journal = journal_path(station.config_path, station.config)
    if change == "delete":
        for path in tmp_path.glob("*.journal.*"):
            path.unlink()
    elif change == "damage":
        journal.write_text("not a journal, at any rate")
    else:
        station = station_of(write_config(tmp_path, f"{PRESS}[journal]\n{change}", taught=False))
    assert DailyTestTimer(station).validity() == "failed"
    journal.unlink(missing_ok=True)
    save_result(station, result_of(station, "unfinished"))
    assert DailyTestTimer(station).validity() == "failed"
    save_result(station, result_of(station, "passed"))
    assert DailyTestTimer(station).validity() == "valid"


def test_a_failure_stops_every_recipe_and_its_own_until_that_passes(tmp_path):
    path = write_config(tmp_path, taught=False)
    for name in "AB":
        recipe_path(path, name).write_text(f"version = 1{PRESS}")
    a, b = (station_of(recipe_path(path, name)) for name in "AB")

    def after(station, outcome):
        save_result(station, result_of(station, outcome))
        return [DailyTestTimer(each).validity() for each in (a, b)]

    assert after(a, "missed") == ["failed", "failed"]
    assert after(b, "passed") == ["failed", "valid"]
    assert after(a, "passed") == ["valid", "valid"]


def test_an_unreadable_journal_proves_nothing_but_the_test_itself_may_run(tmp_path):
    station = journalled(tmp_path, [], test_every_h=8)
    journal_path(station.config_path, station.config).write_text("not a journal, at any rate")
    assert DailyTestTimer(station).validity() == "overdue"
    assert DailyTestTimer(station, withheld=True).validity() == "valid"


@pytest.mark.parametrize("moving", ["monotonic", "time"])
def test_it_expires_by_either_clock_and_none_brings_it_back(tmp_path, monkeypatch, moving):
    station = journalled(tmp_path, [(6, "passed")], test_every_h=8)
    now = {"time": time.time(), "monotonic": 0.0}
    clocks = SimpleNamespace(time=lambda: now["time"], monotonic=lambda: now["monotonic"])
    monkeypatch.setattr("handtracker.monitor.clocks.time", clocks)
    demanded, standings = DailyTestTimer(station), []
    for hours in (0.5, 1, 1, -9, 10):
        now[moving] += 3600 * hours
        standings.append(demanded.validity())
    assert standings == ["valid", "ending", "expired", "expired", "overdue"]


def test_an_expired_test_lets_the_stroke_end_and_no_other_begin():
    press = deciding.Station.running(AT_REST, reset="cycle", inputs=["at_rest"])
    assert press.run(1, test="ending").notices == ("test_due",)
    assert press.run(1, pins=MOVING, test="expired").permit
    assert press.step(test="expired").causes == ("test_overdue",)
    assert press.run(1, pins=MOVING, test="expired", reset=True).causes == ("test_overdue",)


def test_with_no_word_of_rest_it_waits_for_a_stop_but_not_for_ever():
    first, second = (deciding.Station.running(reset="auto") for _ in range(2))
    assert first.run(1, test="expired").permit
    first.step(depth=["press"], test="expired")
    assert first.run(1, test="expired").causes == ("test_overdue",)
    assert second.step(test="overdue").causes == ("test_overdue",)
