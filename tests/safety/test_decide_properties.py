"""No order of events gives a permit that an independent account of those events does not allow.

`Cell` plays two cameras, a press and its contactor. `Oracle` is told only what `decide` is told
and what it answers, and holds the manual's promises in its own terms.
"""

import itertools
import math
import random

import pytest

from handtracker.config import Config
from handtracker.safety.causes import Cause, Reason
from handtracker.safety.decision import Inputs, Memory, decide
from handtracker.safety.evidence import DetectorId, Evidence, Finding, Loss
from handtracker.safety.rules import Rules
from tests.support.deciding import SQUARE

# Each time is exact in binary, so that the oracle needs no tolerance.
FRAME_S, FRAME_AGE_S, HANDS_AGE_S, CLEAR_S = 1 / 32, 1 / 4, 1 / 2, 1 / 16
SWITCH_S, FEEDBACK_S, WINDOW_S, LONGEST_S = 1 / 8, 1 / 8, 1 / 4, 1 / 2
EVENTS_EACH = 120  # for each of 18 set-ups

CAMERA_OF = {"front": "a", "aisle": "a", "rear": "b"}
DETECTORS = [DetectorId(kind, camera) for camera in "ab" for kind in ("picture", "depth", "hands")]
RESTING = {"set:down": True, "set:up": False, "at_rest": True, "feedback": True}
RESTING |= {"reset": False, "muting_a": False, "muting_b": False}
FAULTS = ["camera_failed:a:hang", "camera_failed:b:hang", "interrupted", "output_failed"]
STOP_ZONES, FRAMES = ["front", "rear"], [1, 2, 6, 18]


def config_of(reset, front_by_depth, rear_sets):
    zones = [
        {"name": "front", "sets": ["down"], "detect": "anything" if front_by_depth else "hands"},
        {"name": "rear", "sets": rear_sets},
        {"name": "aisle", "level": "slow"},
    ]
    wires = [dict(zip(("signal", "set"), name.split(":"), strict=False)) for name in RESTING]
    return Config(
        safety={
            "reset": reset,
            "clear_ms": 1000 * CLEAR_S,
            "set_switch_ms": 1000 * SWITCH_S,
            "feedback_ms": 1000 * FEEDBACK_S,
            "muting_window_s": WINDOW_S,
            "muting_max_s": LONGEST_S,
            "unguarded_max_s": LONGEST_S,
        },
        cameras=[{"name": "a"}, {"name": "b"}],
        zones=[zone | {"polygon": SQUARE, "camera": CAMERA_OF[zone["name"]]} for zone in zones],
        inputs=[wire | {"driver": "gpiozero", "pin": n} for n, wire in enumerate(wires)],
    )


class Oracle:
    def __init__(self, reset, front_by_depth, rear_sets):
        self.policy, self.front_by_depth = reset, front_by_depth
        self.sets_of = {"front": ["down"], "rear": rear_sets or ["down", "up"]}
        self.permit, self.now_s, self.pins = False, -math.inf, {}
        self.heard, self.blind_until_s = {}, {"a": -math.inf, "b": -math.inf}
        self.proof_ends_s = math.inf
        self.needs_person, self.lost = reset != "auto", set()
        self.chosen, self.chosen_s, self.unguarded_until_s = None, -math.inf, -math.inf
        self.first_muting_s, self.muted, self.muted_until_s = -math.inf, set(), -math.inf
        self.wrong_feedback, self.may_load, self.rested_s = None, False, -math.inf

    def check(self, heard, inputs, now_s, decision):
        clock_went_back, self.now_s, self.heard = now_s < self.now_s, now_s, dict(heard)
        pins = inputs.pins if inputs.pins_age_s <= FRAME_AGE_S else {}
        was_reset = inputs.reset or (self.pins.get("reset") and pins.get("reset") is False)
        self.follow_faults(inputs)
        self.follow_rest(pins)
        self.follow_sets(pins)
        self.follow_muting(pins)
        welded = self.is_contactor_wrong(pins)
        lapsed = self.permit and (inputs.lapsed or now_s > self.proof_ends_s)
        ends_s = [self.fresh_until_s(detector) for detector in DETECTORS]
        self.proof_ends_s = min(*ends_s, now_s - inputs.pins_age_s + FRAME_AGE_S)

        untested = inputs.test in ("overdue", "failed")
        untested |= inputs.test == "expired" and bool(pins.get("at_rest"))
        troubles = [inputs.faults, clock_went_back, lapsed, welded, untested, not pins]
        troubles += [now_s > self.proof_ends_s, now_s - self.chosen_s > SWITCH_S]
        faulty = any(troubles)
        self.needs_person |= welded or "output_failed" in inputs.faults
        if was_reset:
            self.lost.clear()

        assert all(self.is_clear(zone) and not faulty for zone in decision.cleared)
        assert not decision.full_speed or (decision.permit and self.is_clear("aisle"))
        assert decision.permit == (decision.state in ("clear", "warning", "muted"))
        if decision.permit:
            assert not faulty
            assert decision.valid_until_s <= self.proof_ends_s
            assert all(self.is_clear(zone) or self.is_muted(zone) for zone in self.active_zones())
            if not self.permit:
                assert was_reset or not self.needs_person
                assert pins["feedback"]
                self.needs_person = self.may_load = False
        else:
            loading = self.policy == "cycle" and self.may_load and not faulty
            self.needs_person |= self.policy != "auto" and not loading
            self.muted_until_s = self.unguarded_until_s = -math.inf
        self.permit, self.pins = decision.permit, pins

    def follow_faults(self, inputs):
        for camera in "ab":
            if {"interrupted", f"camera_failed:{camera}:hang"} & inputs.faults:
                self.blind_until_s[camera] = self.now_s

    def follow_rest(self, pins):
        if not pins.get("at_rest"):
            self.may_load = False
        elif self.pins.get("at_rest") is False:
            self.may_load, self.rested_s = True, self.now_s

    def follow_sets(self, pins):
        self.on = [name for name in ("down", "up") if pins.get(f"set:{name}")]
        if len(self.on) != 1:
            return
        if self.on != [self.chosen]:
            self.may_load &= self.now_s - self.rested_s <= SWITCH_S
            self.unguarded_until_s = self.now_s + LONGEST_S if self.permit else -math.inf
        self.chosen, self.chosen_s = self.on[0], self.now_s

    def follow_muting(self, pins):
        now, before = ([each.get(f"muting_{x}") for x in "ab"] for each in (pins, self.pins))
        if before == [False, False]:
            self.first_muting_s = self.now_s
        if not all(now):
            self.muted_until_s = -math.inf
        elif not all(before):
            if self.permit and self.now_s - self.first_muting_s <= WINDOW_S:
                self.muted = set(filter(self.is_clear, self.sets_of))
                self.muted_until_s = self.now_s + LONGEST_S
            self.first_muting_s = -math.inf

    def is_contactor_wrong(self, pins):
        """It must have dropped exactly while the permit is off, but may take a moment."""
        if pins.get("feedback") is not self.permit:
            self.wrong_feedback = None
            return False
        if self.wrong_feedback is None or self.wrong_feedback[0] != self.permit:
            self.wrong_feedback = self.permit, self.now_s
        return self.now_s - self.wrong_feedback[1] > FEEDBACK_S

    def fresh_until_s(self, detector):
        said = self.heard.get(detector)
        if not said or said.faults:
            return -math.inf
        if not self.blind_until_s[detector.camera] <= said.captured_s <= self.now_s:
            return -math.inf
        may_lag = detector.kind == "hands" and (self.front_by_depth or detector.camera == "b")
        return said.captured_s + (HANDS_AGE_S if may_lag else FRAME_AGE_S)

    def active_zones(self):
        zones = [zone for zone, sets in self.sets_of.items() if self.chosen in sets]
        if len(self.on) == 1 and (zones or self.now_s < self.unguarded_until_s):
            return zones
        return list(self.sets_of)

    def says(self, kind, zone):
        said = self.heard.get(DetectorId(kind, CAMERA_OF[zone]))
        return said and said.zones.get(zone)

    def is_clear(self, zone):
        if zone in self.lost or self.says("hands", zone) is Finding.OCCUPIED:
            return False
        kind = "depth" if self.front_by_depth or zone != "front" else "hands"
        return self.says(kind, zone) is Finding.CLEAR

    def is_muted(self, zone):
        no_hand = self.says("hands", zone) is Finding.CLEAR and zone not in self.lost
        return zone in self.muted and self.now_s < self.muted_until_s and no_hand


EVENTS = []


def event(weight=1, **choices):
    """Mark a method of `Cell` as something that can happen, with the choices for its arguments."""

    def mark(method):
        EVENTS.extend([(method, choices)] * weight)
        return method

    return mark


class Cell:
    def __init__(self, **setup):
        self.rules, self.oracle = Rules.of(config_of(**setup)), Oracle(**setup)
        self.memory, self.heard, self.now_s, self.permit = Memory(), {}, 100.0, False
        self.reasons_reached = set()
        self.all_is_well()

    def all_is_well(self):
        """A guard that never gives the permit would satisfy the oracle too."""
        self.pins, self.welded, self.test = dict(RESTING), False, "valid"
        self.findings, self.delays_s = {}, {}
        self.frames(7)
        self.frames(2, reset=True)
        assert self.permit

    @event(
        weight=2,
        kind=["depth", "depth", "hands"],
        zone=[*CAMERA_OF],
        finding=[Finding.OCCUPIED, Finding.OCCUPIED, Finding.UNKNOWN],
        stays=[True, False],
        frames=FRAMES,
    )
    def something_comes(self, kind, zone, finding, stays, frames):
        self.findings[kind, zone] = finding
        self.frames(frames)
        if not stays:
            self.findings.clear()
            self.frames(4)

    @event(who=DETECTORS, delay_s=[None, 0.25, 0.375, -0.125])
    def a_detector_is_late_or_silent(self, who, delay_s):
        self.delays_s[who] = delay_s
        self.frames(1 if delay_s else 18)
        del self.delays_s[who]

    @event(zone=STOP_ZONES)
    def a_hand_that_depth_never_saw_vanishes(self, zone):
        self.findings.clear()
        self.frames(12)
        who, loss = DetectorId("hands", CAMERA_OF[zone]), Loss(1, zone, self.now_s)
        self.heard[who] = Evidence(who, self.now_s, self.heard[who].zones, lost=frozenset([loss]))
        self.oracle.lost.add(zone)
        self.step()

    @event(seconds=[0.25, 0.375, 3600, -0.0625])
    def time_jumps(self, seconds):
        self.now_s += seconds
        self.frames(1)

    @event(
        trouble=(
            [{"faults": frozenset([Cause.parse(fault)])} for fault in FAULTS]
            + [{"lapsed": True}, {"pins_age_s": 0.25}, {"pins_age_s": 0.375}, {"reset": True}]
        ),
        frames=FRAMES,
    )
    def something_happens(self, trouble, frames):
        self.step(**trouble)
        self.frames(frames)

    @event(camera="ab")
    def glare(self, camera):
        who = DetectorId("picture", camera)
        self.heard[who] = Evidence(who, self.now_s, faults=frozenset([Reason.GLARE]))
        self.step()

    @event(
        weight=3,
        names=(
            [["reset"], ["muting_a"], ["at_rest"], ["set:down"], ["set:up"]]
            + [["muting_a", "muting_b"], ["set:down", "set:up"]] * 3
        ),
        frames=FRAMES,
    )
    def pins_change(self, names, frames):
        self.pins |= {name: not self.pins[name] for name in names}
        self.frames(frames)

    @event(
        weight=3,
        at_rest_works=[True, False],
        arm_in=["front", "rear", None],
        mutes=[True, False],
        frames=FRAMES,
    )
    def a_stroke(self, at_rest_works, arm_in, mutes, frames):
        self.pins |= {"at_rest": not at_rest_works, "muting_a": False, "muting_b": False}
        self.frames(1)
        self.pins |= {"set:down": False, "set:up": True}
        self.findings = {("depth", arm_in): Finding.OCCUPIED}
        self.frames(frames)
        self.pins |= {"muting_a": mutes, "muting_b": mutes}
        self.frames(1)
        self.pins |= {"set:down": True, "set:up": False, "at_rest": True}
        self.frames(1)
        self.findings.clear()
        self.frames(4)

    @event(frames=FRAMES)
    def the_contactor_sticks_or_comes_free(self, frames):
        self.welded = not self.welded
        self.frames(frames)

    @event(test=["ending", "expired", "overdue", "failed"])
    def the_daily_test_ages(self, test):
        self.test = test
        self.frames(2)

    def frames(self, count, **more):
        for _ in range(count):
            self.now_s += FRAME_S
            for who in DETECTORS:
                if (delay_s := self.delays_s.get(who, 0)) is not None:
                    self.heard[who] = Evidence(who, self.now_s - delay_s, self.seen_by(who))
            self.step(**more)

    def seen_by(self, who):
        zones = [z for z in CAMERA_OF if CAMERA_OF[z] == who.camera and who.kind != "picture"]
        return {zone: self.findings.get((who.kind, zone), Finding.CLEAR) for zone in zones}

    def step(self, **more):
        if not self.welded:
            self.pins["feedback"] = not self.permit
        inputs = Inputs(dict(self.pins), test=self.test, **more)
        self.memory, decision = decide(self.rules, self.memory, self.heard, inputs, self.now_s)
        self.oracle.check(self.heard, inputs, self.now_s, decision)
        self.permit = decision.permit
        self.reasons_reached |= {cause.reason for cause in decision.causes}


@pytest.mark.parametrize("reset", ["manual", "auto", "cycle"])
def test_no_permit_without_fresh_proof_and_a_reset(reset):
    dice, reached = random.Random(reset), set()
    for front_by_depth, rear_sets in itertools.product([True, False], [["down"], ["up"], None]):
        print(f"front_by_depth={front_by_depth}, rear_sets={rear_sets}")  # shown if it fails
        cell = Cell(reset=reset, front_by_depth=front_by_depth, rear_sets=rear_sets)
        for _ in range(EVENTS_EACH):
            happen, choices = dice.choice(EVENTS)
            arguments = {name: dice.choice(values) for name, values in choices.items()}
            print(happen.__name__, arguments)
            happen(cell, **arguments)
            if not cell.permit and dice.random() < 0.5:  # a stopped machine has little to get wrong
                print("all_is_well")
                cell.all_is_well()
        reached |= cell.reasons_reached
    assert reached >= {
        *("contactor", "zone_set_overdue", "zone_set_invalid", "test_overdue", "test_failed"),
        *("interrupted", "inputs_late", "frames_late", "hands_late", "zone_unknown", "intrusion"),
        *("hand_lost", "muting", "slowed"),
    }
    assert ("rest_unproven" in reached) == (reset == "cycle")
