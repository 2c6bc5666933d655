"""Turns the gesture of each frame into events: steady against flicker, and free of clocks."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, get_args

from handtracker.errors import InputError
from handtracker.hands import Hand

When = Literal["enter", "leave", "periodic", "continuous"]
Side = Literal["any", "left", "right"]

_ROUNDING_S = 1e-6  # so that nine frames at 30 FPS are 300 ms


@dataclass(frozen=True)
class GestureEvent:
    trigger: str
    gesture: str
    when: When
    time_s: float
    hand: Hand
    """The hand as it last showed the gesture."""

    def to_json(self) -> dict[str, Any]:
        return {
            "kind": "gesture",
            "trigger": self.trigger,
            "gesture": self.gesture,
            "when": self.when,
            "time_s": round(self.time_s, 4),
            "handedness": self.hand.handedness,
        }


@dataclass(frozen=True)
class GestureRule:
    gesture: str
    callback: Callable[[GestureEvent], object] | None = None
    _: KW_ONLY
    name: str | None = None
    """By default the gesture's."""
    when: When = "enter"
    """Once it has been held; when it then ends; every `period_ms` meanwhile; or on each frame."""
    hand: Side = "any"
    hold_ms: float = 300
    period_ms: float = 1000
    max_missed_frames: int = 3
    """This many frames in a row without the gesture do not end it."""
    pulse_ms: float = 200
    """How long it is `active` after it fires. A continuous one is active until it ends."""

    def __post_init__(self) -> None:
        for key, choices in (("when", get_args(When)), ("hand", get_args(Side))):
            if getattr(self, key) not in choices:
                raise InputError(f"{key} is {getattr(self, key)!r}: choose {', '.join(choices)}.")
        for key in ("hold_ms", "period_ms", "max_missed_frames", "pulse_ms"):
            if not getattr(self, key) >= 0:
                raise InputError(f"{key} is {getattr(self, key)}: choose 0 or more.")

    def matches(self, hand: Hand) -> bool:
        same_gesture = (hand.gesture or "").casefold() == self.gesture.casefold()
        return same_gesture and self.hand in ("any", hand.handedness)


class GestureTriggers:
    """Give `update` the hands of every frame. It calls the rules' callbacks as they fire."""

    def __init__(self, rules: Iterable[GestureRule]) -> None:
        self._watches = [_Watch(rule) for rule in rules]
        self._time_s = -math.inf

    def update(self, hands: Sequence[Hand], time_s: float) -> list[GestureEvent]:
        if time_s < self._time_s:  # another clip has begun
            self.clear()
        self._time_s = time_s
        fired = [(w.rule, event) for w in self._watches if (event := w.update(hands, time_s))]
        for rule, event in fired:
            if rule.callback:
                rule.callback(event)
        return [event for _, event in fired]

    def active(self, time_s: float) -> set[str]:
        """The names of the rules whose outputs are on."""
        return {watch.name for watch in self._watches if watch.is_active(time_s)}

    def clear(self) -> None:
        """Forget every gesture and fire nothing, for when the hands can no longer be seen."""
        self._watches = [_Watch(watch.rule) for watch in self._watches]


class _Watch:
    def __init__(self, rule: GestureRule) -> None:
        self.rule = rule
        self.name = rule.name or rule.gesture
        self._hand: Hand | None = None
        self._held = False
        self._missed = 0
        self._due_s = self._pulse_ends_s = -math.inf

    def update(self, hands: Sequence[Hand], time_s: float) -> GestureEvent | None:
        hand, last_hand = next(filter(self.rule.matches, hands), None), self._hand
        fires = self._see(hand, time_s) if hand else self._miss()
        if not (fires and (hand := hand or last_hand)):
            return None
        self._pulse_ends_s = time_s + self.rule.pulse_ms / 1000
        return GestureEvent(self.name, self.rule.gesture, self.rule.when, time_s, hand)

    def is_active(self, time_s: float) -> bool:
        return self._held if self.rule.when == "continuous" else time_s < self._pulse_ends_s

    def _see(self, hand: Hand, time_s: float) -> bool:
        if self._hand is None:
            self._due_s = time_s + self.rule.hold_ms / 1000
        self._hand, self._missed = hand, 0
        if time_s < self._due_s - _ROUNDING_S:
            return False
        entered, self._held = not self._held, True
        if self.rule.when == "periodic":
            period_s = self.rule.period_ms / 1000
            on_time = time_s < self._due_s + period_s  # keep the beat, but never catch up
            self._due_s = (self._due_s if on_time else time_s) + period_s
        return entered if self.rule.when == "enter" else self.rule.when != "leave"

    def _miss(self) -> bool:
        self._missed += 1
        if self._missed <= self.rule.max_missed_frames:
            return False
        was_held, self._held, self._hand = self._held, False, None
        return was_held and self.rule.when == "leave"
