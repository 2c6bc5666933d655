"""Decides which outputs may be on at a given moment, by the lease on the permit. It does no I/O."""

from collections.abc import Collection

from handtracker.outputs.messages import PROVEN, Command, Line


class Lease:
    """Holds the monitor's newest command, and withdraws the permit when the command expires.

    After a withdrawal, only a command from a monitor that knows of it can restore the permit.
    Otherwise a monitor that wakes from a freeze would switch the permit on without a reset.
    """

    def __init__(self, lines: Collection[Line]) -> None:
        self._proven = {line.index for line in lines if line.signal in PROVEN}
        # These say "all is well", so they stop when anything is not. Lamps carry on.
        self._off_on_failure = self._proven | {
            line.index for line in lines if line.name == "heartbeat"
        }
        self.command = Command()
        self.drops = 0
        self.lapses = 0

    def renew(self, command: Command, now_s: float) -> None:
        self.expire(now_s)
        self.command = command
        self.expire(now_s)

    def withdraw(self) -> None:
        self.drops += 1

    def lapse(self) -> None:
        """Treat the lease as expired, whatever the clock says."""
        if self._holds_permit:
            self.lapses += 1
        self.withdraw()

    def expire(self, now_s: float) -> None:
        if self._holds_permit and not now_s < self.ends_at_s:
            self.lapse()

    def outputs_on(self, now_s: float, healthy: bool) -> frozenset[int]:
        self.expire(now_s)
        if now_s >= self.command.until_s:
            return frozenset()
        if not (healthy and self.is_known):
            return self.command.on - self._off_on_failure
        return self.command.on if now_s < self.ends_at_s else self.command.on - self._proven

    @property
    def ends_at_s(self) -> float:
        return min(self.command.valid_until_s, self.command.until_s)

    @property
    def is_known(self) -> bool:
        """Whether the monitor knew of every withdrawal when it gave the command."""
        return self.command.drops_seen == self.drops

    @property
    def _holds_permit(self) -> bool:
        return self.command.permit and self.is_known
