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

from handtracker.safety.machine import FrameReport, HandsReport, StateMachine
from tests.support.machine import two_zones

AGES_S = st.sampled_from([0, 0, 0.05, 0.2, 0.3, 0.6, -0.1])
FAULTS = ["camera_failed", "interrupted", "output_failed", "outputs_starting"]


class Events(RuleBasedStateMachine):
    states_reached = set()  # noqa: RUF012

    @initialize(manual=st.booleans(), clear_ms=st.sampled_from([0, 100]), by_depth=st.booleans())
    def arm(self, manual, clear_ms, by_depth):
        self.manual, self.by_depth = manual, by_depth
        self.machine = StateMachine(
            two_zones(
                detect="anything" if by_depth else "hands",
                reset="manual" if manual else "auto",
                clear_ms=clear_ms,
                muting_max_s=1,
            )
        )
        self.now_s = 100.0
        self.frame = self.hands = None
        self.pins = {"reset": False, "muting_a": False, "muting_b": False}
        self.button_was_down = self.permit = self.latched = False
        self.lost_s = None
        self.both_on_since_s = math.inf

    @rule(frames=st.integers(1, 8), then_reset=st.booleans())
    def clear_frames(self, frames, then_reset):
        for _ in range(frames):
            self.now_s += 0.03
            self.step(FrameReport(self.now_s), HandsReport(self.now_s))
        self.step(reset=then_reset)

    @rule(age_s=AGES_S, shows=st.sampled_from(["nothing", "empty", "object", "glare"]))
    def a_frame(self, age_s, shows):
        occupied, empty = ["press"] * (shows == "object"), ["press"] * (shows == "empty")
        self.step(FrameReport(self.now_s - age_s, occupied, empty, ["glare"] * (shows == "glare")))

    @rule(age_s=AGES_S, shows=st.sampled_from(["nothing", "hand", "vanished", "found"]))
    def hands_result(self, age_s, shows):
        vanished = {1: ["press"]} if shows == "vanished" else {}
        occupied, found = ["press"] * (shows == "hand"), [1] * (shows == "found")
        self.step(hands=HandsReport(self.now_s - age_s, occupied, vanished, found))

    @rule(seconds=st.sampled_from([0.01, 0.1, 0.26, 0.6, 3600, -0.05]), watched=st.booleans())
    def time_passes(self, seconds, watched):
        self.now_s += seconds
        if watched:
            self.step()

    @rule(fault=st.sampled_from(FAULTS), reset=st.booleans())
    def a_fault(self, fault, reset):
        self.step(faults=[fault], reset=reset)

    @rule(names=st.sampled_from([["reset"], ["muting_a"], ["muting_b"], ["muting_a", "muting_b"]]))
    def pins_change(self, names):
        self.pins |= {name: not self.pins[name] for name in names}
        self.step()

    def step(self, frame=None, hands=None, faults=(), reset=False):
        decision = self.machine.step(
            self.now_s, frame, hands, faults=faults, inputs=self.pins, reset=reset
        )
        self.states_reached.add(decision.state)
        reset |= self.button_was_down and not self.pins["reset"]
        self.note(frame, hands, faults)
        if decision.permit:
            assert not faults
            assert self.latched <= reset
            self.check_proof(decision, reset)
            if not self.permit:
                assert decision.state != "muted"
                assert reset or not self.manual
                self.latched, self.lost_s = False, None
        self.permit = decision.permit

    def note(self, frame, hands, faults):
        if {"camera_failed", "interrupted"} & set(faults):
            self.frame = self.hands = None
        self.frame, self.hands = frame or self.frame, hands or self.hands
        self.latched |= "output_failed" in faults
        self.button_was_down = self.pins["reset"]
        both_on = self.pins["muting_a"] and self.pins["muting_b"]
        self.both_on_since_s = min(self.both_on_since_s, self.now_s) if both_on else math.inf
        if hands and (hands.vanished or hands.found):
            self.lost_s = hands.captured_s if hands.vanished else None
        if self.lost_s and self.frame and self.frame.empty and self.frame.captured_s >= self.lost_s:
            self.lost_s = None

    def check_proof(self, decision, reset):
        assert 0 <= self.now_s - self.frame.captured_s <= 0.2501
        assert 0 <= self.now_s - self.hands.captured_s <= (0.5001 if self.by_depth else 0.2501)
        assert decision.valid_until_s <= self.frame.captured_s + 0.2501
        assert not self.frame.faults
        if decision.state == "muted":
            assert self.now_s - self.both_on_since_s <= 1
        else:
            assert not self.hands.occupied
            assert not (self.by_depth and self.frame.occupied)
            assert self.lost_s is None or (reset and not self.permit)


def test_no_permit_without_fresh_proof_and_a_reset():
    quick = settings(max_examples=150, stateful_step_count=40, derandomize=True, deadline=None)
    run_state_machine_as_test(Events, settings=quick)
    assert Events.states_reached >= {"clear", "muted", "stop", "await_reset", "fault"}
