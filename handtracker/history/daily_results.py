"""What a daily test found, as the journal keeps it."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from handtracker.history.journal import Event, iter_events, journal_path, store
from handtracker.safety.causes import Cause, Reason
from handtracker.station.loading import Station
from handtracker.wording import Wording, to_json

Outcome = Literal["passed", "missed", "unfinished"]
SEEN, UNSEEN, OUTSIDE = "#", ".", " "


class Result(BaseModel):
    outcome: Outcome
    by: str
    rod_mm: float
    zone: str
    """The last that was swept, and so the one that failed."""
    maps: dict[str, list[str]]
    """For each stop zone, rows of SEEN, UNSEEN and OUTSIDE."""
    checksums: tuple[str, str | None]
    """Of the config and the scenes."""
    simulated: bool

    @property
    def words(self) -> Wording:
        if self.outcome == "passed":
            return Wording("Daily test passed, by {by}", by=self.by)
        if self.outcome == "missed":
            return Wording(
                'Daily test failed, by {by}: "{zone}" read clear during the sweep',
                by=self.by,
                zone=self.zone,
            )
        return Wording(
            'Daily test not finished, by {by}: "{zone}" was not covered', by=self.by, zone=self.zone
        )


def save_result(station: Station, result: Result) -> None:
    """Raises InputError if the journal cannot take it: then a pass does not count."""
    passed = result.outcome == "passed"
    event = Event(
        at=datetime.now().astimezone(),
        kind="test",
        state="clear" if passed else "fault",
        causes=() if passed else ("test_failed",),
        detail=result.words,
        source=", ".join(station.sources),
        camera="" if passed else station.camera_of(Cause(Reason.INTRUSION, result.zone or "")),
        simulated=result.simulated,
        config_checksum=result.checksums[0],
        report=result.model_dump() | {"wording": to_json(result.words)},
    )
    path = journal_path(station.config_path, station.config)
    stops = result.outcome == "missed" or (not passed and station.config.safety.test_every_h)
    if stops and not result.simulated:
        with suppress(OSError):
            unsaved_failure(path).touch()
    store.append(path, [(event, None)], station.config.journal.max_mb * 1e6)
    if (stops or passed) and not result.simulated:
        unsaved_failure(path).unlink(missing_ok=True)


def unsaved_failure(journal: Path) -> Path:
    """An empty file, which even a full disk takes. Without it, an earlier pass would count."""
    return journal.with_suffix(".test-failed")


def read_results(journal: Path, **filters: Any) -> Iterator[tuple[Event, Result]]:
    """The newest first."""
    for event in iter_events(journal, kinds=["test"], **filters):
        with suppress(ValidationError):  # damaged
            yield event, Result.model_validate(event.report)
