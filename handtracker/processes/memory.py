"""Memory that a process shares with its children.

It has no name in the file system, so it goes with the last process that maps it, and no write to
it waits for a disk.
"""

import mmap
import os
import sys
import tempfile
import uuid

Handle = int | str  # a descriptor to inherit or, on Windows, the name of a mapping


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
