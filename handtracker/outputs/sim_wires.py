"""The wires between a monitor and a simulated machine, which run in different processes."""

import mmap
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

SIGNALS = ("permit", "at_rest", "reset", "set:closing", "set:opening")


@contextmanager
def new_wires() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="handtracker-", ignore_cleanup_errors=True) as folder:
        path = Path(folder, "wires")
        path.write_bytes(bytes(len(SIGNALS)))
        yield path


class SimWires:
    """A byte for each of `SIGNALS`, in a file that both ends map. Any other signal is off."""

    def __init__(self, path: Path) -> None:
        with path.open("r+b") as file:
            self._levels = mmap.mmap(file.fileno(), 0)

    def __getitem__(self, signal: str) -> bool:
        return signal in SIGNALS and bool(self._levels[SIGNALS.index(signal)])

    def __setitem__(self, signal: str, on: bool) -> None:
        self._levels[SIGNALS.index(signal)] = on
