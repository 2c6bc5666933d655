"""How near to the hazard a hand can come, from each open side, before a stop zone sees it."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.config import Hazard, Zone
from handtracker.config.zones import Corners, Side
from handtracker.detectors.depth.background import Mask, square
from handtracker.detectors.depth.teaching import Report
from handtracker.geometry.bench_plane import BenchPlane
from handtracker.geometry.faces import fill_polygon

REACH_HEIGHTS_MM = (0, 100, 200)  # above the bench, at which a hand may come

_CELLS = 400  # along the longer side of the plan
_BORDER_MM = 100
_OUTWARDS: dict[Side, tuple[int, int]] = {
    "left": (0, -1),
    "right": (0, 1),
    "top": (1, -1),
    "bottom": (1, 1),
}


def margins_mm(report: Report, with_own_space: bool = True) -> dict[Side, float]:
    """For each open side, in the zone set that is worst there. 0 is an unguarded way.

    Fixed guards are taken to run along a closed side of the hazard, and on past the zones.
    """
    hazard, bench = report.config.hazard, report.scene.bench
    if hazard is None or bench is None:
        return {}
    stops = [zone for zone in report.config.zones if zone.level == "stop"]
    plan = _Plan(report, bench, hazard, stops)
    given_up = plan.given_up() & with_own_space
    margins = dict.fromkeys(hazard.open_sides, math.inf)
    for name in {wire.set for wire in report.config.inputs if wire.set} or {""}:
        if zones := [zone for zone in stops if zone.sets is None or name in zone.sets]:
            guarded = np.logical_or.reduce([plan.footprints[zone.name] for zone in zones])
            for side, margin_mm in plan.margins_mm(guarded & ~given_up).items():
                margins[side] = min(margins[side], margin_mm)
    return {side: margin_mm if stops else 0.0 for side, margin_mm in margins.items()}


def room_mm(report: Report) -> float | None:
    """The most that any place is from the edge of the stop zones; None without a bench."""
    stops = [zone for zone in report.config.zones if zone.level == "stop"]
    if report.scene.bench is None or not stops:
        return None
    return _Plan(report, report.scene.bench, None, stops).room_mm()


def opens_a_way(report: Report) -> bool:
    """Whether a hand could get to the hazard unseen, by keeping to the machine's own space.

    Until the hazard is marked, it is the inner half of the stop zones, and every side is open.
    """
    given_up = report.background.given_up
    if not given_up.any():
        return False
    if margins := margins_mm(report):
        without = margins_mm(report, with_own_space=False)
        return any(margins[side] == 0 < without[side] for side in margins)
    stops = [z.name for z in report.config.zones if z.level == "stop" and z.name in report.rays]
    if not stops or (report.config.hazard and not report.config.hazard.open_sides):
        return False
    inside = np.pad(np.logical_or.reduce([report.rays[name].inside for name in stops]), 1)
    depth_px = cv2.distanceTransform(inside.view(np.uint8), cv2.DIST_L2, 3)
    labels = cv2.connectedComponents((~inside | np.pad(given_up, 1)).view(np.uint8))[1]
    return bool((depth_px[labels == labels[0, 0]] > depth_px.max() / 2).any())


def outline_around(report: Report, distance_mm: float, height_mm: float) -> Corners:
    """A stop zone's outline, this far from the hazard's open sides, within what is seen."""
    hazard, bench, lens = report.config.hazard, report.scene.bench, report.scene.intrinsics
    assert hazard and bench
    box = np.array([np.min(hazard.outline_mm, axis=0), np.max(hazard.outline_mm, axis=0)])
    for side in hazard.open_sides:
        axis, sign = _OUTWARDS[side]
        box[(sign + 1) // 2, axis] += sign * (distance_mm + 15)  # the plan's cells are that coarse
    (left, top), (right, bottom) = box
    outline: NDArray[Any] = np.array(
        [(left, top), (right, top), (right, bottom), (left, bottom)], np.float32
    )
    picture_px = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * (lens.width - 4, lens.height - 4) + 2
    for lift_mm in (0, height_mm):
        plane = BenchPlane(tuple(bench.to_camera(np.array([0, 0, lift_mm]))), bench.up)
        area, seen = cv2.intersectConvexConvex(outline, plane.under(picture_px, lens).astype("f4"))
        outline = cv2.approxPolyDP(seen, 3, closed=True)[:, 0] if area else outline
    return tuple((float(round(x)), float(round(y))) for x, y in outline.tolist())


class _Plan:
    """The bench from above, as cells."""

    def __init__(
        self, report: Report, bench: BenchPlane, hazard: Hazard | None, stops: list[Zone]
    ) -> None:
        self._report, self._bench, self._hazard = report, bench, hazard
        sections = {zone.name: self._sections_mm(zone) for zone in stops}
        corners = np.vstack(
            [
                *(hazard.outline_mm if hazard else ()),
                *(s for each in sections.values() for s in each),
            ]
        )
        self._origin_mm = corners.min(axis=0) - _BORDER_MM
        extent_mm = np.ptp(corners, axis=0) + 2 * _BORDER_MM
        self._cell_mm = float(extent_mm.max()) / _CELLS
        columns, rows = np.ceil(extent_mm / self._cell_mm).astype(int)
        self._places_mm = (
            self._origin_mm
            + (np.mgrid[:rows, :columns][::-1].transpose(1, 2, 0) + 0.5) * self._cell_mm
        )
        self.footprints = {
            name: np.logical_and.reduce([self._fill(section) for section in each])
            for name, each in sections.items()
        }

    def given_up(self) -> Mask:
        """The cells over which a hand can be in the machine's own space, or behind it."""
        background, lens = self._report.background, self._report.scene.lens
        cells = np.zeros(self._places_mm.shape[:2], bool)
        for height_mm in REACH_HEIGHTS_MM:
            points = self._bench.to_camera(np.insert(self._places_mm, 2, height_mm, axis=2))
            x, y = np.floor(lens.to_picture(points)).astype(int).transpose(2, 0, 1)
            seen = (x >= 0) & (x < lens.width) & (y >= 0) & (y < lens.height)
            at = y.clip(0, lens.height - 1), x.clip(0, lens.width - 1)
            cells |= seen & background.given_up[at] & (background.own_near_mm[at] <= points[..., 2])
        return cells

    def room_mm(self) -> float:
        guarded = np.logical_or.reduce([*self.footprints.values()]).view(np.uint8)
        return float(cv2.distanceTransform(guarded, cv2.DIST_L2, 0).max()) * self._cell_mm

    def margins_mm(self, guarded: Mask) -> dict[Side, float]:
        assert self._hazard
        outline_mm, open_sides = np.array(self._hazard.outline_mm), self._hazard.open_sides
        ends_mm = outline_mm.min(axis=0), outline_mm.max(axis=0)
        beyond = {
            side: sign * (self._places_mm[..., axis] - ends_mm[(sign + 1) // 2][axis])
            for side, (axis, sign) in _OUTWARDS.items()
        }
        walled = np.logical_or.reduce(
            [guarded, *(beyond[side] > 0 for side in self._hazard.closed)]
        )
        finger = square(max(1, round(self._report.config.safety.min_object_mm / self._cell_mm)))
        free = cv2.morphologyEx((~walled).view(np.uint8), cv2.MORPH_OPEN, finger)
        away = cv2.distanceTransform((~self._fill(outline_mm)).view(np.uint8), cv2.DIST_L2, 0)
        labels = cv2.connectedComponents(free)[1]
        entries = np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]])
        reached, farthest_mm = np.isin(labels, entries[entries > 0]), np.max([*beyond.values()], 0)
        margins = {}
        for side in open_sides:
            # A corner is shared out between its two sides.
            own = (beyond[side] >= farthest_mm) | (farthest_mm <= 0)
            cells = away[reached & own].min(initial=2 * _CELLS)
            margins[side] = max(0.0, float(cells - 1) * self._cell_mm)
        return margins

    def _sections_mm(self, zone: Zone) -> list[NDArray[Any]]:
        """Its outline on the bench, and, as a polygon narrows towards the lens, higher up."""
        bench, lens = self._bench, self._report.scene.intrinsics
        if zone.height_mm is not None:
            return [bench.to_bench(self._report.rays[zone.name].volume.back_mm)[:, :2]]
        raised = BenchPlane(
            tuple(bench.to_camera(np.array([0, 0, REACH_HEIGHTS_MM[-1]]))), bench.up
        )
        corners_px = np.array(zone.polygon) * (lens.width, lens.height)
        return [plane.under(corners_px, lens) for plane in (bench, raised)]

    def _fill(self, outline_mm: NDArray[Any]) -> Mask:
        blank = np.zeros(self._places_mm.shape[:2], np.uint8)
        return fill_polygon(blank, (outline_mm - self._origin_mm) / self._cell_mm) > 0
