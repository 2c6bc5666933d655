"""Before anything is bought or mounted: how high the camera must hang, and whether all fits."""

import math
from dataclasses import dataclass, replace

from handtracker.config.zones import Side
from handtracker.intrinsics import OAK_FIELD_OF_VIEW_DEG
from handtracker.safety.distance import SafetyDistance, safety_distance
from handtracker.wording import Wording

HEIGHTS_MM = range(500, 3001, 50)
ZONE_HEIGHT_MM = 200
LARGEST_OBJECT_MM = 70  # a forearm
_DEPTH_WIDTH_PX = 640
_LEAST_OBJECT_PX = 5
_OBJECT_SIGMAS = 6.2  # the smallest object that teaching finds on the simulation, by its noise
_UNCERTAIN_SIGMAS, _RIM = 3, 0.4


@dataclass(frozen=True)
class CameraModel:
    title: str
    focal_px: float
    """Of the stereo pair."""
    noise_px: float
    """Of disparity, as measured on public recordings: with a dot projector, or without."""
    baseline_mm: float = 75


CAMERAS = {
    "oak-d-pro": CameraModel("OAK-D Pro", 450, 0.115),
    "oak-d": CameraModel("OAK-D, OAK-D S2", 450, 0.36),
    "oak-d-lite": CameraModel("OAK-D Lite", 432, 0.36),
}


@dataclass(frozen=True, kw_only=True)
class Job:
    camera: str = "oak-d-pro"
    machine_stop_ms: float
    max_frame_age_ms: float = 120
    opening_mm: float
    """The hazard's width, from left to right."""
    depth_mm: float = 200
    """From its top to its bottom in the picture."""
    open_sides: tuple[Side, ...] = ("bottom",)


@dataclass(frozen=True)
class Layout:
    """At one mounting height. Sizes are width and length on the bench."""

    job: Job
    height_mm: float
    object_mm: float
    distance: SafetyDistance
    view_mm: tuple[float, float]
    """What is seen at the top of the stop zone."""

    @classmethod
    def at(cls, job: Job, height_mm: float) -> "Layout":
        camera = CAMERAS[job.camera]
        width_mm = 2 * math.tan(math.radians(OAK_FIELD_OF_VIEW_DEG / 2)) * height_mm
        noise_mm = camera.noise_px * height_mm**2 / (camera.focal_px * camera.baseline_mm)
        least_mm = _LEAST_OBJECT_PX * width_mm / _DEPTH_WIDTH_PX
        object_mm = math.ceil(max(_OBJECT_SIGMAS * noise_mm, least_mm))
        uncertainty_mm = round(_RIM * object_mm + _UNCERTAIN_SIGMAS * noise_mm)
        time_ms = job.max_frame_age_ms + job.machine_stop_ms
        width_mm *= 1 - ZONE_HEIGHT_MM / height_mm
        distance = safety_distance(time_ms, object_mm, uncertainty_mm)
        return cls(job, height_mm, object_mm, distance, (width_mm, width_mm * 9 / 16))

    @property
    def zone_mm(self) -> tuple[float, float]:
        sides, distance_mm = self.job.open_sides, self.distance.distance_mm
        across, along = (
            sum(s in sides for s in pair) for pair in (("left", "right"), ("top", "bottom"))
        )
        return self.job.opening_mm + across * distance_mm, self.job.depth_mm + along * distance_mm

    @property
    def turned(self) -> bool:
        """The picture's long side should run from the hazard towards the operator."""
        return self.zone_mm[1] > self.zone_mm[0]

    @property
    def lacking_mm(self) -> float:
        """Of view; 0 or less if the stop zone fits."""
        return max(
            zone - view
            for zone, view in zip(sorted(self.zone_mm), sorted(self.view_mm), strict=True)
        )

    @property
    def fits(self) -> bool:
        return self.lacking_mm <= 0


def plan(job: Job) -> Layout:
    """The lowest mounting that fits, as it sees the most detail; or else the nearest miss."""
    layouts = [Layout.at(job, height_mm) for height_mm in HEIGHTS_MM]
    layouts = [layout for layout in layouts if layout.object_mm <= LARGEST_OBJECT_MM]
    fitting = next((layout for layout in layouts if layout.fits), None)
    return fitting or min(layouts, key=lambda layout: layout.lacking_mm)


def tell(layout: Layout) -> list[Wording]:
    """What to do or, if nothing fits, what would."""
    width_mm, length_mm = layout.view_mm
    told = [
        Wording("Mount the camera {height_mm:.0f} mm above the bench.", height_mm=layout.height_mm)
        if layout.fits
        else Wording(
            "Nothing fits. From {height_mm:.0f} mm, the view is {lacking_mm:.0f} mm short.",
            height_mm=layout.height_mm,
            lacking_mm=layout.lacking_mm,
        ),
        Wording(
            "It sees {width_mm:.0f} x {length_mm:.0f} mm at the top of the zone.",
            width_mm=width_mm,
            length_mm=length_mm,
        ),
        Wording("The smallest object is about {size_mm:.0f} mm.", size_mm=layout.object_mm),
        Wording(
            "The stop zone must reach {distance_mm:.0f} mm from the hazard, so it is "
            "{width_mm:.0f} x {length_mm:.0f} mm.",
            distance_mm=layout.distance.distance_mm,
            width_mm=layout.zone_mm[0],
            length_mm=layout.zone_mm[1],
        ),
    ]
    if layout.fits and layout.turned:
        told.append(
            Wording("Turn the camera, so that the picture's long side points at the operator.")
        )
    return told if layout.fits else [*told, *_remedies(layout.job)]


def _remedies(job: Job) -> list[Wording]:
    found = []
    stops_ms = range(10 * int(job.machine_stop_ms / 10), 0, -10)
    if stop_ms := next(
        (ms for ms in stops_ms[-200:] if plan(replace(job, machine_stop_ms=ms)).fits), 0
    ):
        found.append(
            Wording("It would fit if the machine stopped in {stop_ms} ms.", stop_ms=stop_ms)
        )
    if len(job.open_sides) > 1 and plan(replace(job, open_sides=("bottom",))).fits:
        found.append(Wording("It would fit with fixed guards on all sides but one."))
    if plan(replace(job, camera="oak-d-pro")).fits:
        found.append(Wording("It would fit with an OAK-D Pro, whose projector makes depth finer."))
    return found or [Wording("Narrow the opening with fixed guards, or guard it in parts.")]
