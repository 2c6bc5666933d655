"""Adds up a period of the journal, in one pass over its events."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from itertools import chain
from pathlib import Path
from typing import Any, Literal

from numpy.typing import NDArray
from pydantic import ValidationError

from handtracker.history.journal import Event, iter_events
from handtracker.history.journal.tally import Approach, Tally, blank_grid, closest
from handtracker.safety.causes import PERMITTING

Origin = Literal["camera", "simulation", "replay"]

# These causes only prolong a stop, so their time counts for the cause that began it.
_WAITS = "starting outputs_starting start_interlock clearing settling restart_interlock"


@dataclass
class Day:
    """The totals of one day."""

    watched_s: float = 0.0
    cycles: int = 0
    stops: int = 0
    lost_s: float = 0.0
    medians_ms: list[float] = field(default_factory=list)
    """The median response time of each hour."""
    worst_ms: float = 0.0

    def __add__(self, other: "Day") -> "Day":
        sums = {name: value + vars(other)[name] for name, value in vars(self).items()}
        return replace(Day(**sums), worst_ms=max(self.worst_ms, other.worst_ms))


@dataclass
class Stops:
    """The stops of one cause."""

    by_hour: Counter[int] = field(default_factory=Counter)
    lost_s: float = 0.0
    waiting_s: float = 0.0
    """The part of the lost time that was spent waiting for a reset."""


class Figures:
    """The totals of a period: time guarded, cycles, stops and time lost.

    A stop lasts from the loss of the permit to its return, and is counted under its first cause.
    Its time goes to whichever cause keeps the permit off. Start-up, set-up and routine loading are
    not stops.
    """

    def __init__(self, origin: Origin, since: datetime, until: datetime) -> None:
        self.origin, self._since, self._until = origin, since, until
        self.events = self.warnings = self.mutings = 0
        self.days: dict[date, Day] = defaultdict(Day)
        self.stops: dict[str, Stops] = defaultdict(Stops)
        self.loadings: dict[str, NDArray[Any]] = defaultdict(blank_grid)
        self.reaches: dict[str, NDArray[Any]] = defaultdict(blank_grid)
        self.close_calls: list[Approach] = []
        self.near_misses: list[Approach] = []
        self._state: Event | None = None  # the one in force
        self._latest: tuple[datetime, float] = since, -1.0  # a power cut leaves no last event
        self._cause: str | None = None
        self._running = self._withheld = False

    @property
    def total(self) -> Day:
        return sum(self.days.values(), Day())

    def add(self, event: Event) -> None:
        """Add an event. They must come in the journal's order."""
        if event.at >= self._since:
            self.events += 1
        if event.kind == "start":
            self.end_run()
        elif event.kind == "tally":
            self._add_tally(event)
        elif event.kind == "state":
            self._end_state(event.at, event.time_s)
            self._add_state(event)
        elif event.kind == "end":
            self._latest = event.at, event.time_s
            self.end_run()
        self._last_until(event, 0)
        self._withheld |= "permit_withheld" in event.causes

    def end_run(self) -> None:
        self._end_state(*self._latest)
        self._cause, self._latest = None, (self._since, -1.0)
        self._running = self._withheld = False

    def _last_until(self, event: Event, seconds: float) -> None:
        if self._state and event.time_s + seconds >= self._latest[1]:
            self._latest = event.at + timedelta(seconds=seconds), event.time_s + seconds

    def _add_state(self, event: Event) -> None:
        self._state, cause = event, "".join(event.causes[:1])
        ran, self._running = self._running, event.state in PERMITTING
        if self._running or self._withheld:
            self._cause = None
        elif not ran and cause.partition(":")[0] in _WAITS.split():
            return
        else:
            if self._cause is None and event.at >= self._since:
                self.stops[cause].by_hour[event.at.hour] += 1
                self.days[event.at.date()].stops += 1
            self._cause = cause

    def _end_state(self, at: datetime, time_s: float) -> None:
        state, self._state = self._state, None
        if state is None or self._withheld:
            return
        # Nobody can set the monitor's own time, but that begins only with the first picture.
        if state.time_s or state.replay:
            at = state.at + timedelta(seconds=time_s - state.time_s)
        end = at if state.replay else min(at, self._until)  # a file's time runs ahead
        for day, seconds in _by_day(max(state.at, self._since), end):
            self.days[day].watched_s += seconds
            if self._cause:
                self.days[day].lost_s += seconds
                self.stops[self._cause].lost_s += seconds
                if state.state == "await_reset":
                    self.stops[self._cause].waiting_s += seconds

    def _add_tally(self, event: Event) -> None:
        try:
            tally = Tally.model_validate(event.report)
        except ValidationError:  # damaged
            return
        self._last_until(event, tally.seconds)
        day = self.days[event.at.date()]
        day.cycles += event.cycles
        day.medians_ms += filter(None, [tally.median_ms])
        day.worst_ms = max(day.worst_ms, tally.worst_ms or 0)
        self.warnings += tally.warnings
        self.mutings += tally.mutings
        for sums, grids in ((self.loadings, tally.loadings), (self.reaches, tally.reaches)):
            for camera, grid in grids.items():
                sums[camera] += grid
        self.close_calls = closest(self.close_calls + tally.close_calls)
        self.near_misses = closest(self.near_misses + tally.near_misses)


def add_up(journal: Path, since: datetime, until: datetime) -> list[Figures]:
    """Return separate figures for real cameras, simulations and replays, in that order."""
    origins: tuple[Origin, ...] = ("camera", "simulation", "replay")
    figures = {origin: Figures(origin, since, until) for origin in origins}
    kinds = ["start", "state", "reset", "camera", "notice", "tally", "end"]
    during = iter_events(journal, since=since, until=until, kinds=kinds, oldest_first=True)
    for event in chain(_in_force(journal, since), during):
        figures[origins[2 if event.replay else event.simulated]].add(event)
    for each in figures.values():
        each.end_run()
    return [each for each in figures.values() if each.events]


def _in_force(journal: Path, at: datetime) -> list[Event]:
    """Return the earlier events that show the state in which a period begins."""
    before: dict[str, Any] = {"until": at - timedelta(microseconds=1)}
    events = [
        *iter_events(journal, kinds=["start", "end"], limit=1, **before),
        *iter_events(journal, kinds=["notice"], text="permit_withheld", limit=1, **before),
        *iter_events(journal, kinds=["state"], limit=10, **before),  # back to a stop's cause
    ]
    return sorted(events, key=lambda event: event.id)


def _by_day(start: datetime, end: datetime) -> Iterator[tuple[date, float]]:
    while start < end:
        day = start.astimezone().date()
        midnight = datetime.combine(day + timedelta(days=1), datetime.min.time()).astimezone()
        yield day, (min(midnight, end) - start).total_seconds()
        start = midnight
