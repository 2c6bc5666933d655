# ruff: noqa: N999  (scripts import it by this name)
"""Host mode with body pre-focusing, for hands far from the camera."""

from dataclasses import dataclass
from typing import Any

from handtracker.compat.HandTracker import HandTracker


@dataclass(eq=False, kw_only=True)
class HandTrackerBpf(HandTracker):
    body_pre_focusing: str | None = "higher"
    body_model: str = "thunder"
    body_score_thresh: float = 0.2
    hands_up_only: bool = True

    def _options(self) -> dict[str, Any]:
        # Two hands need both wrists.
        focus = self.body_pre_focusing if self.solo else "group"
        return super()._options() | {"body_focus": focus, "raised_hands_only": self.hands_up_only}
