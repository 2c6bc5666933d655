"""Whether the journal holds a daily test that lets this station run, and for how long."""

import logging
import math
import time
from pathlib import Path

from handtracker.cameras.sources.names import is_file
from handtracker.errors import InputError
from handtracker.history.daily_results import read_results, unsaved_failure
from handtracker.history.journal import KINDS, Event, iter_events, journal_path
from handtracker.safety.decision import Standing
from handtracker.station.loading import Station

log = logging.getLogger(__name__)

NOTICE_S = 3600.0  # before a test expires; and as long after, for the machine to come to rest
CLOCK_SLACK_S = 300.0  # by which a clock is corrected, rather than set


class Demand:
    """Reads the journal once: a test needs the camera, so the monitor starts anew after one."""

    def __init__(self, station: Station, withheld: bool = False) -> None:
        every_h = station.config.safety.test_every_h
        self._every_s = every_h * 3600 if every_h else math.inf
        self._notice_s = min(NOTICE_S, self._every_s / 4)
        self._began_s, self._age_s = time.monotonic(), 0.0
        self._tested_unix_s = time.time()
        self._fixed: Standing | None = "valid"
        if not (withheld or any(map(is_file, station.sources))):
            try:
                self._fixed = self._look_back(station)
            except (InputError, OSError) as error:
                log.warning("%s", error)
                self._fixed = "overdue" if every_h else "valid"
        self._first_age_s = time.time() - self._tested_unix_s

    def standing(self) -> Standing:
        if self._fixed:
            return self._fixed
        # One clock can be set back, and the other stands still while the computer sleeps.
        steady_s = self._first_age_s + time.monotonic() - self._began_s
        self._age_s = max(self._age_s, steady_s, time.time() - self._tested_unix_s)
        left_s = self._every_s - self._age_s
        if left_s > 0:
            return "valid" if left_s > self._notice_s else "ending"
        return "expired" if -left_s < self._notice_s else "overdue"

    def _look_back(self, station: Station) -> Standing | None:
        """None if it depends on the time."""
        journal = journal_path(station.config_path, station.config)
        real = station.real
        if real and unsaved_failure(journal).exists():
            return "failed"
        tests = [test for test in read_results(journal) if test[1].simulated is not real]
        own = [(event, result) for event, result in tests if result.checksums == station.checksums]
        if self._every_s == math.inf:  # even so, a real camera that missed the rod guards nothing
            verdicts = [result.outcome for _, result in own if result.outcome != "unfinished"]
            return "failed" if real and verdicts[:1] == ["missed"] else "valid"
        if any(result.outcome != "passed" for _, result in tests[:1] + own[:1]):
            return "failed"
        if not own:
            return "overdue"
        test = own[0][0]
        self._tested_unix_s = test.at.timestamp()
        if time.time() - self._tested_unix_s >= self._every_s or _clock_went_back(journal, test):
            return "overdue"
        return None


def _clock_went_back(journal: Path, test: Event) -> bool:
    """At any time since the test, whose age is then unknown."""
    later_s = time.time()
    for event in iter_events(journal, kinds=KINDS):
        if event.at.timestamp() > later_s + CLOCK_SLACK_S:
            return True
        if event.id == test.id:
            break
        later_s = min(later_s, event.at.timestamp())
    return False
