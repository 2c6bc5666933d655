"""State machines for the inputs: reset, muting, feedback, zone set and machine at rest.

Each is immutable, and its `after` returns the next state. A pin that is not in `Pins` is unknown.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from handtracker.safety.causes import Cause, Reason
from handtracker.safety.rules import Rules

Pins = Mapping[str, bool]

SHORTEST_PRESS_S = 0.05  # anything shorter is bounce or interference
LONGEST_PRESS_S = 5.0  # anything longer is a jammed or bridged button


@dataclass(frozen=True)
class ResetButton:
    """The reset button. It acts on release, if a reset was possible during the whole press."""

    down_since_s: float | None = None
    counts: bool = False
    """Whether this press counts. A button that is held from the start does nothing."""
    stuck: bool = False
    released: bool = False

    def after(self, pins: Pins, now_s: float, can_reset: bool) -> "ResetButton":
        down = pins.get("reset")
        if down is None:
            return ResetButton()
        counts = self.counts and can_reset
        since_s = now_s if self.down_since_s is None else self.down_since_s
        if down:
            return ResetButton(since_s, counts, stuck=now_s - since_s > LONGEST_PRESS_S)
        was_pressed = SHORTEST_PRESS_S <= now_s - since_s <= LONGEST_PRESS_S
        return ResetButton(counts=True, released=counts and was_pressed)


@dataclass(frozen=True)
class Muting:
    """Follows the two muting inputs.

    Muting begins when both come on within `muting_window_s` of each other. It ends when either goes
    off, or after `muting_max_s`.
    """

    both_off: bool = False
    first_on_s: float = -math.inf
    until_s: float | None = None
    """When it ends at the latest. It is None while nothing is muted."""
    zones: frozenset[str] = frozenset()
    """The stop zones that it covers: those that were proven clear when it began."""
    refused: bool = False
    """Both inputs are on, but muting was refused or has run out."""

    def after(self, rules: Rules, pins: Pins, now_s: float, clear: frozenset[str]) -> "Muting":
        """Follow the inputs. `clear` are the stop zones that are proven clear now."""
        a, b = pins.get("muting_a"), pins.get("muting_b")
        if a is None or b is None:
            return Muting()
        if not (a or b):
            return Muting(both_off=True)
        first_on_s = now_s if self.both_off else self.first_on_s
        if not (a and b):
            return Muting(first_on_s=first_on_s)
        # From here `first_on_s` is forgotten: there is one try, until both have been off again.
        if now_s - first_on_s <= rules.safety.muting_window_s:
            return Muting(until_s=now_s + rules.safety.muting_max_s, zones=clear)
        if self.until_s is not None and now_s < self.until_s:
            return self
        return Muting(refused=True)


@dataclass(frozen=True)
class ContactorFeedback:
    """Checks the contactor's feedback: it must be dropped exactly while the permit is off."""

    wrong_for_permit: bool | None = None
    wrong_since_s: float = math.inf
    fault: Cause | None = None

    def after(self, rules: Rules, pins: Pins, now_s: float, permit: bool) -> "ContactorFeedback":
        # The feedback is on while the contactor is dropped, so it is right when it differs from the
        # permit.
        if pins.get("feedback") != permit:
            return ContactorFeedback()
        since_s = self.wrong_since_s if self.wrong_for_permit == permit else now_s
        overdue = now_s - since_s > rules.safety.feedback_ms / 1000
        return ContactorFeedback(permit, since_s, Cause(Reason.CONTACTOR) if overdue else None)


@dataclass(frozen=True)
class ZoneSetSelector:
    """The zone set that the machine has chosen, by switching on that set's input alone.

    A set with no stop zone cannot prove anything clear. So, like muting, it can only keep a permit,
    for a limited time, and only once until a set with a stop zone has been chosen again.
    """

    chosen: str | None = None
    chosen_s: float = -math.inf
    """When the inputs last selected it."""
    guarded: frozenset[str] | None = None
    """The sets whose zones count, or None for all."""
    unguarded_until_s: float | None = None
    """When a set with no stop zone must end. It is None outside such a set."""
    may_go_unguarded: bool = False
    fault: Cause | None = None

    def after(self, rules: Rules, pins: Pins, now_s: float, permit: bool) -> "ZoneSetSelector":
        levels = {name: pins.get(f"set:{name}") for name in rules.sets}
        if not levels or None in levels.values():
            return ZoneSetSelector()
        on = [name for name, level in levels.items() if level]
        chosen, chosen_s = (on[0], now_s) if len(on) == 1 else (self.chosen, self.chosen_s)
        if chosen is None or now_s - chosen_s > rules.safety.set_switch_ms / 1000:
            return ZoneSetSelector(fault=Cause(Reason.ZONE_SET_INVALID))

        # While the inputs change, the old set counts, and the new one as soon as it is known.
        guarded = frozenset(rules.sets if not on and len(rules.sets) == 2 else [chosen, *on])
        if rules.zones_at("stop", [chosen]):
            return ZoneSetSelector(chosen, chosen_s, guarded, may_go_unguarded=True)
        until_s = self.unguarded_until_s
        if self.may_go_unguarded:
            until_s = now_s + rules.safety.unguarded_max_s
        if until_s is None or not permit:
            return ZoneSetSelector(chosen, chosen_s)
        if now_s < until_s:
            return ZoneSetSelector(chosen, chosen_s, guarded, unguarded_until_s=until_s)
        return ZoneSetSelector(chosen, chosen_s, fault=Cause(Reason.ZONE_SET_OVERDUE, chosen))


@dataclass(frozen=True)
class RestInput:
    """Checks whether the `at_rest` input can be believed, since a stuck one looks like rest.

    Each stroke that the input shows allows a number of loadings, and each restart uses one up. If
    the zone set changes during the rest, the machine is moving, and no loadings remain.
    """

    level: bool | None = None
    on_since_s: float = -math.inf
    loadings_left: int = 0
    zone_set: str | None = None
    permit: bool = False

    @property
    def proven(self) -> bool:
        return self.loadings_left > 0

    def after(
        self, rules: Rules, pins: Pins, now_s: float, zone_set: str | None, permit: bool
    ) -> "RestInput":
        rest = RestInput(pins.get("at_rest"), self.on_since_s, 0, zone_set, permit)
        if not rest.level:
            return rest
        if self.level is False:
            return replace(rest, on_since_s=now_s, loadings_left=rules.safety.loadings_per_stroke)
        # The set that follows a stroke may be chosen a moment after the stroke has ended.
        settled = now_s - self.on_since_s > rules.safety.set_switch_ms / 1000
        if settled and zone_set != self.zone_set:
            return rest
        restarted = permit and not self.permit
        loadings_left = self.loadings_left - 1 if restarted else self.loadings_left
        return replace(rest, loadings_left=loadings_left)
