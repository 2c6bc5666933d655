# ruff: noqa: N999  (scripts import it by this name)
"""Host mode, and everything that the other three trackers share."""

import logging
import os
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

from handtracker.cameras.sources.names import is_real_oak
from handtracker.cameras.watchdog import CameraEvent
from handtracker.cameras.watchdog.streaming import log_trouble
from handtracker.compat.fps import FPS
from handtracker.compat.regions import HandRegion, hand_regions, palm_regions
from handtracker.drawing.overlay import canvas
from handtracker.errors import InputError, NoCameraError
from handtracker.frames import Frame, Picture
from handtracker.stream import stream

log = logging.getLogger(__name__)

DUO = 2


@dataclass(eq=False)
class HandTracker:
    """A tracker that opens its source at once. docs/migration.md explains each argument."""

    input_src: str | int | os.PathLike[str] | None = None
    _: KW_ONLY
    pd_model: str | os.PathLike[str] | None = None
    pd_score_thresh: float = 0.5
    pd_nms_thresh: float = 0.3
    use_lm: bool = True
    lm_model: str | os.PathLike[str] | None = "lite"
    lm_score_thresh: float = 0.5
    use_world_landmarks: bool = False
    solo: bool = False
    xyz: bool = False
    crop: bool = False
    internal_fps: float | None = None
    resolution: str = "full"
    internal_frame_height: int | None = None
    use_gesture: bool = False
    use_handedness_average: bool = True
    single_hand_tolerance_thresh: int = 10
    lm_nb_threads: int = 2
    stats: bool = False
    trace: int = 0

    # Arguments that have no meaning here, with what is used instead.
    _UNUSED: ClassVar[dict[str, str]] = {
        "pd_nms_thresh": "overlapping palms are merged by a fixed rule",
        "pp_model": "the edge palm blobs do their own decoding",
        "use_same_image": "all hands come from one picture",
        "body_model": "BlazePose finds the body",
        "body_score_thresh": "BlazePose's own visibility is used",
    }

    def __post_init__(self) -> None:
        for name, instead in self._UNUSED.items():
            if getattr(self, name, None) != getattr(type(self), name, None):
                log.warning("%s has no effect: %s.", name, instead)
        self.source = "rgb" if self.input_src is None else str(self.input_src)
        self.max_hands = 1 if self.solo and self.use_lm else DUO
        self.fps = FPS()
        self._frames_with_hand = 0
        self._live = False
        self._frames = stream(self.source, on_status=self._on_status, **self._options())
        # Scripts read the picture's size before they ask for a frame.
        self._first: Frame | None = self._first_frame()
        self.simulated = self._first.simulated
        self.img_w, self.img_h = self._first.size_px
        self.frame_size = max(self._first.size_px)
        self.pad_w, self.pad_h = ((self.frame_size - side) // 2 for side in self._first.size_px)
        if self.xyz and self._first.depth_mm is None:
            log.warning("This source has no depth: xyz is estimated from the hand's size.")
        if self._live:
            self._first = None  # it may be old by the time it is asked for

    def next_frame(self) -> tuple[Picture | None, list[HandRegion], dict[str, Any]]:
        """Return the picture, its hands and a dict of extras. The picture is None at the end."""
        frame, self._first = self._first or next(self._frames, None), None
        if frame is None:
            return None, [], {}
        hands = self._hands(frame)
        self.fps.count_frame()
        if hands:
            self._frames_with_hand += 1
        if self.trace & 1:
            print(f"Frame {frame.index}: {len(frame.palms)} palms, {len(hands)} hands")
        bag = {
            "frame": frame,
            "bpf_inference": int(frame.body is not None),
            "pd_inference": int(bool(frame.views or frame.palms)),
            "lm_inference": len(frame.hands),
        }
        return canvas(frame), hands, bag

    def exit(self) -> None:
        self._first = None
        self._frames.close()
        if self.stats:  # printed because the script asked for just that
            print(
                f"{self.fps.frames} frames at {self.fps.overall:.1f} FPS, "
                f"{self._frames_with_hand} with a hand"
            )

    def _first_frame(self) -> Frame:
        try:
            return next(self._frames)
        except StopIteration:
            raise InputError(f"{self.source} holds no frame: choose another source.") from None
        except NoCameraError:
            if not is_real_oak(self.source):
                raise
            # The camera's own message names flags, which a script does not have.
            raise NoCameraError(
                'No OAK is attached: plug one in, or pass input_src="sim:bench" for a simulated '
                'one, input_src="clip.mp4" for a file or input_src=0 for a webcam.'
            ) from None

    def _options(self) -> dict[str, Any]:
        return {
            "real_time": True,
            "depth": bool(self.xyz),
            "fps": self.internal_fps,
            "resolution": self.resolution,
            "frame_height_px": self.internal_frame_height,
            "square": bool(self.crop),
            "max_hands": self.max_hands,
            "lm_model": os.fspath(self.lm_model or "lite"),
            "pd_model": os.fspath(self.pd_model) if self.pd_model else None,
            "palms_only": not self.use_lm,
            "vote_handedness": bool(self.use_handedness_average),
            "search_every_frames": self.single_hand_tolerance_thresh,
            "threads": self.lm_nb_threads,
        }

    def _hands(self, frame: Frame) -> list[HandRegion]:
        if self.use_lm:
            return [hand for hand in hand_regions(frame) if hand.lm_score > self.lm_score_thresh]
        return [palm for palm in palm_regions(frame) if palm.pd_score > self.pd_score_thresh]

    def _on_status(self, event: CameraEvent) -> None:
        if event.info:
            self.video_fps, self._live = event.info.fps, event.info.live
        log_trouble(event)
