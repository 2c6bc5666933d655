"""Defines `handtracker.stream`.

Every child process imports this file, so it must load quickly. The work is done in
`cameras.watchdog.streaming`.
"""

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
    """Open a camera or a file, and yield its frames with their hands.

    A file gives all of its frames, and a camera always gives its newest. A camera that fails is
    restarted. Closing or dropping the iterator releases the camera.

    Args:
        source: "rgb" for the OAK, a webcam's number, "sim:SCENE", or the path of a photo, a clip,
            a recording or an RGB-D folder.
        on_status: Is called with each `CameraEvent`. By default, trouble is logged.
        wait_for_camera: Whether to wait for a camera that is not attached yet.
        timeout_s: How long to wait for a frame. None waits for ever.
        **options: Fields of `CameraSettings` and `TrackerSettings`, such as `max_hands=2`.

    Yields:
        Each `Frame`, with its picture, its depth and its hands.

    Raises:
        InputError: The source or an option is unusable.
        CameraError: There is no camera, or no frame came within `timeout_s`.

    Example:
        >>> for frame in handtracker.stream("clip.mp4", min_score=0.8):
        ...     print(frame.time_s, frame.hands)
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
