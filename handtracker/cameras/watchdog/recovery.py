"""Decides how long to wait after a failure, and when to step down.

It does no I/O and reads no clock.
"""

from dataclasses import replace

from handtracker.cameras.watchdog.deadlines import MAX_PATIENCE
from handtracker.cameras.watchdog.diagnosis import UNREACHABLE
from handtracker.errors import LINK_FAILURES
from handtracker.frames import Mode
from handtracker.settings import MODEL_SIZES, CameraSettings

NEXT_MODE: dict[Mode, Mode] = {"edge": "host", "host": "cpu"}
CRASHES_TO_STEP_DOWN = 3
LINK_FAILURES_TO_SUSPECT_POWER = 2
CRASH_MEMORY_S = 600.0
BACK_OFF_S = (0.0, 0.1, 0.25, 0.5, 1.0)

# Another mode would not help with these.
_NOT_THE_MODE = (
    *UNREACHABLE,
    "killed",
    "suspended",
    "slow_network",
    "projector_failed",
    "misaligned",
)
_TIME_OUTS = ("silent", "hands_stalled")
# These are noticed only after a wait, so the next try needs no further one.
_WAITED_FOR = (*_TIME_OUTS, "frozen")


class Recovery:
    """Counts failures, and changes the camera's settings in answer to them."""

    def __init__(self, settings: CameraSettings) -> None:
        self.settings = settings
        self.failures_in_a_row = 0
        self.patience = 1
        """A factor on the deadlines. It doubles while restarts time out, for a slow computer."""
        self._last_failure: str | None = None
        self._crashes_s: list[float] = []
        self._link_failures_s: list[float] = []

    @property
    def link_keeps_failing(self) -> bool:
        return len(self._link_failures_s) >= LINK_FAILURES_TO_SUSPECT_POWER

    @property
    def back_off_s(self) -> float:
        if self._last_failure in _WAITED_FOR:
            return 0.0
        return BACK_OFF_S[min(self.failures_in_a_row, len(BACK_OFF_S)) - 1]

    def worked(self) -> None:
        self.failures_in_a_row, self.patience = 0, 1

    def failed(self, name: str, mode: Mode | None, now_s: float) -> Mode | None:
        """Note a failure. If it is time to step down, change `settings` and return the new mode."""
        if name in _TIME_OUTS and self.failures_in_a_row:
            self.patience = min(2 * self.patience, MAX_PATIENCE)
        self.failures_in_a_row += 1
        self._last_failure = name
        self._link_failures_s = _recent(self._link_failures_s, now_s)
        if name in LINK_FAILURES:
            self._link_failures_s.append(now_s)
        if name == "slow_network":
            self.settings = replace(self.settings, slow_network=True)
        may_step = self.settings.step_down and self.settings.track_hands
        if not may_step or mode not in NEXT_MODE or name in _NOT_THE_MODE:
            return None
        self._crashes_s = [*_recent(self._crashes_s, now_s), now_s]
        if name != "self_check" and len(self._crashes_s) < CRASHES_TO_STEP_DOWN:
            return None
        self._crashes_s, self.failures_in_a_row = [], 1
        self.settings = replace(self.settings, mode=NEXT_MODE[mode])
        if self.settings.mode == "cpu":
            self._replace_blobs()
        return self.settings.mode

    def keep_to(self, device_id: str | None) -> None:
        """Reopen only this device from now on. An address that the user gave is kept."""
        self.settings = replace(self.settings, device=self.settings.device or device_id)

    def keep_mode(self, mode: Mode) -> None:
        """Keep the chosen mode, so that a restart need not measure again."""
        self.settings = replace(self.settings, mode=mode)

    def change_tracker(self, **changes: str) -> None:
        tracker = replace(self.settings.tracker, **changes)  # type: ignore[arg-type]
        self.settings = replace(self.settings, tracker=tracker)

    def _replace_blobs(self) -> None:
        """Replace the user's blobs, which cannot run on the CPU, with our own models."""
        for name in ("lm_model", "pd_model"):
            if getattr(self.settings.tracker, name) not in (None, *MODEL_SIZES):
                self.change_tracker(**{name: "full"})


def _recent(times_s: list[float], now_s: float) -> list[float]:
    return [time_s for time_s in times_s if now_s - time_s < CRASH_MEMORY_S]
