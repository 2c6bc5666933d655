"""What the input pins mean over time: the reset button, muting and contactor feedback.

A level of None is unknown. Like the state machine, these know no clock but the one passed in.
"""

import math

SHORTEST_PRESS_S = 0.05  # anything shorter is bounce or interference
LONGEST_PRESS_S = 5.0  # anything longer is a jammed or bridged button


class ResetButton:
    """Acts on the release of a press that began, and lasted, while a reset was possible."""

    def __init__(self) -> None:
        self.stuck = False
        self._down_since_s: float | None = None
        self._counts = False  # until it is seen up, so that one held from the start does nothing

    def released(self, now_s: float, down: bool | None, possible: bool) -> bool:
        if down and self._down_since_s is None:
            self._down_since_s = now_s
        held_s = 0.0 if self._down_since_s is None else now_s - self._down_since_s
        self.stuck = bool(down) and held_s > LONGEST_PRESS_S
        if down:
            self._counts &= possible
            return False
        counted = self._counts and possible and down is not None
        self._down_since_s, self._counts = None, down is not None
        return counted and SHORTEST_PRESS_S <= held_s <= LONGEST_PRESS_S


class Muting:
    """Begins when both inputs come on, from both off, within a window. It is timed."""

    def __init__(self, window_s: float, limit_s: float) -> None:
        self._window_s, self._limit_s = window_s, limit_s
        self._first_on_s = -math.inf
        self._all_off = False
        self.until_s: float | None = None
        """When it ends at the latest; None while not muted."""
        self.refused = False
        """Both inputs are on, to no effect."""

    def update(self, now_s: float, a: bool | None, b: bool | None, permitted: bool) -> None:
        """`permitted`: the machine may run, so that muting only ever keeps a permit."""
        if a is None or b is None:
            self._first_on_s = -math.inf
        elif self._all_off and (a or b):
            self._first_on_s = now_s
        self._all_off = a is False and b is False
        both = bool(a and b)
        if both:
            if now_s - self._first_on_s <= self._window_s:
                self.until_s = now_s + self._limit_s
            self._first_on_s = -math.inf  # one try, until both have been off again
        if self.until_s is not None and not (both and permitted and now_s < self.until_s):
            self.until_s = None
        self.refused = both and self.until_s is None


class Feedback:
    """Watches that the contactor is dropped exactly while the permit is off."""

    def __init__(self, limit_s: float) -> None:
        self._limit_s = limit_s
        self._wrong: tuple[bool, float] | None = None  # for which permit, and since when

    def disagrees(self, now_s: float, dropped: bool | None, permit: bool) -> bool:
        if dropped is not permit:
            self._wrong = None
        elif self._wrong is None or self._wrong[0] != permit:
            self._wrong = permit, now_s
        return self._wrong is not None and now_s - self._wrong[1] > self._limit_s
