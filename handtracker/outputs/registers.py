"""The registers that a PLC reads. The output process writes them for the Modbus server.

They are in shared memory, together with their deadline. So a change shows there before it is on a
wire, a reader never delays the writer, and they read zero even if every other process hangs.
"""

import struct
import time
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

from handtracker.processes.memory import Handle, map_memory

STATES = ("fault", "stop", "await_reset", "muted", "warning", "clear")
COUNT = 7
FAR_MM = 0xFFFF
_BODY = struct.Struct(f"<d{COUNT}H")  # when they go stale, and the registers
BYTES = _BODY.size + 4  # with a checksum, as a lock could be held by a process that is killed
TRIES = 20


@dataclass(frozen=True)
class PlcStatus:
    """What the monitor has decided and measured."""

    frames: int = 0
    permit: bool = False
    state: str = "fault"
    nearest_mm: float = 0.0
    """0 if inside or unknown, and infinite if nothing is near."""
    speed_percent: int = 0
    clear_zones: int = 0
    """One bit for each zone, in the config's order."""

    def registers(self, wired: bool) -> tuple[int, ...]:
        """Return the register values. The permit reads 1 only if it is also on at every wire."""
        permit, state = self.permit and wired, STATES.index(self.state)
        if not permit and state >= STATES.index("muted"):
            state = STATES.index("stop")
        known = self.state != "fault" and self.nearest_mm > 0
        nearest_mm = int(min(self.nearest_mm, FAR_MM)) if known else 0
        high, low = divmod(self.clear_zones, 1 << 16)
        speed_percent = self.speed_percent if permit else 0
        return self.frames % (1 << 16), int(permit), state, nearest_mm, speed_percent, low, high


class Registers:
    """Access to the shared registers from one process. Only one process may write at a time."""

    def __init__(self, handle: Handle) -> None:
        self._memory = map_memory(handle, BYTES)

    def post(self, values: Sequence[int], until_s: float) -> None:
        self._memory[:] = _sealed(_BODY.pack(until_s, *values))

    def withdraw(self) -> None:
        self.post(_BODY.unpack_from(self._memory[:])[1:], 0.0)

    def read(self) -> list[int]:
        """Return the registers. After their deadline, all but the frame counter are zero."""
        for _ in range(TRIES):
            data = self._memory[:]
            until_s, *values = _BODY.unpack_from(data)
            if data == _sealed(data[: _BODY.size]):
                if time.monotonic() < until_s:
                    return values
                break
            time.sleep(0.001)  # caught in the middle of a post
        return [values[0]] + [0] * (COUNT - 1)

    def close(self) -> None:
        self._memory.close()


def _sealed(body: bytes) -> bytes:
    return body + zlib.crc32(body).to_bytes(4, "little")
