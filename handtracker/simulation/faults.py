"""Decides when each fault that `--sim-fault` injects into the simulated OAK strikes.

A run needs no memory of earlier runs: after a restart, the faults that were due before then do not
strike again.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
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
MAX_FILE_BYTES = 2**20


class Fault(NamedTuple):
    kind: str
    time_s: float | None
    """When it strikes. None means after every start."""


class Faults:
    """The faults of a run, each given as KIND@SECONDS, KIND@always or @FILE.

    SECONDS counts from the very first frame. A file may grow while the camera runs in real time.
    Its lines are KIND@T, with T on the clock of `time.monotonic()`.
    """

    def __init__(self, texts: Sequence[str]) -> None:
        given = [_parse(text) for text in texts if not text.startswith("@")]
        self.always = {fault.kind for fault in given if fault.time_s is None}
        self._once = [(fault, fault.time_s) for fault in given if fault.time_s is not None]
        self._files = [Path(text[1:]) for text in texts if text.startswith("@")]
        self._in_files(0)  # a bad file is refused at once
        self._zero_s: float | None = None
        self._start_s = 0.0
        self._spent: set[Fault] = set()

    def is_unplugged(self, zero_s: float, now_s: float) -> bool:
        """Say whether the camera is unplugged now. `zero_s` is the time of the first frame."""
        times_s = [at_s for fault, at_s in self._timed(zero_s) if fault.kind == "unplug"]
        return any(0 <= now_s - zero_s - at_s < UNPLUGGED_S for at_s in times_s)

    def start(self, start_s: float, restarted: bool, zero_s: float | None = None) -> None:
        """Begin a run whose first frame comes `start_s` after the very first."""
        self._start_s, self._zero_s = start_s, zero_s
        past = self._timed(zero_s) if restarted else self._in_files(zero_s)
        self._spent = {fault for fault, at_s in past if at_s <= start_s + ROUNDING_S}

    def due(self, time_s: float) -> list[str]:
        """Return the kinds of fault that strike in the frame at this time."""
        always = [(Fault(kind, None), self._start_s + ALWAYS_AFTER_S) for kind in self.always]
        faults = self._timed(self._zero_s) + sorted(always)
        due = [f for f, at_s in faults if at_s <= time_s + ROUNDING_S and f not in self._spent]
        self._spent.update(due)
        return [fault.kind for fault in due]

    def _timed(self, zero_s: float | None) -> list[tuple[Fault, float]]:
        return self._once + self._in_files(zero_s)

    def _in_files(self, zero_s: float | None) -> list[tuple[Fault, float]]:
        if zero_s is None:  # in lock step
            return []
        faults = [fault for path in self._files for fault in _read(path)]
        return [(fault, fault.time_s - zero_s) for fault in faults if fault.time_s is not None]


def _read(path: Path) -> list[Fault]:
    if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is no list of faults: give a text file of at most 1 MB.")
    *lines, _unfinished = path.read_text(encoding="utf-8-sig", errors="replace").split("\n")
    return [_parse(line) for line in lines if line.strip()]


@lru_cache(maxsize=1024)
def _parse(text: str) -> Fault:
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
