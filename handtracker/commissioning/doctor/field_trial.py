"""The checks of a mounted camera: how noisy its depth is, and how it recovers from a crash."""

import copy
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil

from handtracker.cameras.measurement import RETURN_TIMEOUT_S, START_TIMEOUT_S
from handtracker.cameras.sources.recording import Recorder
from handtracker.cameras.sources.source import SourceInfo
from handtracker.cameras.watchdog import CameraEvent, Watchdog
from handtracker.commissioning.doctor.checks import Check
from handtracker.commissioning.trial_run import SETTLING_FRAMES
from handtracker.detectors.depth.learning import TEACHING_FRAMES, Learner
from handtracker.errors import CameraError, HandTrackerError
from handtracker.frames import Capture
from handtracker.settings import CameraSettings

POLL_S = 0.1
LEAST_FRAMES = 10


def check_in_field(
    settings: CameraSettings, seconds: float, recording: Path, pictures: bool
) -> Iterator[Check]:
    """Run the camera under the watchdog, as the monitor does, and record the frames measured."""
    events: list[CameraEvent] = []
    subject = "depth"
    try:
        with Watchdog(settings) as watchdog:
            frames = _still_frames(watchdog, seconds, events)
            assert watchdog.info
            yield from (Check("ok", "mode", f"{e.text}.") for e in events if e.kind == "chose")
            if watchdog.info.has_depth:
                yield _measure_depth(frames, watchdog.info)
            subject = "recording"
            if watchdog.info.has_depth or pictures:
                yield _record(frames, watchdog.info, recording, pictures)
            subject = "restart"
            yield _force_restart(watchdog, events)
    except HandTrackerError as error:
        yield Check("FAILED", subject, str(error), tuple(map(str, events)))


def next_frame(watchdog: Watchdog, events: list[CameraEvent]) -> Capture:
    """Wait for a capture, and add to `events` whatever happens to the camera meanwhile."""
    deadline_s = time.monotonic() + START_TIMEOUT_S + RETURN_TIMEOUT_S
    while time.monotonic() < deadline_s:
        update = watchdog.poll(POLL_S)
        events += update.events
        if update.capture:
            return update.capture
    crashes = [str(event) for event in events if event.kind == "crashed"]
    raise CameraError(" ".join(["No frame came.", *crashes[-1:]]))


def _still_frames(watchdog: Watchdog, seconds: float, events: list[CameraEvent]) -> list[Capture]:
    while next_frame(watchdog, events).index < SETTLING_FRAMES:
        pass
    frames: list[Capture] = []
    end_s = time.monotonic() + seconds
    while len(frames) < (TEACHING_FRAMES if time.monotonic() < end_s else LEAST_FRAMES):
        frames.append(copy.deepcopy(next_frame(watchdog, events)))
    return frames


def _measure_depth(frames: list[Capture], info: SourceInfo) -> Check:
    """Measure noise and holes as teaching does, over the middle half of the picture."""
    learner = Learner()
    for frame in frames:
        learner.add(frame)
    scene = learner.scene()
    middle = tuple(slice(side // 4, side - side // 4) for side in scene.surface_mm.shape)
    seen = scene.surface_mm[middle] > 0
    if not seen.any():
        raise CameraError("The middle of the picture has no depth: check the light and distance.")
    distance_mm = float(np.median(scene.surface_mm[middle][seen]))
    noise_mm, worse_mm = np.percentile(scene.noise_mm[middle][seen].astype(float), [50, 95])
    holes = np.mean([frame.depth_mm[middle] == 0 for frame in frames if frame.depth_mm is not None])
    hole_px = int(scene.hole_px[middle].max())
    figures = {
        "frames": len(frames),
        "distance_mm": distance_mm,
        "noise_mm": noise_mm,
        "noise_95th_percentile_mm": worse_mm,
        "step_mm": scene.step_per_mm * distance_mm**2,
        "grain_px": scene.grain_px,
        "holes_percent": 100 * holes,
        "largest_hole_px": hole_px,
        **(info.stereo._asdict() if info.stereo else {}),
    }
    text = (
        f"At {distance_mm:.0f} mm, noise is {noise_mm:.1f} mm (95%: {worse_mm:.1f}); "
        f"{holes:.1%} is holes, the largest {hole_px} px square."
    )
    return Check("ok", "depth", text, figures=figures)


def _record(frames: list[Capture], info: SourceInfo, path: Path, pictures: bool) -> Check:
    with closing(Recorder(path, info.fps)) as recorder:
        for frame in frames:
            recorder.add(frame if pictures else replace(frame, image=None), wait=True)
    if recorder.error:
        raise recorder.error
    colour = "with colour" if pictures else "without colour"
    return Check("ok", "recording", f"{recorder.written} frames, {colour}.")


def _force_restart(watchdog: Watchdog, events: list[CameraEvent]) -> Check:
    """Kill the camera's process as a crash would, and check that the camera comes back."""
    next_frame(watchdog, events)
    restarts, earlier, killed_s = watchdog.restarts, len(events), time.monotonic()
    if pid := watchdog.pid:
        psutil.Process(pid).kill()
    while watchdog.restarts == restarts:
        next_frame(watchdog, events)
    back_s = time.monotonic() - killed_s
    figures = {"back_after_s": back_s, "events": [event.to_json() for event in events[earlier:]]}
    text = f"Its process was killed, and frames came again after {back_s:.1f} s."
    return Check("ok", "restart", text, tuple(map(str, events)), figures)
