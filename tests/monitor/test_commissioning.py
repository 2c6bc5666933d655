"""When a zone counts as proven, and what the record keeps."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from handtracker.detectors.scene import scene_path
from handtracker.errors import InputError
from handtracker.monitor import Status
from handtracker.monitor.commissioning import Proof, latest_record, load_record, save_record
from handtracker.monitor.status import ResponseTime
from tests.support.monitor import PRESS, taught_scene, write_config

FIXTURE = Path(__file__).parents[1] / "fixtures" / "v1" / "commissioning.json"


@pytest.fixture
def path(tmp_path):
    return write_config(tmp_path, PRESS, machine_stop_ms=100)


def proof_after(path, *changes):
    proof = Proof(path)
    measured = {"fps": 25.0, "response": ResponseTime(40, 60), "simulated": True}
    for change in changes:
        proof.observe(Status(**{"config_checksum": proof.config.checksum} | measured | change))
    return proof


CLEAR = {"state": "clear", "causes": (), "zones": {"press": "clear"}}
HAND = {"state": "stop", "causes": ("intrusion:press",), "zones": {"press": "hand"}}
OBJECT = HAND | {"zones": {"press": "object"}}
FAULT = {"state": "fault", "causes": ("frames_late",), "zones": {"press": "unknown"}}


@pytest.mark.parametrize(
    ("seen", "proven"),
    [
        ([CLEAR, HAND], "hand"),
        ([CLEAR, OBJECT], "object"),
        ([CLEAR, OBJECT, HAND, OBJECT], "hand"),
        ([HAND, HAND], None),
        ([CLEAR, FAULT, HAND], None),
        ([CLEAR, HAND | {"state": "muted"}], None),
        ([CLEAR, HAND | {"causes": ("intrusion:other",)}], None),
        ([CLEAR, HAND | {"replay": True}], None),
        ([CLEAR, HAND | {"config_checksum": "another"}], None),
    ],
)
def test_a_zone_is_proven_by_a_trip_from_clear(path, seen, proven):
    proof = proof_after(path, *seen)
    assert (proof.proven.get("press"), proof.complete) == (proven, proven is not None)


def test_there_is_no_record_without_proof_and_a_response_time(path):
    with pytest.raises(InputError, match="'press' is not proven"):
        proof_after(path, CLEAR).record("day shift")
    with pytest.raises(InputError, match="No response time"):
        proof_after(path, CLEAR | {"response": None}, HAND | {"response": None}).record("day shift")


def test_the_record_has_the_worst_response_and_its_distance(path):
    record = proof_after(path, CLEAR, HAND).record("day shift")
    assert record.safety_distance.time_s == pytest.approx(0.060 + 0.040 + 0.250 + 0.100)
    assert record.safety_distance.distance_mm == pytest.approx(1600 * 0.45 + 48)
    assert load_record(save_record(path, record)) == record


def test_records_add_up_and_lapse_with_the_config_or_the_scene(path, tmp_path):
    assert latest_record(path) is None
    proof = proof_after(path, CLEAR, HAND)
    files = {save_record(path, proof.record(by)) for by in ("day shift", "夜班")}
    record = latest_record(path)
    assert len(files) == 2 and record.by == "夜班" and record.holds_for(path)

    replace(taught_scene(), frames=99).save(scene_path(path))
    assert not record.holds_for(path)
    assert not record.holds_for(write_config(tmp_path, PRESS, machine_stop_ms=101))


def test_a_version_1_record_opens_whole():
    assert json.loads(load_record(FIXTURE).model_dump_json(exclude_unset=True)) == json.loads(
        FIXTURE.read_bytes()
    )


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('{"version": 2}', "upgrade"),
        ('{"version": 1}', "damaged"),
        ("[", "damaged"),
        ("7", "damaged"),
    ],
)
def test_a_newer_or_damaged_record_is_refused(tmp_path, text, problem):
    (tmp_path / "record.json").write_text(text)
    with pytest.raises(InputError, match=problem):
        load_record(tmp_path / "record.json")
