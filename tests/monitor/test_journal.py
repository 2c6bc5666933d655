import csv
import io
import json
import os
import sqlite3
import time
from contextlib import closing
from datetime import datetime, timedelta, timezone
from pathlib import Path

import cv2
import numpy as np
import pytest

from handtracker.cli.events import moment
from handtracker.cli.main import main
from handtracker.errors import InputError
from handtracker.history.journal import (
    KINDS,
    Event,
    JournalWriter,
    iter_events,
    read_events,
    read_snapshot,
    store,
)
from tests.support.children import eventually

FIXTURE = Path(__file__).parents[1] / "fixtures" / "v1" / "journal.sqlite"
NOON = datetime(2026, 3, 1, 12, tzinfo=timezone.utc)


def event(hours=0, **values):
    return Event(**{"at": NOON + timedelta(hours=hours), "kind": "state", "state": "stop"} | values)


@pytest.fixture
def journal(tmp_path):
    path = tmp_path / "壓床 #1%.journal.sqlite"
    entries = [
        (event(0, kind="start", state="fault", source="=cmd|' /C calc'!A0"), None),
        (event(1, causes=("intrusion:[red]壓床'; --",), nearest_mm=0.0, simulated=True), b"jpeg"),
        (event(48, state="clear", detail="\t@SUM(1)", source="bad \udcff name"), None),
    ]
    store.append(path, entries, 1e6)
    return path


@pytest.mark.parametrize(
    ("filters", "ids"),
    [
        ({}, [3, 2, 1]),
        ({"limit": 2}, [3, 2]),
        ({"since": NOON + timedelta(minutes=1), "until": NOON + timedelta(hours=2)}, [2]),
        ({"states": ["clear", "fault"], "kinds": ["state"]}, [3]),
        ({"text": "[RED]壓床'; --"}, [2]),
        ({"text": "%"}, []),
    ],
)
def test_filters(journal, filters, ids):
    assert [event.id for event in read_events(journal, **filters)] == ids


def test_it_stays_within_its_size_and_events_outlive_their_pictures(tmp_path):
    path = tmp_path / "journal.sqlite"
    for _ in range(10):
        store.append(path, [(event(), os.urandom(40_000))] * 10, 1e6)
        assert path.stat().st_size <= 1e6
    events = read_events(path)
    assert len(events) == 100 and events[0].has_snapshot and not events[-1].has_snapshot
    store.append(path, [(event(detail="x" * 1000), None)] * 2000, 1e6)
    assert path.stat().st_size <= 1e6
    assert read_events(path, limit=1)[0].id == 2100


def test_a_full_disk_warns_and_loses_no_event(tmp_path, monkeypatch, caplog):
    def connect_to_a_full_disk(*args, **options):
        database = connect(*args, **options)
        database.execute("PRAGMA max_page_count = 1")
        return database

    path, connect = tmp_path / "journal.sqlite", sqlite3.connect
    with closing(JournalWriter(path, max_mb=1)) as writer:
        monkeypatch.setattr(sqlite3, "connect", connect_to_a_full_disk)
        writer.add(event(), lambda: b"jpeg")
        eventually(lambda: writer.troubled and "full" in caplog.text)
        writer.add(event(state="clear"))
        monkeypatch.undo()
    assert [event.state for event in read_events(path)] == ["clear", "stop"]
    assert not writer.troubled


@pytest.mark.parametrize(
    ("spoil", "message"),
    [("PRAGMA user_version = 99", "upgrade"), ("PRAGMA application_id = 1", "not a handtracker")],
)
def test_a_newer_or_foreign_file_is_refused_and_left_alone(journal, spoil, message):
    with closing(sqlite3.connect(journal)) as database:
        database.execute(spoil)
    before = journal.read_bytes()
    with pytest.raises(InputError, match=message):
        read_events(journal)
    with pytest.raises(InputError, match=message):
        store.append(journal, [(event(), None)], 1e6)
    assert journal.read_bytes() == before


def test_a_version_1_journal_opens_whole():
    events = read_events(FIXTURE)[::-1]
    assert {event.kind for event in events} >= {"start", "state", "reset", "camera", "end"}
    assert all(event.simulated and len(event.config_checksum) == 12 for event in events)
    assert any(event.causes == ("intrusion:press",) for event in events)
    jpegs = [read_snapshot(FIXTURE, event.id) for event in events if event.has_snapshot]
    assert jpegs
    assert all(cv2.imdecode(np.frombuffer(jpeg, np.uint8), 1).ndim == 3 for jpeg in jpegs)


@pytest.mark.parametrize("version", ["v1", "v2", "v3"])
def test_reading_changes_no_journal_and_writing_loses_nothing_of_it(tmp_path, version):
    def contents():
        events = read_events(path, kinds=KINDS)
        return [(each, read_snapshot(path, each.id)) for each in events]

    sample = (FIXTURE.parents[1] / version / "journal.sqlite").read_bytes()
    (path := tmp_path / "journal.sqlite").write_bytes(sample)
    before = contents()
    assert path.read_bytes() == sample
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("SELECT count(*) FROM events").fetchone() == (len(before),)
    store.append(path, [(event(camera="left", clip="20260301"), None)], 1e8)
    assert contents()[1:] == before
    assert [each.clip for each in read_events(path, cameras=["left"], limit=1)] == ["20260301"]


def test_a_damaged_version_1_journal_is_salvaged(tmp_path):
    (path := tmp_path / "journal.sqlite").write_bytes(b"X" + FIXTURE.read_bytes()[1:])
    assert read_events(path) == read_events(FIXTURE)


@pytest.mark.parametrize("limit", [None, 1, 7, 14, 399, 10**30])
def test_a_long_journal_is_read_in_batches_that_let_the_monitor_write(
    long_journal, monkeypatch, limit
):
    monkeypatch.setattr(store, "BATCH_ROWS", 7)
    newest = list(range(400, 0, -1))[:limit]
    assert [each.id for each in read_events(long_journal, limit=limit)] == newest
    export = iter_events(long_journal, limit=limit, oldest_first=True, kinds=["state"])
    first = next(export)
    store.append(long_journal, [(event(kind="reset"), None)], 1e6)
    assert [each.id for each in (first, *export)] == newest[::-1]


def test_the_list_shows_names_as_they_are(journal, capsys):
    assert main(["events", str(journal), "--state", "STOP"]) == 0
    _, row = capsys.readouterr().out.splitlines()
    assert "intrusion:[red]壓床'; -- SIMULATED" in row


def test_the_export_runs_no_formula(journal, tmp_path):
    export = tmp_path / "out.csv"
    assert main(["events", str(journal), "--csv", str(export), "--snapshots", str(tmp_path)]) == 0
    rows = list(csv.DictReader(io.StringIO(export.read_bytes().decode("utf-8-sig"))))
    assert rows[0]["source"] == "'=cmd|' /C calc'!A0"
    assert rows[1]["causes"] == "intrusion:[red]壓床'; --"
    assert rows[2]["detail"] == "'\t@SUM(1)"
    assert (tmp_path / "2.jpg").read_bytes() == b"jpeg"


def test_a_config_leads_to_its_journal(journal, capsys):
    config = journal.with_name(journal.name.replace("journal.sqlite", "toml"))
    config.write_text("version = 1")
    day = f"{NOON.astimezone():%Y-%m-%d}"
    assert main(["events", str(config), "--jsonl", "--since", day, "--until", day]) == 0
    assert json.loads(capsys.readouterr().out.splitlines()[0])["id"] == 1


def test_bad_arguments_get_one_line(journal, tmp_path, capsys):
    cut = tmp_path / "cut.sqlite"
    cut.write_bytes(journal.read_bytes()[:20])
    for arguments in ([tmp_path / "none"], [cut], [tmp_path], [journal, "--csv", journal]):
        assert main(["events", *map(str, arguments)]) == 2
        assert capsys.readouterr().err.count("\n") == 1
    assert len(read_events(journal)) == 3


@pytest.fixture
def long_journal(tmp_path):
    path = tmp_path / "press.journal.sqlite"
    store.append(path, [(event(detail=f"number {n}"), None) for n in range(400)], 1e6)
    return path


def test_one_damaged_byte_costs_at_most_its_page(long_journal):
    whole, rng = long_journal.read_bytes(), np.random.default_rng(0)
    starts = range(store.PAGE_BYTES * 4, len(whole), store.PAGE_BYTES)
    for place in (0, 17, 69, 100, 4000, *starts, *rng.integers(starts[0], len(whole), 40)):
        damaged = bytearray(whole)
        damaged[place] ^= 0xFF
        long_journal.write_bytes(damaged)
        assert len(read_events(long_journal)) >= 300, place


def test_a_cut_journal_is_read_set_aside_and_carried_on(long_journal):
    cut = long_journal.read_bytes()[:-4096]
    long_journal.write_bytes(cut)
    assert 300 <= (kept := len(read_events(long_journal))) < 400
    store.append(long_journal, [(event(detail="after"), None)], 1e6)
    events = read_events(long_journal)
    assert (len(events), events[0].detail) == (kept + 1, "after")
    assert [path.read_bytes() for path in long_journal.parent.glob("*damaged*")] == [cut]


def test_events_are_found_with_a_broken_config_and_any_name(tmp_path, capsys):
    name = 'the "big" \\ die'
    store.append(tmp_path / "own.db", [(event(causes=(f"intrusion:{name}",)), None)], 1e6)
    (tmp_path / "press.toml").write_text('[journal]\npath = "own.db"\n[safety]\nreset = auto')
    assert main(["events", str(tmp_path / "press.toml"), "--jsonl", "--cause", name]) == 0
    assert json.loads(capsys.readouterr().out)["causes"] == [f"intrusion:{name}"]


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="Windows cannot change a process's zone")
def test_hours_ago_are_real_hours_across_a_change_of_the_clocks(monkeypatch):
    yesterday = datetime.now(timezone.utc) - timedelta(days=1)
    day = yesterday.timetuple().tm_yday - 1
    with monkeypatch.context() as patch:
        patch.setenv("TZ", f"AAA0BBB,{day}/12,{(day + 100) % 365}/12")  # summer began yesterday
        time.tzset()
        ago = datetime.now(timezone.utc) - moment("72h")
    time.tzset()
    assert ago.total_seconds() == pytest.approx(72 * 3600, abs=60)
