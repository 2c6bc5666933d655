"""Keeps a live frame's network runs within its time, on whatever runs them."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

FRAME_S = 0.12
SIDE_BY_SIDE = 2
MEMORY = 0.8


class Budget:
    """Limits the network runs of a live frame. A file has no limit, so its results repeat."""

    def __init__(self, live: bool) -> None:
        self.live = live
        self._began_s = self._round_s = 0.0

    def begin_frame(self) -> None:
        self._began_s = time.monotonic()

    def affords(self, runs: int) -> bool:
        spent_s = time.monotonic() - self._began_s
        return not self.live or spent_s + _rounds(runs) * self._round_s <= FRAME_S

    @contextmanager
    def timing(self, runs: int) -> Iterator[None]:
        began_s = time.monotonic()
        yield
        round_s = (time.monotonic() - began_s) / _rounds(runs)
        self._round_s = MEMORY * (self._round_s or round_s) + (1 - MEMORY) * round_s


def _rounds(runs: int) -> int:
    return -(-runs // SIDE_BY_SIDE)
