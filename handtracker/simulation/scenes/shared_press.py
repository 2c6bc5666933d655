"""One simulated press that several cameras see. It runs apart from them, so it outlives each."""

import mmap
import pickle
import struct
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from handtracker.outputs.sim_wires import SimWires
from handtracker.processes import Channel, Child
from handtracker.simulation.scenes.bench import Prism, Stage
from handtracker.simulation.scenes.bodies import Body
from handtracker.simulation.scenes.press import Press
from handtracker.simulation.scenes.scripts import Script

Things = Sequence[Body | Prism]

PLACES_MM = {"left": 120.0, "right": -120.0}
"""The y at which a camera can hang, to the operator's left or right."""
STEP_S = 0.01
_BOARD_BYTES = 1 << 18
_HEADER = struct.Struct("<II")  # length and checksum, by which a torn read shows


@contextmanager
def run_press(wires: Path) -> Iterator[None]:
    """Run one press in its own process, for every `sim:press` on these wires to show."""
    _board_path(wires).write_bytes(bytes(_BOARD_BYTES))
    SharedPress(wires).post(Press().things())
    with Child(f"{__name__}:serve", wires):
        yield


def is_shared(wires: Path) -> bool:
    return _board_path(wires).exists()


def serve(parent: Channel, wires: Path) -> None:
    press, board = Press(wires=SimWires(wires)), SharedPress(wires)
    while True:
        board.post(press(time.monotonic()))
        parent.receive(STEP_S)


class SharedPress:
    """A script that shows what the press is doing now, whatever the camera's own clock says."""

    def __init__(self, wires: Path) -> None:
        with _board_path(wires).open("r+b") as file:
            self._board = mmap.mmap(file.fileno(), 0)

    def post(self, things: Things) -> None:
        data = pickle.dumps(things)
        self._board[: _HEADER.size + len(data)] = _HEADER.pack(len(data), zlib.crc32(data)) + data

    def __call__(self, time_s: float) -> Things:
        while True:
            length, checksum = _HEADER.unpack_from(self._board)
            data = self._board[_HEADER.size : _HEADER.size + length]
            if zlib.crc32(data) == checksum:
                things: Things = pickle.loads(data)
                return things
            time.sleep(0.001)


def seen_from(x_mm: float, script: Script, stage: Stage, y_mm: float = 0) -> tuple[Script, Stage]:
    """Return the same scene for a camera that hangs this far to the right, and this far down."""
    if not (x_mm or y_mm):
        return script, stage
    by = -x_mm, -y_mm, 0
    moved = stage._replace(solids=tuple(_moved(solid, by) for solid in stage.solids))
    return lambda time_s: [_moved(thing, by) for thing in script(time_s)], moved


def _moved(thing: Any, by: tuple[float, float, float]) -> Any:
    if isinstance(thing, Prism):
        return thing._replace(outline_mm=thing.outline_mm + by[:2])
    capsules = tuple(
        c._replace(start_mm=c.start_mm + by, end_mm=c.end_mm + by) for c in thing.capsules
    )
    return Body(capsules, None if thing.joints_mm is None else thing.joints_mm + by)


def _board_path(wires: Path) -> Path:
    return wires.with_name("press")
