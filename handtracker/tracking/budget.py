"""Limits the network runs of one frame, so that no frame takes much longer than the others."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

SIDE_BY_SIDE = 2  # this many runs make one round
SPARE_ROUNDS = 3  # besides those that follow the known hands
LIVE_FRAME_S = 0.12
ROUND_TIME_MEMORY = 0.8  # the weight of earlier rounds in the average time of a round


class Budget:
    """Says whether a frame has room for further network runs.

    The limit is a count of rounds, so that a file always gives the same result. A live frame is
    limited by the clock as well, because the networks may run on a slow chip.
    """

    def __init__(self, live: bool) -> None:
        self.live = live
        self._began_s = self._round_s = 0.0
        self._rounds_left = math.inf

    def begin_frame(self, known_hands: int, thorough: bool) -> None:
        """Start a frame. In a `thorough` one, only the clock sets a limit."""
        self._began_s = time.monotonic()
        self._rounds_left = math.inf if thorough else max(_rounds(known_hands), 1) + SPARE_ROUNDS

    def affords(self, runs: int) -> bool:
        """Say whether this many more runs fit into the frame."""
        spent_s = time.monotonic() - self._began_s
        in_time = not self.live or spent_s + _rounds(runs) * self._round_s <= LIVE_FRAME_S
        return in_time and _rounds(runs) <= self._rounds_left

    @contextmanager
    def spending(self, runs: int) -> Iterator[None]:
        """Count the runs that are made inside this block, and learn how long a round takes."""
        self._rounds_left -= _rounds(runs)
        began_s = time.monotonic()
        yield
        round_s = (time.monotonic() - began_s) / _rounds(runs)
        earlier_s = self._round_s or round_s
        self._round_s = ROUND_TIME_MEMORY * earlier_s + (1 - ROUND_TIME_MEMORY) * round_s


def _rounds(runs: int) -> int:
    return math.ceil(runs / SIDE_BY_SIDE)
