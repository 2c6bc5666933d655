"""What the input pins mean over time. Each `after` gives the next value, and changes nothing.

A pin that is left out of `Pins` is unknown.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from handtracker.safety.causes import Cause, Reason
from handtracker.safety.rules import Rules

Pins = Mapping[str, bool]

SHORTEST_PRESS_S = 0.05  # anything shorter is bounce or interference
LONGEST_PRESS_S = 5.0  # anything longer is a jammed or bridged button


@dataclass(frozen=True)
class ResetButton:
    """Acts on the release of a press that began, and lasted, while a reset was possible."""

    down_since_s: float | None = None
    counts: bool = False
    """Not until it is seen up, so that one held from the start does nothing."""
    stuck: bool = False
    released: bool = False

    def after(self, pins: Pins, now_s: float, possible: bool) -> "ResetButton":
        down, counts = pins.get("reset"), self.counts and possible
        since_s = now_s if self.down_since_s is None else self.down_since_s
        if down:
            return ResetButton(since_s, counts, stuck=now_s - since_s > LONGEST_PRESS_S)
        pressed = SHORTEST_PRESS_S <= now_s - since_s <= LONGEST_PRESS_S
        return ResetButton(counts=down is False, released=counts and pressed and down is False)


@dataclass(frozen=True)
class Muting:
    """Begins when both inputs come on, from both off, within a window. It is timed."""

    all_off: bool = False
    first_on_s: float = -math.inf
    until_s: float | None = None
    """When it ends at the latest; None while not muted."""
    refused: bool = False
    """Both inputs are on, to no effect."""

    def after(self, rules: Rules, pins: Pins, now_s: float, allowed: bool) -> "Muting":
        a, b = pins.get("muting_a"), pins.get("muting_b")
        if a is None or b is None:
            return Muting()
        first_on_s = now_s if self.all_off and (a or b) else self.first_on_s
        if not (a and b):
            return Muting(not (a or b), first_on_s)
        in_time = now_s - first_on_s <= rules.safety.muting_window_s
        until_s = now_s + rules.safety.muting_max_s if in_time else self.until_s
        # `first_on_s` is forgotten: there is one try, until both have been off again.
        if allowed and until_s is not None and now_s < until_s:
            return Muting(until_s=until_s)
        return Muting(refused=True)


@dataclass(frozen=True)
class Feedback:
    """Watches that the contactor is dropped exactly while the permit is off."""

    wrong_for_permit: bool | None = None
    wrong_since_s: float = math.inf
    fault: Cause | None = None

    def after(self, rules: Rules, pins: Pins, now_s: float, permit: bool) -> "Feedback":
        dropped = pins.get("feedback")
        if dropped is None and "feedback" in rules.inputs:
            return Feedback(fault=Cause(Reason.OUTPUTS_STARTING))
        if dropped is not permit:
            return Feedback()
        since_s = self.wrong_since_s if self.wrong_for_permit is permit else now_s
        overdue = now_s - since_s > rules.safety.feedback_ms / 1000
        return Feedback(permit, since_s, Cause(Reason.CONTACTOR) if overdue else None)


@dataclass(frozen=True)
class Selector:
    """The zone set that the machine has chosen: the one whose input alone is on.

    A set with no stop zone has no proof to give. So, like muting, it can only keep a permit, for
    a limited time, and only once until a set with a stop zone has been chosen again.
    """

    chosen: str | None = None
    chosen_s: float = -math.inf
    """When the inputs last said so."""
    unguarded_until_s: float | None = None
    guarded: frozenset[str] | None = None
    """The sets whose zones count; None for all."""
    fault: Cause | None = None

    def after(self, rules: Rules, pins: Pins, now_s: float, permit: bool) -> "Selector":
        if not rules.sets:
            return self
        levels = {name: pins.get(f"set:{name}") for name in rules.sets}
        if None in levels.values():
            return Selector(unguarded_until_s=-math.inf, fault=Cause(Reason.OUTPUTS_STARTING))
        on = [name for name, level in levels.items() if level]
        chosen, chosen_s = (on[0], now_s) if len(on) == 1 else (self.chosen, self.chosen_s)
        if chosen is None or now_s - chosen_s > rules.safety.set_switch_ms / 1000:
            return Selector(unguarded_until_s=-math.inf, fault=Cause(Reason.ZONE_SET_INVALID))
        guarded = frozenset({chosen, *on})  # while the inputs change, the old and the new
        if rules.zones_at("stop", [chosen]):
            return Selector(chosen, chosen_s, None, guarded)
        until_s = self.unguarded_until_s if permit else -math.inf
        until_s = now_s + rules.safety.unguarded_max_s if until_s is None else until_s
        if now_s < until_s:
            return Selector(chosen, chosen_s, until_s, guarded)
        overdue = None if until_s == -math.inf else Cause(Reason.ZONE_SET_OVERDUE, chosen)
        return Selector(chosen, chosen_s, -math.inf, None, overdue)
