import pytest

from handtracker.safety.causes import Reason
from handtracker.safety.rules import DEPTH, HANDS, PICTURE
from tests.support.deciding import FRAME_S, Station

FAULTS = [str(reason) for reason in Reason if reason.effect == "fault"]
UNMUTED = {"muting_a": False, "muting_b": False}
MUTED = {"muting_a": True, "muting_b": True}


def test_no_permit_before_every_detector_has_reported():
    station = Station(reset="auto", clear_ms=0)
    for detector in (DEPTH, HANDS, PICTURE):
        assert station.at(0.1).causes == ("starting",)
        station.hear(detector, 0.1)
    assert station.at(0.2).permit


def test_a_zone_that_depth_cannot_vouch_for_is_a_fault():
    assert Station.running().step(depth=None).causes == ("zone_unknown:press",)


def test_start_and_restart_interlock():
    station = Station()
    assert station.run(1).causes == ("start_interlock",)
    assert station.step(reset=True).state == "clear"
    assert station.step(depth=["press"]).causes == ("intrusion:press",)
    assert station.run(0.4).causes == ("clearing",)
    assert station.run(3).causes == ("restart_interlock",)
    assert station.step(reset=True).permit


def test_auto_reset_waits_for_clear_ms_without_a_break():
    """google-ai-edge/mediapipe#3354: jitter at a zone's edge must not rattle the outputs."""
    station = Station.running(reset="auto")
    for _ in range(10):
        assert station.step(hands=["press"]).state == "stop"
        assert station.run(0.45).state == "stop"
    assert station.run(0.15).state == "clear"
    assert station.permit_changes == 3


def test_a_warning_zone_keeps_the_permit():
    decision = Station.running().step(depth=["near"])
    assert (decision.state, decision.permit, decision.causes) == (
        "warning",
        True,
        ("approach:near",),
    )


def test_a_hands_zone_lets_workpieces_in():
    station = Station.running(detect="hands")
    assert station.run(1, depth=["press"]).permit
    assert not station.step(hands=["press"]).permit


def test_a_reset_that_came_too_early_is_not_remembered():
    station = Station.running()
    assert not station.run(1, depth=["press"], reset=True).permit
    assert not station.run(0.3, reset=True).permit
    assert station.run(1).state == "await_reset"


def test_the_reset_button_acts_on_release():
    station = Station()
    station.run(1, pins={"reset": False})
    assert not station.run(0.6, pins={"reset": True}).permit
    assert station.step(pins={"reset": False}).permit
    assert station.memory.resets == 1


@pytest.mark.parametrize("held_s", [1, 8])
def test_a_reset_held_from_the_start_gives_nothing(held_s):
    station = Station()
    station.run(held_s, pins={"reset": True})
    assert ("reset_stuck" in station.decision.notices) == (held_s > 5)
    station.run(1, pins={"reset": False})
    assert station.permit_changes == 0


@pytest.mark.parametrize(
    "press",
    [
        [(FRAME_S, {})],
        [(6, {})],
        [(0.3, {"depth": ["press"]}), (1, {})],
        [(0.3, {}), (0.1, {"faults": ["glare"]}), (1, {})],
    ],
    ids=["a spike", "jammed", "begun with a hand inside", "across a fault"],
)
def test_presses_that_do_not_count(press):
    station = Station()
    station.run(1, pins={"reset": False})
    for seconds, scene in press:
        station.run(seconds, pins={"reset": True}, **scene)
    assert station.run(1, pins={"reset": False}).state == "await_reset"


@pytest.mark.parametrize("reset", ["manual", "auto"])
def test_a_start_with_a_hand_inside_gives_no_pulse(reset):
    station = Station(reset=reset, clear_ms=0)
    station.run(1, depth=["press"], reset=True)
    assert station.permit_changes == 0


@pytest.mark.parametrize("fault", FAULTS)
def test_every_fault_drops_the_permit_and_needs_a_reset(fault):
    station = Station.running()
    assert station.step(faults=[fault]).state == "fault"
    assert not station.run(0.6).permit
    assert station.step(reset=True).permit


@pytest.mark.parametrize("fault", FAULTS)
def test_only_latched_faults_outlast_an_auto_reset(fault):
    station = Station.running(reset="auto")
    station.step(faults=[fault])
    assert station.run(0.6).permit == (
        fault not in ("output_failed", "contactor", "zone_set_overdue")
    )


def test_a_latched_fault_cannot_be_reset_while_it_lasts():
    station = Station.running(reset="auto")
    assert not station.run(1, faults=["output_failed"], reset=True).can_reset
    assert station.run(1).causes == ("output_failed",)
    assert station.step(reset=True).permit


def test_missing_frames_are_a_fault_at_the_limit():
    station = Station.running()
    assert station.at(station.now_s + 0.249).permit
    assert station.at(station.now_s + 0.251).causes == ("frames_missing",)


def test_a_steady_stream_that_is_late_never_gets_a_permit():
    station = Station(reset="auto")
    assert station.run(1, age_s=0.5).causes == ("frames_late",)
    assert station.permit_changes == 0


@pytest.mark.parametrize(("detect", "limit_s"), [("anything", 0.5), ("hands", 0.25)])
def test_hands_may_be_later_only_where_depth_guards(detect, limit_s):
    station = Station.running(detect=detect)
    assert station.run(limit_s - 0.05, hands=None).permit
    assert station.run(0.1, hands=None).causes == ("hands_late",)


def test_a_gap_in_the_proof_trips_even_if_no_step_fell_into_it():
    station = Station.running()
    station.now_s += 3600
    assert station.step().state == "fault"
    assert station.run(1).state == "await_reset"


@pytest.mark.parametrize("age_s", [-1, float("nan")])
def test_a_frame_with_an_impossible_time_proves_nothing(age_s):
    assert not Station.running().run(0.3, age_s=age_s).permit


def test_a_clock_that_runs_backwards_trips():
    station = Station.running()
    assert station.at(station.now_s - 0.01).causes[0] == "interrupted"


def test_frames_from_before_a_sleep_prove_nothing():
    station = Station.running(reset="auto", clear_ms=0)
    station.step(faults=["interrupted"])
    assert not station.step(age_s=0.1).permit
    assert station.step().permit


def test_a_vanished_hand_without_depth_needs_a_reset():
    """google-ai-edge/mediapipe#3387: fast or overlapping hands vanish."""
    station = Station.running(reset="auto", detect="hands")
    station.step(hands=["press"], depth=None)
    station.step(vanished={7: ["press"]}, depth=None)
    assert station.run(3, depth=None).causes == ("hand_lost:press",)
    assert station.step(reset=True, depth=None).permit
    assert station.run(1, depth=None).permit


def test_a_vanished_hand_holds_until_depth_shows_the_zone_empty():
    station = Station.running(reset="auto", detect="hands")
    station.step(hands=["press"], depth=["press"])
    station.step(vanished={7: ["press"]}, depth=["press"])
    assert station.run(1, depth=["press"], reset=True).causes == ("hand_lost:press",)
    assert not station.run(0.4).permit
    assert station.run(0.2).permit


def test_depth_that_never_saw_a_vanished_hand_cannot_vouch_that_it_left():
    station = Station.running(reset="auto")
    station.run(0.2, hands=["press"])
    station.step(vanished={7: ["press"]})
    assert station.run(1).causes == ("hand_lost:press",)
    assert station.step(reset=True).permit


def test_each_vanished_hand_must_be_found():
    station = Station.running(reset="auto", detect="hands")
    station.step(vanished={1: ["press"], 2: ["press", "near"]}, depth=None)
    assert not station.run(1, found=[1], depth=None).permit
    assert station.run(1, found=[2], depth=None).permit


def test_a_welded_contactor_latches_and_blocks_the_restart():
    station = Station(reset="auto", clear_ms=0, inputs=["feedback"])
    assert station.step(pins={"feedback": True}).permit
    assert station.run(1, pins={"feedback": False}).permit
    station.step(depth=["press"], pins={"feedback": False})
    assert station.run(1, pins={"feedback": False}, reset=True).causes == ("contactor",)
    assert station.run(1, pins={"feedback": True}).causes == ("contactor",)
    assert station.permit_changes == 2
    assert station.step(pins={"feedback": True}, reset=True).permit


def test_a_contactor_that_does_not_pull_in_is_a_fault():
    station = Station(reset="auto", inputs=["feedback"])
    assert station.run(3, pins={"feedback": True}).causes == ("contactor",)


def test_unknown_feedback_gives_no_permit():
    assert Station(reset="auto", inputs=["feedback"]).run(1).state == "fault"


def muted_station(**settings):
    station = Station.running(**settings)
    station.step(pins=UNMUTED)
    station.step(pins=UNMUTED | {"muting_b": True})
    assert station.step(pins=MUTED).state == "muted"
    return station


def test_muting_keeps_the_permit_while_a_load_passes():
    station = muted_station()
    assert station.run(3, pins=MUTED, depth=["press"]).permit
    assert station.step(pins=UNMUTED).state == "clear"
    assert station.permit_changes == 1


def test_a_hand_ends_muting_unless_that_risk_is_accepted():
    station = muted_station()
    assert station.step(pins=MUTED, hands=["press"]).causes == ("intrusion:press",)
    assert not station.run(1, pins=MUTED).permit
    assert muted_station(accept=["hand_during_muting"]).step(pins=MUTED, hands=["press"]).permit


def test_muting_ends_when_the_hand_model_cannot_vouch_for_the_zone():
    station = muted_station()
    station.hear(HANDS, station.now_s, occupied=None)
    assert station.step(pins=MUTED, hands=None, depth=["press"]).causes == ("intrusion:press",)


def test_muting_runs_out_and_does_not_start_again_by_itself():
    station = muted_station(muting_max_s=1)
    assert station.run(0.9, pins=MUTED, depth=["press"]).permit
    decision = station.run(0.2, pins=MUTED, depth=["press"])
    assert (decision.state, decision.notices) == ("stop", ("muting_refused",))
    station.run(1, pins=MUTED)
    assert station.step(pins=MUTED, reset=True).state == "clear"


@pytest.mark.parametrize("pins", [UNMUTED | {"muting_a": True}, {}])
def test_muting_ends_with_either_input(pins):
    assert muted_station().step(pins=pins, depth=["press"]).state == "stop"


@pytest.mark.parametrize("fault", FAULTS)
def test_muting_masks_no_fault(fault):
    station = muted_station()
    assert station.step(pins=MUTED, faults=[fault]).state == "fault"
    assert not station.step(pins=MUTED).permit


@pytest.mark.parametrize(
    "before",
    [
        [(1, {"pins": MUTED})],
        [(1, {"pins": UNMUTED}), (4.1, {"pins": UNMUTED | {"muting_a": True}})],
        [(1, {"pins": UNMUTED, "depth": ["press"]})],
        [(1, {"pins": UNMUTED})],
    ],
    ids=["on from the start", "too far apart", "after a stop", "with the intrusion"],
)
def test_muting_is_refused(before):
    station = Station.running()
    for seconds, scene in before:
        station.run(seconds, **scene)
    assert station.step(pins=MUTED, depth=["press"]).state == "stop"
