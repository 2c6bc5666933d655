"""Turns the gesture of each frame into events: steady against flicker, and free of clocks."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, get_args

from handtracker.errors import InputError
from handtracker.hands import Hand
from handtracker.tracking.gestures import ALIASES

When = Literal["enter", "leave", "periodic", "continuous"]
Side = Literal["any", "left", "right"]

_ROUNDING_S = 1e-6  # so that nine frames at 30 FPS are 300 ms


@dataclass(frozen=True)
class GestureEvent:
    """A rule that has fired. `trigger` is the rule's name.

    Example:
        >>> for event in triggers.update(frame.hands, frame.time_s):
        ...     print(event.trigger, event.hand.handedness)
    """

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
    """Says when a gesture counts, and what to call then.

    Example:
        >>> GestureRule("THUMBS_UP", print, hand="right", hold_ms=500)
    """

    gesture: str
    """A built-in gesture, MediaPipe's name for one, or one of the tracker's `poses`."""
    callback: Callable[[GestureEvent], object] | None = None
    _: KW_ONLY
    name: str | None = None
    """What the rule is called in events. By default it has the gesture's name."""
    when: When = "enter"
    """With "enter" it fires once the gesture has been held, and with "leave" when that ends.
    While it is held, "periodic" fires every `period_ms`, and "continuous" on every frame."""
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
        """Return whether this hand shows the gesture. Raise InputError if no hand ever could."""
        known = [name.upper() for name in hand.known_gestures or ()]
        wanted = self.gesture.upper()
        if wanted not in known:  # the user's own pose comes before an alias
            wanted = ALIASES.get(wanted, wanted)
        if hand.known_gestures and wanted not in known:
            raise InputError(
                f"There is no gesture {self.gesture!r}: choose one of "
                f"{', '.join(hand.known_gestures)}, or give it to the tracker in `poses`."
            )
        return (hand.gesture or "").upper() == wanted and self.hand in ("any", hand.handedness)


class GestureTriggers:
    """Watches the hands of each frame for the gestures of some rules.

    Example:
        >>> triggers = GestureTriggers([GestureRule("FIVE", print)])
        >>> for frame in handtracker.stream():
        ...     triggers.update(frame.hands, frame.time_s)
    """

    def __init__(self, rules: Iterable[GestureRule]) -> None:
        self._watches = [_Watch(rule) for rule in rules]
        self._time_s = -math.inf

    def update(self, hands: Sequence[Hand], time_s: float) -> list[GestureEvent]:
        """Take the next frame's hands, and call the callback of each rule that fires.

        Args:
            hands: All the hands of the frame, also when there are none.
            time_s: The frame's time, in seconds.

        Returns:
            An event for each rule that fired.

        Raises:
            InputError: A rule names a gesture that the hands' tracker does not know.
        """
        if not math.isfinite(time_s):
            raise InputError(f"time_s is {time_s!r}: give a number of seconds.")
        if time_s < self._time_s:  # another clip has begun
            self.clear()
        self._time_s = time_s
        fired = [(w.rule, event) for w in self._watches if (event := w.update(hands, time_s))]
        for rule, event in fired:
            if rule.callback:
                rule.callback(event)
        return [event for _, event in fired]

    def active(self, time_s: float) -> set[str]:
        """Return the names of the rules whose outputs are on at that time."""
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
