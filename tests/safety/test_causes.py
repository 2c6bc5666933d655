import json
import pickle

import pytest

from handtracker.safety.causes import Cause, Reason, by_urgency


@pytest.mark.parametrize(
    ("stored", "reason", "subject", "camera", "zone"),
    [
        ("starting", Reason.STARTING, "", "", None),
        ("glare:left", Reason.GLARE, "", "left", None),
        ("intrusion:a:{b}", Reason.INTRUSION, "a:{b}", "", "a:{b}"),
        ("zone_set_overdue:up:fast", Reason.ZONE_SET_OVERDUE, "up:fast", "", None),
        ("camera_failed:link_lost", Reason.CAMERA_FAILED, "link_lost", "", None),
        ("camera_failed:left:link_lost", Reason.CAMERA_FAILED, "link_lost", "left", None),
        ("stepped_down:left:host", Reason.STEPPED_DOWN, "host", "left", None),
    ],
)
def test_a_cause_keeps_its_parts_and_its_stored_form(stored, reason, subject, camera, zone):
    made = Cause(reason, subject, camera)
    assert json.dumps(made) == json.dumps(stored)
    for cause in (made, Cause.parse(stored), pickle.loads(pickle.dumps(made))):
        assert cause.reason is reason
        assert (cause.subject, cause.camera, cause.zone) == (subject, camera, zone)


def test_a_later_versions_cause_is_not_guessed_at():
    assert Cause.parse("meteor:press") is None


def test_a_cause_says_what_is_wrong_and_what_to_do():
    assert Cause(Reason.INTRUSION, "a:{b}").describe() == "Something is in a:{b}. Clear the zone."
    assert Cause(Reason.TOO_DARK, camera="left").text == "left: It is too dark"


def test_the_most_urgent_cause_comes_first():
    causes = map(Cause.parse, ["approach:a", "intrusion:b", "glare", "intrusion:a", "glare"])
    assert by_urgency(causes) == ("glare", "intrusion:a", "intrusion:b", "approach:a")
