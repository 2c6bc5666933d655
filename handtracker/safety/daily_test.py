"""Decides whether a station's daily tests let it run. It reads no file and no clock.

1. A failed test stops the station, whatever is edited or deleted afterwards. Only a pass clears
   it, and the recipe with which it failed needs a pass of its own.
2. With `test_every_h`, the station also needs a pass that recent, with its present config and
   scene. Giving up a test then counts as failing it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Outcome = Literal["passed", "missed", "unfinished"]
Validity = Literal["valid", "ending", "expired", "overdue", "failed"]
"""With "expired", the machine may still finish its stroke. With "overdue", it stops at once."""

NOTICE_S = 3600.0  # the notice before a test expires, and the grace afterwards


@dataclass(frozen=True)
class PastTest:
    """One past daily test, compared with the station that is starting now."""

    outcome: Outcome
    same_recipe: bool = True
    same_setup: bool = False
    """It was made with the present config and scenes."""
    age_s: float = math.inf
    """The time since the test. It is infinite if that is not known."""


def is_failure(outcome: Outcome, every_h: float | None, real: bool) -> bool:
    """Say whether an outcome stops the station. A simulated one counts only with `every_h`."""
    if every_h:
        return outcome != "passed"
    return real and outcome == "missed"


def has_failed(tests: Sequence[PastTest], every_h: float | None, real: bool) -> bool:
    """Say whether a failed test has not yet been followed by a pass. The newest comes first."""
    decisive = [t for t in tests if t.outcome == "passed" or is_failure(t.outcome, every_h, real)]
    of_this_recipe = [test for test in decisive if test.same_recipe]
    return any(test.outcome != "passed" for test in decisive[:1] + of_this_recipe[:1])


@dataclass(frozen=True)
class DailyTestRule:
    """The validity of the daily test at the start. `after` gives the validity at a later time."""

    at_start: Literal["valid", "overdue", "failed"] = "valid"
    left_s: float = math.inf
    """The time from the start until the last pass expires."""
    notice_s: float = NOTICE_S

    @classmethod
    def of(cls, tests: Sequence[PastTest], every_h: float | None, real: bool) -> "DailyTestRule":
        """Judge the tests of a real station, or those of a simulated one, the newest first."""
        if has_failed(tests, every_h, real):
            return cls("failed")
        if not every_h:
            return cls()
        every_s = 3600 * every_h
        ages_s = (test.age_s for test in tests if test.outcome == "passed" and test.same_setup)
        left_s = every_s - next(ages_s, math.inf)
        return cls("valid", left_s, min(NOTICE_S, every_s / 4)) if left_s > 0 else cls("overdue")

    def after(self, running_s: float) -> Validity:
        """Return the validity once the monitor has run for this long."""
        if self.at_start != "valid":
            return self.at_start
        left_s = self.left_s - running_s
        if left_s > 0:
            return "valid" if left_s > self.notice_s else "ending"
        return "expired" if -left_s < self.notice_s else "overdue"
