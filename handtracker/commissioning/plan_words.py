"""Says what a planned station needs, what would make it fit, and what the plan assumes."""

import math
from dataclasses import replace
from typing import Any

from handtracker.commissioning import stop_zone
from handtracker.commissioning.plan import BRACKET_MM, CAMERAS, Job, Layout, fitting
from handtracker.intrinsics import OAK_FIELD_OF_VIEW_DEG
from handtracker.safety.distance import WALKING_SPEED_MM_S
from handtracker.wording import Wording

_NO_CEILING_MM = 10_000
_STOP_STEP_MS = 10


def describe_layout(layout: Layout) -> list[str]:
    """Say how to build the station or, if nothing fits, what would make it fit."""
    job, survey = layout.job, layout.survey
    if not layout.fits:
        miss = Wording(
            "Nothing fits. The nearest miss has the camera {height_mm:.0f} mm above the bed.",
            height_mm=layout.height_mm,
        )
        refusal = survey.assessment.refusal if survey.assessment else None
        if not layout.finds_the_bed:
            refusal = Wording(
                "The bed fills so little of the picture that teaching would take the floor for it."
            )
        return [miss, *([refusal] if refusal else survey.figures), *_remedies(layout)]
    told: list[str] = [
        Wording(
            "Mount the camera {height_mm:.0f} mm above the bed, which is {floor_mm:.0f} mm above "
            "the floor.",
            height_mm=layout.height_mm,
            floor_mm=layout.height_mm + job.bed_height_mm,
        ),
        *_place(*map(round, layout.camera_offset_mm)),
    ]
    if layout.turned:
        told.append(
            Wording("Turn the camera, so that the picture's long side points at the operator.")
        )
    size_mm = survey.config.safety.min_object_mm
    told.append(Wording("The smallest object is about {size_mm:.0f} mm.", size_mm=size_mm))
    return [*told, *survey.figures]


def _place(right_mm: int, front_mm: int) -> list[Wording]:
    directions = [
        (front_mm, Wording("in front of")),
        (-front_mm, Wording("behind")),
        (right_mm, Wording("to the right of")),
        (-right_mm, Wording("to the left of")),
    ]
    offsets = [
        Wording("It hangs {length_mm} mm {where} the hazard's middle.", length_mm=mm, where=where)
        for mm, where in directions
        if mm > 0
    ]
    return offsets or [Wording("It hangs over the hazard's middle.")]


def assumptions(layout: Layout) -> list[Wording]:
    """List the assumptions behind the figures."""
    job, camera = layout.job, CAMERAS[layout.job.camera]
    said = []
    if len(job.open_sides) < 4:
        said.append(
            Wording(
                "Fixed guards run along the closed sides, and go on for {length_mm:.0f} mm past "
                "the hazard. They are too high to reach over.",
                length_mm=layout.guard_mm,
            )
        )
    return [
        *said,
        Wording(
            "The bed is {height_mm:.0f} mm above the floor. It, or a table without gaps, goes on "
            "for {length_mm:.0f} mm past the hazard's open sides.",
            height_mm=job.bed_height_mm,
            length_mm=layout.bed_depth_mm,
        ),
        Wording(
            "The ceiling is {ceiling_mm:.0f} mm above the floor, and the bracket takes "
            "{bracket_mm} mm. The camera leaves {headroom_mm:.0f} mm of headroom, and is tilted by "
            "{tilt_deg:g} degrees.",
            headroom_mm=job.headroom_mm,
            ceiling_mm=job.ceiling_mm,
            bracket_mm=BRACKET_MM,
            tilt_deg=job.tilt_deg,
        ),
        Wording(
            "A hand comes no higher than {height_mm:.0f} mm above the bed, and the stop zone is "
            "as high.",
            height_mm=job.reach_height_mm,
        ),
        Wording("The bed is bare and matt. No crown, lamp or chute hides the way to the hazard."),
        Wording(
            "The response takes {age_ms:.0f} ms, with {margin_ms} ms to spare, and no PLC adds "
            "to it.",
            age_ms=job.max_frame_age_ms,
            margin_ms=stop_zone.RESPONSE_MARGIN_MS,
        ),
        Wording(
            "The lens sees {view_deg:g} degrees. Stereo has a focal length of {focal_px:g} px and "
            "{noise_px:g} px of noise, which is our estimate from the simulator.",
            view_deg=OAK_FIELD_OF_VIEW_DEG,
            focal_px=camera.focal_px,
            noise_px=camera.noise_px,
        ),
    ]


def _remedies(miss: Layout) -> list[Wording]:
    """Return the single changes that fit or, if there are none, what fits when all are made."""
    job, found = miss.job, []
    if stop_ms := _fitting_stop_ms(miss):
        found.append(
            Wording("It would fit if the machine stopped in {stop_ms} ms.", stop_ms=stop_ms)
        )
    if layout := _fitting_with(job, bed_depth_mm=None):
        found.append(
            Wording(
                "It would fit with a table that goes on for {length_mm:.0f} mm past the hazard.",
                length_mm=layout.bed_depth_mm,
            )
        )
    if layout := _fitting_with(job, guard_mm=None):
        found.append(
            Wording(
                "It would fit with guards that go on for {length_mm:.0f} mm past the hazard.",
                length_mm=layout.guard_mm,
            )
        )
    if layout := _fitting_with(job, ceiling_mm=_NO_CEILING_MM):
        found.append(
            Wording(
                "It would fit under a ceiling at {ceiling_mm:.0f} mm.",
                ceiling_mm=job.bed_height_mm + layout.height_mm + BRACKET_MM,
            )
        )
    if layout := _fitting_with(job, headroom_mm=0):
        found.append(
            Wording(
                "It would fit if the camera could hang {floor_mm:.0f} mm above the floor.",
                floor_mm=job.bed_height_mm + layout.height_mm,
            )
        )
    if _fitting_with(job, tilt_deg=0):
        found.append(Wording("It would fit if the camera looked straight down."))
    if _fitting_with(job, open_sides=Job.open_sides):
        found.append(Wording("It would fit with fixed guards on all sides but the operator's."))
    if _fitting_with(job, camera=Job.camera):
        found.append(Wording("It would fit with an OAK-D Pro, whose projector makes depth finer."))
    return found or [_last_remedy(job)]


def _last_remedy(job: Job) -> Wording:
    best = {key: getattr(Job, key) for key in ("camera", "open_sides", "guard_mm", "bed_depth_mm")}
    if layout := _fitting_with(job, **best, tilt_deg=0):
        return Wording(
            "It would fit with an OAK-D Pro that looks straight down, fixed guards on all sides "
            "but the operator's, and {length_mm:.0f} mm of table and guards past the hazard.",
            length_mm=layout.extent_mm,
        )
    return Wording("Narrow the opening with fixed guards, or guard it in parts.")


def _fitting_with(job: Job, **changes: Any) -> Layout | None:
    changed = replace(job, **changes)
    return fitting(changed) if changed != job else None


def _fitting_stop_ms(miss: Layout) -> int | None:
    """Return a stopping time that saves the distance which the nearest miss lacks."""
    spare_mm = min(stop_zone.spare_mm(miss.survey), miss.estimate_spare_mm(miss.surroundings()))
    if math.isinf(spare_mm) or spare_mm >= 0:
        return None
    stop_ms = miss.job.machine_stop_ms + 1000 * spare_mm / WALKING_SPEED_MM_S
    stop_ms = _STOP_STEP_MS * math.floor(stop_ms / _STOP_STEP_MS)
    for shorter_ms in (stop_ms, stop_ms - 2 * _STOP_STEP_MS):
        if shorter_ms > 0 and _fitting_with(miss.job, machine_stop_ms=shorter_ms):
            return shorter_ms
    return None
