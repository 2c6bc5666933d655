"""A config set against its taught scene: whether it may arm, and whether its distance fits."""

from functools import cached_property
from typing import Any

import numpy as np

from handtracker.config import Config
from handtracker.config.models import Risk
from handtracker.config.zones import Side
from handtracker.detectors.depth import approach
from handtracker.detectors.depth.coverage import RIM
from handtracker.detectors.depth.teaching import Report
from handtracker.detectors.picture.health import UNMARKED, PictureHealth
from handtracker.detectors.scene import TaughtScene
from handtracker.errors import ConfigError
from handtracker.geometry.volume import nearest_mm
from handtracker.safety.arming import check_risks, misplaced
from handtracker.safety.distance import ResponseTime, SafetyDistance, indicative_distance
from handtracker.wording import Wording

UNCERTAIN_SIGMAS = 3
SIDES: dict[Side, Wording] = {
    "left": Wording("left"),
    "top": Wording("top"),
    "right": Wording("right"),
    "bottom": Wording("bottom"),
}


class Survey:
    """Teaching, set-up, arming and sign-off all ask this, so that they cannot disagree."""

    def __init__(self, config: Config, scene: TaughtScene | None) -> None:
        self.config, self.scene = config, scene
        self.report = Report(config, scene) if scene else None
        placed = self.report.rays if self.report else {}
        self._stops = [z.name for z in config.zones if z.level == "stop" and z.name in placed]

    def check(self) -> None:
        """Raises ConfigError, with the cure, unless the monitor may arm on this scene."""
        if why := misplaced(self.config) or self.unguarded_way:
            raise ConfigError(why)
        if self.report:
            self.report.check()
        check_risks(self.config, self.risks)

    @cached_property
    def risks(self) -> dict[Risk, Wording]:
        """Those that the scene adds to the config's own."""
        found = self.report.risks if self.report else {}
        drives = any(wire.lets_run for wire in self.config.outputs)
        if self.scene and drives and not PictureHealth(self.scene).notices_a_move:
            found["unmarked_scene"] = UNMARKED
        return found

    @cached_property
    def unguarded_way(self) -> Wording | None:
        if not (self.report and approach.opens_a_way(self.report)):
            return None
        return Wording(
            "The machine's own space leaves an unguarded way from an open side to the hazard. "
            "Enlarge the stop zone around it, or close that side with a fixed guard, and mark the "
            "hazard with its closed sides."
        )

    @cached_property
    def margins_mm(self) -> dict[Side, float]:
        """From the hazard to where a hand is first seen, on each open side."""
        return approach.margins_mm(self.report) if self.report else {}

    def distance(
        self, response: ResponseTime | None = None, fps: float = 0
    ) -> SafetyDistance | None:
        return indicative_distance(self.config, response, fps, *self._gap_and_uncertainty_mm)

    def too_near(self, distance: SafetyDistance | None) -> Wording | None:
        """Why the hazard is not far enough inside the stop zones, or cannot be wherever it is."""
        if self.config.hazard is None:
            room_mm = self._room_mm if distance else None
            if distance is None or room_mm is None or room_mm >= distance.distance_mm:
                return None
            return Wording(
                "No place is more than {room_mm:.0f} mm inside the stop zones, but "
                "{distance_mm:.0f} mm are needed. Mark the hazard and its closed sides.",
                room_mm=room_mm,
                distance_mm=distance.distance_mm,
            )
        if not self.config.hazard.open_sides:
            return None
        if not self.margins_mm:
            return Wording("The distance cannot be checked without a flat bench: teach one.")
        if distance is None:
            return Wording("Measure the machine's stopping time: there is no distance without it.")
        side = min(self.margins_mm, key=self.margins_mm.__getitem__)
        if self.margins_mm[side] >= distance.distance_mm:
            return None
        return Wording(
            "On the {side}, a hand is seen only {margin_mm:.0f} mm from the hazard, but "
            "{distance_mm:.0f} mm are needed. Enlarge the stop zone, close that side with a fixed "
            "guard, or shorten the times.",
            side=SIDES[side],
            margin_mm=self.margins_mm[side],
            distance_mm=distance.distance_mm,
        )

    @cached_property
    def sight_mm(self) -> float:
        """From the stop zones to the picture's nearest open edge, where anybody may stand."""
        if not (self.report and self.scene and self.scene.bench):
            return 0.0
        lens, bench, along = self.scene.intrinsics, self.scene.bench, np.linspace(0, 1, 30)
        edges: dict[str, Any] = {
            "left": (0, along),
            "right": (1, along),
            "top": (along, 0),
            "bottom": (along, 1),
        }
        sides = self.config.hazard.open_sides if self.config.hazard else SIDES
        if not sides:
            return np.inf
        places = np.vstack([np.column_stack(np.broadcast_arrays(*edges[side])) for side in sides])
        under_mm = bench.under(places * (lens.width, lens.height), lens)
        points_mm = bench.to_camera(np.insert(under_mm, 2, 0, axis=1))
        return nearest_mm(points_mm, [self.report.rays[name].volume for name in self._stops]) or 0.0

    @cached_property
    def _room_mm(self) -> float | None:
        return approach.room_mm(self.report) if self.report else None

    @cached_property
    def _gap_and_uncertainty_mm(self) -> tuple[float, float]:
        if self.report is None:
            return 0.0, 0.0
        noise, rays = self.report.background.noise_mm, self.report.rays
        in_zones = np.concatenate([noise[rays[name].inside] for name in self._stops] or [noise])
        noise_mm = np.median(in_zones if in_zones.size else noise)
        uncertainty_mm = RIM * self.config.safety.min_object_mm + UNCERTAIN_SIGMAS * float(noise_mm)
        return max(map(self.report.gap_mm, self._stops), default=0), round(uncertainty_mm)
