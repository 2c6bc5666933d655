"""Stores what a daily test found, and reads the past tests for the rule that judges them."""

import logging
import math
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from handtracker.config.recipes import recipe_name, station_path
from handtracker.errors import InputError
from handtracker.history.journal import KINDS, Event, iter_events, journal_path, store
from handtracker.safety.causes import Cause, Reason
from handtracker.safety.daily_test import DailyTestRule, Outcome, PastTest, has_failed, is_failure
from handtracker.station.loading import Station
from handtracker.wording import Wording, to_json

log = logging.getLogger(__name__)

CLOCK_SLACK_S = 300.0  # a smaller step is a correction of the clock, not a new setting
SEEN, UNSEEN, OUTSIDE = "#", ".", " "


class DailyTestResult(BaseModel):
    """What one daily test found, as the journal keeps it."""

    outcome: Outcome
    by: str
    rod_mm: float
    zone: str
    """The last zone that was swept. In a failed test, it is the one that failed."""
    maps: dict[str, list[str]]
    """For each stop zone, rows of SEEN, UNSEEN and OUTSIDE."""
    checksums: tuple[str, str | None]
    """The checksums of the config and of the scenes."""
    simulated: bool
    recipe: str | None = None
    """The recipe that was tested. Version 0.2.0 did not store it."""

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


def save_result(station: Station, result: DailyTestResult) -> None:
    """Store a test's result. Raises InputError if it cannot, and then a pass does not count."""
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
    config, real = station.config, not result.simulated
    if real and is_failure(result.outcome, config.safety.test_every_h, real):
        _mark_failure(station)
    path = journal_path(station.config_path, config)
    store.append(path, [(event, None)], config.journal.max_mb * 1e6)
    if real and passed:
        _clear_failure(station)


def read_results(journal: Path, **filters: Any) -> Iterator[tuple[Event, DailyTestResult]]:
    """Yield the tests in a journal, the newest first."""
    for event in iter_events(journal, kinds=["test"], **filters):
        with suppress(ValidationError):  # damaged
            yield event, DailyTestResult.model_validate(event.report)


def read_rule(station: Station) -> DailyTestRule:
    """Return what the past tests mean for this station.

    A journal that cannot be read counts as one with no tests.
    """
    every_h, real = station.config.safety.test_every_h, station.real
    if real and any(mark.exists() for mark in _failure_marks(station)):
        return DailyTestRule.of([PastTest("missed")], every_h, real)
    try:
        tests = _past_tests(station)
    except (InputError, OSError) as error:
        log.warning("%s", error)
        tests = []
    if real and has_failed(tests, every_h, real):
        _mark_failure(station)  # version 0.2.0 kept it in the journal alone
    return DailyTestRule.of(tests, every_h, real)


def _past_tests(station: Station) -> list[PastTest]:
    journal, recipe = (
        journal_path(station.config_path, station.config),
        recipe_name(station.config_path),
    )
    needs_age = bool(station.config.safety.test_every_h)
    tests = []
    for event, result in read_results(journal):
        if result.simulated == station.real:
            continue
        same_setup = result.checksums == station.checksums
        # Where the recipe's name was not stored, its scenes' checksum identifies it.
        same_scenes = (
            station.checksums[1] is not None and result.checksums[1] == station.checksums[1]
        )
        age_s = math.inf
        if needs_age and same_setup and result.outcome == "passed":  # the newest is enough
            age_s, needs_age = _age_s(journal, event), False
        tests.append(
            PastTest(result.outcome, result.recipe == recipe or same_scenes, same_setup, age_s)
        )
    return tests


def _age_s(journal: Path, test: Event) -> float:
    """Return a test's age. It is infinite if the clock was set back at any time since."""
    now_s = later_s = time.time()
    for event in iter_events(journal, kinds=KINDS):
        if event.at.timestamp() > later_s + CLOCK_SLACK_S:
            return math.inf
        if event.id == test.id:
            break
        later_s = min(later_s, event.at.timestamp())
    return now_s - test.at.timestamp()


def _failure_marks(station: Station) -> list[Path]:
    """List the empty files that keep a failure when the journal is deleted, damaged or full.

    The first is this recipe's own. The others are shared by all of the station's recipes.
    """
    path = station.config_path
    return [
        path.with_suffix(".test-failed"),
        station_path(path).with_suffix(".last-test-failed"),
        journal_path(path, station.config).with_suffix(".test-failed"),
    ]


def _mark_failure(station: Station) -> None:
    for mark in _failure_marks(station):
        with suppress(OSError):  # any one of them is enough, and so is the journal
            mark.touch()


def _clear_failure(station: Station) -> None:
    for mark in filter(Path.exists, _failure_marks(station)):
        try:
            mark.unlink()
        except OSError as error:
            raise InputError(
                f"The test passed, but {mark} cannot be deleted: {error.strerror}. Delete it."
            ) from None
