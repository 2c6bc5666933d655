import numpy as np
import pytest

from handtracker.errors import InputError
from handtracker.hands import Hand
from handtracker.tracking.triggers import GestureRule, GestureTriggers

POINTS = np.zeros((21, 2))
SEEN = {
    "5": [Hand(1, 1.0, "left", POINTS, POINTS, "FIVE")],
    "R": [Hand(2, 1.0, "left", POINTS, POINTS), Hand(3, 1.0, "right", POINTS, POINTS, "FIVE")],
    "0": [Hand(1, 1.0, "left", POINTS, POINTS, "FIST")],
    ".": [],
}


def play(frames, **options):
    """At ten frames a second: on which frames the callback ran, and the output was on."""
    calls, fired, active = [], "", ""
    triggers = GestureTriggers([GestureRule("five", calls.append, **options)])
    for index, frame in enumerate(frames):
        assert triggers.update(SEEN[frame], index / 10) == calls
        assert all(event.hand.gesture == "FIVE" for event in calls)
        fired += "x" if calls else "."
        active += "x" if triggers.active(index / 10 + 0.01) == {"five"} else "."
        calls.clear()
    return fired, active


@pytest.mark.parametrize(
    ("options", "frames", "fired", "active"),
    [
        ({}, ".555555555", "....x.....", "....xx...."),
        ({}, "555....555", "..........", ".........."),
        ({}, "5555.0.555", "...x......", "...xx....."),
        ({"max_missed_frames": 0}, "5555.55555", "...x....x.", "...xx...xx"),
        ({"when": "leave"}, "5555......", ".......x..", ".......xx."),
        ({"when": "leave"}, "55........", "..........", ".........."),
        ({"when": "periodic", "period_ms": 300}, "5555555555", "...x..x..x", "...xx.xx.x"),
        ({"when": "continuous"}, "5555.5....", "...x.x....", "...xxxxxx."),
        ({"hand": "right", "hold_ms": 0}, "5555RR5555", "....x.....", "....xx...."),
    ],
)
def test_when_a_rule_fires(options, frames, fired, active):
    assert play(frames, **options) == (fired, active)


def test_going_blind_or_back_in_time_ends_a_gesture_and_fires_nothing():
    rules = [GestureRule("FIVE", when=when, hold_ms=0) for when in ("continuous", "leave")]
    triggers = GestureTriggers(rules)
    triggers.update(SEEN["5"], 10.0)
    triggers.clear()
    assert not triggers.active(10.0)
    triggers.update(SEEN["5"], 11.0)
    assert not any(triggers.update([], index / 10) for index in range(9))


@pytest.mark.parametrize("options", [{"when": "exit"}, {"hand": "both"}, {"hold_ms": np.nan}])
def test_a_bad_rule_is_refused(options):
    with pytest.raises(InputError, match=next(iter(options))):
        GestureRule("FIVE", **options)
