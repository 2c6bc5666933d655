"""`decide`: the one place where evidence becomes the permit. It does no I/O and reads no clock."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, cast

from handtracker.safety.causes import PERMITTING, Cause, Reason, State, by_urgency
from handtracker.safety.evidence import DetectorId, Evidence, Finding, Kind
from handtracker.safety.knowledge import Knowledge
from handtracker.safety.rules import Rules
from handtracker.safety.switches import Feedback, Muting, Pins, ResetButton, Selector

STARTING, START_INTERLOCK = Cause(Reason.STARTING), Cause(Reason.START_INTERLOCK)

Standing = Literal["valid", "ending", "expired", "overdue", "failed"]
"""Of the daily test. Once "expired", a stroke may still be finished; once "overdue", not."""


@dataclass(frozen=True)
class Inputs:
    """Everything but evidence that bears on the permit."""

    pins: Pins = field(default_factory=dict)
    faults: frozenset[Cause] = frozenset()
    """Of the camera, the outputs and the computer."""
    reset: bool = False
    """Asked for by a caller or in the window."""
    frozen: frozenset[str] = frozenset()
    """The cameras whose captures come, but repeat."""
    lapsed: bool = False
    """The outputs have dropped the permit by themselves, for want of word from us."""
    test: Standing = "valid"


@dataclass(frozen=True)
class Decision:
    """What the outputs are to do, and why."""

    causes: tuple[Cause, ...] = (STARTING,)
    notices: tuple[Cause, ...] = ()
    permit: bool = False
    full_speed: bool = False
    healthy: bool = False
    """The heartbeat may go on. A timer behind it must open where the permit's contact may stick."""
    valid_until_s: float = -math.inf
    """When the proof behind all this runs out."""
    seeing: frozenset[str] = frozenset()
    """The cameras whose evidence is fresh."""
    captured_s: Mapping[str, float] = field(default_factory=dict)
    """For each camera, of the oldest evidence that stop zones need: a response is timed from it."""
    zones: Mapping[str, Finding] = field(default_factory=dict)
    cleared: frozenset[str] = frozenset()
    """The zones whose own outputs may be on."""
    seen_by: Mapping[str, frozenset[Kind]] = field(default_factory=dict)
    """For each zone, the heeded detectors that see something in it."""
    zone_set: str | None = None
    can_reset: bool = False
    muted_until_s: float | None = None
    at_rest: bool | None = None
    """What the input of that name says, if there is one."""
    loading: bool = False
    """A routine stop of the reset by cycle, after which the permit returns by itself."""

    @property
    def warning(self) -> bool:
        return any(cause.reason.effect in ("warning", "muted") for cause in self.causes)

    @property
    def state(self) -> State:
        return cast(State, self.causes[0].reason.effect) if self.causes else "clear"


@dataclass(frozen=True)
class Memory:
    """All that one decision leaves for the next."""

    last: Decision = field(default_factory=Decision)
    known: Knowledge = field(default_factory=Knowledge)
    button: ResetButton = field(default_factory=ResetButton)
    muting: Muting = field(default_factory=Muting)
    feedback: Feedback = field(default_factory=Feedback)
    selector: Selector = field(default_factory=Selector)
    latched: frozenset[Cause] = frozenset()
    interlock: Cause | None = START_INTERLOCK
    """Why a person must reset, unless the reset is automatic."""
    clear_since_s: float | None = None
    intruded: bool = False
    slowed_s: float = -math.inf
    resets: int = 0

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
    """The permit is on only if every stop zone of the active set has fresh CLEAR evidence from
    each detector that it needs, nothing reports it OCCUPIED, and no interlock holds.

    Call it with every piece of evidence, and whenever time has passed.
    """
    memory, faults = _take_in(rules, before, newest, inputs, now_s)
    known, stops = memory.known, rules.zones_at("stop", memory.selector.guarded)
    occupied = [zone for zone in stops if known.finding(zone) is Finding.OCCUPIED]
    lost = [zone for zone in stops if known.is_lost_in(zone)]
    faults = faults or {
        Cause(Reason.ZONE_UNKNOWN, z.name) for z in stops if not known.is_vouched_for(z)
    }

    # Muting only ever keeps a permit. It begins from clear zones, and a possible hand ends it.
    no_hand = all(map(known.is_free_of_hands, stops))
    if before.muting.until_s is None:
        tolerable = not (occupied or lost)
    else:
        tolerable = no_hand or "hand_during_muting" in rules.safety.accept
    allowed = before.running and tolerable and not faults
    memory = replace(memory, muting=before.muting.after(rules, inputs.pins, now_s, allowed))
    if memory.muting.until_s is not None:
        button = before.button.after(inputs.pins, now_s, possible=False)
        return _conclude(rules, replace(memory, button=button), inputs, {Cause(Reason.MUTING)})

    # No reset lifts a block. What is only held, a reset does.
    blocks = faults | {Cause(Reason.INTRUSION, zone.name) for zone in occupied}
    blocks |= {Cause(Reason.HAND_LOST, zone.name) for zone in lost if known.seen_by(zone)}
    held = memory.latched | {Cause(Reason.HAND_LOST, zone.name) for zone in lost}
    if blocks or held or not before.running:
        memory = _lock(rules, memory, loading=not faults and inputs.pins.get("at_rest") is True)
    memory, waits = _wait(rules, memory, blocked=bool(blocks), intruded=bool(blocks - faults))
    if not before.running and inputs.pins.get("feedback") is False:
        waits = waits or {Cause(Reason.SETTLING)}  # never restart before the contactor has dropped
    blocks = blocks or waits
    if memory.interlock and not (blocks or held):
        held = frozenset({memory.interlock})

    can_reset = bool(held or known.missing) and not blocks
    possible = can_reset and before.last.can_reset  # whoever resets must have seen that they can
    memory = replace(memory, button=before.button.after(inputs.pins, now_s, possible))
    if memory.button.released or (inputs.reset and possible):
        return _conclude(rules, _reset(memory), inputs, set())
    return _conclude(rules, memory, inputs, blocks | held, can_reset)


def _take_in(
    rules: Rules,
    before: Memory,
    newest: Mapping[DetectorId, Evidence],
    inputs: Inputs,
    now_s: float,
) -> tuple[Memory, set[Cause]]:
    """Bring what is known up to now, and name the faults."""
    faults, proof_ran_out = set(inputs.faults), now_s > before.last.valid_until_s
    # A lease that lapsed while its proof was still fresh means that we were held up.
    if now_s < before.known.now_s or (inputs.lapsed and before.running and not proof_ran_out):
        faults.add(Cause(Reason.INTERRUPTED))
    blinding = {fault.camera for fault in faults if fault.reason.blinding}
    blinded = set(rules.max_age_s) if "" in blinding else blinding
    known = before.known.after(rules, newest, now_s, blinded)
    feedback = before.feedback.after(rules, inputs.pins, now_s, before.running)
    selector = before.selector.after(rules, inputs.pins, now_s, before.running)
    faults |= known.faults(rules, inputs.frozen) | {*filter(None, (feedback.fault, selector.fault))}
    if before.running and proof_ran_out and not faults:  # the outputs have dropped by themselves
        until_s = before.known.valid_until_s(rules)
        faults = {Cause(Reason.FRAMES_LATE, camera=min(until_s, key=until_s.__getitem__))}
    faults |= _untested(before, inputs)
    latched = before.latched | {fault for fault in faults if fault.reason.latched}
    return replace(
        before, known=known, feedback=feedback, selector=selector, latched=latched
    ), faults


def _untested(before: Memory, inputs: Inputs) -> set[Cause]:
    """A test that expires waits for the machine to rest or, if no input tells that, to stop."""
    standing_still = inputs.pins.get("at_rest", not before.running)
    if inputs.test == "expired" and (standing_still or Reason.TEST_OVERDUE in before.last.causes):
        return {Cause(Reason.TEST_OVERDUE)}
    if inputs.test == "overdue":
        return {Cause(Reason.TEST_OVERDUE)}
    return {Cause(Reason.TEST_FAILED)} if inputs.test == "failed" else set()


def _lock(rules: Rules, memory: Memory, loading: bool) -> Memory:
    """The permit is off. Note whether it will take a person to bring it back."""
    if rules.safety.reset == "auto":
        return replace(memory, interlock=None)
    if rules.safety.reset == "cycle" and loading:
        return memory
    return replace(memory, interlock=memory.interlock or Cause(Reason.RESTART_INTERLOCK))


def _wait(rules: Rules, memory: Memory, blocked: bool, intruded: bool) -> tuple[Memory, set[Cause]]:
    """The zones must stay clear a while after an intrusion, and before any restart by itself."""
    now_s = memory.known.now_s
    if blocked or memory.running:
        return replace(memory, clear_since_s=None, intruded=memory.intruded or intruded), set()
    since_s = now_s if memory.clear_since_s is None else memory.clear_since_s
    if now_s - since_s >= rules.safety.clear_ms / 1000:
        return replace(memory, clear_since_s=since_s, intruded=False), set()
    waits = (
        {Cause(Reason.CLEARING)}
        if memory.intruded
        else set()
        if memory.interlock
        else {Cause(Reason.SETTLING)}
    )
    return replace(memory, clear_since_s=since_s), waits


def _reset(memory: Memory) -> Memory:
    known = replace(memory.known, missing=frozenset())
    resets = memory.resets + 1
    return replace(memory, known=known, latched=frozenset(), interlock=None, resets=resets)


def _conclude(
    rules: Rules, memory: Memory, inputs: Inputs, causes: set[Cause], can_reset: bool = False
) -> tuple[Memory, Decision]:
    """Add what does not touch the permit: slow and warning zones, and notices."""
    known, sets, now_s = memory.known, memory.selector.guarded, memory.known.now_s
    until_s, findings = known.valid_until_s(rules), {z: known.finding(z) for z in rules.zones}
    valid_until_s = min(until_s.values())
    slow = [z for z in rules.zones_at("slow", sets) if findings[z] is not Finding.CLEAR]
    near = [z for z in rules.zones_at("warning", sets) if findings[z] is Finding.OCCUPIED]
    effects = {cause.reason.effect for cause in causes}
    permit = effects <= set(PERMITTING) and not rules.withheld
    if "fault" in effects:  # then no zone is proven clear
        findings = {z: Finding.UNKNOWN if f is Finding.CLEAR else f for z, f in findings.items()}
    else:
        causes = causes | {Cause(Reason.SLOWED, zone.name) for zone in slow}
    slowed_s = now_s if slow else memory.slowed_s
    notices = {
        Reason.MUTING_REFUSED: memory.muting.refused,
        Reason.RESET_STUCK: memory.button.stuck,
    }
    notices[Reason.TEST_DUE] = (
        inputs.test in ("ending", "expired") and Reason.TEST_OVERDUE not in causes
    )
    at_rest, by_itself = inputs.pins.get("at_rest"), not (memory.interlock or can_reset)
    halted = "fault" not in effects and not effects <= set(PERMITTING)
    decision = Decision(
        causes=by_urgency(causes | {Cause(Reason.APPROACH, zone.name) for zone in near}),
        notices=tuple(Cause(reason) for reason, holds in notices.items() if holds),
        permit=permit,
        full_speed=permit and not slow and now_s - slowed_s >= rules.safety.clear_ms / 1000,
        healthy=now_s <= valid_until_s and not memory.latched,
        valid_until_s=valid_until_s,
        seeing=frozenset(camera for camera in until_s if now_s <= until_s[camera]),
        captured_s={} if "fault" in effects else known.captured_s(rules.zones_at("stop")),
        zones={zone.name: finding for zone, finding in findings.items()},
        cleared=frozenset(
            zone.name for zone, f in findings.items() if f is Finding.CLEAR and not rules.withheld
        ),
        seen_by={
            zone.name: frozenset(who.kind for who in known.seen_by(zone) & zone.heeds)
            for zone in rules.zones
        },
        zone_set=memory.selector.chosen,
        can_reset=can_reset,
        muted_until_s=memory.muting.until_s,
        at_rest=at_rest,
        loading=rules.safety.reset == "cycle" and at_rest is True and halted and by_itself,
    )
    return replace(memory, last=decision, slowed_s=slowed_s), decision
