"""Keeps the journal's tally: routine cycles, response times, and where and how near hands came."""

import math
import statistics
import time
from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.detectors.scene import on_grid
from handtracker.geometry.faces import distance_outside, fill_polygon
from handtracker.history.journal.tally import GRID, Approach, Tally, blank_grid, closest
from handtracker.safety.causes import PERMITTING
from handtracker.station.loading import Station, StationCamera
from handtracker.station.status import Status, View

HOUR_S = 3600
SAMPLE_S = 1.0  # between samples of the response time
NEAR_MM = 200  # an approach lasts while something is this near to a stop zone
_FINE = (4 * GRID[0], 4 * GRID[1])  # finer than the grid, so that no finger falls between cells


class TallyBuilder:
    """Adds up one hour's statuses. Once that tally is stored, `begin` starts the next."""

    def __init__(self, station: Station) -> None:
        self._cameras = station.cameras
        self._stop_s = station.config.safety.machine_stop_ms / 1000
        self._last = Status()
        self._views: Mapping[str, View] = {}
        self._covered: dict[str, NDArray[Any]] = {}  # the cells that the current reach has covered
        self._routine = True
        self._moving_until_s = -math.inf
        self._close_call: Approach | None = None
        self._near_miss: Approach | None = None
        self._entered = False
        self.begin(self._last)

    def begin(self, status: Status) -> None:
        self.tally, self.cycles, self.first = Tally(), 0, status
        self._medians_ms: list[float] = []
        self._sampled_s = -math.inf
        began_s = status.unix_time_s
        self._hour_s = began_s - (began_s + time.localtime(began_s).tm_gmtoff) % HOUR_S

    def is_over(self, status: Status) -> bool:
        """Say whether the local clock has gone on to another hour."""
        return not 0 <= status.unix_time_s - self._hour_s < HOUR_S

    def add(self, status: Status, views: Mapping[str, View], routine: bool) -> None:
        last, self._last = self._last, status
        tally = self.tally
        running = status.state in PERMITTING
        was_running = last.state in PERMITTING
        if status.state != last.state and was_running:
            if status.state == "warning" and last.state == "clear":
                tally.warnings += 1
            if status.state == "muted":
                tally.mutings += 1

        if running and not was_running:
            if self._routine and last.loading:
                self.cycles += 1
            self.end_reach()
        elif not running:
            self._routine &= routine
            if was_running and self._stop_s and not status.at_rest:
                self._moving_until_s = status.time_s + self._stop_s + _seen_within_s(status)
            self._follow_reach(status, views)
        self._follow_approach(status)

        if status.response and status.time_s - self._sampled_s >= SAMPLE_S:
            self._sampled_s = status.time_s
            self._medians_ms.append(status.response.median_ms)
            tally.worst_ms = max(tally.worst_ms or 0, status.response.recent_worst_ms)

    def so_far(self) -> Tally:
        self.tally.seconds = round(self._last.time_s - self.first.time_s, 1)
        self.tally.median_ms = statistics.median(self._medians_ms) if self._medians_ms else None
        return self.tally

    def _follow_reach(self, status: Status, views: Mapping[str, View]) -> None:
        if status.state != "stop" or not status.seen_by:
            return
        for camera, view in views.items():
            if view is self._views.get(camera):
                continue
            if (cells := _cells_of(view)).any():
                self._covered[camera] = cells | self._covered.get(camera, False)
            if status.time_s <= self._moving_until_s:
                distance_mm = _from_hazard_mm(view, self._cameras[camera])
                self._close_call = _nearer(self._close_call, distance_mm, status, camera)
        self._views = dict(views)

    def end_reach(self) -> None:
        grids = self.tally.loadings if self._routine else self.tally.reaches
        for camera, cells in self._covered.items():
            grids[camera] = grids.get(camera, blank_grid()) + cells
        if self._close_call:
            self.tally.close_calls = closest([*self.tally.close_calls, self._close_call])
        self._covered, self._routine, self._close_call = {}, True, None

    def _follow_approach(self, status: Status) -> None:
        """Note a near miss: an approach to a moving machine that did not enter a stop zone."""
        nearest_mm = status.nearest_mm
        if status.state not in ("clear", "warning") or nearest_mm == 0:
            self._entered = True
        elif nearest_mm is None or nearest_mm > NEAR_MM:
            if self._near_miss and not self._entered:
                self.tally.near_misses = closest([*self.tally.near_misses, self._near_miss])
            self._near_miss, self._entered = None, False
        elif not status.at_rest:
            camera = next((n for n, c in status.cameras.items() if c.nearest_mm == nearest_mm), "")
            self._near_miss = _nearer(self._near_miss, nearest_mm, status, camera)


def _seen_within_s(status: Status) -> float:
    """Return the longest usual time from an event until a picture of it has been judged."""
    return (status.response.median_ms / 1000 if status.response else 0) + 1 / (status.fps or 30)


def _nearer(
    call: Approach | None, mm: float | None, status: Status, camera: str
) -> Approach | None:
    if mm is None or (call and call.distance_mm <= round(mm)):
        return call
    return Approach(distance_mm=round(mm), unix_time_s=int(status.unix_time_s), camera=camera)


def _cells_of(view: View) -> NDArray[Any]:
    """Return the grid's cells that an intruder covers or, without depth, that a hand does."""
    if view.intrusion_mask is not None and cv2.countNonZero(view.intrusion_mask):
        fine = cv2.resize(view.intrusion_mask, _FINE, interpolation=cv2.INTER_NEAREST)
    else:
        fine = np.zeros(_FINE[::-1], np.uint8)
        for hand in view.frame.hands:
            points_px = hand.landmarks / view.frame.size_px * _FINE
            fill_polygon(fine, cv2.convexHull(points_px.astype(np.float32))[:, 0])
    return cv2.resize(fine, GRID, interpolation=cv2.INTER_AREA) > 0


def _from_hazard_mm(view: View, camera: StationCamera) -> float | None:
    """Measure along the bench from the intruder to the hazard, or return None if we cannot."""
    mask, scene, hazard = view.intrusion_mask, camera.scene, camera.config.hazard
    if mask is None or view.frame.depth_mm is None or not (hazard and scene and scene.bench):
        return None
    readings_mm = on_grid(view.frame.depth_mm, (scene.lens.width, scene.lens.height))[mask > 0]
    if not readings_mm.any():
        return None
    edges = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    # The readings at an object's edge are half background.
    z_mm = float(np.median(readings_mm[readings_mm > 0]))
    x, y, _ = scene.bench.to_bench(scene.lens.to_camera(np.vstack(edges)[:, 0] + 0.5, z_mm)).T
    return float(distance_outside(x, y, np.array([hazard.outline_mm], float)).min())
