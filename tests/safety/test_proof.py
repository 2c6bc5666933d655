"""The last condition holds by itself, also where the search for causes has overlooked one."""

import pytest

from handtracker.safety.causes import Reason
from handtracker.safety.knowledge import Knowledge
from handtracker.safety.rules import DEPTH, HANDS, PICTURE
from tests.support.deciding import Station

MUTED = {"muting_a": True, "muting_b": True}


@pytest.fixture
def forgetful(monkeypatch):
    monkeypatch.setattr(Knowledge, "faults", lambda *_: set())
    monkeypatch.setattr(Knowledge, "can_see_into", lambda *_: True)
    monkeypatch.setattr(Knowledge, "seen_by", lambda *_: set())


@pytest.mark.parametrize(
    ("detector", "age_s", "occupied", "faults"),
    [
        (DEPTH, 0, ["press"], []),
        (DEPTH, 0, None, []),
        (DEPTH, 0.26, [], []),
        (DEPTH, -0.01, [], []),
        (HANDS, 0.51, [], []),
        (PICTURE, 0, None, [Reason.GLARE]),
    ],
    ids=["occupied", "unknown", "old", "from the future", "old hands", "glare"],
)
def test_the_permit_needs_proof(forgetful, detector, age_s, occupied, faults):
    station = Station.running()
    station.hear(detector, station.now_s - age_s, occupied, faults=frozenset(faults))
    decision = station.at(station.now_s)
    assert (decision.permit, decision.causes) == (False, ("zone_unknown:press",))


def test_a_detector_that_never_reported_proves_nothing(forgetful):
    station = Station(reset="auto")
    station.run(1, hands=None)
    assert station.permit_changes == 0


def test_muting_stands_in_for_a_clear_zone_but_not_for_a_working_camera(forgetful):
    station = Station.running(dict.fromkeys(MUTED, False))
    assert station.step(pins=MUTED).state == "muted"
    assert station.step(pins=MUTED, depth=["press"]).permit
    assert not station.step(pins=MUTED, age_s=0.3).permit


def test_a_lack_of_proof_is_never_taken_for_routine_loading(forgetful):
    station = Station.running({"at_rest": True}, reset="cycle", inputs=["at_rest"]).stroke()
    decision = station.step(depth=None)
    assert not (decision.permit or decision.loading)
