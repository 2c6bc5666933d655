"""What a decision tells the outputs and the status, beside the permit."""

from dataclasses import replace

import pytest

from handtracker.config import Config
from handtracker.safety.causes import Cause, Reason
from handtracker.safety.decision import Decision, Inputs, Memory, decide
from handtracker.safety.evidence import DetectorId, Evidence, Finding, Loss
from handtracker.safety.proof import is_proven
from handtracker.safety.rules import DEPTH, HANDS, PICTURE, Rules
from tests.support.deciding import SQUARE, Station, two_zones

AISLE = [{"name": "aisle", "level": "slow"}]
SETS = ["set:down", "set:up"]
DOWN, UP = {"set:down": True, "set:up": False}, {"set:down": False, "set:up": True}
UNMUTED, MUTED = ({"muting_a": on, "muting_b": on} for on in (False, True))


def test_before_the_first_decision_everything_is_off():
    first = Memory().last
    assert first == Decision() and first.state == "fault" and first.valid_until_s < 0
    flags = first.permit, first.full_speed, first.healthy, first.can_reset, first.loading
    assert not any(flags) and not first.warning


def test_the_warning_is_for_warning_zones_slow_zones_and_muting():
    station = Station.running(UNMUTED, zones=AISLE)
    assert not station.step().warning
    assert station.step(depth=["aisle"]).warning
    decision = station.step(pins=MUTED)
    assert decision.warning and not decision.can_reset
    assert not station.step(depth=["press"]).warning
    assert station.step(depth=["press", "near"]).warning


def test_a_fault_leaves_no_zone_proven_and_times_no_response():
    station = Station.running(zones=AISLE)
    decision = station.step(depth=["aisle"], faults=["glare"])
    assert decision.causes == ("glare",) and not decision.captured_s
    unknown = dict.fromkeys(["press", "near"], Finding.UNKNOWN)
    assert decision.zones == unknown | {"aisle": Finding.OCCUPIED}


def test_the_heartbeat_goes_on_through_a_stop_but_not_a_latched_fault():
    station = Station.running()
    assert station.step(depth=["press"]).healthy
    assert not station.step(faults=["output_failed"]).healthy


def test_only_the_detectors_that_watch_a_zone_are_named():
    decision = Station.running(detect="hands").step(depth=["press", "near"], hands=["near"])
    assert decision.seen_by == {"press": set(), "near": {"depth", "hands"}}


def test_a_response_is_timed_from_the_oldest_evidence_that_stop_zones_need():
    station = Station.running(zones=[{"name": "by hand", "detect": "hands"}])
    station.hear(PICTURE, station.now_s - 0.2)
    station.hear(HANDS, station.now_s - 0.1)
    assert station.at(station.now_s).captured_s == {"": station.now_s - 0.1}


def test_with_the_permit_withheld_nothing_lets_a_machine_run_and_no_input_counts():
    station = Station(inputs=[*SETS, "feedback"], withheld=True)
    decision = station.run(0.6)
    assert decision.state == "clear" and decision.zones["press"] is Finding.CLEAR
    assert not (decision.permit or decision.full_speed or decision.cleared)


def test_unless_wired_every_zone_is_guarded():
    rules = Rules.of(two_zones(inputs=SETS, sets=["down"]), wired=False)
    assert not (rules.inputs or rules.sets or rules.withheld)


def test_a_zone_of_several_sets_is_guarded_in_each():
    rear = [{"name": "rear", "sets": ["up"]}]
    station = Station.running(DOWN, inputs=SETS, sets=["down", "up"], zones=rear)
    assert not station.step(pins=UP, depth=["press"]).permit


def test_the_machines_own_space_is_no_zone_to_report_on():
    station = Station.running(zones=[{"name": "bin", "level": "ignore"}])
    assert station.decision.zones.keys() == {"press", "near"}


def test_a_station_of_hands_only_zones_waits_for_no_depth():
    config = Config(zones=[{"name": "press", "detect": "hands", "polygon": SQUARE}])
    assert Rules.of(config).max_age_s == {"": {PICTURE: 0.25, HANDS: 0.25}}


def test_a_lapse_of_the_lease_is_a_stop_though_all_looks_well():
    assert Station.running().step(lapsed=True).causes == ("interrupted",)


def test_a_lapse_that_has_its_own_cause_gets_no_second_one():
    station = Station.running()
    assert station.at(station.now_s + 0.3, lapsed=True).causes == ("frames_missing",)
    station = Station.running()
    station.step(depth=["press"])
    assert station.step(depth=["press"], lapsed=True).causes == ("intrusion:press",)


def test_a_gap_in_the_proof_is_no_fault_while_the_machine_stands():
    station = Station()
    station.run(0.1)
    station.now_s += 1
    assert station.step().causes == ("start_interlock",)


def test_of_inputs_and_frames_that_ran_out_together_the_frames_are_named():
    station = Station.running(DOWN, inputs=SETS)
    station.now_s += 1
    assert station.step().causes == ("frames_late",)


def test_unknown_inputs_neither_hide_another_fault_nor_add_to_it():
    station = Station.running(DOWN, inputs=SETS)
    assert station.step(pins={}).causes == ("outputs_starting",)
    assert station.step(pins={}, faults=["glare"]).causes == ("glare",)
    assert station.step(pins_age_s=1, faults=["glare"]).causes == ("inputs_late", "glare")


def test_no_set_is_guessed_at_the_start():
    station = Station(inputs=SETS)
    assert station.step(pins=dict.fromkeys(SETS, True)).causes == ("zone_set_invalid",)


def test_frames_are_named_as_frozen_late_or_missing():
    station = Station.running()
    assert station.at(station.now_s + 0.3, frozen={""}).causes == ("frames_frozen",)
    for age_s, wait_s, cause in (
        (0.125, 0.2, "frames_missing"),
        (0.13, 0.2, "frames_late"),
        (0.13, 0.3, "frames_missing"),
    ):
        station = Station.running(frame_s=1 / 32)
        station.step(age_s=age_s)
        assert station.at(station.now_s + wait_s).causes == (cause,)


def test_a_detectors_own_fault_is_a_cause_and_so_is_a_later_detectors_silence():
    station = Station.running()
    station.hear(PICTURE, station.now_s, faults=frozenset([Reason.GLARE]))
    assert station.at(station.now_s).causes == ("glare",)
    station.hear(DEPTH, station.now_s - 1)
    assert station.at(station.now_s).causes == ("frames_late", "glare")


def test_old_evidence_is_no_news():
    """The newest evidence is given with every call, so a loss in it must count only once."""
    station = Station.running()
    station.step(vanished={1: ["press"]})
    station.step(hands=None)
    assert station.step(hands=None, reset=True).permit
    assert station.step(hands=None).permit


def test_a_reset_needs_a_decision_that_offered_it_and_one_that_still_does():
    station = Station()
    assert station.step(reset=True).causes == ("start_interlock",)
    assert station.step(reset=True, depth=["press"]).causes == ("intrusion:press",)
    station.run(0.6)
    decision = station.step(reset=True)
    assert decision.permit and not decision.can_reset


def test_a_press_that_could_not_be_read_throughout_does_not_count():
    station = Station()
    station.run(0.1, pins={"reset": False})
    station.run(0.1, pins={"reset": True})
    station.step(pins={})
    station.run(0.1, pins={"reset": True})
    assert not station.step(pins={"reset": False}).permit


def test_a_hand_that_is_lost_in_a_slow_zone_slows_until_a_reset():
    station = Station.running(zones=AISLE)
    decision = station.step(vanished={1: ["aisle", "near"]})
    assert (decision.causes, decision.can_reset) == (("slowed:aisle",), True)
    assert decision.cleared == {"press", "near"}
    assert station.step(reset=True).causes == ()


def test_a_vanished_hand_stops_at_once_and_is_no_routine_loading():
    station = Station.running({"at_rest": True}, reset="cycle", inputs=["at_rest"]).stroke()
    station.step(vanished={1: ["press"]})
    decision = station.run(0.6)
    assert decision.can_reset and not decision.loading


def test_a_vanished_hand_that_is_found_again_still_needs_a_manual_reset():
    station = Station.running({"at_rest": False}, reset="cycle", inputs=["at_rest"])
    station.step(vanished={1: ["press"]})
    assert station.run(0.6, pins={"at_rest": True}, found=[1]).causes == ("restart_interlock",)


def test_a_manual_reset_is_needed_at_rest_too_and_no_automatic_restart_is_loading():
    manual, auto = (
        Station.running({"at_rest": True}, reset=reset, inputs=["at_rest"]).stroke()
        for reset in ("manual", "auto")
    )
    assert not (manual.step(depth=["press"]).loading or auto.step(depth=["press"]).loading)
    assert manual.run(0.6).causes == ("restart_interlock",)


@pytest.mark.parametrize(("before_s", "permit"), [(0.2, True), (0.21, False)])
def test_depth_vouches_only_for_a_hand_that_it_saw_just_before(before_s, permit):
    station = Station.running(reset="auto", clear_ms=0, zones=AISLE, frame_s=1 / 32)
    station.hear(DEPTH, station.now_s - before_s, ["press"])
    station.at(station.now_s)
    station.hear(DEPTH, station.now_s, ["aisle"])
    station.at(station.now_s)
    assert station.step(vanished={1: ["press"]}).permit == permit


@pytest.mark.parametrize(
    ("age_s", "faults"), [(0.125, []), (-0.125, []), (0, [Reason.GLARE])], ids=str
)
def test_a_witness_must_see_the_zone_clear_later_than_the_hand_and_without_a_fault(age_s, faults):
    station = Station.running(reset="auto", clear_ms=0, frame_s=1 / 32)
    station.step(depth=["press"], hands=["press"])
    station.hear(HANDS, station.now_s, lost=frozenset([Loss(1, "press", station.now_s - 0.125)]))
    station.hear(DEPTH, station.now_s - age_s)
    station.hear(PICTURE, station.now_s, faults=frozenset(faults))
    assert "hand_lost:press" in station.at(station.now_s).causes


def test_a_lost_hand_ends_muting():
    station = Station.running(UNMUTED)
    station.step(pins=MUTED)
    assert station.step(pins=MUTED, vanished={1: ["press"]}).causes == ("hand_lost:press",)


def test_muting_with_no_zone_to_cover_is_refused():
    station = Station.running(DOWN | UNMUTED, inputs=SETS, sets=["down"])
    assert station.step(pins=UP | MUTED, depth=["press"]).notices == ("muting_refused",)


def test_muting_goes_on_beside_a_clear_zone_that_it_does_not_cover():
    rear = [{"name": "rear", "sets": ["up"]}]
    station = Station.running(DOWN | UNMUTED, inputs=SETS, sets=["down"], zones=rear)
    station.step(pins=DOWN | MUTED, depth=["rear"])
    assert station.step(pins=UP | MUTED, depth=["press"]).state == "muted"


@pytest.mark.parametrize("known", [{}, {"muting_a": False}, {"muting_b": False}])
def test_muting_inputs_that_were_unknown_were_not_seen_off(known):
    assert Station.running(known).step(pins=MUTED).state == "clear"


def test_a_set_with_no_stop_zone_guards_them_all_once_the_permit_has_dropped():
    station = Station.running(DOWN, inputs=SETS, sets=["down"], reset="auto", clear_ms=0)
    station.step(pins=UP, faults=["glare"])
    assert not station.step(pins=UP, depth=["press"]).permit
    assert station.step(pins=UP).permit
    assert not station.step(pins=UP, depth=["press"]).permit


def test_an_overdue_set_still_gives_way_to_a_reset():
    station = Station.running(DOWN, inputs=SETS, sets=["down"], unguarded_max_s=0.1)
    assert station.run(0.3, pins=UP).causes == ("zone_set_overdue:up",)
    assert station.step(pins=UP, reset=True).permit


def test_the_daily_test_gives_notice_and_lets_only_the_present_stroke_end():
    moving = {"at_rest": False}
    station = Station.running({"at_rest": True}, inputs=["at_rest"])
    assert station.step().notices == ()
    assert station.step(test="ending").notices == ("test_due",)
    decision = station.step(pins=moving, test="expired")
    assert decision.permit and decision.notices == ("test_due",)
    for pins in (None, moving):
        decision = station.step(pins=pins, test="expired")
        assert (decision.causes, decision.notices) == (("test_overdue",), ())


@pytest.mark.parametrize("test", ["overdue", "failed"])
def test_an_overdue_or_failed_test_stops_at_once(test):
    assert Station.running().step(test=test).causes == (f"test_{test}",)


def test_with_no_word_of_rest_an_expired_test_waits_for_a_stop():
    station = Station.running(reset="auto")
    assert station.step(depth=["press"], test="expired").causes == ("intrusion:press",)
    assert station.step(test="expired").causes == ("test_overdue",)


def test_a_warning_station_gives_no_permit_latches_nothing_and_warns_when_blind():
    station = Station.warning_only(reset="cycle")
    decision = station.step(test="failed")
    assert decision.state == "clear" and station.decision == decision
    assert not (decision.permit or decision.full_speed or decision.warning or decision.can_reset)
    decision = station.step(faults=["output_failed"])
    assert decision.warning and decision.causes == ("output_failed",) and decision.healthy
    assert not decision.loading
    assert not station.step().warning
    assert station.step(lapsed=True).warning


def test_a_slow_zone_that_cannot_be_seen_is_not_clear():
    station = Station.running(zones=AISLE, clear_ms=0)
    station.newest[DEPTH] = Evidence(DEPTH, station.now_s, {"press": Finding.CLEAR})
    decision = station.at(station.now_s)
    assert (decision.causes, decision.cleared) == (("slowed:aisle",), {"press"})
    assert decision.permit and not decision.full_speed


def test_a_stop_zone_that_cannot_be_seen_offers_no_reset():
    decision = Station().run(0.1, depth=None)
    assert decision.causes == ("zone_unknown:press",) and not decision.can_reset


def test_a_zone_that_needs_two_detectors_needs_the_word_of_both():
    station = Station.running(zones=AISLE)
    zones = tuple(replace(zone, proven_by=zone.watched_by) for zone in station.rules.zones)
    station.rules = replace(station.rules, zones=zones)
    station.newest[HANDS] = Evidence(HANDS, station.now_s, {"press": Finding.CLEAR})
    assert station.at(station.now_s).cleared == {"press"}
    assert not is_proven(station.rules, zones[-1], station.newest, (), station.now_s)


def test_a_fault_that_blinds_nothing_leaves_the_evidence_in_force():
    station = Station.running()
    assert station.at(station.now_s + 0.01, faults=["output_failed"]).seeing == {""}


def test_without_inputs_only_the_evidence_limits_the_proof():
    station = Station.running(max_frame_age_ms=2000, max_hands_age_ms=2000)
    assert station.decision.valid_until_s == station.now_s + 2


def test_muting_gives_no_permit_that_was_off_though_the_zones_are_clear():
    station = Station()
    station.run(0.1, pins=UNMUTED)
    assert station.step(pins=MUTED).causes == ("start_interlock",)


@pytest.mark.parametrize("first", MUTED)
def test_one_muting_input_mutes_nothing_and_starts_the_window(first):
    station = Station.running(UNMUTED, muting_window_s=0.1)
    assert station.step(pins=UNMUTED | {first: True}).state == "clear"
    station.run(0.2, pins=UNMUTED | {first: True})
    assert station.step(pins=MUTED).state == "clear"


def test_a_fault_does_not_cut_short_the_wait_after_an_intrusion():
    station = Station.running()
    station.step(depth=["press"])
    station.step(faults=["glare"])
    assert station.step().causes == ("clearing",)


def test_a_latched_fault_is_named_while_it_waits_and_is_gone_after_the_reset():
    station = Station.running(reset="auto", clear_ms=100)
    station.step(faults=["output_failed"])
    assert station.step().causes == ("output_failed", "settling")
    station.run(0.2)
    assert station.step(reset=True).permit and station.step().permit


def test_a_hand_that_is_lost_in_a_slow_zone_can_be_reset_as_the_permit_returns():
    station = Station.running(reset="auto", clear_ms=0, zones=AISLE)
    station.step(depth=["press"], vanished={1: ["aisle"]})
    decision = station.step()
    assert decision.permit and decision.can_reset


def test_at_rest_that_could_not_be_read_has_to_prove_itself_again():
    settings = {"reset": "cycle", "inputs": ["at_rest"], "loadings_per_stroke": 3}
    station = Station.running({"at_rest": True}, **settings).stroke()
    station.step(pins={})
    station.run(0.1)
    assert station.step(reset=True).permit
    assert not station.step(depth=["press"]).loading


@pytest.mark.parametrize(
    ("pins", "permit"), [(UP, True), (DOWN, False), ({**UP, "set:down": True}, False)]
)
def test_what_one_set_ignores_counts_in_the_others_and_while_they_change(pins, permit):
    station = Station.running(UP, inputs=SETS)
    station.hear(DEPTH, station.now_s, ["press"], in_sets={"up": station.newest[DEPTH]})
    assert station.at(station.now_s, pins).permit == permit


def test_while_the_sets_change_nothing_is_ignored_for_either():
    station = Station.running(UP, inputs=SETS)
    in_sets = dict.fromkeys(["up", "down"], station.newest[DEPTH])
    station.hear(DEPTH, station.now_s, ["press"], in_sets=in_sets)
    assert not station.at(station.now_s, dict.fromkeys(SETS, True)).permit


class TwoCameras:
    def __init__(self):
        zones = [{"name": name, "camera": name, "polygon": SQUARE} for name in "ab"]
        safety = {"reset": "auto", "clear_ms": 0}
        self.rules = Rules.of(
            Config(safety=safety, cameras=[{"name": n} for n in "ab"], zones=zones)
        )
        self.memory, self.newest = Memory(), {}

    def at(self, now_s, *faults, **captured_s):
        for camera, time_s in captured_s.items():
            for kind in ("picture", "depth", "hands"):
                who = DetectorId(kind, camera)
                self.newest[who] = Evidence(who, time_s, {camera: Finding.CLEAR})
        inputs = Inputs(faults=frozenset(map(Cause.parse, faults)))
        self.memory, decision = decide(self.rules, self.memory, self.newest, inputs, now_s)
        return decision


def test_the_proof_ends_with_that_of_the_slowest_camera():
    cell = TwoCameras()
    assert cell.at(1, a=1, b=0.875).valid_until_s == 1.125
    assert cell.at(1.25, a=1.25, b=1.25).causes == ("frames_late:b",)


@pytest.mark.parametrize(
    ("fault", "seeing"), [("camera_failed:a:hang", {"b"}), ("interrupted", set())]
)
def test_a_failed_camera_loses_its_own_proof_and_a_stall_loses_all(fault, seeing):
    cell = TwoCameras()
    cell.at(1, a=1, b=1)
    assert cell.at(1, fault).seeing == seeing
    assert cell.at(1.125, a=0.99).seeing == seeing
