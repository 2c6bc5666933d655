"""Memory that a process shares with its children, and the slots in which frames cross it.

The memory has no name in the file system, so it goes with the last process that maps it, and no
write to it waits for a disk.

A slot has one owner at a time: the child until it announces the slot on the pipe, then the parent
until it hands it back. The pipe orders the two sides' accesses on any processor, so no frame is
torn, and there is no lock that a killed process could hold.
"""

import itertools
import mmap
import os
import sys
import tempfile
import uuid
from collections.abc import Sequence

Handle = int | str  # a descriptor to inherit or, on Windows, the name of a mapping

SLOTS = 8
SLOT_BYTES = 16 << 20  # only the pages that frames touch take up memory
TOTAL_BYTES = SLOTS * SLOT_BYTES


def new_handle(size: int) -> Handle:
    """Create shared memory. On Windows it lasts only while mapped, so map it before a child."""
    if sys.platform == "win32":
        return f"handtracker-{uuid.uuid4().hex}"
    if hasattr(os, "memfd_create"):
        descriptor = os.memfd_create("handtracker")
    else:
        with tempfile.TemporaryFile() as file:
            descriptor = os.dup(file.fileno())
    os.ftruncate(descriptor, size)
    return descriptor


def map_memory(handle: Handle, size: int) -> mmap.mmap:
    if sys.platform == "win32":
        return mmap.mmap(-1, size, tagname=str(handle))
    return mmap.mmap(int(handle), size)


def close_handle(handle: Handle | None) -> None:
    """Close the handle. Existing mappings stay, but no further child can be given it."""
    if isinstance(handle, int):
        os.close(handle)


class Slots:
    """One side's access to the slots. It is not thread-safe, so its channel locks it."""

    def __init__(self, handle: Handle, *, writer: bool) -> None:
        self._memory = map_memory(handle, TOTAL_BYTES)
        self._free = list(range(SLOTS)) if writer else []

    def write(self, arrays: Sequence[memoryview]) -> int | None:
        """Copy the arrays into a slot, and return its number.

        Return None if they do not fit, or if no slot is free.
        """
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
