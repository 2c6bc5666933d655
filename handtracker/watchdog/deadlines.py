"""When a camera that has not complained must count as dead. No I/O and no clock."""

from handtracker.watchdog.messages import Stream

START_S = 45.0  # a network camera may take 15 s to boot, and then there is the self-check
FIRST_FRAMES_S = 10.0
SILENCE_S: dict[Stream, float] = {"capture": 0.8, "tracked": 1.2}
GAPS_OF_SILENCE = 4  # on a slow or busy computer, silence is this many of its longest recent gaps
MAX_PATIENCE = 8


class Deadlines:
    """For one camera process. `patience` stretches all but the start."""

    def __init__(self, now_s: float, patience: float) -> None:
        self._patience = patience
        self._due_s = {"start_hung": now_s + START_S}
        self.repeating = False

    def opened(self, now_s: float, streams: tuple[Stream, ...]) -> None:
        self._due_s = dict.fromkeys(streams, now_s + FIRST_FRAMES_S * self._patience)

    def frame_came(self, now_s: float, stream: Stream, longest_gap_s: float | None) -> None:
        if longest_gap_s is None:
            allowed_s = FIRST_FRAMES_S
        else:
            allowed_s = max(SILENCE_S[stream], GAPS_OF_SILENCE * longest_gap_s)
        self._due_s[stream] = now_s + allowed_s * self._patience
        if stream == "capture":
            self.repeating = False

    def frame_repeated(self) -> None:
        self.repeating = True

    def missed(self, now_s: float) -> str | None:
        """The name of the failure, if there is one."""
        overdue = {name for name, due_s in self._due_s.items() if now_s > due_s}
        if not overdue:
            return None
        if "start_hung" in overdue:
            return "start_hung"
        if self.repeating:
            return "frozen"
        return "silent" if "capture" in overdue else "hands_stalled"
