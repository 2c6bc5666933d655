"""The decision: the one place where evidence becomes the permit for the machine to run.

`decide` is a pure function, with no I/O and no clock. Its steps are:

1. `_update_memory` takes in the new evidence and the inputs, and lists the faults.
2. `_follow_muting` checks whether muting applies.
3. `_find_stop_causes` lists intrusions, lost hands and interlocks.
4. A reset lifts the interlocks, if one is allowed.
5. `_unproven_zones` demands that each stop zone is proven clear.
6. `_build_decision` adds warnings and notices.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import cast

from handtracker.safety.causes import PERMITTING, Cause, Reason, State, by_urgency
from handtracker.safety.daily_test import Validity
from handtracker.safety.evidence import DetectorId, DetectorKind, Evidence, Finding
from handtracker.safety.knowledge import Knowledge
from handtracker.safety.proof import is_proven
from handtracker.safety.rules import Rules
from handtracker.safety.switches import (
    ContactorFeedback,
    Muting,
    Pins,
    ResetButton,
    RestInput,
    ZoneSetSelector,
)

STARTING, START_INTERLOCK = Cause(Reason.STARTING), Cause(Reason.START_INTERLOCK)


@dataclass(frozen=True)
class Inputs:
    """Everything besides the detectors' evidence that affects the permit."""

    pins: Pins = field(default_factory=dict)
    faults: frozenset[Cause] = frozenset()
    """The faults of the cameras, the outputs and the computer."""
    pins_age_s: float = 0.0
    """How long ago the oldest of the pins was read."""
    reset: bool = False
    """A reset was asked for, by a program or in the window."""
    frozen: frozenset[str] = frozenset()
    """The cameras that keep sending the same picture."""
    lapsed: bool = False
    """The output process has dropped the permit, because it was not renewed in time."""
    test: Validity = "valid"


@dataclass(frozen=True)
class Decision:
    """What the outputs are to do, and why."""

    causes: tuple[Cause, ...] = (STARTING,)
    notices: tuple[Cause, ...] = ()
    permit: bool = False
    full_speed: bool = False
    healthy: bool = False
    """Whether the heartbeat may go on. It stops on a latched fault, as a contact may be stuck."""
    valid_until_s: float = -math.inf
    """When the evidence or the readings of the pins become too old."""
    seeing: frozenset[str] = frozenset()
    """The cameras whose evidence is fresh."""
    captured_s: Mapping[str, float] = field(default_factory=dict)
    """For each camera, the capture time of the oldest evidence that its stop zones need."""
    zones: Mapping[str, Finding] = field(default_factory=dict)
    cleared: frozenset[str] = frozenset()
    """The zones whose own outputs may be on."""
    seen_by: Mapping[str, frozenset[DetectorKind]] = field(default_factory=dict)
    """For each zone, the detectors that count for it and see something in it."""
    zone_set: str | None = None
    can_reset: bool = False
    muted_until_s: float | None = None
    at_rest: bool | None = None
    """The level of the `at_rest` input, or None if there is no such input."""
    loading: bool = False
    """The stop is a routine one of `reset = "cycle"`, after which the permit returns by itself."""
    blind_warning: bool = False
    """Whether a station that only warns has a fault. It cannot see then, so it warns."""

    @property
    def warning(self) -> bool:
        if self.blind_warning:
            return True
        return any(cause.reason.effect in ("warning", "muted") for cause in self.causes)

    @property
    def state(self) -> State:
        return cast(State, self.causes[0].reason.effect) if self.causes else "clear"


@dataclass(frozen=True)
class Memory:
    """The state that one call of `decide` passes to the next."""

    last: Decision = field(default_factory=Decision)
    known: Knowledge = field(default_factory=Knowledge)
    pins_valid_until_s: float = math.inf
    button: ResetButton = field(default_factory=ResetButton)
    muting: Muting = field(default_factory=Muting)
    feedback: ContactorFeedback = field(default_factory=ContactorFeedback)
    selector: ZoneSetSelector = field(default_factory=ZoneSetSelector)
    rest: RestInput = field(default_factory=RestInput)
    latched: frozenset[Cause] = frozenset()
    interlock: Cause | None = START_INTERLOCK
    """Why a person must reset, unless the reset is automatic."""
    clear_since_s: float | None = None
    intruded: bool = False
    """Something was in a stop zone, and the zones have not yet stayed clear for long enough."""
    slowed_s: float = -math.inf
    """When a slow zone was last not clear."""
    resets: int = 0
    approached_s: Mapping[str, float] = field(default_factory=dict)
    """For a station that only warns: when each warning zone was last occupied."""

    @property
    def running(self) -> bool:
        return self.last.state in PERMITTING


def decide(
    rules: Rules,
    before: Memory,
    newest: Mapping[DetectorId, Evidence],
    inputs: Inputs,
    now_s: float,
) -> tuple[Memory, Decision]:
    """Decide on the permit. Call it with every piece of evidence, and whenever time has passed.

    The permit is on only if every stop zone of the active set has fresh CLEAR evidence from each
    detector in its `proven_by`, none in its `watched_by` finds it OCCUPIED, and no interlock holds.

    Args:
        rules: What the config demands.
        before: The memory that the call before returned, or `Memory()` at the start.
        newest: The newest evidence of each detector.
        inputs: The pins, and the faults that are known from elsewhere.
        now_s: The time, on the clock by which the evidence is dated.

    Returns:
        The memory for the next call, and the decision.
    """
    inputs = _without_old_pins(rules, inputs)
    if rules.warns_only:
        return _decide_warning_only(rules, before, newest, inputs, now_s)
    memory, faults = _update_memory(rules, before, newest, inputs, now_s)
    memory = replace(memory, muting=_follow_muting(rules, memory, inputs.pins, bool(faults)))
    if memory.muting.until_s is None:
        memory, causes, can_reset = _find_stop_causes(rules, memory, inputs.pins, faults)
    else:
        causes, can_reset = {Cause(Reason.MUTING)}, False

    # A reset counts only if the previous decision already offered it.
    offered = can_reset and before.last.can_reset
    memory = replace(memory, button=memory.button.after(inputs.pins, now_s, offered))
    if memory.button.released or (inputs.reset and offered):
        memory, causes, can_reset = _reset(memory), set(), False

    if all(cause.reason.effect in PERMITTING for cause in causes):
        causes |= _unproven_zones(rules, memory)
    return _build_decision(rules, memory, inputs, causes, can_reset)


def _without_old_pins(rules: Rules, inputs: Inputs) -> Inputs:
    """Return the inputs with a fault added if their readings are too old or missing."""
    # The comparison is negated, so that an age of NaN counts as too old.
    if not inputs.pins_age_s <= rules.max_input_age_s:
        return replace(inputs, pins={}, faults=inputs.faults | {Cause(Reason.INPUTS_LATE)})
    if not inputs.faults and rules.inputs - inputs.pins.keys():
        return replace(inputs, faults=frozenset({Cause(Reason.OUTPUTS_STARTING)}))
    return inputs


def _decide_warning_only(
    rules: Rules,
    before: Memory,
    newest: Mapping[DetectorId, Evidence],
    inputs: Inputs,
    now_s: float,
) -> tuple[Memory, Decision]:
    """Decide for a station that has no permit. Its warning is also on during any fault.

    The warning lasts `clear_ms` longer than its cause, so that a hand at the very edge of a
    zone, or one that the tracker loses for a frame, does not make a relay chatter.
    """
    inputs = replace(inputs, test="valid")
    memory, faults = _update_memory(rules, before, newest, inputs, now_s)
    hold_s = rules.safety.clear_ms / 1000
    approached_s = {zone: s for zone, s in before.approached_s.items() if now_s - s < hold_s}
    for zone in rules.zones:
        if memory.known.finding(zone) is Finding.OCCUPIED:
            approached_s[zone.name] = now_s
    memory = replace(memory, latched=frozenset(), approached_s=approached_s)
    causes = faults | {Cause(Reason.APPROACH, zone) for zone in approached_s}
    memory, decision = _build_decision(rules, memory, inputs, causes, can_reset=False)
    decision = replace(decision, permit=False, full_speed=False, blind_warning=bool(faults))
    return replace(memory, last=decision), decision


def _update_memory(
    rules: Rules,
    before: Memory,
    newest: Mapping[DetectorId, Evidence],
    inputs: Inputs,
    now_s: float,
) -> tuple[Memory, set[Cause]]:
    """Take in the new evidence and inputs. Return the updated memory and the current faults."""
    faults, pins, running = set(inputs.faults), inputs.pins, before.running
    evidence_expired = now_s > before.last.valid_until_s
    # If the lease expired while the evidence was still fresh, the monitor itself was delayed.
    if now_s < before.known.now_s or (inputs.lapsed and running and not evidence_expired):
        faults.add(Cause(Reason.INTERRUPTED))

    blinded = {fault.camera for fault in faults if fault.reason.blinding}
    if "" in blinded:  # the fault concerns all cameras
        blinded = set(rules.max_age_s)
    feedback = before.feedback.after(rules, pins, now_s, running)
    selector = before.selector.after(rules, pins, now_s, running)
    in_force = {
        detector: evidence.in_force(selector.guarded) for detector, evidence in newest.items()
    }
    known = before.known.after(rules, in_force, now_s, blinded)

    faults |= known.faults(rules, inputs.frozen)
    faults |= {fault for fault in (feedback.fault, selector.fault) if fault}
    if running and evidence_expired and not faults:  # the outputs have dropped by themselves
        faults.add(_expiry_fault(rules, before))
    faults |= _daily_test_faults(before, inputs)
    if not faults:
        faults = {
            Cause(Reason.ZONE_UNKNOWN, zone.name)
            for zone in rules.zones_at("stop", selector.guarded)
            if not known.can_see_into(zone)
        }

    memory = replace(
        before,
        known=known,
        pins_valid_until_s=now_s - inputs.pins_age_s + rules.max_input_age_s if pins else math.inf,
        feedback=feedback,
        selector=selector,
        rest=before.rest.after(rules, pins, now_s, selector.chosen, running),
        latched=before.latched | {fault for fault in faults if fault.reason.latched},
    )
    return memory, faults


def _expiry_fault(rules: Rules, before: Memory) -> Cause:
    """Return the fault for evidence or inputs that became too old between two decisions."""
    until_s = before.known.valid_until_s(rules)
    camera = min(until_s, key=until_s.__getitem__)
    if before.pins_valid_until_s < until_s[camera]:
        return Cause(Reason.INPUTS_LATE)
    return Cause(Reason.FRAMES_LATE, camera=camera)


def _daily_test_faults(before: Memory, inputs: Inputs) -> set[Cause]:
    """Return the daily test's fault, if any. An expired test lets a stroke finish first."""
    standing_still = inputs.pins.get("at_rest", not before.running)
    if inputs.test == "expired" and (standing_still or Reason.TEST_OVERDUE in before.last.causes):
        return {Cause(Reason.TEST_OVERDUE)}
    if inputs.test == "overdue":
        return {Cause(Reason.TEST_OVERDUE)}
    return {Cause(Reason.TEST_FAILED)} if inputs.test == "failed" else set()


def _follow_muting(rules: Rules, memory: Memory, pins: Pins, faulty: bool) -> Muting:
    """Return the next state of muting.

    Muting can keep a permit, but never give one. It covers only zones that were clear at its start.
    """
    known = memory.known
    clear = frozenset(z.name for z in rules.zones_at("stop") if known.finding(z) is Finding.CLEAR)
    in_doubt = {zone.name for zone in rules.zones_at("stop") if known.is_in_doubt(zone)}
    muting = memory.muting.after(rules, pins, known.now_s, clear - in_doubt)
    if muting.until_s is None:
        return muting
    if faulty or not memory.running or not muting.zones:
        return Muting(refused=True)
    hands_may_pass = "hand_during_muting" in rules.safety.accept
    for zone in rules.zones_at("stop", memory.selector.guarded):
        tolerated = zone.name in muting.zones and (hands_may_pass or known.is_free_of_hands(zone))
        if not (zone.name in clear or tolerated):
            return Muting(refused=True)
    return muting


def _find_stop_causes(
    rules: Rules, memory: Memory, pins: Pins, faults: set[Cause]
) -> tuple[Memory, set[Cause], bool]:
    """Return the new memory, the causes that keep the permit off, and whether a reset helps."""
    known = memory.known
    ongoing = set(faults)  # these causes are still present, so a reset cannot lift them
    until_reset = set(memory.latched)  # these causes stay until somebody resets
    for zone in rules.zones_at("stop", memory.selector.guarded):
        if known.finding(zone) is Finding.OCCUPIED:
            ongoing.add(Cause(Reason.INTRUSION, zone.name))
        if known.is_lost_in(zone):
            lost = Cause(Reason.HAND_LOST, zone.name)
            if known.seen_by(zone):
                ongoing.add(lost)
            else:
                until_reset.add(lost)
    if ongoing or until_reset or not memory.running:
        memory = replace(memory, interlock=_interlock(rules, memory, bool(faults)))
    if ongoing:
        intruded = memory.intruded or bool(ongoing - faults)
        memory = replace(memory, clear_since_s=None, intruded=intruded)
        return memory, ongoing | until_reset, False
    if memory.running:
        return replace(memory, clear_since_s=None), until_reset, bool(known.missing)

    memory, wait = _wait_until_settled(rules, memory, pins)
    if wait:
        return memory, until_reset | {wait}, False
    if memory.interlock and not until_reset:
        until_reset = {memory.interlock}
    return memory, until_reset, bool(until_reset or known.missing)


def _interlock(rules: Rules, memory: Memory, faulty: bool) -> Cause | None:
    """Return why a person must reset after this stop, or None if the permit returns by itself."""
    if rules.safety.reset == "auto":
        return None
    if memory.interlock:
        return memory.interlock
    if rules.safety.reset == "cycle" and memory.rest.level and not faulty:
        return None if memory.rest.proven else Cause(Reason.REST_UNPROVEN)
    return Cause(Reason.RESTART_INTERLOCK)


def _wait_until_settled(rules: Rules, memory: Memory, pins: Pins) -> tuple[Memory, Cause | None]:
    """Time how long the zones have been clear. Return a cause while that is not long enough."""
    now_s = memory.known.now_s
    since_s = now_s if memory.clear_since_s is None else memory.clear_since_s
    waited = now_s - since_s >= rules.safety.clear_ms / 1000
    memory = replace(memory, clear_since_s=since_s, intruded=memory.intruded and not waited)
    if memory.intruded:
        return memory, Cause(Reason.CLEARING)
    contactor_is_in = pins.get("feedback") is False  # never restart before it has dropped
    if contactor_is_in or not (waited or memory.interlock):
        return memory, Cause(Reason.SETTLING)
    return memory, None


def _reset(memory: Memory) -> Memory:
    """Return the memory after a reset, without interlock, latched faults or lost hands."""
    known = replace(memory.known, missing=frozenset())
    resets = memory.resets + 1
    return replace(memory, known=known, latched=frozenset(), interlock=None, resets=resets)


def _unproven_zones(rules: Rules, memory: Memory) -> set[Cause]:
    """Return a fault for each active stop zone that fresh evidence does not prove clear."""
    known = memory.known
    return {
        Cause(Reason.ZONE_UNKNOWN, zone.name)
        for zone in rules.zones_at("stop", memory.selector.guarded)
        if not is_proven(rules, zone, known.usable, memory.muting.zones, known.now_s)
    }


def _build_decision(
    rules: Rules, memory: Memory, inputs: Inputs, causes: set[Cause], can_reset: bool
) -> tuple[Memory, Decision]:
    """Build the decision from the causes, adding slow zones, warning zones and notices."""
    known, sets, now_s = memory.known, memory.selector.guarded, memory.known.now_s
    effects = {cause.reason.effect for cause in causes}
    may_run, faulty = effects <= set(PERMITTING), "fault" in effects
    permit = may_run and not rules.withheld

    findings = {zone.name: known.finding(zone) for zone in rules.zones}
    slow = [z.name for z in rules.zones_at("slow", sets) if findings[z.name] is not Finding.CLEAR]
    near = [z.name for z in rules.zones_at("warning", sets) if findings[z.name] is Finding.OCCUPIED]
    clear = frozenset(name for name, finding in findings.items() if finding is Finding.CLEAR)
    warnings = {Cause(Reason.APPROACH, name) for name in near}
    if faulty:  # during a fault, no zone counts as clear
        findings |= dict.fromkeys(clear, Finding.UNKNOWN)
    else:
        warnings |= {Cause(Reason.SLOWED, name) for name in slow}
    slowed_s = now_s if slow else memory.slowed_s

    until_s = known.valid_until_s(rules)
    valid_until_s = min(memory.pins_valid_until_s, *until_s.values())
    returns_by_itself = not (may_run or faulty or memory.interlock or can_reset)
    decision = Decision(
        causes=by_urgency(causes | warnings),
        notices=_notices(memory, inputs, causes),
        permit=permit,
        full_speed=permit and not slow and now_s - slowed_s >= rules.safety.clear_ms / 1000,
        healthy=now_s <= valid_until_s and not memory.latched,
        valid_until_s=valid_until_s,
        seeing=frozenset(camera for camera in until_s if now_s <= until_s[camera]),
        captured_s={} if faulty else known.captured_s(rules.zones_at("stop")),
        zones=findings,
        cleared=frozenset() if faulty or rules.withheld else clear,
        seen_by={
            zone.name: frozenset(
                detector.kind for detector in known.seen_by(zone) & zone.watched_by
            )
            for zone in rules.zones
        },
        zone_set=memory.selector.chosen,
        can_reset=can_reset,
        muted_until_s=memory.muting.until_s,
        at_rest=memory.rest.level,
        loading=rules.safety.reset == "cycle" and returns_by_itself,
    )
    return replace(memory, last=decision, slowed_s=slowed_s), decision


def _notices(memory: Memory, inputs: Inputs, causes: set[Cause]) -> tuple[Cause, ...]:
    notices = []
    if memory.muting.refused:
        notices.append(Cause(Reason.MUTING_REFUSED))
    if memory.button.stuck:
        notices.append(Cause(Reason.RESET_STUCK))
    if inputs.test in ("ending", "expired") and Reason.TEST_OVERDUE not in causes:
        notices.append(Cause(Reason.TEST_DUE))
    return tuple(notices)
