"""Groups the journal's events into incidents, one for each time that the machine was stopped.

Nothing about them is stored, so journals of every version have them.
"""

import bisect
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from handtracker.history.journal.events import Event
from handtracker.history.journal.store import iter_events
from handtracker.safety.causes import PERMITTING, Cause, Reason

STOPPED_STATES = ("stop", "fault")
INCIDENT_COLUMNS = (
    *("id", "at", "state", "causes", "duration_s", "downtime_s", "ongoing", "camera"),
    *("simulated", "replay", "config_checksum", "has_snapshot", "clip", "note"),
)
# The permit is off for these too, but nothing is wrong.
_WAITS = (Reason.STARTING, Reason.OUTPUTS_STARTING, Reason.CLEARING, Reason.SETTLING)
_SKIP_EVENTS = 500  # between two matches this far apart, it is quicker to skip than to read


@dataclass(frozen=True)
class Incident:
    """All that happened from a stop or fault until the zones were known to be clear again."""

    events: tuple[Event, ...]
    """Its changes of state and the cameras' reports, the oldest first."""
    duration_s: float | None
    """How long it lasted. None while it goes on, or if the monitor was killed meanwhile."""
    downtime_s: float | None
    """The time until the permit came back, reset included. None if it has not come back."""
    ongoing: bool
    """Whether it is still going on, as far as the journal shows."""

    @property
    def first(self) -> Event:
        """The event that began it, whose id, time, state and note are the incident's."""
        return self.events[0]

    @property
    def causes(self) -> tuple[str, ...]:
        """All causes that stopped the machine, in the order in which they came."""
        return tuple(dict.fromkeys(cause for event in self.events for cause in _troubles(event)))

    @property
    def pictured(self) -> Event | None:
        """Its first event that still has a snapshot."""
        return next((event for event in self.events if event.has_snapshot), None)

    @property
    def filmed(self) -> tuple[Event, ...]:
        """The first event of each of its clips. Only a long incident has several clips."""
        by_clip: dict[str, Event] = {}
        for event in self.events:
            if event.clip:
                by_clip.setdefault(event.clip, event)
        return tuple(by_clip.values())

    def to_json(self) -> dict[str, Any]:
        values = self.first.to_json() | {
            "causes": list(self.causes),
            "duration_s": self.duration_s,
            "downtime_s": self.downtime_s,
            "ongoing": self.ongoing,
            "has_snapshot": self.pictured is not None,
            "clip": self.filmed[0].clip if self.filmed else "",
        }
        return {column: values[column] for column in INCIDENT_COLUMNS}


def iter_incidents(
    path: Path | str, *, states: Collection[str] = (), **filters: Any
) -> Iterator[Incident]:
    """Yield each whole incident in which an event passes the filters, the newest first.

    The filters are those of `iter_events`, except `kinds`, `limit` and `oldest_first`. Set-up and
    the daily test have no incidents, as no machine runs then.

        for incident in iter_incidents("press.journal.sqlite", states=["stop"]):
            print(incident.first.at, incident.duration_s, incident.causes)
    """
    wanted = [state for state in STOPPED_STATES if state in states or not states]
    if not wanted:
        return
    runs = _Runs(path)
    older: Iterator[Incident] = iter(())
    incident: Incident | None = None
    given: Incident | None = None
    for match in iter_events(path, kinds=["state", "camera"], states=wanted, **filters):
        if runs.is_withheld(match.id):
            continue
        if incident is None or incident.first.id - match.id > _SKIP_EVENTS:
            older = _incidents_back_from(path, match.id)
            incident = next(older, None)
        while incident and incident.first.id > match.id:
            incident = next(older, None)
        if incident is None:
            return
        if incident is not given and match.id <= incident.events[-1].id:
            yield (given := incident)


def format_duration(seconds: float | None) -> str:
    """Write a duration as "2.4 s", or from a minute on as "0:12:05"."""
    if seconds is None:
        return ""
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, rest_s = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest_s:02}"


class _Runs:
    """Knows in which runs of the monitor the permit was withheld, for set-up or a test."""

    def __init__(self, path: Path | str) -> None:
        self._starts = [event.id for event in iter_events(path, kinds=["start"], oldest_first=True)]
        notices = iter_events(path, kinds=["notice"], text=Reason.PERMIT_WITHHELD.value)
        self._withheld = {bisect.bisect(self._starts, notice.id) for notice in notices}

    def is_withheld(self, event_id: int) -> bool:
        return bisect.bisect(self._starts, event_id) in self._withheld


def _incidents_back_from(path: Path | str, event_id: int) -> Iterator[Incident]:
    """Yield the incidents, the newest first, starting at the first restart after this event."""
    kinds = ["start", "end", "state", "camera"]
    later = iter_events(path, kinds=kinds, first_id=event_id, oldest_first=True)
    last_id = next((event.id for event in later if _ends_downtime(event)), None)
    stopped: list[Event] = []
    ended: Event | None = None
    resumed: Event | None = None
    for event in iter_events(path, kinds=kinds, last_id=last_id):
        if event.kind == "camera" or _is_stopped(event):
            stopped.append(event)
            continue
        if incident := _incident(stopped[::-1], ended, resumed):
            yield incident
        stopped, ended = [], event
        if _ends_downtime(event):
            resumed = event
    if incident := _incident(stopped[::-1], ended, resumed):
        yield incident


def _incident(events: list[Event], ended: Event | None, resumed: Event | None) -> Incident | None:
    """Make an incident of consecutive events with the permit off.

    Return None if the monitor was only waiting, and nothing stopped the machine.
    """
    first = next((event for event in events if _troubles(event)), None)
    if first is None:
        return None
    duration_s = downtime_s = None
    if ended and ended.kind != "start":
        duration_s = _elapsed_s(first, ended)
    if resumed and resumed.kind == "state":
        downtime_s = _elapsed_s(first, resumed)
    own = tuple(event for event in events if event.id >= first.id)
    return Incident(own, duration_s, downtime_s, ongoing=ended is None)


def _elapsed_s(earlier: Event, later: Event) -> float:
    """Return the time between two events, by the monitor's own clock if that had started."""
    if earlier.time_s > 0 or earlier.replay:
        return round(later.time_s - earlier.time_s, 2)
    return round(max((later.at - earlier.at).total_seconds(), 0), 2)


def _is_stopped(event: Event) -> bool:
    """Say whether an event continues an incident. The wait for clear zones is part of one."""
    is_checking = Reason.SETTLING in event.causes
    return event.kind == "state" and (event.state in STOPPED_STATES or is_checking)


def _ends_downtime(event: Event) -> bool:
    return event.kind in ("start", "end") or (event.kind == "state" and event.state in PERMITTING)


def _troubles(event: Event) -> list[str]:
    """Return the causes for which a change of state stopped the machine."""
    if event.kind != "state" or event.state not in STOPPED_STATES:
        return []
    return [cause for cause in event.causes if _is_trouble(Cause.parse(cause))]


def _is_trouble(cause: Cause | None) -> bool:
    if cause is None:  # written by a later version
        return True
    return cause.reason.effect in STOPPED_STATES and cause.reason not in _WAITS
