"""Decides from the settings where the pictures come from and where the networks run."""

from __future__ import annotations

from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

from handtracker.cameras.camera import Camera, CameraParts
from handtracker.cameras.oak import notices, versions
from handtracker.cameras.sources import Source, open_source
from handtracker.cameras.sources.names import SIMULATION_PREFIX, is_file, is_real_oak, is_simulated
from handtracker.errors import InputError
from handtracker.settings import CameraSettings
from handtracker.tracking.tracker import HandTracker

if TYPE_CHECKING:
    from handtracker.simulation.oak import SimulatedOak


def open_camera(
    settings: CameraSettings,
    *,
    first_frame_at_s: float | None = None,
    skip: int = 0,
    device: SimulatedOak | None = None,
) -> Camera:
    """Open any source in any mode. An OAK has passed its self-check when this returns.

    After a restart, a simulation in real time carries on from `first_frame_at_s`, the moment of
    the very first frame, and a source in lock step carries on after `skip` frames. A `device`
    takes the place of the OAK that would be opened.
    """
    name = str(settings.source).lower()
    simulated = is_simulated(name)
    if settings.sim_faults and not simulated:
        raise InputError("Faults can be injected into a sim: source only: add -i sim:bench.")
    if settings.start_s and not is_file(name):
        raise InputError("--start is for a recording: leave it out, or give -i FILE.mcap.")
    with ExitStack() as resources:
        source, warnings = None, []
        if not simulated and not is_real_oak(name):
            source = _open_file_or_webcam(settings, skip, resources)
            if settings.fps or settings.frame_height_px or settings.resolution != "full":
                warnings.append(notices.OAK_SETTINGS_IGNORED)
        if source and not (settings.mode == "host" and settings.track_hands):
            live = source.info.live
            tracker = HandTracker(settings.tracker, live=live) if settings.track_hands else None
            parts = CameraParts(source=source, tracker=tracker, mode="cpu")
        else:
            warnings += versions.enforce(settings.allow_any_depthai)
            # Imported only now, because depthai must pass the version check first, and files need
            # none.
            from handtracker.cameras import starting_oak

            if simulated and device is None:
                scene = name.removeprefix(SIMULATION_PREFIX)
                device = starting_oak.simulate(scene, settings, first_frame_at_s, skip)
            parts = starting_oak.open_oak(settings, source, device, resources)
        if parts.tracker:
            resources.callback(parts.tracker.close)
        parts.warnings[:0] = warnings
        square = settings.square and source is not None  # an OAK crops its own pictures
        return Camera(parts, resources.pop_all(), square=square, depth=settings.depth)


def _open_file_or_webcam(settings: CameraSettings, skip: int, resources: ExitStack) -> Source:
    if settings.mode == "edge":
        raise InputError(
            f"Edge mode tracks the OAK's own pictures, not {settings.source}: leave out -e, "
            "or use --oak to run the networks on the OAK."
        )
    source = resources.enter_context(closing(open_source(settings.source)))
    if settings.start_s:
        from handtracker.cameras.sources.recording import seek  # its libraries are slow to load

        seek(source, settings.start_s)
    for _ in range(0 if source.info.live else skip):
        source.read()
    return source
