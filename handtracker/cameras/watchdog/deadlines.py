"""The deadlines after which a silent camera counts as failed. It has no I/O and no clock."""

import math

from handtracker.cameras.watchdog.messages import Stream

START_S = 45.0  # a network camera may take 15 s to boot, and then there is the self-check
FIRST_FRAME_S = 10.0
SILENCE_S: dict[Stream, float] = {"capture": 0.6, "tracked": 1.2}
GAPS_OF_SILENCE = 4  # on a slow computer, wait for this many of the longest recent gaps
# Until the gaps between frames are measured, one is taken to be the start's duration over this.
GAPS_IN_A_START = 8
LATE_SHARE = 1 / 3  # of the silence that counts as a failure
OWN_PAUSE_S = 0.4
MAX_PATIENCE = 8


class Deadlines:
    """Keeps the deadlines of one camera process.

    `patience` multiplies the deadlines for frames until the process is `steady`.
    """

    def __init__(self, now_s: float, patience: float) -> None:
        self.repeating = False
        self._patience, self._started_s = patience, now_s
        self._due_s = {"start": now_s + START_S}
        self._likely_gap_s, self._late_s = 0.0, math.inf
        self._unsteady: set[Stream] = set()
        self._excused_until_s: float | None = None

    @property
    def steady(self) -> bool:
        """Whether every stream has delivered enough frames to measure its pace."""
        return not self._unsteady

    def opened(self, now_s: float, streams: tuple[Stream, ...], fps: float) -> None:
        self._likely_gap_s = max(1 / fps, (now_s - self._started_s) / GAPS_IN_A_START)
        self._due_s, self._unsteady = {}, set(streams)
        for stream in streams:
            self.expect(now_s, stream)

    def expect(self, now_s: float, stream: Stream, within_s: float = FIRST_FRAME_S) -> None:
        self._due_s[stream] = now_s + within_s * (1 if self.steady else self._patience)

    def frame_came(self, now_s: float, stream: Stream, longest_gap_s: float | None) -> None:
        if longest_gap_s is None:
            longest_gap_s = self._likely_gap_s
        else:
            self._unsteady.discard(stream)
        silence_s = max(SILENCE_S[stream], GAPS_OF_SILENCE * longest_gap_s)
        self.expect(now_s, stream, silence_s)
        if stream == "capture":
            self._late_s = now_s + LATE_SHARE * silence_s

    def frames_are_late(self, now_s: float) -> bool:
        """Say whether a live camera has been silent for so long that it may be failing."""
        return now_s > self._late_s

    def missed(self, now_s: float, stalled: bool = False) -> str | None:
        """Return the name of a missed deadline, if any. `stalled` says the caller was delayed."""
        overdue = {name for name, due_s in self._due_s.items() if now_s > due_s}
        if not overdue:
            self._excused_until_s = None
            return None
        if self._excused_until_s is None:  # if we were delayed, perhaps the whole computer was
            self._excused_until_s = now_s + OWN_PAUSE_S if stalled else now_s
        if now_s < self._excused_until_s:
            return None
        if "start" in overdue:
            return "start_hung"
        if self.repeating:
            return "frozen"
        return "silent" if "capture" in overdue else "hands_stalled"
