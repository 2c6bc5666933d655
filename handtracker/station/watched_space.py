"""Divides the space over the bench into cells, and finds those in which an arm causes a stop.

An arm is taken for a ball as wide as a thin forearm. A cell is *watched* if that ball, with its
centre in the cell, surely trips a stop zone. Every approximation leaves more cells unwatched.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.config import Zone
from handtracker.detectors.depth.assessment import Assessment
from handtracker.detectors.depth.background import PATCH_PX
from handtracker.detectors.depth.coverage import Rays, arm_width_mm
from handtracker.geometry.bench_plane import BenchPlane
from handtracker.geometry.faces import disc
from handtracker.geometry.floor_plan import FloorPlan

_LAYER_MM = 30
_DEEPEST_MM = 1500  # below the bench: no floor lies lower
_SAMPLE_PX = 8


class WatchedSpace:
    """The cells that some stop zones watch. Its maps have the shape (layers, rows, columns)."""

    def __init__(
        self, assessment: Assessment, zones: Sequence[Zone], with_cycle: bool = True
    ) -> None:
        """Lay out the cells. Without `with_cycle`, the machine's own space counts as watched."""
        self.assessment, self.zones, self._with_cycle = assessment, zones, with_cycle
        config, scene = assessment.config, assessment.scene
        self.size_mm = config.safety.min_object_mm
        self.radius_mm = arm_width_mm(self.size_mm) / 2
        self._usual_mm = assessment.background.usual_mm
        # With no flat bench, a plane that faces the camera serves to lay the cells out.
        facing = BenchPlane((0, 0, float(np.median(self._usual_mm))), (0, 0, -1))
        self.bench = scene.bench or facing
        self._inside = np.zeros(self._usual_mm.shape, bool)
        for zone in zones:
            self._inside |= assessment.rays[zone.name].inside
        surface_mm = self._surface_in_zones_mm()
        self.plan = self._lay_out(surface_mm)
        self.places_mm = self.plan.clear_of_guards_mm(self.radius_mm)
        """Where the ball's centre is in each column. Beside a guard, it lies against the guard."""
        self.heights_mm = self._layers_mm(surface_mm)
        self._pixels, self._depths_mm, self._in_view = self._project()
        surface_at_cells_mm = self._at_cells(cv2.medianBlur(self._usual_mm, PATCH_PX))
        self._hidden = self._in_view & (self._depths_mm >= surface_at_cells_mm + self.radius_mm)
        # A ball that would cut into the taught surface lies on it instead.
        resting_mm = self._at_cells(self._least_in_cell(self._usual_mm)) - self.radius_mm
        sunk_mm = np.maximum(self._depths_mm - resting_mm, 0) * (self._in_view & ~self._hidden)
        self.lifts_mm = sunk_mm * -self.bench.up[2]
        """How far above each cell's centre the ball lies, so as to rest on the surface."""
        self._depths_mm = np.minimum(self._depths_mm, resting_mm)

    @cached_property
    def passable(self) -> NDArray[Any]:
        """The cells that hold neither a guard nor the bench. A fixture on it may be hollow."""
        under_bench = (self.heights_mm < self.radius_mm)[:, None, None]
        return self.plan.open & ~(self._hidden & under_bench)

    @cached_property
    def watched(self) -> NDArray[Any]:
        """The cells in which an arm surely trips one of the zones."""
        trips = self._depths_mm <= self._at_cells(self._trip_depth_mm())
        for zone in self.zones:
            if zone.detect == "hands":  # its risk has been accepted
                trips |= self.touching(self.assessment.rays[zone.name])
        return trips & self._in_view & ~self._hidden

    @cached_property
    def own(self) -> NDArray[Any]:
        """The cells of the machine's own space, as far as it lies in the zones."""
        background = self.assessment.background
        near_mm = np.where(background.given_up & self._inside, background.own_near_mm, np.inf)
        touches = self._depths_mm + self.radius_mm >= self._at_cells(near_mm)
        return touches & self._in_view & self.passable

    def touching(self, rays: Rays) -> NDArray[Any]:
        """Return the cells in the picture in which an arm touches this zone."""
        enters_mm, leaves_mm = map(self._at_cells, (rays.enters_mm, rays.leaves_mm))
        touches = (enters_mm - self.radius_mm <= self._depths_mm) & (self._depths_mm <= leaves_mm)
        return touches & self._in_view

    def _trip_depth_mm(self) -> NDArray[Any]:
        """Return, for each pixel, how far away an arm's centre can be and still trip a zone."""
        depth_mm = np.zeros(self._usual_mm.shape, np.float32)
        for zone in self.zones:
            if zone.detect == "anything" and (cover := self.assessment.coverages.get(zone.name)):
                own_mm = cover.trip_depth_mm(self._with_cycle)
                depth_mm[cover.box] = np.maximum(depth_mm[cover.box], own_mm)
        return self._least_in_cell(depth_mm)

    def _least_in_cell(self, depth_mm: NDArray[Any]) -> NDArray[Any]:
        """Return the least depth within a cell's width, so that no narrow passage is missed."""
        cell_px = self.plan.cell_mm * self.assessment.scene.lens.fx / self.bench.distance_mm
        return cv2.erode(depth_mm, disc(cell_px + 1))

    def _surface_in_zones_mm(self) -> NDArray[Any]:
        """Return a sample (N, 3) of the taught surface behind the zones, in bench space."""
        near = cv2.dilate(self._inside.view(np.uint8), np.ones((_SAMPLE_PX, _SAMPLE_PX), np.uint8))
        rows, columns = _SAMPLE_PX * np.array(np.nonzero(near[::_SAMPLE_PX, ::_SAMPLE_PX]))
        pixels = np.stack([columns, rows], axis=1) + 0.5
        points_mm = self.assessment.scene.lens.to_camera(pixels, self._usual_mm[rows, columns])
        return self.bench.to_bench(points_mm)

    def _lay_out(self, surface_mm: NDArray[Any]) -> FloorPlan:
        """Return a floor plan that covers the lens, the surface behind the zones and the hazard."""
        config = self.assessment.config
        points_mm = [surface_mm[:, :2], self.bench.to_bench(np.zeros((1, 3)))[:, :2]]
        if config.hazard:
            points_mm.append(np.array(config.hazard.outline_mm))
        return FloorPlan(np.vstack(points_mm), np.array(config.barriers_mm).reshape(-1, 2, 2))

    def _layers_mm(self, surface_mm: NDArray[Any]) -> NDArray[Any]:
        """Return the layers' heights. They go below the bench if the camera sees past its edge."""
        floor_mm = np.quantile(surface_mm[:, 2], 0.005) if len(surface_mm) else 0
        reach_mm = self.assessment.config.reach_height_mm
        below_mm = -np.arange(_LAYER_MM, min(-floor_mm, _DEEPEST_MM), _LAYER_MM)[::-1]
        return np.concatenate([below_mm, np.arange(0, reach_mm, _LAYER_MM), [reach_mm]])

    def _project(self) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """Return each cell's flat pixel index, its depth, and whether it is in the picture."""
        lens = self.assessment.scene.lens
        on_bench_mm = self.bench.to_camera(np.insert(self.places_mm, 2, 0, axis=2)).astype("f4")
        heights_mm = self.heights_mm.astype(np.float32)[:, None, None]
        x_mm, y_mm, z_mm = (
            on_bench_mm[..., axis] + heights_mm * self.bench.up[axis] for axis in range(3)
        )
        x = np.floor(x_mm / np.maximum(z_mm, 1) * lens.fx + lens.cx)
        y = np.floor(y_mm / np.maximum(z_mm, 1) * lens.fy + lens.cy)
        in_view = (z_mm > 1) & (x >= 0) & (x < lens.width) & (y >= 0) & (y < lens.height)
        return np.where(in_view, y * lens.width + x, 0).astype(np.int32), z_mm, in_view

    def _at_cells(self, pixel_map: NDArray[Any]) -> NDArray[Any]:
        return pixel_map.ravel()[self._pixels]
