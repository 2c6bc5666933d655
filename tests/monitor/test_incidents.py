"""One reach is one incident, whatever changes of state it brings."""

import csv
import json
import random
import shutil
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest

from handtracker.cli.main import main
from handtracker.history.journal import (
    KINDS,
    Event,
    incidents,
    iter_incidents,
    read_events,
    store,
)
from tests.support.clips import run_station
from tests.support.shifts import MOVING, Shift

FIXTURES = Path(__file__).parents[1] / "fixtures"
NOON = datetime(2026, 3, 1, 12, tzinfo=timezone.utc)


def journal_of(folder, *rows):
    """Each row is "KIND STATE CAUSE...", a second after the one before."""
    events = []
    for time_s, row in enumerate(rows, 1):
        kind, state, *causes = row.split()
        at = NOON + timedelta(seconds=time_s)
        events.append(Event(at=at, time_s=time_s, kind=kind, state=state, causes=tuple(causes)))
    store.append(path := folder / "press.journal.sqlite", [(each, None) for each in events], 1e8)
    return path


@pytest.mark.parametrize("reset", ["manual", "auto", "cycle"])
def test_a_reach_through_a_warning_zone_with_a_fault_in_it_is_one_incident(tmp_path, reset):
    shift = Shift(tmp_path, reset=reset)
    for _ in range(2):
        shift.run(pins=MOVING, depth=["near"]).run(2, pins=MOVING, depth=["press", "near"])
        shift.run(1, faults=["glare"]).run(1, depth=["press"]).run(1).run(5).run(reset=True)
    shift.end()
    found = list(iter_incidents(shift.journal))
    assert [incident.causes for incident in found] == [("intrusion:press", "glare")] * 2
    assert all(4 <= each.duration_s <= 5 and each.first.state == "stop" for each in found)
    assert all((each.downtime_s >= 10) == (reset != "auto") for each in found)


def test_clearing_is_no_stop(tmp_path, capsys):
    rows = "state stop clearing", "state clear", "state fault glare", "state stop clearing"
    path = journal_of(tmp_path, *rows, "state clear")
    assert [(each.first.id, each.duration_s) for each in iter_incidents(path)] == [(3, 2)]
    assert not list(iter_incidents(path, states=["stop"]))
    assert not read_events(path, states=["stop"])
    assert main(["events", str(path), "--all"]) == 0
    assert " stop " not in capsys.readouterr().out


def test_a_kill_leaves_the_duration_unknown_and_set_up_has_no_incidents(tmp_path):
    start, reach = "start fault starting", "state stop intrusion:die"
    setting_up = start, "notice fault permit_withheld", reach, "state clear", "end fault stopped"
    path = journal_of(tmp_path, start, reach, *setting_up, start, "state fault starting", reach)
    found = [(each.first.id, each.duration_s, each.ongoing) for each in iter_incidents(path)]
    assert found == [(10, None, True), (2, None, False)]


def test_a_filter_gives_whole_incidents_and_the_same_ones_as_reading_all(tmp_path, monkeypatch):
    monkeypatch.setattr(incidents, "_SKIP_EVENTS", 5)
    kinds = (
        *("state clear", "state warning approach:near", "state await_reset restart_interlock"),
        *("state stop intrusion:die", "state stop clearing", "state await_reset settling"),
        *("state fault glare", "state fault from_the_future", "start fault starting"),
    )
    path = journal_of(tmp_path, *random.Random(0).choices(kinds, k=400))
    every = list(iter_incidents(path))
    since, until = NOON + timedelta(seconds=101), NOON + timedelta(seconds=222)
    for filters, passes in (
        ({"text": "future"}, lambda event: "from_the_future" in event.causes),
        ({"states": ["stop"]}, lambda event: "intrusion:die" in event.causes),
        ({"last_id": 222}, lambda event: event.id <= 222),
    ):
        expected = [each for each in every if any(map(passes, each.events))]
        assert len(expected) > 20 and list(iter_incidents(path, **filters)) == expected
    within = [each for each in every if since <= each.first.at <= until]
    assert list(iter_incidents(path, since=since, until=until))[: len(within)] == within


@pytest.mark.parametrize(("version", "ids"), [("v1", [6]), ("v2", [36, 32, 17])])
def test_an_older_journal_has_incidents_and_takes_a_note(tmp_path, capsys, version, ids):
    path = shutil.copy(FIXTURES / version / "journal.sqlite", tmp_path)
    before = read_events(path, kinds=KINDS)
    assert [each.first.id for each in iter_incidents(path)] == ids
    assert main(["events", path, "--note", str(ids[0]), "=卡料 [b]'; --"]) == 0
    for old, new in zip(before, read_events(path, kinds=KINDS), strict=True):
        assert vars(new) == vars(old) | {"note": "=卡料 [b]'; --" if old.id == ids[0] else ""}
    assert main(["events", path, "--cause", "卡料"]) == 0
    _saved, _header, row = capsys.readouterr().out.splitlines()
    assert row.startswith(f"{ids[0]} ") and "=卡料 [b]'; --" in row
    assert main(["events", path, "--incidents", "--csv", str(tmp_path / "a.csv")]) == 0
    *_, last = csv.DictReader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines())
    assert (last["id"], last["note"]) == (str(ids[0]), "'=卡料 [b]'; --")


def test_a_stored_note_is_read():
    newest = next(iter_incidents(FIXTURES / "v3" / "journal.sqlite"))
    assert newest.first.note == "Cleared a jam 卡料" and newest.pictured


@pytest.mark.parametrize("note", [["9" * 30, "a"], ["one", "a"], ["2", "a"], ["1", "a" * 1001]])
def test_a_bad_note_is_refused_and_changes_nothing(tmp_path, capsys, note):
    before = (path := journal_of(tmp_path, "state fault glare")).read_bytes()
    assert main(["events", str(path), "--note", *note]) == 2
    assert capsys.readouterr().err.count("\n") == 1 and path.read_bytes() == before


def test_an_incident_is_exported_with_one_video(tmp_path, capsys):
    (config := tmp_path / "press.toml").write_text("version = 1")
    run_station(config, 3, [2], faults={1: "glare"})
    films = tmp_path / "films"
    assert main(["events", str(config), "--incidents", "--jsonl", "--clips", str(films)]) == 0
    assert json.loads(capsys.readouterr().out)["causes"] == ["glare", "intrusion:沖床"]
    assert [path.name for path in films.iterdir()] == ["1.mp4"]
