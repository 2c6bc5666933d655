"""Turns the monitor's statuses into the journal's events. Routine cycles are only counted."""

import math
from collections.abc import Iterator, Mapping
from datetime import datetime, timezone
from typing import Any

from handtracker.history.journal.events import NEW_CONFIG, Event, Kind
from handtracker.history.tally_builder import TallyBuilder
from handtracker.safety.causes import PERMITTING
from handtracker.station.loading import Station
from handtracker.station.status import Status, View

LONGEST_LOADING_S = 60.0  # after this, something was left in the zone, or is a false detection
STORE_TALLY_S = 60.0  # a power cut loses at most this much of the count
_NOTHING_TO_SEE = ("starting", "outputs_starting", "test_overdue", "test_failed", "clearing")
_COPIED_FROM_STATUS = (
    *("state", "causes", "frame", "time_s", "nearest_mm"),
    *("mode", "simulated", "replay", "config_checksum"),
)


class EventBuilder:
    """Makes the events of one run of the monitor. It does no I/O and reads no clock."""

    def __init__(self, station: Station) -> None:
        self._station, self._by_cycle = station, station.config.safety.reset == "cycle"
        self._tallies = TallyBuilder(station)
        self._last: Status | None = None
        self._was_routine = False
        self._loading_until_s = -math.inf
        self._causes_told: set[str] = set()
        self._stored_s = 0.0

    def events(self, status: Status, views: Mapping[str, View], was_reset: bool) -> Iterator[Event]:
        """Yield the events that this status brings. It must be given every status, in order."""
        last, self._last = self._last, status
        if last is None:
            self._tallies.begin(status)
            self._stored_s = status.unix_time_s
            detail = f"Recipe {status.recipe}" if status.recipe else ""
            yield self.event("start", status, detail=detail)
            yield self._config(status)
        if was_reset:
            yield self.event("reset", status)
        routine = self._is_routine(status, last)
        if last is None or last.state != status.state or self._was_routine:
            self._causes_told.clear()
        # Record each cause only once within a state, or a hand at a zone's edge would flood the
        # journal.
        causes = {status.state, *status.causes} - {"clearing"}
        if not (routine and self._was_routine) and not causes <= self._causes_told:
            self._causes_told |= causes
            yield self.event("state", status, detail=status.detail)
        self._was_routine = routine
        for notice in status.notices:
            if last is None or notice not in last.notices:
                yield self.event("notice", status, causes=(notice,), detail=notice.describe())
        if not is_withheld(status):
            yield from self._count(status, views, routine)

    def last_events(self, status: Status) -> Iterator[Event]:
        if self._last:
            if not is_withheld(self._last):
                self._tallies.end_reach()
                yield self._tally(closed=True)
            yield self.event("end", status, detail=status.detail)

    def event(self, kind: Kind, status: Status, **more: Any) -> Event:
        values = {name: getattr(status, name) for name in _COPIED_FROM_STATUS} | more
        station = self._station
        camera = values.pop("camera", "")
        if not camera and values["causes"]:
            camera = station.camera_of(values["causes"][0])
        sources = [station.cameras[camera].settings.source] if camera else station.sources
        values.setdefault("at", datetime.fromtimestamp(status.unix_time_s, timezone.utc))
        return Event(kind=kind, camera=camera, source=", ".join(sources), **values)

    def _is_routine(self, status: Status, last: Status | None) -> bool:
        """Say whether this status is routine, and so is counted without an event of its own.

        With reset = "cycle", running is routine. So is loading, unless it follows trouble or
        lasts too long.
        """
        if not self._by_cycle or is_withheld(status):
            return False
        if status.state in PERMITTING:
            return True
        if last and last.state in PERMITTING:
            self._loading_until_s = status.time_s + LONGEST_LOADING_S
        return self._was_routine and status.loading and status.time_s <= self._loading_until_s

    def _count(self, status: Status, views: Mapping[str, View], routine: bool) -> Iterator[Event]:
        self._tallies.add(status, views, routine)
        if over := self._tallies.is_over(status):
            yield self._tally(closed=True)
            self._tallies.begin(status)
        if over or status.unix_time_s - self._stored_s >= STORE_TALLY_S:
            self._stored_s = status.unix_time_s
            yield self._tally(closed=False)

    def _tally(self, closed: bool) -> Event:
        tallies, first = self._tallies, self._tallies.first
        report = tallies.so_far().model_dump(exclude_defaults=True) | {"closed": closed}
        blank = {"state": "clear", "causes": (), "frame": None, "nearest_mm": None}
        detail = f"Routine cycles: {tallies.cycles}"
        return self.event(
            "tally", first, **blank, cycles=tallies.cycles, detail=detail, report=report
        )

    def _config(self, status: Status) -> Event:
        """Make an event of the settings, which the journal keeps only if they have changed."""
        station = self._station
        report = station.config.model_dump(
            mode="json", exclude={"window": True, "mqtt": {"password"}}, exclude_defaults=True
        )
        report |= {"recipe": status.recipe, "scene": station.checksums[1]}
        return self.event("config", status, causes=(), detail=NEW_CONFIG, report=report)


def is_withheld(status: Status) -> bool:
    """Say whether this is set-up or the daily test, when no machine runs."""
    return "permit_withheld" in status.notices


def deserves_clip(event: Event, status: Status) -> bool:
    """Say whether the event is a stop or a fault that would be visible in a clip."""
    stopped = event.kind in ("state", "camera") and event.state in ("stop", "fault")
    return stopped and not is_withheld(status) and not event.causes[0].startswith(_NOTHING_TO_SEE)


def is_published(event: Event) -> bool:
    """Say whether the event goes to the plant and the log. Settings and open tallies do not."""
    if event.kind == "tally":
        return bool(event.cycles and event.report and event.report["closed"])
    return event.kind != "config"
