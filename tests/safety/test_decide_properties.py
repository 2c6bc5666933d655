"""No order of events gives a permit that an independent account of those events does not allow."""

import math

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    rule,
    run_state_machine_as_test,
)

from handtracker.safety.causes import Reason
from handtracker.safety.evidence import Finding, Loss
from handtracker.safety.rules import DEPTH, HANDS, PICTURE
from tests.support.deciding import Station

AGES_S = st.sampled_from([0, 0, 0.05, 0.2, 0.3, 0.6, -0.1])
FAULTS = ["camera_failed", "interrupted", "output_failed", "outputs_starting"]
SWITCHES = [["reset"], ["muting_a"], ["muting_a", "muting_b"], ["at_rest"], ["set:a"]]
SWITCHES += [["set:a", "set:b"]] * 2
SHOWS = {"nothing": None, "clear": (), "something": ["press"]}


class Events(RuleBasedStateMachine):
    states_reached = set()  # noqa: RUF012

    @initialize(
        reset=st.sampled_from(["manual", "auto", "cycle"]),
        clear_ms=st.sampled_from([0, 100]),
        by_depth=st.booleans(),
        sets=st.sampled_from([None, ["a"]]),
    )
    def arm(self, reset, clear_ms, by_depth, sets):
        self.policy, self.by_depth, self.sets = reset, by_depth, sets
        self.station = Station(
            detect="anything" if by_depth else "hands",
            inputs=["set:a", "set:b"],
            sets=sets,
            reset=reset,
            clear_ms=clear_ms,
            muting_max_s=1,
            unguarded_max_s=1,
        )
        self.now_s, self.heard = 100.0, {}
        self.pins = dict.fromkeys(["reset", "muting_a", "muting_b", "set:b"], False)
        self.pins |= {"set:a": True, "at_rest": True}
        self.button_was_down = self.permit = self.latched = self.lost = False
        self.needs_person = reset != "auto"
        self.both_on_since_s, self.valid_set_s, self.guarded_s = math.inf, -math.inf, -math.inf

    @rule(frames=st.integers(1, 8), then_reset=st.booleans())
    def clear_frames(self, frames, then_reset):
        for _ in range(frames):
            self.now_s += 0.03
            for detector in (PICTURE, DEPTH, HANDS):
                self.hear(detector, 0, ())
            self.step()
        self.step(reset=then_reset)

    @rule(age_s=AGES_S, shows=st.sampled_from([*SHOWS]), who=st.sampled_from([DEPTH, HANDS]))
    def evidence(self, age_s, shows, who):
        self.hear(who, age_s, SHOWS[shows])
        self.step()

    @rule(age_s=AGES_S)
    def glare(self, age_s):
        self.hear(PICTURE, age_s, None, faults=frozenset([Reason.GLARE]))
        self.step()

    @rule()
    def a_hand_that_depth_never_saw_vanishes(self):
        self.now_s += 0.35  # evidence may be from 0.1 s ahead, and a witness from 0.2 s before
        self.hear(HANDS, 0, (), lost=frozenset([Loss(1, "press", self.now_s)]))
        self.lost = self.now_s
        self.step()

    @rule(seconds=st.sampled_from([0.01, 0.1, 0.26, 0.6, 3600, -0.05]), watched=st.booleans())
    def time_passes(self, seconds, watched):
        self.now_s += seconds
        if watched:
            self.step()

    @rule(fault=st.sampled_from(FAULTS), reset=st.booleans())
    def a_fault(self, fault, reset):
        self.step(faults=[fault], reset=reset)

    @rule(names=st.sampled_from(SWITCHES))
    def pins_change(self, names):
        self.pins |= {name: not self.pins[name] for name in names}
        self.step()

    def hear(self, detector, age_s, occupied, **more):
        self.station.hear(detector, self.now_s - age_s, occupied, **more)
        self.heard[detector] = self.station.newest[detector]

    def step(self, faults=(), reset=False):
        decision = self.station.at(self.now_s, dict(self.pins), faults, reset=reset)
        self.states_reached.add(decision.state)
        reset |= self.button_was_down and not self.pins["reset"]
        self.note(faults)
        if decision.permit:
            assert not faults
            assert self.latched <= reset
            self.check_proof(decision, reset)
            if not self.permit:
                assert decision.state != "muted"
                assert reset or not self.needs_person
            self.latched = self.needs_person = False
            self.lost = self.lost and not reset
        else:
            assert not decision.full_speed
            loading = self.policy == "cycle" and self.pins["at_rest"] and not faults
            self.needs_person |= self.policy != "auto" and not loading
        self.permit = decision.permit

    def note(self, faults):
        if {"camera_failed", "interrupted"} & set(faults):
            self.heard.clear()
        self.latched |= "output_failed" in faults
        self.button_was_down = self.pins["reset"]
        both_on = self.pins["muting_a"] and self.pins["muting_b"]
        self.both_on_since_s = min(self.both_on_since_s, self.now_s) if both_on else math.inf
        if self.pins["set:a"] != self.pins["set:b"]:
            self.valid_set_s = self.now_s
            self.unguarded = bool(self.sets) and self.pins["set:b"]
            self.guarded_s = min(self.guarded_s, self.now_s) if self.unguarded else math.inf

    def check_proof(self, decision, reset):
        ages_s = {who: self.now_s - said.captured_s for who, said in self.heard.items()}
        assert all(0 <= ages_s[who] <= 0.2501 for who in (PICTURE, DEPTH))
        assert 0 <= ages_s[HANDS] <= (0.5001 if self.by_depth else 0.2501)
        assert decision.valid_until_s <= self.heard[DEPTH].captured_s + 0.2501
        assert not self.heard[PICTURE].faults
        assert self.now_s - self.valid_set_s <= 0.1501
        if self.unguarded and self.permit and self.now_s - self.guarded_s <= 1:
            return
        assert self.heard[HANDS].about("press") is not Finding.OCCUPIED
        if decision.state == "muted":
            assert self.now_s - self.both_on_since_s <= 1
        else:
            assert self.heard[DEPTH if self.by_depth else HANDS].about("press") is Finding.CLEAR
            assert not self.lost or reset or self.was_witnessed()

    def was_witnessed(self):
        return self.station.memory.known.occupied_s.get((DEPTH, "press"), 0) >= self.lost - 0.21


def test_no_permit_without_fresh_proof_and_a_reset():
    quick = settings(max_examples=250, stateful_step_count=40, derandomize=True, deadline=None)
    run_state_machine_as_test(Events, settings=quick)
    assert Events.states_reached >= {"clear", "muted", "stop", "await_reset", "fault"}
