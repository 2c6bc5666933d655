"""Follows the validity of the daily test while the monitor runs."""

import time

from handtracker.cameras.sources.names import is_file
from handtracker.history.daily_results import read_rule
from handtracker.safety.daily_test import DailyTestRule, Validity
from handtracker.station.loading import Station


class DailyTestTimer:
    """Says whether the daily test is still valid.

    It reads the past tests only once. A test needs the camera, so the monitor restarts after each.
    """

    def __init__(self, station: Station, withheld: bool = False) -> None:
        exempt = withheld or any(map(is_file, station.sources))  # no machine runs in these cases
        self._rule = DailyTestRule() if exempt else read_rule(station)
        self._started_s, self._started_unix_s = time.monotonic(), time.time()
        self._running_s = 0.0

    def validity(self) -> Validity:
        # Use the later of two clocks: the wall clock can be set back, and the monotonic one stands
        # still while the computer sleeps.
        self._running_s = max(
            self._running_s, time.monotonic() - self._started_s, time.time() - self._started_unix_s
        )
        return self._rule.after(self._running_s)
