"""Each time limit holds to the frame. The times are exact in binary, so there is no tolerance."""

import pytest

from handtracker.safety.rules import DEPTH, HANDS
from handtracker.safety.switches import LONGEST_PRESS_S, ResetButton
from tests.support.deciding import Station

FRAME_S = 1 / 32
FOUR_FRAMES_MS, FOUR_FRAMES_S = 125, 0.125
SETS = ["set:down", "set:up"]
DOWN, UP = {"set:down": True, "set:up": False}, {"set:down": False, "set:up": True}


def running(pins=None, **settings):
    return Station.running(pins, frame_s=FRAME_S, **settings)


def frames_until(station, condition, **scene):
    return next(count for count in range(1, 40) if condition(station.step(**scene)))


def frames_with_permit(station, **scene):
    return frames_until(station, lambda decision: not decision.permit, **scene) - 1


def muting(a, b):
    return {"muting_a": a, "muting_b": b}


def test_evidence_and_inputs_count_up_to_their_limit():
    station = running(DOWN, inputs=SETS)
    decision = station.at(station.now_s + 0.25, pins_age_s=0.25)
    assert decision.permit and decision.healthy and decision.seeing == {""}
    decision = station.at(station.now_s + 0.26)
    assert not (decision.permit or decision.healthy or decision.seeing)


def test_the_zones_stay_clear_for_clear_ms_before_the_permit_and_before_full_speed():
    station = running(reset="auto", clear_ms=FOUR_FRAMES_MS, zones=[{"name": "s", "level": "slow"}])
    station.step(depth=["press"])
    assert frames_until(station, lambda decision: decision.permit) == 5
    station.step(depth=["s"])
    assert frames_until(station, lambda decision: decision.full_speed) == 4


def test_the_wait_begins_anew_after_a_hand_that_was_found_at_once():
    station = running(reset="auto", clear_ms=FOUR_FRAMES_MS)
    station.step()
    station.step(vanished={1: ["press"]})
    assert frames_until(station, lambda decision: decision.permit, found=[1]) == 5


def test_the_contactor_has_feedback_ms_to_follow_each_change():
    station = running({"feedback": True}, inputs=["feedback"], feedback_ms=FOUR_FRAMES_MS)
    assert frames_with_permit(station) == 5

    station = running({"feedback": True}, inputs=["feedback"], feedback_ms=FOUR_FRAMES_MS)
    station.run(2 * FRAME_S)
    station.step(depth=["press"])  # it pulls in late, just as the permit goes
    welded = {"pins": {"feedback": False}, "depth": ["press"]}
    assert frames_until(station, lambda decision: decision.state == "fault", **welded) == 6


def test_the_inputs_have_set_switch_ms_to_agree():
    station = running(DOWN, inputs=SETS, set_switch_ms=FOUR_FRAMES_MS)
    assert frames_with_permit(station, pins=dict.fromkeys(SETS, True)) == 4


def test_a_set_with_no_stop_zone_lasts_unguarded_max_s():
    station = running(DOWN, inputs=SETS, sets=["down"], unguarded_max_s=FOUR_FRAMES_S)
    assert frames_with_permit(station, pins=UP) == 4


def test_muting_lasts_muting_max_s():
    station = running(muting(False, False), muting_max_s=FOUR_FRAMES_S)
    assert station.step(pins=muting(True, True)).muted_until_s == station.now_s + FOUR_FRAMES_S
    assert frames_with_permit(station, pins=muting(True, True), depth=["press"]) == 3


@pytest.mark.parametrize(("frames", "state"), [(4, "muted"), (5, "clear")])
def test_the_second_muting_input_has_muting_window_s(frames, state):
    station = running(muting(False, False), muting_window_s=FOUR_FRAMES_S)
    assert not station.run(frames * FRAME_S, pins=muting(True, False)).notices
    assert station.step(pins=muting(True, True)).state == state


@pytest.mark.parametrize(("frames", "routine"), [(4, True), (5, False)])
def test_the_zone_set_may_follow_the_stroke_by_set_switch_ms(frames, routine):
    settings = {"reset": "cycle", "inputs": [*SETS, "at_rest"], "set_switch_ms": FOUR_FRAMES_MS}
    station = running(UP | {"at_rest": True}, **settings).stroke()
    station.run((frames - 1) * FRAME_S)
    assert station.step(pins=DOWN | {"at_rest": True}, depth=["press"]).loading == routine


@pytest.mark.parametrize(
    ("held_s", "counts"), [(0.049, False), (0.05, True), (5.0, True), (5.001, False)]
)
def test_a_press_of_the_reset_button_counts_by_its_length(held_s, counts):
    button = ResetButton().after({"reset": False}, -1, True).after({"reset": True}, 0, True)
    held = button.after({"reset": True}, held_s, True)
    assert held.stuck == (held_s > LONGEST_PRESS_S) and not held.released
    assert held.after({"reset": False}, held_s, True).released == counts


def test_a_warning_station_holds_its_warning_for_clear_ms():
    station = Station.warning_only(frame_s=FRAME_S, clear_ms=FOUR_FRAMES_MS)
    assert station.step(depth=["near"]).causes == ("approach:near",)
    assert frames_until(station, lambda decision: not decision.warning) == 4


def test_a_capture_that_is_in_doubt_does_not_renew_the_proof():
    station = running()
    station.hear(DEPTH, station.now_s, last_surely_clear_s=station.now_s - 0.125)
    assert station.at(station.now_s).valid_until_s == station.now_s + 0.125
    assert not station.at(station.now_s + 0.13).permit


def test_muting_does_not_begin_on_a_frame_that_is_in_doubt():
    off, on = (dict.fromkeys(["muting_a", "muting_b"], level) for level in (False, True))
    station = Station.running(off, inputs=list(off))
    station.hear(DEPTH, station.now_s, last_surely_clear_s=station.now_s - 0.025)
    assert station.at(station.now_s, on).state != "muted"
    assert not station.step(pins=on, depth=["press"]).permit


def test_the_doubt_of_a_detector_that_the_zone_does_not_need_does_not_hold_up_muting():
    off, on = (dict.fromkeys(["muting_a", "muting_b"], level) for level in (False, True))
    station = Station.running(off, inputs=list(off))
    station.hear(HANDS, station.now_s, last_surely_clear_s=station.now_s - 0.025)
    assert station.at(station.now_s, on).state == "muted"
