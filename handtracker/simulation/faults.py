"""The faults that `--sim-fault` injects into the simulated OAK, and when each one strikes."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from handtracker.errors import InputError

KINDS = (
    "resource_locker",
    "link_lost",
    "hang",
    "segfault",
    "frozen_frame",
    "skipped_crop",
    "garbage_output",
    "unplug",
)
ALWAYS_AFTER_S = 0.5
UNPLUGGED_S = 3.0
ROUNDING_S = 1e-6


class Fault(NamedTuple):
    kind: str
    time_s: float | None
    """From the very first frame; None is after every start."""


def parse_fault(text: str) -> Fault:
    kind, _, when = text.strip().lower().partition("@")
    if kind not in KINDS:
        raise InputError(f"There is no fault {kind!r}: choose one of {', '.join(KINDS)}.")
    if when == "always":
        return Fault(kind, None)
    try:
        time_s = float(when)
    except ValueError:
        time_s = math.nan
    if not 0 <= time_s < math.inf:
        raise InputError(f"The fault {text!r} has no time: write {kind}@2.5 or {kind}@always.")
    return Fault(kind, time_s)


def is_unplugged(faults: Iterable[Fault], time_s: float) -> bool:
    times_s = [fault.time_s for fault in faults if fault.kind == "unplug"]
    return any(at_s is not None and 0 <= time_s - at_s < UNPLUGGED_S for at_s in times_s)


class Schedule:
    """The faults still to come in one run of the camera, which begins at `start_s`.

    It needs no memory of earlier runs: after a restart, whatever was due by then is spent.
    """

    def __init__(self, faults: Iterable[Fault], start_s: float, restarted: bool) -> None:
        self._coming = [
            (start_s + ALWAYS_AFTER_S if fault.time_s is None else fault.time_s, fault)
            for fault in faults
            if fault.time_s is None or not restarted or fault.time_s > start_s + ROUNDING_S
        ]
        self._coming.sort(key=lambda entry: entry[0])

    def due(self, time_s: float) -> list[Fault]:
        due = []
        while self._coming and self._coming[0][0] <= time_s + ROUNDING_S:
            due.append(self._coming.pop(0)[1])
        return due
