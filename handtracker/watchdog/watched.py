"""One camera process, from its start to its failure, and what can be seen of it from outside."""

import contextlib
import time

import psutil

from handtracker.processes import Child
from handtracker.watchdog import diagnosis
from handtracker.watchdog.deadlines import Deadlines
from handtracker.watchdog.messages import Evidence, Failed, Live, Opened, Step, Stream

CHECK_EVERY_S = 0.05
QUIET_S = 0.4  # only then is it worth asking the system whether the process is suspended
EXIT_CODE_WAIT_S = 0.05


class Watched:
    def __init__(self, child: Child, patience: float, track_hands: bool) -> None:
        self.child, self.evidence = child, Evidence()
        self._patience, self._track_hands = patience, track_hands
        self._heard_at_s = self._checked_at_s = time.monotonic()
        self.deadlines = Deadlines(self._heard_at_s, patience)

    def receive(self, timeout_s: float) -> object | None:
        """The next message, once its meaning for the deadlines is noted."""
        if (message := self.child.receive(timeout_s)) is None:
            return None
        now_s = self._heard_at_s = time.monotonic()
        match message:
            case Live(frame=None):
                self.deadlines.repeating = True
            case Live(stream, _, longest_gap_s):
                self.deadlines.frame_came(now_s, stream, longest_gap_s)
            case Step():
                self.deadlines.expect(now_s, "capture")
                self.child.send("next")
            case Evidence():
                self.evidence = message
            case Opened(info):
                both = info.live and self._track_hands
                streams: tuple[Stream, ...] = ("capture", "tracked") if both else ("capture",)
                self.deadlines.opened(now_s, streams, info.fps)
            case Failed(retrying=True):
                self.deadlines = Deadlines(now_s, self._patience)
        return message

    def trouble(self, now_s: float) -> diagnosis.Finding | None:
        """Ask only when all that came before `now_s` has been received: we may be the late one."""
        if now_s - self._checked_at_s < CHECK_EVERY_S:
            return None
        self._checked_at_s = now_s
        if now_s - self._heard_at_s > QUIET_S and self._is_suspended():
            return "suspended", ""
        name = self.deadlines.missed(now_s)
        return (name, "") if name else self.fatal_line()

    def fatal_line(self) -> diagnosis.Finding | None:
        return diagnosis.from_log([*self.evidence.log_lines, *self.child.output.copy()])

    def cause_of_exit(self) -> diagnosis.Finding:
        self.child.wait(EXIT_CODE_WAIT_S)
        output = self.child.output.copy()
        return diagnosis.from_exit(self.child.exit_code, output[-1] if output else "")

    def _is_suspended(self) -> bool:
        with contextlib.suppress(psutil.Error):
            return psutil.Process(self.child.pid).status() == psutil.STATUS_STOPPED
        return False
