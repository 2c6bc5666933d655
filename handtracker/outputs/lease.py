"""Which outputs may be on at a given moment. No I/O, threads or clocks in here."""

from collections.abc import Iterable

from handtracker.outputs.messages import Command, Line

# These say "all is well", so they stop when anything is not. Lamps carry on.
VOUCHING = ("permit", "heartbeat")


class Lease:
    """Once it has withdrawn the permit, only a monitor that knows so can get it back.

    Otherwise a monitor that wakes from a freeze would give a pulse of permit, and no reset.
    """

    def __init__(self, lines: Iterable[Line]) -> None:
        self._vouching = {line.index for line in lines if line.name in VOUCHING}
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
        if self._holds_permit:
            self.lapses += 1
            self.withdraw()

    def outputs_on(self, now_s: float, healthy: bool) -> frozenset[int]:
        self.expire(now_s)
        if now_s >= self.command.until_s:
            return frozenset()
        if healthy and self.command.drops_seen == self.drops:
            return self.command.on
        return self.command.on - self._vouching

    @property
    def ends_at_s(self) -> float:
        until_s, permit_until_s = self.command.until_s, self.command.permit_until_s
        return until_s if permit_until_s is None else min(permit_until_s, until_s)

    @property
    def _holds_permit(self) -> bool:
        return self.command.permit_until_s is not None and self.command.drops_seen == self.drops

    def expire(self, now_s: float) -> None:
        if not now_s < self.ends_at_s:
            self.lapse()
