"""Recognises the daily test's rod, and maps where in a stop zone it has been seen."""

from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.config import Zone
from handtracker.detectors.depth.assessment import Assessment
from handtracker.detectors.depth.background import PATCH_PX, Mask, square
from handtracker.detectors.scene import on_grid
from handtracker.frames import DepthMap
from handtracker.geometry.faces import fill_polygon
from handtracker.history.daily_results import OUTSIDE, SEEN, UNSEEN
from handtracker.station.loading import StationCamera
from handtracker.station.status import View

CELL_RODS = 3
MOST_CELLS = 24  # along a zone
# A rod may look this many times as thick as it should be, which allows for a square one. A stereo
# window is allowed on top of that, because depth makes things look thicker by so much.
THICKEST_RODS = 1.5
HAND_LENGTH_MM = 150  # what is this near to something thick may be its fingers or wrist
MAX_LIFT_MM = 75  # of the rod's underside, over the surface or its clearance
NOISE_SIGMAS = 3
_HAND_MAP_PX = (240, 320)
_FINGER_PX = 8  # on that map

Mistake = Literal["too_thick", "too_high"]


class RodFinder:
    """Tells a rod that lies low in a zone from an arm, a board, or a rod that is held high."""

    def __init__(self, assessment: Assessment, zone: Zone) -> None:
        rays = assessment.rays[zone.name]
        background, scene = assessment.background, assessment.scene
        rod_mm, lens = assessment.config.safety.min_object_mm, scene.lens
        watched = rays.inside & ~background.given_up
        floor = watched & rays.volume.back_pixels(lens)
        self.area: Mask = floor if floor.any() else watched
        """The zone's floor, without the machine's own space."""

        # Where the zone overhangs the bench, the rod is carried on at the bench's level.
        leaves_mm = rays.volume.depth_range_mm(lens)[1]
        floor_mm = np.minimum(background.usual_mm, np.where(leaves_mm > 0, leaves_mm, np.inf))
        px_per_mm = lens.fx / float(np.median(floor_mm[rays.inside]))
        self.rod_px = max(rod_mm * px_per_mm, PATCH_PX)
        self._rod_mm, self._lens = rod_mm, lens
        self._hand = square(2 * round(HAND_LENGTH_MM * px_per_mm) + 1)
        self._steady = ~(scene.patchy | background.given_up)
        self._raised_mm = background.calm_mm(
            np.maximum(NOISE_SIGMAS * background.noise_mm, rod_mm / 2)
        )

        # A straight rod cannot dip beside a fixture, so the highest surface nearby counts.
        beneath_mm = cv2.erode(floor_mm.astype(np.float32), square(round(self.rod_px) | 1))
        top_mm = zone.clearance_mm + MAX_LIFT_MM + rod_mm
        pixels = np.stack(np.meshgrid(np.arange(lens.width), np.arange(lens.height)), axis=-1)
        directions = lens.to_camera(pixels + 0.5, 1.0)
        # For each mm of depth, a ray comes this much nearer to the bench.
        descent = np.maximum(-directions @ scene.bench.up, 0.1) if scene.bench else 1.0
        self._highest_mm = beneath_mm - top_mm / descent
        # Towards the picture's edges, a thing is seen at a slant, and covers more pixels.
        self._focal_px = lens.fx * np.linalg.norm(directions, axis=-1)

    def find(self, depth_mm: DepthMap, intruding: Mask) -> tuple[Mask, Mistake | None]:
        """Return the intruding pixels that show the rod, and the user's mistake, if there is one.

        There is a mistake if most of the intruding pixels are too high or too thick to be the rod.
        """
        depth_mm = on_grid(depth_mm, (self._lens.width, self._lens.height))
        measured = (intruding > 0) & (depth_mm > 0)
        high = measured & (depth_mm < self._highest_mm)
        thick = measured & self._near_something_thick(depth_mm)
        rod = measured & ~high & ~thick
        if np.count_nonzero(rod) >= np.count_nonzero(measured) / 2:
            return rod, None
        return rod, "too_high" if np.count_nonzero(high) >= np.count_nonzero(thick) else "too_thick"

    def _near_something_thick(self, depth_mm: DepthMap) -> Mask:
        """Return the pixels that are near something too thick to be the rod.

        It searches the whole picture, because at a zone's edge only a thin strip of an arm is
        inside the zone.
        """
        patch = square(PATCH_PX)
        raised = (depth_mm > 0) & (depth_mm < self._raised_mm) & self._steady
        things = cv2.morphologyEx(raised.view(np.uint8), cv2.MORPH_OPEN, square(2))
        # Holes would cut something thick into thin pieces.
        holes = cv2.morphologyEx(
            ((depth_mm == 0) & self._steady).view(np.uint8), cv2.MORPH_OPEN, patch
        )
        things = cv2.morphologyEx(cv2.bitwise_or(things, holes), cv2.MORPH_CLOSE, patch)
        width_px = 2 * cv2.distanceTransform(things, cv2.DIST_L2, cv2.DIST_MASK_5) - 1
        away_mm = np.where(depth_mm > 0, depth_mm, self._raised_mm)
        thick = (width_px - PATCH_PX) * away_mm / self._focal_px > THICKEST_RODS * self._rod_mm
        return cv2.dilate(thick.view(np.uint8), self._hand) > 0


class Sweep:
    """One stop zone's map. Its cells are those of a grid over the whole picture."""

    def __init__(self, camera: StationCamera, zone: Zone) -> None:
        self.zone, self.camera = zone.name, camera.name
        self.by_hand = zone.detect == "hands"
        """Whether only the hand model guards the zone. It sees no rod, so a hand is used."""
        self.mistake: Mistake | None = None
        """Why most of what is in the zone just now does not fill the map."""
        assessment = camera.survey.assessment
        self._finder = RodFinder(assessment, zone) if assessment and not self.by_hand else None
        if self._finder:
            self._area, rod_px = self._finder.area, self._finder.rod_px
        else:
            outline = zone.polygon or camera.outlines[zone.name]
            corners_px = np.multiply(outline, _HAND_MAP_PX[::-1])
            self._area = fill_polygon(np.zeros(_HAND_MAP_PX, np.uint8), corners_px) > 0
            rod_px = _FINGER_PX
        longest_px = max(cv2.boundingRect(self._area.view(np.uint8))[2:])
        cell_px = max(CELL_RODS * rod_px, longest_px / MOST_CELLS)
        height, width = self._area.shape
        self._grid = max(1, round(width / cell_px)), max(1, round(height / cell_px))
        pixels = self._count(self._area)
        # To reach a cell that is mostly outside, the rod would have to risk leaving the zone.
        self.wanted: Mask = pixels >= max(0.6 * pixels.max(), 1e-6)
        self.seen: Mask = np.zeros_like(self.wanted)
        self._least_px = min(rod_px**2, pixels.max()) / 4

    @property
    def share(self) -> float:
        """The share of the cells in which the rod has been seen."""
        return float(self.seen.sum() / max(self.wanted.sum(), 1))

    @property
    def rows(self) -> list[str]:
        """The map as text, cut down to the zone."""
        x, y, width, height = cv2.boundingRect(self.wanted.view(np.uint8))
        marks = np.where(self.seen, SEEN, np.where(self.wanted, UNSEEN, OUTSIDE))
        return ["".join(row) for row in marks[y : y + height, x : x + width]]

    def add(self, view: View) -> None:
        """Fill the cells in which this view shows the rod or, in a hands-only zone, a hand."""
        if self.by_hand:
            found = self._hands(view)
        elif self._finder and view.frame.depth_mm is not None and view.intrusion_mask is not None:
            intruding = (view.intrusion_mask > 0) & self._area
            found, self.mistake = self._finder.find(view.frame.depth_mm, intruding)
        else:
            return
        self.seen = self.seen | (self.wanted & (self._count(found & self._area) >= self._least_px))

    def _hands(self, view: View) -> Mask:
        found = np.zeros(self._area.shape, np.uint8)
        for hand in view.frame.hands:
            points_px = hand.landmarks / view.frame.size_px * found.shape[::-1]
            fill_polygon(found, cv2.convexHull(points_px.astype(np.float32))[:, 0])
        return found > 0

    def _count(self, mask: Mask) -> NDArray[Any]:
        shares = cv2.resize(mask.astype(np.float32), self._grid, interpolation=cv2.INTER_AREA)
        return shares * (mask.size / shares.size)
