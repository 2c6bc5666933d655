"""When a zone counts as proven, and what the record keeps."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from handtracker.commissioning.proving import Proving
from handtracker.detectors.scene import scene_path
from handtracker.errors import InputError
from handtracker.history.report import write_sign_off_page
from handtracker.history.sign_off import latest_record, load_record, save_record
from handtracker.monitor import Status
from handtracker.safety.distance import ResponseTime
from tests.support.monitor import PATIENT, PRESS, taught_scene, write_config

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def path(tmp_path):
    return write_config(tmp_path, PRESS)


def proof_after(path, *changes):
    proof = Proving(path)
    measured = {"fps": 25.0, "response": ResponseTime(40, 60), "simulated": True}
    for change in changes:
        proof.observe(Status(**{"config_checksum": proof.config.checksum} | measured | change))
    return proof


CLEAR = {"state": "clear", "causes": (), "zones": {"press": "clear"}}
HAND = {"state": "stop", "causes": ("intrusion:press",), "zones": {"press": "hand"}}
BY_THE_MODEL_ALONE = HAND | {"seen_by": {"press": ("hands",)}}
HAND |= {"seen_by": {"press": ("depth", "hands")}}
OBJECT = HAND | {"zones": {"press": "object"}}
FAULT = {"state": "fault", "causes": ("frames_late",), "zones": {"press": "unknown"}}


@pytest.mark.parametrize(
    ("seen", "proven"),
    [
        ([CLEAR, HAND], "hand"),
        ([CLEAR, OBJECT], "object"),
        ([CLEAR, OBJECT, HAND, OBJECT], "hand"),
        ([HAND, HAND], None),
        ([CLEAR, BY_THE_MODEL_ALONE], None),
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


def test_the_record_has_the_distance_and_needs_it_to_fit(path, tmp_path):
    assert proof_after(path, CLEAR, HAND).record("day shift").safety_distance is None
    with pytest.raises(InputError, match="Mark the hazard"):
        proof_after(write_config(tmp_path, machine_stop_ms=100), CLEAR, HAND).record("day shift")
    hazard = """[hazard]
    outline_mm = [[-900, -50], [-1100, -50], [-1100, 50], [-900, 50]]
    closed = ["left", "top", "right", "bottom"]
    """
    path = write_config(tmp_path, PRESS + hazard, machine_stop_ms=100)
    record = proof_after(path, CLEAR, HAND).record("day shift")
    assert record.safety_distance.time_s == pytest.approx(0.250 + 0.100)
    assert load_record(save_record(path, record)) == record


def test_every_output_must_be_tested(tmp_path):
    lamp = '[[outputs]]\nsignal = "{}"\ndriver = "callback"\nfunction = "lamp:show"\n'
    path = write_config(tmp_path, PRESS + lamp.format("warning") + lamp.format("fault"))
    proof = proof_after(path, CLEAR, HAND)
    with pytest.raises(InputError, match=r"fault .* has not passed"):
        proof.record("day shift", tested=proof.config.outputs[:1])
    assert all(proof.record("day shift", tested=proof.config.outputs).outputs_tested.values())


def test_a_real_station_needs_its_inputs_tested_too(tmp_path):
    button = '[[inputs]]\nsignal = "reset"\ndriver = "callback"\nfunction = "panel:read"\n'
    path, real = write_config(tmp_path, PRESS + button), {"simulated": False}
    assert proof_after(path, CLEAR, HAND).objection(tested=()) is None
    proof = proof_after(path, CLEAR | real, HAND | real)
    assert "input reset" in proof.objection(tested=())
    assert proof.objection(tested=proof.config.inputs) is None


def test_the_command_signs_off_only_what_it_has_proven(tmp_path):
    path = write_config(tmp_path, **PATIENT)
    prove = ["prove", str(path), "--by", "day shift", "--cpu", "--seconds"]
    command = [sys.executable, "-m", "handtracker", *prove]
    refused = subprocess.run([*command, "1", "-i", "sim:empty"], capture_output=True, text=True)
    assert (refused.returncode, latest_record(path)) == (2, None)
    assert "'press' is not proven" in refused.stderr
    subprocess.run([*command, "7", "-i", "sim:glove"], check=True)
    assert latest_record(path).by == "day shift"


def test_records_add_up_and_lapse_with_the_config_or_the_scene(path, tmp_path):
    assert latest_record(path) is None
    proof = proof_after(path, CLEAR, HAND)
    files = {save_record(path, proof.record(by)) for by in ("day shift", "夜班")}
    record = latest_record(path)
    assert len(files) == 2 and record.by == "夜班" and record.holds_for(path)

    replace(taught_scene(), frames=99).save(scene_path(path))
    assert not record.holds_for(path)
    assert not record.holds_for(write_config(tmp_path, PRESS, machine_stop_ms=101))


@pytest.mark.parametrize("version", ["v1", "v2", "v3"])
def test_a_stored_record_opens_whole(version):
    path = FIXTURES / version / "commissioning.json"
    assert holds(json.loads(load_record(path).model_dump_json()), json.loads(path.read_bytes()))


@pytest.mark.parametrize("version", ["v1", "v2", "v3"])
def test_a_stored_record_can_be_printed_and_says_why_it_has_lapsed(version, path, tmp_path):
    record = load_record(FIXTURES / version / "commissioning.json")
    write_sign_off_page(path, record, tmp_path / "page.html", "en")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert record.by in page and ("<img" in page) == (version == "v3")
    assert ("Changed since" if version == "v3" else "earlier version") in page


def holds(opened, stored):
    if isinstance(stored, dict):
        return all(holds(opened[key], value) for key, value in stored.items())
    return opened == stored


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('{"version": 4}', "upgrade"),
        ('{"version": 1}', "damaged"),
        ("[", "damaged"),
        ("7", "damaged"),
    ],
)
def test_a_newer_or_damaged_record_is_refused(tmp_path, text, problem):
    (tmp_path / "record.json").write_text(text)
    with pytest.raises(InputError, match=problem):
        load_record(tmp_path / "record.json")
