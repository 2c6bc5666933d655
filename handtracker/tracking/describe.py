"""Turns tracks into the hands that callers see, wherever the tracks were kept."""

import logging
import math
from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handtracker.frames import Capture, Intrinsics
from handtracker.hands import CONFIDENT_SCORE, Hand
from handtracker.settings import TrackerSettings
from handtracker.tracking.gestures import (
    GESTURES,
    finger_states,
    name_gesture,
    palm_length,
    pinch_gap,
)
from handtracker.tracking.locate import locate, scale_of_depth
from handtracker.tracking.portable.geometry import LANDMARK_INPUT_PX, Crop
from handtracker.tracking.portable.tracks import Track
from handtracker.tracking.smoothing import OneEuroFilter

log = logging.getLogger(__name__)

WRONG_SCALE = 2.0
MISFITS_TO_WARN = 5
PINCH_CUTOFF_HZ_PER_PALM_PER_S = 2.0
PALM_LENGTH_FRAMES = 60


@dataclass
class _History:
    """What is kept of one hand's earlier frames, to steady what is said about it."""

    landmarks: OneEuroFilter = field(default_factory=OneEuroFilter)
    gap: OneEuroFilter = field(
        default_factory=lambda: OneEuroFilter(PINCH_CUTOFF_HZ_PER_PALM_PER_S)
    )
    gesture: str | None = None
    palm_mm: float = 0.0
    frames: int = 0

    def steady_pinch_mm(self, gap_palms: float, palm_mm: float, time_s: float) -> float:
        """Smooth the gap. A palm keeps its length, so average the estimates of that."""
        self.frames += 1
        self.palm_mm += (palm_mm - self.palm_mm) / min(self.frames, PALM_LENGTH_FRAMES)
        return self.gap.update(np.array([[gap_palms]]), time_s, hand_size=1).item() * self.palm_mm


class Describer:
    """Adds 3D positions, gestures and smoothing to tracks."""

    def __init__(self, settings: TrackerSettings) -> None:
        self._settings = settings
        self._known_gestures = (*GESTURES, *settings.poses)
        self._histories: dict[int, _History] = {}
        self._depth_misfits = 0

    def hands(self, tracks: Iterable[Track], frame: Capture) -> tuple[Hand, ...]:
        """Return the hands that reach `min_score`. Call once a frame, with the visible tracks."""
        hands = [self._hand(track, frame) for track in tracks]
        self._histories = {hand.id: self._histories[hand.id] for hand in hands}
        if self._settings.check_depth_unit and not frame.depth_unit_known:
            for hand in hands:
                self._check_depth_unit(hand)
        return tuple(hand for hand in hands if hand.score >= self._settings.min_score)

    def _hand(self, track: Track, frame: Capture) -> Hand:
        sighting = track.sighting
        points_px = np.array(sighting.points)
        world_mm = 1000 * _along_camera_axes(sighting.world, sighting.crop)
        # These follow the picture more closely than the world landmarks, which tend to an average.
        joints = _along_camera_axes(sighting.landmarks, sighting.crop)
        intrinsics = frame.intrinsics or Intrinsics.guess(*frame.size_px)
        xyz_mm, xyz_from = locate(points_px, world_mm, intrinsics, frame.depth_mm)
        depth_ratio = None
        if xyz_from == "size" and frame.depth_mm is not None:
            depth_ratio = scale_of_depth(points_px, world_mm, intrinsics, frame.depth_mm)
        right = track.right_probability if self._settings.vote_handedness else sighting.handedness
        if self._settings.mirror:
            right = 1 - right
        history = self._histories.setdefault(track.id, _History())
        fingers = finger_states(joints)
        history.gesture = name_gesture(joints, fingers, self._settings.poses, history.gesture)
        return Hand(
            id=track.id,
            score=sighting.presence,
            handedness="right" if right > 0.5 else "left",
            landmarks=points_px,
            smoothed=history.landmarks.update(points_px, frame.time_s, sighting.crop.side),
            gesture=history.gesture,
            xyz_mm=xyz_mm,
            xyz_from=xyz_from,
            world_mm=world_mm,
            fingers=fingers,
            pinch_mm=history.steady_pinch_mm(
                pinch_gap(joints), palm_length(world_mm), frame.time_s
            ),
            right_probability=right,
            crop=copy(sighting.crop),
            crop_landmarks=np.reshape(sighting.landmarks, (21, 3)) / LANDMARK_INPUT_PX,
            picture_size_px=frame.size_px,
            known_gestures=self._known_gestures,
            depth_ratio=depth_ratio,
        )

    def _check_depth_unit(self, hand: Hand) -> None:
        """Warn once, when confident hands have disagreed with depth again and again."""
        if hand.score < CONFIDENT_SCORE or self._depth_misfits >= MISFITS_TO_WARN:
            return
        if hand.xyz_from == "depth":
            self._depth_misfits = 0
        elif hand.depth_ratio and not 1 / WRONG_SCALE < hand.depth_ratio < WRONG_SCALE:
            self._depth_misfits += 1
        if self._depth_misfits == MISFITS_TO_WARN:
            log.warning(
                "Depth puts a hand %.2g times as far away as its size does, so it was not used. "
                "Check its unit: give it in mm, or set depth_unit_mm in intrinsics.json.",
                hand.depth_ratio,
            )


def _along_camera_axes(values: list[float], crop: Crop) -> NDArray[Any]:
    cos, sin = math.cos(crop.angle), math.sin(crop.angle)
    return np.reshape(values, (21, 3)) @ [[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]
