"""Follows a rod through each stop zone, and says what to do next. It does no I/O."""

from collections.abc import Mapping
from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.cameras.sources.names import is_file
from handtracker.config import Zone
from handtracker.detectors.depth.background import PATCH_PX, Mask, square
from handtracker.errors import InputError
from handtracker.geometry.faces import fill_polygon
from handtracker.history.daily_results import OUTSIDE, SEEN, UNSEEN, Outcome, Result
from handtracker.station.loading import Station, Viewpoint
from handtracker.station.status import Status, View
from handtracker.wording import Wording

STEADY_S = 0.5  # a rod flickers as it crosses the zone's edge, so the sweep begins after this
CELL_RODS = 3
MOST_CELLS = 24  # along a zone
THICKEST_RODS = 3  # depth makes things fatter; but an arm or a board proves nothing of a rod
_HAND_MAP_PX = (240, 320)
_FINGER_PX = 8  # on that map

Phase = Literal["emptying", "entering", "sweeping"]


class Sweep:
    """One stop zone's map. Its cells are those of a grid over the whole picture."""

    def __init__(self, viewpoint: Viewpoint, zone: Zone) -> None:
        self.zone, self.camera = zone.name, viewpoint.name
        self.by_hand = zone.detect == "hands"
        """The hand model alone guards it, and sees no rod."""
        self._area, self._rod_px = _watched_area(viewpoint, zone)
        longest_px = max(cv2.boundingRect(self._area.view(np.uint8))[2:])
        cell_px = max(CELL_RODS * self._rod_px, longest_px / MOST_CELLS)
        height, width = self._area.shape
        self._grid = max(1, round(width / cell_px)), max(1, round(height / cell_px))
        pixels = self._count(self._area)
        # To reach a cell that is mostly outside, the rod would have to risk leaving the zone.
        self.wanted: Mask = pixels >= max(0.6 * pixels.max(), 1e-6)
        self.seen: Mask = np.zeros_like(self.wanted)
        self._least_px = min(self._rod_px**2, pixels.max()) / 4

    @property
    def share(self) -> float:
        """Of the cells, those in which the rod was seen."""
        return float(self.seen.sum() / max(self.wanted.sum(), 1))

    @property
    def rows(self) -> list[str]:
        x, y, width, height = cv2.boundingRect(self.wanted.view(np.uint8))
        marks = np.where(self.seen, SEEN, np.where(self.wanted, UNSEEN, OUTSIDE))
        return ["".join(row) for row in marks[y : y + height, x : x + width]]

    def add(self, view: View) -> None:
        found = self._hands(view) if self.by_hand else self._rods(view)
        self.seen = self.seen | (self.wanted & (self._count(found & self._area) >= self._least_px))

    def _rods(self, view: View) -> Mask:
        if view.intrusion_mask is None:
            return np.zeros_like(self._area)
        # Holes in the depth would cut something thick into thin pieces.
        gap, thickest = square(PATCH_PX), round(THICKEST_RODS * self._rod_px) | 1
        whole = cv2.morphologyEx(view.intrusion_mask, cv2.MORPH_CLOSE, gap)
        cores = cv2.erode(whole, square(thickest), borderValue=(0,))
        return (view.intrusion_mask > 0) & (cv2.dilate(cores, square(2 * thickest + 1)) == 0)

    def _hands(self, view: View) -> Mask:
        found = np.zeros(self._area.shape, np.uint8)
        for hand in view.frame.hands:
            points_px = hand.landmarks / view.frame.size_px * found.shape[::-1]
            fill_polygon(found, cv2.convexHull(points_px.astype(np.float32))[:, 0])
        return found > 0

    def _count(self, mask: Mask) -> NDArray[Any]:
        shares = cv2.resize(mask.astype(np.float32), self._grid, interpolation=cv2.INTER_AREA)
        return shares * (mask.size / shares.size)


def _watched_area(viewpoint: Viewpoint, zone: Zone) -> tuple[Mask, float]:
    """The zone's floor without the machine's own space, and how wide the rod looks there."""
    report = viewpoint.survey.report
    if report is None or zone.detect == "hands":
        corners_px = np.multiply(zone.polygon or viewpoint.outlines[zone.name], _HAND_MAP_PX[::-1])
        return fill_polygon(np.zeros(_HAND_MAP_PX, np.uint8), corners_px) > 0, _FINGER_PX
    rays, background, lens = report.rays[zone.name], report.background, report.scene.lens
    watched = rays.inside & ~background.given_up
    floor = watched & rays.volume.back_pixels(lens)
    away_mm = np.median(np.minimum(background.usual_mm, rays.leaves_mm)[rays.inside])
    rod_px = viewpoint.config.safety.min_object_mm * lens.fx / float(away_mm)
    return floor if floor.any() else watched, max(rod_px, PATCH_PX)


class DailyTest:
    """Give `observe` every status of a monitor that withholds the permit, and `see` its views.

    One zone after another must be clear, then see the rod without a break until its map is full.
    """

    def __init__(self, station: Station) -> None:
        if any(map(is_file, station.sources)):
            raise InputError(Wording("A replay tests nothing. Choose a camera."))
        self.station = station
        sweeps = (
            Sweep(viewpoint, zone)
            for viewpoint in station.viewpoints.values()
            for zone in viewpoint.config.zones
            if zone.level == "stop"
        )
        self.sweeps = list(sweeps)
        self.sweep = self.sweeps[0]
        """The present one."""
        self.phase: Phase = "emptying"
        self.outcome: Outcome | None = None
        """None until it has passed or failed."""
        self._unseen_s = 0.0
        self._begun = self._simulated = False
        self._view: View | None = None
        self._frame = -1  # the newest that has been judged

    @property
    def instruction(self) -> Wording:
        zone, rod_mm = self.sweep.zone, self.station.config.safety.min_object_mm
        if self.phase == "emptying":
            return Wording('Take everything out of "{zone}".', zone=zone)
        if self.phase == "sweeping":
            return Wording('Sweep slowly until the map is full. Do not leave "{zone}".', zone=zone)
        if self.sweep.by_hand:
            return Wording('Put a bare hand into "{zone}".', zone=zone)
        return Wording('Put the {rod_mm:g} mm rod into "{zone}".', rod_mm=rod_mm, zone=zone)

    def observe(self, status: Status) -> None:
        ours = status.config_checksum == self.station.checksums[0] and not status.replay
        if self.outcome or not ours or "permit_withheld" not in status.notices:
            return
        self._simulated |= status.simulated
        sweep, state = self.sweep, status.zones.get(self.sweep.zone)
        frame = status.cameras.get(sweep.camera, status).frame
        self._frame = self._frame if frame is None else frame
        # A tracked hand must not cover for depth that has lost the rod.
        seen = ("hands" if sweep.by_hand else "depth") in status.seen_by.get(sweep.zone, ())
        if status.state == "fault":  # nothing is known of that time, so this zone begins again
            self.phase = "emptying"
        if self.phase == "sweeping":
            if not seen and (state == "clear" or not sweep.by_hand):
                self.outcome = "missed"
            elif sweep.share == 1:
                self._next_zone()
        elif self.phase == "entering" and seen:
            if status.time_s - self._unseen_s >= STEADY_S:
                self.phase, self._begun = "sweeping", True
        else:
            self.phase = "entering" if state == "clear" else self.phase
            self._unseen_s, sweep.seen = status.time_s, np.zeros_like(sweep.seen)

    def see(self, views: Mapping[str, View]) -> None:
        """The newest of each camera. One that is skipped only makes the map fill more slowly."""
        view = views.get(self.sweep.camera)
        if self.outcome or self.phase == "emptying" or view is None or view is self._view:
            return
        if view.frame.index <= self._frame:  # or the map could fill ahead of a moment of "clear"
            self._view = view
            self.sweep.add(view)

    def result(self, by: str) -> Result | None:
        """None if no sweep has begun, as nothing has been found out then."""
        if not self._begun:
            return None
        return Result(
            outcome=self.outcome or "unfinished",
            by=by.strip(),
            rod_mm=self.station.config.safety.min_object_mm,
            zone=self.sweep.zone,
            maps={sweep.zone: sweep.rows for sweep in self.sweeps},
            checksums=self.station.checksums,
            simulated=self._simulated,
        )

    def _next_zone(self) -> None:
        if self.sweep is self.sweeps[-1]:
            self.outcome = "passed"
        else:
            self.sweep, self.phase = self.sweeps[self.sweeps.index(self.sweep) + 1], "emptying"
