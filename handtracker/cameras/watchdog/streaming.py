"""Produces the frames for `handtracker.stream`."""

import logging
import time
from collections.abc import Callable, Generator
from dataclasses import replace

import cv2

from handtracker.cameras.sources.names import is_file
from handtracker.cameras.watchdog.events import CameraEvent
from handtracker.cameras.watchdog.supervisor import Watchdog
from handtracker.errors import CameraError
from handtracker.frames import Frame
from handtracker.settings import CameraSettings
from handtracker.wording import as_wording

log = logging.getLogger(__name__)

POLL_S = 0.1

Listener = Callable[[CameraEvent], object]


def tracked_frames(
    settings: CameraSettings,
    on_status: Listener | None,
    wait_for_camera: bool,
    timeout_s: float | None,
) -> Generator[Frame, None, None]:
    if is_file(settings.source) and settings.mode in (None, "cpu"):
        # There is no device to crash, and a child would take longer to start than a photo.
        yield from _from_file(settings, on_status or log_trouble)
    else:
        with Watchdog(settings, wait_for_camera=wait_for_camera, paired=True) as watchdog:
            yield from _from_watchdog(watchdog, on_status or log_trouble, timeout_s)


def _from_file(settings: CameraSettings, on_status: Listener) -> Generator[Frame, None, None]:
    # It is slow to load, and the parent of a watchdog does not need it.
    from handtracker.cameras.opening import open_camera

    with open_camera(settings) as camera:
        notes = [
            CameraEvent(kind="warning", name="source", values={"warning": as_wording(warning)})
            for warning in camera.info.warnings
        ]
        running = CameraEvent(kind="running", name="running", values={"mode": camera.mode})
        for event in (*notes, running):
            on_status(replace(event, mode=camera.mode, info=camera.info))
        while frame := camera.read():
            if tracked := camera.track(frame):
                yield _with_full_depth(tracked)


def _from_watchdog(
    watchdog: Watchdog, on_status: Listener, timeout_s: float | None
) -> Generator[Frame, None, None]:
    waiting_since_s, trouble = time.monotonic(), "Run handtracker doctor."
    while True:
        update = watchdog.poll(POLL_S)
        for event in update.events:
            on_status(event)
            trouble = str(event) if event.kind == "crashed" else trouble
        if update.frame:
            yield _with_full_depth(update.frame)
            waiting_since_s = time.monotonic()
        if update.ended:
            return
        if timeout_s is not None and time.monotonic() - waiting_since_s > timeout_s:
            raise CameraError(f"No frame has come for {timeout_s:g} s. {trouble}")


def log_trouble(event: CameraEvent) -> None:
    if event.kind not in ("starting", "running"):
        log.warning("%s", event)


def _with_full_depth(frame: Frame) -> Frame:
    if frame.depth_mm is None or frame.depth_mm.shape[::-1] == frame.size_px:
        return frame
    # Blending would invent depths between a finger and the bench.
    depth_mm = cv2.resize(frame.depth_mm, frame.size_px, interpolation=cv2.INTER_NEAREST_EXACT)
    return replace(frame, depth_mm=depth_mm)
