"""A source of frames together with the tracker that finds their hands."""

from __future__ import annotations

import math
from collections import deque
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple, Protocol

from handtracker.cameras.sources.source import Source, middle_square
from handtracker.frames import Capture, Frame, Mode
from handtracker.settings import ModeChoice

if TYPE_CHECKING:
    from handtracker.cameras.oak.hardware import Hardware
    from handtracker.cameras.oak.link import Link

CROPS_KEPT = 8


class Tracker(Protocol):
    """Finds the hands in a capture, on this computer or on the camera."""

    def track(self, capture: Capture) -> Frame | None: ...

    def close(self) -> None: ...


class Diagnostics(NamedTuple):
    """The facts that help to explain a crash."""

    log_lines: tuple[str, ...] = ()
    crash_dump: str | None = None
    """The OAK's JSON record of an earlier crash, read when it was opened."""
    crops: tuple[dict[str, float], ...] = ()
    """The crops of the most recent hands, the oldest first."""
    late_share: float = 0.0
    """The share of a simulated camera's jobs that this computer finished late."""
    errors: tuple[str, ...] = ()
    """The errors that the OAK's firmware logged without stopping."""


@dataclass(kw_only=True)
class CameraParts:
    """The parts that a `Camera` is put together from."""

    source: Source
    tracker: Tracker | None
    mode: Mode
    choice: ModeChoice | None = None
    warnings: list[str] = field(default_factory=list)
    link: Link | None = None
    hardware: Hardware | None = None


class Camera:
    """A source and its tracker. `read`, `track` and `diagnostics` may each have a thread."""

    def __init__(
        self, parts: CameraParts, resources: ExitStack, *, square: bool, depth: bool
    ) -> None:
        info = parts.source.info
        self.mode, self.choice, self.hardware = parts.mode, parts.choice, parts.hardware
        self.info = replace(
            info,
            has_depth=info.has_depth and depth,
            device_id=parts.hardware.device_id if parts.hardware else None,
            warnings=(*parts.warnings, *info.warnings),
        )
        self._parts, self._resources, self._square = parts, resources, square
        self._crops: deque[dict[str, float]] = deque(maxlen=CROPS_KEPT)

    def read(self) -> Capture | None:
        """Return the next capture (the newest, if live), or None at the end."""
        capture = self._parts.source.read()
        if capture is None:
            return None
        capture = capture if self.info.has_depth else replace(capture, depth_mm=None)
        return middle_square(capture) if self._square else capture

    def track(self, capture: Capture) -> Frame | None:
        """Return the capture with its hands, or None if it was skipped.

        In live edge mode it is the newest frame that the camera has finished, which may be older.
        """
        tracked = self._parts.tracker.track(capture) if self._parts.tracker else Frame.of(capture)
        if tracked is None:
            return None
        self._crops.extend(
            [
                {
                    "x_px": round(crop.x),
                    "y_px": round(crop.y),
                    "side_px": round(crop.side),
                    "angle_deg": round(math.degrees(crop.angle)),
                }
                for hand in tracked.hands
                if (crop := hand.crop)
            ]
        )
        return replace(tracked, mode=self.mode)

    def diagnostics(self) -> Diagnostics:
        """Return what would help to explain a crash. This never blocks."""
        link, crops = self._parts.link, tuple(self._crops)
        if link is None:
            return Diagnostics(crops=crops)
        late_share = link.device.late_share if link.simulated else 0.0
        return Diagnostics(tuple(link.log_lines), link.crash_dump, crops, late_share, link.errors)

    def close(self) -> None:
        self._resources.close()

    def __enter__(self) -> Camera:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
