"""Measures how far a camera's depth shifts while it warms up."""

from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

from handtracker.cameras.watchdog import CameraEvent, Watchdog
from handtracker.commissioning.doctor.checks import Check
from handtracker.commissioning.doctor.field_trial import next_frame
from handtracker.commissioning.trial_run import SETTLING_FRAMES
from handtracker.detectors.depth.correction import MAX_OFFSET_PER_MM, offset_per_mm
from handtracker.errors import CameraError, HandTrackerError
from handtracker.frames import Capture
from handtracker.intrinsics import OAK_STEREO_FOCAL_PX
from handtracker.settings import CameraSettings

AVERAGED_FRAMES = 10
PROBE_PX = 8
DISPARITY_PX_MM = OAK_STEREO_FOCAL_PX * 75  # disparity times depth, on an OAK-D at 400P
SUBJECT = "warm-up"


def check_warm_up(settings: CameraSettings, minutes: float) -> Check:
    """Run the camera for so long over a still scene, and measure the offset of its depth."""
    events: list[CameraEvent] = []
    try:
        with Watchdog(settings) as watchdog:
            return measure_warm_up(_frames(watchdog, 60 * minutes, events))
    except HandTrackerError as error:
        return Check("FAILED", SUBJECT, str(error), tuple(map(str, events)))


def measure_warm_up(frames: Iterable[Capture]) -> Check:
    """Compare later frames with the first ones, and say if the monitor can correct the offset."""
    first, offsets, largest = list[np.ndarray](), deque[float](maxlen=AVERAGED_FRAMES), 0.0
    cold_mm, began_s, ended_s = np.zeros(0), 0.0, 0.0
    for frame in frames:
        if frame.depth_mm is None:
            raise CameraError("This camera gives no depth, so there is no offset to measure.")
        probes_mm, ended_s = frame.depth_mm[::PROBE_PX, ::PROBE_PX].copy(), frame.time_s
        if len(first) < AVERAGED_FRAMES:
            first.append(probes_mm)
            cold_mm, began_s = np.mean(first, axis=0) * np.all(first, axis=0), frame.time_s
            continue
        if (offset := offset_per_mm(cold_mm, probes_mm)) is None:
            text = (
                "The depth changed too much to measure its offset: keep everything in view still."
            )
            return Check("warning", SUBJECT, text)
        offsets.append(offset)
        largest = max(largest, float(np.mean(offsets)), key=abs)
    if not offsets:
        raise CameraError("Too few frames came to measure an offset: give it more time.")
    distance_mm = float(np.median(cold_mm[cold_mm > 0]))
    figures = {
        "minutes": (ended_s - began_s) / 60,
        "distance_mm": distance_mm,
        "nearer_mm": largest * distance_mm**2,
        "disparity_px": largest * DISPARITY_PX_MM,
    }
    text = (
        f"In {figures['minutes']:.1f} minutes, depth at {distance_mm:.0f} mm shifted by up to "
        f"{abs(figures['nearer_mm']):.1f} mm, "
        f"or {abs(figures['disparity_px']):.2f} px of disparity."
    )
    if abs(largest) <= MAX_OFFSET_PER_MM:
        return Check("ok", SUBJECT, f"{text} The monitor corrects that.", figures=figures)
    cure = "That is more than the monitor corrects: let the camera warm up before you teach or run."
    return Check("warning", SUBJECT, f"{text} {cure}", figures=figures)


def _frames(watchdog: Watchdog, seconds: float, events: list[CameraEvent]) -> Iterator[Capture]:
    while (frame := next_frame(watchdog, events)).index < SETTLING_FRAMES:
        pass
    count, end_s = 0, frame.time_s + seconds
    while frame.time_s < end_s or count < 2 * AVERAGED_FRAMES:
        yield frame
        count, frame = count + 1, next_frame(watchdog, events)
