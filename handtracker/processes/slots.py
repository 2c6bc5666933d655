"""Shared memory for a child's frames.

A slot has one owner at a time: the child until it announces the slot on the pipe, then the
parent until it hands it back. The pipe orders the two sides' accesses on any processor, so no
frame is torn, and there is no lock that a killed process could hold.
"""

import itertools
from collections.abc import Sequence

from handtracker.processes.memory import Handle, map_memory

SLOTS = 8
SLOT_BYTES = 16 << 20  # only the pages that frames touch take up memory
TOTAL_BYTES = SLOTS * SLOT_BYTES


class Slots:
    """One side's access to the slots. It is not thread-safe, so its channel locks it."""

    def __init__(self, handle: Handle, *, writer: bool) -> None:
        self._memory = map_memory(handle, TOTAL_BYTES)
        self._free = list(range(SLOTS)) if writer else []

    def write(self, arrays: Sequence[memoryview]) -> int | None:
        """Fill a slot and return its number. None if they do not fit, or no slot is free."""
        if not self._free or not 0 < sum(map(len, arrays)) <= SLOT_BYTES:
            return None
        slot = self._free.pop()  # the one used last, so that few pages are ever touched
        self._memory.seek(slot * SLOT_BYTES)
        for array in arrays:
            self._memory.write(array)
        return slot

    def read(self, slot: int, sizes: Sequence[int]) -> list[bytearray]:
        edges = itertools.accumulate(sizes, initial=slot * SLOT_BYTES)
        with memoryview(self._memory) as memory:
            return [bytearray(memory[start:end]) for start, end in itertools.pairwise(edges)]

    def free(self, slot: int) -> None:
        self._free.append(slot)

    def close(self) -> None:
        self._free.clear()
        self._memory.close()
