"""Proves that there is no gap where one camera hands over to the next."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handtracker.config import Config
from handtracker.config.zones import Guard
from handtracker.detectors.scene import TaughtScene
from handtracker.station.status import View
from handtracker.wording import Wording

HANDOVER_S = 3.0  # a rod that reaches the next camera within this time went between the two


@dataclass(eq=False)
class Boundary:
    """A line in one camera's view, beyond which its neighbour is said to watch."""

    camera: str
    neighbour: str
    guard: Guard
    name: Wording
    crossed: bool = False
    gap_s: float | None = None
    """For how long both cameras read clear, if they did in the last attempt to cross."""

    @property
    def objection(self) -> Wording | None:
        """What the user must still do, or None once the boundary is proven."""
        if self.crossed:
            return None
        if self.gap_s is None:
            return Wording(
                "{boundary} is not proven: carry a rod across it, from the stop zones of one "
                "camera alone into those of the other alone.",
                boundary=self.name,
            )
        return Wording(
            "{boundary} has a gap: both cameras read clear for {gap_s:.2f} s. Make their stop "
            "zones overlap there.",
            boundary=self.name,
            gap_s=self.gap_s,
        )


class BoundaryTest:
    """Follows a rod from camera to camera. Give it every decision, and the newest views.

    A boundary is crossed once a rod that only one of its cameras saw is seen by only the other,
    and one of the two saw it at every moment between.
    """

    def __init__(self, config: Config, scenes: Mapping[str, TaughtScene | None]) -> None:
        self.boundaries = _boundaries(config)
        self._scenes = scenes
        self._handovers = {
            pair: _Handover()
            for pair in {frozenset((b.camera, b.neighbour)) for b in self.boundaries}
        }
        self._tripped: frozenset[str] = frozenset()
        self._shared_views: dict[tuple[str, str], View] = {}  # from when both cameras saw the rod

    def observe(self, time_s: float, tripped: frozenset[str]) -> None:
        """Take in one decision. `tripped` are the cameras whose stop zones stop the machine."""
        self._tripped = tripped
        for pair, handover in self._handovers.items():
            gap_s = handover.step(time_s, tripped & pair)
            if gap_s is None:
                continue
            for camera in pair:
                (neighbour,) = pair - {camera}
                if boundary := self._nearest(camera, neighbour):
                    boundary.crossed |= gap_s == 0
                    boundary.gap_s = gap_s or None

    def see(self, views: Mapping[str, View]) -> None:
        """Note where the rod is handed over, for cameras that share more than one boundary."""
        for boundary in self.boundaries:
            view = views.get(boundary.camera)
            both = {boundary.camera, boundary.neighbour} <= self._tripped
            if both and view and view.intrusion_mask is not None and view.intrusion_mask.any():
                self._shared_views[boundary.camera, boundary.neighbour] = view

    def interrupt(self) -> None:
        """Forget the crossings that are under way, because nothing is known of this moment."""
        self._handovers = {pair: _Handover() for pair in self._handovers}

    def _nearest(self, camera: str, neighbour: str) -> Boundary | None:
        """Return the boundary at which this camera handed over to that neighbour."""
        own = [b for b in self.boundaries if (b.camera, b.neighbour) == (camera, neighbour)]
        view, scene = self._shared_views.pop((camera, neighbour), None), self._scenes.get(camera)
        if len(own) == 1:
            return own[0]
        if not (own and view and scene and scene.bench and view.intrusion_mask is not None):
            return None
        rows, columns = np.nonzero(view.intrusion_mask)
        place_mm = scene.bench.under(np.array([columns.mean(), rows.mean()]), scene.lens)
        return min(own, key=lambda boundary: _distance_mm(place_mm, boundary.guard))


class _Handover:
    """What is known of a rod between two cameras."""

    def __init__(self) -> None:
        self._origin: frozenset[str] = frozenset()  # the camera that last saw it alone
        self._lost_at_s: float | None = None
        self._gap_s = 0.0

    def step(self, time_s: float, tripped: frozenset[str]) -> float | None:
        """Take in one moment, at which the `tripped` cameras see the rod.

        Once the rod has passed from one camera to the other, return for how long neither saw it.
        Until then, return None.
        """
        if not tripped:
            if self._lost_at_s is None:
                self._lost_at_s = time_s
            if time_s - self._lost_at_s > HANDOVER_S:
                self._origin = frozenset()
            return None
        if self._lost_at_s is not None:
            # Even a gap that took no measurable time must count as a gap.
            self._gap_s += max(time_s - self._lost_at_s, math.ulp(1))
            self._lost_at_s = None
        if len(tripped) > 1:
            return None
        changed = bool(self._origin) and tripped != self._origin
        gap_s = self._gap_s
        self._origin, self._gap_s = tripped, 0.0
        return gap_s if changed else None


def _boundaries(config: Config) -> list[Boundary]:
    boundaries = []
    for camera in config.camera_names:
        covered = (guard for guard in config.for_camera(camera).guards if guard.covered_by)
        for number, guard in enumerate(covered, 1):
            assert guard.covered_by
            name = Wording(
                'Boundary {number} of "{camera}", to "{neighbour}"',
                number=number,
                camera=camera,
                neighbour=guard.covered_by,
            )
            boundaries.append(Boundary(camera, guard.covered_by, guard, name))
    return boundaries


def _distance_mm(place_mm: NDArray[Any], guard: Guard) -> float:
    starts_mm, ends_mm = np.array(guard.segments_mm).swapaxes(0, 1)
    along_mm = ends_mm - starts_mm
    shares = ((place_mm - starts_mm) * along_mm).sum(axis=1) / np.square(along_mm).sum(axis=1)
    nearest_mm = starts_mm + shares.clip(0, 1)[:, None] * along_mm
    return float(np.linalg.norm(nearest_mm - place_mm, axis=1).min())
