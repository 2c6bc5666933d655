"""Says what depth can guard in a taught scene: each zone's smallest object, and its blind spots."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.config import Config, Zone
from handtracker.detectors.depth.coverage import MIN_OBJECT_PX, Coverage, Tolerance, square
from handtracker.detectors.depth.learning import learn
from handtracker.detectors.scene import TaughtScene
from handtracker.errors import ConfigError
from handtracker.frames import Capture, DepthMap, Intrinsics
from handtracker.geometry.volume import place_zone

_WHERE = "at x {left:.2f}-{right:.2f}, y {top:.2f}-{bottom:.2f} of the picture"
TEXTS = {
    "no_bench": "Zone {zone} has a height, but no flat bench was found: "
    "show more of the bench, or give the zone near_mm and far_mm instead.",
    "out_of_view": "Zone {zone} reaches out of the picture: "
    "make it smaller or lower, or mount the camera farther away.",
    "moving": f"Zone {{zone}} is partly blind, as something moves or flickers {_WHERE}: "
    "teach with everything still, or leave that part out of the zone.",
    "no_depth": f"Zone {{zone}} is partly blind, as there is no depth {_WHERE}: "
    "make that surface matt and textured, or leave it out of the zone.",
    "hidden": f"Zone {{zone}} is partly blind, as something stands in front of it {_WHERE}: "
    "take that away, extend the zone towards the camera, or leave that part out.",
    "too_coarse": "Zone {zone} resolves {smallest_mm:.0f} mm at best "
    f"{_WHERE}, but min_object_mm is {{wanted_mm:g}}: "
    "mount the camera nearer, end the zone above the surface, or raise min_object_mm.",
}
_BALL_HEIGHTS = 1.6  # a ball on a surface must be this many margins high for most of it to show
_LARGEST_OBJECT_MM = 2000


@dataclass(frozen=True)
class Finding:
    kind: str
    """A key of `TEXTS`."""
    zone: str
    values: Mapping[str, float] = field(default_factory=dict)

    @property
    def box(self) -> tuple[float, ...] | None:
        """Where: left, top, right and bottom, as fractions of the picture."""
        sides = ("left", "top", "right", "bottom")
        return tuple(self.values[side] for side in sides) if "left" in self.values else None

    def __str__(self) -> str:
        return TEXTS[self.kind].format(zone=repr(self.zone), **self.values)


@dataclass(frozen=True, eq=False)
class Report:
    scene: TaughtScene
    smallest_object_mm: Mapping[str, float | None]
    """For each zone, in the part of it that depth sees; None if there is no such part."""
    refusals: tuple[Finding, ...]
    """About stop zones that depth must guard. The monitor does not arm with any."""
    warnings: tuple[Finding, ...]
    """The same findings about the other zones."""

    def check(self) -> None:
        if self.refusals:
            raise ConfigError(" ".join(map(str, self.refusals)))


def teach(config: Config, frames: Iterable[Capture], device_id: str | None = None) -> Report:
    return assess(config, learn(frames, device_id))


def assess(config: Config, scene: TaughtScene) -> Report:
    """Zones are checked against the scene afresh, so that editing one needs no new teaching."""
    tolerance = Tolerance.of(scene)
    smallest_mm: dict[str, float | None] = {}
    refusals: list[Finding] = []
    warnings: list[Finding] = []
    for zone in config.zones:
        if zone.height_mm is not None and scene.bench is None:
            smallest_mm[zone.name] = None
            refusals.append(Finding("no_bench", zone.name))
            continue
        coverage = Coverage.of(place_zone(zone, scene.intrinsics, scene.bench), scene, tolerance)
        survey = _Survey(zone, coverage, scene, tolerance)
        smallest_mm[zone.name] = survey.smallest_mm
        vital = zone.level == "stop" and zone.detect == "anything"
        (refusals if vital else warnings).extend(survey.findings(config.safety.min_object_mm))
    return Report(scene, smallest_mm, tuple(refusals), tuple(warnings))


class _Survey:
    def __init__(
        self, zone: Zone, coverage: Coverage, scene: TaughtScene, tolerance: Tolerance
    ) -> None:
        self._name, self._coverage = zone.name, coverage
        patchy = scene.patchy & ~scene.moving
        hidden = (tolerance.usual_mm < coverage.enters_mm) & ~patchy & ~scene.moving
        self._blind = {"moving": scene.moving, "no_depth": patchy, "hidden": hidden}
        self._all_blind = (scene.moving | patchy | hidden) & coverage.inside
        self._seen = coverage.inside & ~self._all_blind
        unseen_mm = np.maximum(coverage.reach_mm - tolerance.low_mm, 0)
        self._needed_mm = _BALL_HEIGHTS * unseen_mm / _standing_out(tolerance.usual_mm, scene.lens)
        self.smallest_mm = self._find_smallest_mm() if self._seen.any() else None

    def findings(self, wanted_mm: float) -> Iterator[Finding]:
        if not self._coverage.volume.is_in_view:
            yield Finding("out_of_view", self._name)
        blind = self._hiding_places(self._all_blind, wanted_mm)
        if blind.any():
            worst = _largest(blind)
            kind = max(self._blind, key=lambda kind: np.count_nonzero(self._blind[kind] & worst))
            yield Finding(kind, self._name, _bounds(worst))
        if self.smallest_mm is not None and self.smallest_mm > wanted_mm:
            coarse = self._hiding_places(self._too_low(wanted_mm), wanted_mm)
            where = _bounds(_largest(coarse) if coarse.any() else self._seen)
            sizes = {"smallest_mm": self.smallest_mm, "wanted_mm": wanted_mm}
            yield Finding("too_coarse", self._name, where | sizes)

    def _find_smallest_mm(self) -> float:
        too_small = math.ceil(MIN_OBJECT_PX * self._coverage.mm_per_px) - 1
        enough = max(too_small + 1, min(math.ceil(self._needed_mm.max()), _LARGEST_OBJECT_MM))
        while enough - too_small > 1:
            size_mm = (too_small + enough) // 2
            if self._hiding_places(self._too_low(size_mm), size_mm).any():
                too_small = size_mm
            else:
                enough = size_mm
        return float(enough)

    def _too_low(self, size_mm: float) -> NDArray[Any]:
        """Where an object of this size, lying on the surface, is lost in the noise."""
        return self._seen & (self._needed_mm > size_mm)

    def _hiding_places(self, unseen: NDArray[Any], size_mm: float) -> NDArray[Any]:
        """The parts of `unseen` that are wide enough for an object, or as wide as the zone."""
        core = square(self._coverage.core_px(size_mm))
        inside = self._coverage.inside.view(np.uint8)
        narrow = inside > cv2.dilate(cv2.erode(inside, core), square(2 * len(core)))
        beside = (cv2.dilate(narrow.view(np.uint8), square(2 * len(core))) > inside).view(np.uint8)
        cores = cv2.erode(unseen.view(np.uint8) | beside, core, borderValue=(0,)) & unseen
        return (cv2.dilate(cores, core) > 0) & unseen


def _standing_out(surface_mm: DepthMap, lens: Intrinsics) -> NDArray[Any]:
    """How far a ball on the surface reaches along each ray, in diameters: more on a slope."""
    log_z = np.log(surface_mm, dtype=np.float32)
    slope_x = cv2.Sobel(log_z, -1, 1, 0, scale=lens.fx / 8)
    slope_y = cv2.Sobel(log_z, -1, 0, 1, scale=lens.fy / 8)
    return (1 + np.sqrt(1 + slope_x**2 + slope_y**2)) / 2


def _largest(mask: NDArray[Any]) -> NDArray[Any]:
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    return labels == 1 + stats[1:, cv2.CC_STAT_AREA].argmax()


def _bounds(mask: NDArray[Any]) -> dict[str, float]:
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    rows, columns = mask.shape
    return {
        "left": x / columns,
        "top": y / rows,
        "right": (x + width) / columns,
        "bottom": (y + height) / rows,
    }
