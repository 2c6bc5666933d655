"""`handtracker.stream`. Every child process imports this file, so the work is elsewhere."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from handtracker.cameras.watchdog import CameraEvent
    from handtracker.frames import Frame
    from handtracker.settings import CameraSettings


def stream(
    source: str | int | os.PathLike[str] | CameraSettings = "rgb",
    *,
    on_status: Callable[[CameraEvent], object] | None = None,
    wait_for_camera: bool = False,
    timeout_s: float | None = 60.0,
    **options: Any,
) -> Generator[Frame, None, None]:
    """The tracked frames of any source: all of a file's, and always the newest of a camera's.

    `options` are fields of `CameraSettings` and `TrackerSettings`. A camera that fails is
    restarted, and `on_status` is told (by default, the log). CameraError is raised if no frame
    comes for `timeout_s`, and at once if there is no camera to begin with, unless
    `wait_for_camera`. Closing or dropping the iterator releases the camera.
    """
    from handtracker.cameras.sources.names import on_oak_if_needed
    from handtracker.cameras.watchdog.streaming import tracked_frames
    from handtracker.settings import CameraSettings

    if isinstance(source, CameraSettings):
        options = {**vars(source), **options}
    else:
        options["source"] = str(source) if isinstance(source, int) else os.fspath(source)
    settings = on_oak_if_needed(CameraSettings.from_options(**options))
    return tracked_frames(settings, on_status, wait_for_camera, timeout_s)
