"""Checks whether a picture can be trusted: it is not covered, dark, dazzled or moved."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.detectors.depth.background import Background
from handtracker.detectors.depth.correction import (
    MAX_DRIFT,
    offset_per_mm,
    shake_mm,
    without_offset,
)
from handtracker.detectors.picture import thumbnails
from handtracker.detectors.scene import TaughtScene
from handtracker.frames import Capture, DepthMap
from handtracker.safety.causes import Reason
from handtracker.safety.evidence import Evidence
from handtracker.safety.rules import PICTURE
from handtracker.wording import Wording

MAX_SHAKE_S = 2.0  # a view that stays shifted for longer has moved

_DARK_LEVEL = 35
_WHITE_LEVEL = 250
_MAX_WHITE_SHARE = 0.6
_MAX_NEW_WHITE_SHARE = 0.3
_MIN_DETAIL = 5  # grey levels
_MIN_TAUGHT_DETAIL = 0.1
_BLIND_SHARE = 0.9
_MIN_ANCHORS = 6
_MIN_SHARE_IN_PLACE = 0.4
_MIN_SHARE_SHAKEN = 0.7  # in a shake, all anchors move the same way
_SAME_PLACE = 0.15  # of the distance; a bigger change is a thing in front of the camera
_NUDGE_PX = 6  # of the thumbnail: 2% of the picture
_MIN_SHARE_RECOGNISED = 0.1
_PROBES = (32, 20)

_UNLIT = {
    Reason.TOO_DARK: Wording(
        "The picture is so dark that the monitor will give no permit: "
        "turn the light on, and teach again."
    ),
    Reason.GLARE: Wording(
        "The picture is so white that the monitor will give no permit: "
        "shade the lens, and teach again."
    ),
}
UNMARKED = Wording(
    "The picture has too few sharp marks to show a sideways move of the camera: "
    "put some on the bench, and teach again."
)


class PictureDetector:
    """Finds the faults that make a whole capture worthless. It reports on no zone.

    `is_intruded` tells whether depth has found something in a stop zone in the same capture. A
    recipe's scene must be seen once without an intrusion, since otherwise the wrong die may be
    fitted.
    """

    nearest_mm = math.inf

    def __init__(
        self, scene: TaughtScene | None, is_intruded: Callable[[], bool], of_recipe: bool
    ) -> None:
        self._health = PictureHealth(scene)
        self._is_intruded = is_intruded
        self._awaits_taught_scene = of_recipe and scene is not None

    def examine(self, capture: Capture, captured_s: float) -> Evidence:
        fault = self._find_fault(capture)
        return Evidence(PICTURE, captured_s, faults=frozenset([fault] if fault else []))

    def _find_fault(self, capture: Capture) -> Reason | None:
        intruded = self._is_intruded()
        if not intruded:
            self._awaits_taught_scene = False
        if capture.image is None:
            return Reason.FRAMES_MISSING
        if fault := self._health.judge(capture, intruded):
            return fault
        return Reason.SCENE_DIFFERS if self._awaits_taught_scene else None


class _Appearance(NamedTuple):
    highlight: int
    """The grey level of the brightest parts."""
    white_share: float
    detail: int
    """The contrast of the sharpest edges."""

    @classmethod
    def of(cls, thumbnail: NDArray[Any]) -> "_Appearance":
        smooth = cv2.blur(thumbnail, (3, 3))
        edges = cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        greys = _shares_up_to(thumbnail)
        detail = np.searchsorted(_shares_up_to(edges), 0.999)
        return cls(int(np.searchsorted(greys, 0.98)), 1 - greys[_WHITE_LEVEL - 1], int(detail))


class PictureHealth:
    """Judges each picture. It can notice a moved camera only if it has a taught scene."""

    def __init__(self, scene: TaughtScene | None = None) -> None:
        self._scene = scene
        self._shifted_since_s: float | None = None
        self._max_white_share, self._min_detail = _MAX_WHITE_SHARE, float(_MIN_DETAIL)
        if scene is None:
            return
        background = Background(scene)
        margin_mm = np.maximum(4 * background.noise_mm, MAX_DRIFT * background.usual_mm)
        self._lowest_mm = _probe(background.calm_mm(margin_mm))
        self._highest_mm = _probe(background.back_mm + np.maximum(margin_mm, background.least_mm))
        self._surface_mm = _probe(np.where(scene.patchy | background.given_up, 0, scene.surface_mm))
        if scene.thumbnail.size:
            taught = _Appearance.of(scene.thumbnail)
            self._max_white_share = min(0.95, taught.white_share + _MAX_NEW_WHITE_SHARE)
            plain = taught.detail < 2 * _MIN_DETAIL  # then only depth can show a cover
            self._min_detail = 0 if plain else max(_MIN_DETAIL, _MIN_TAUGHT_DETAIL * taught.detail)

    @property
    def notices_a_move(self) -> bool:
        if (scene := self._scene) is None or not scene.thumbnail.size:
            return False
        nudged = (np.roll(scene.thumbnail, _NUDGE_PX, axis) for axis in (0, 1))
        return all(_shift_px(scene, each, scene.surface_mm) is not None for each in nudged)

    def weakness(self) -> Wording | None:
        """Return a warning if the taught picture is too dark, too white or too plain."""
        if (scene := self._scene) is None or not scene.thumbnail.size:
            return None
        problem = self._judge_looks(scene.thumbnail, scene.surface_mm)
        if problem in _UNLIT:
            return _UNLIT[problem]
        return None if self.notices_a_move else UNMARKED

    def judge(self, frame: Capture, intruded: bool = False) -> Reason | None:
        """Return the picture's fault, if any. If `intruded`, an intruder may fill the view."""
        thumbnail = None if frame.image is None else thumbnails.shrink(frame.image)
        if thumbnail is not None and (problem := self._judge_looks(thumbnail, frame.depth_mm)):
            return problem
        if self._scene is None or frame.depth_mm is None:
            return None
        shift_px = None if thumbnail is None else _shift_px(self._scene, thumbnail, frame.depth_mm)
        shifted = self._is_more_than_a_shake(self._scene, shift_px, frame.time_s)
        now_mm = _probe(frame.depth_mm)
        now_mm = without_offset(now_mm, offset_per_mm(self._surface_mm, now_mm))
        moved = shifted or self._has_tilted(now_mm) or (self._is_strange(now_mm) and not intruded)
        return Reason.CAMERA_MOVED if moved else None

    def _is_more_than_a_shake(
        self, scene: TaughtScene, shift_px: float | None, time_s: float
    ) -> bool:
        if shift_px is None:
            self._shifted_since_s = None
            return False
        if shift_px > _most_shake_px(scene):
            self._shifted_since_s = -math.inf
        elif self._shifted_since_s is None:
            self._shifted_since_s = time_s
        return time_s - self._shifted_since_s > MAX_SHAKE_S

    def _judge_looks(self, thumbnail: NDArray[Any], depth_mm: DepthMap | None) -> Reason | None:
        looks = _Appearance.of(thumbnail)
        if looks.white_share > self._max_white_share:
            return Reason.GLARE
        blind = depth_mm is not None and np.mean(_probe(depth_mm) == 0) > _BLIND_SHARE
        if blind and looks.detail < _MIN_DETAIL:
            return Reason.LENS_COVERED
        if looks.highlight < _DARK_LEVEL:
            return Reason.TOO_DARK
        min_detail = _MIN_DETAIL if depth_mm is None else self._min_detail
        return Reason.LENS_COVERED if looks.detail < min_detail else None

    def _has_tilted(self, now_mm: DepthMap) -> bool:
        """Say whether most of the scene is at another distance, and not merely hidden."""
        known = self._surface_mm > 0
        nearer = (now_mm < self._lowest_mm) & (now_mm > (1 - _SAME_PLACE) * self._surface_mm)
        return bool(((nearer | (now_mm > self._highest_mm)) & known).sum() > known.sum() / 2)

    def _is_strange(self, now_mm: DepthMap) -> bool:
        """Say whether almost none of the scene is left, as when the camera faces a wall."""
        known = self._surface_mm > 0
        measured = known & (now_mm > 0)
        recognised = measured & (now_mm >= self._lowest_mm) & (now_mm <= self._highest_mm)
        return bool(
            measured.sum() > known.sum() / 2
            and recognised.sum() < _MIN_SHARE_RECOGNISED * measured.sum()
        )


def _shift_px(scene: TaughtScene, thumbnail: NDArray[Any], depth_mm: DepthMap) -> float | None:
    """Return how far the anchors have moved, among those that depth shows are not hidden.

    It is None if they are in their places or hidden, and infinite if they are nowhere near.
    """
    if len(scene.anchors_px) < _MIN_ANCHORS or thumbnail.shape != scene.thumbnail.shape:
        return None
    places = (scene.anchors_px + 0.5) / thumbnail.shape[::-1]
    taught_mm, now_mm = _at(scene.surface_mm, places), _at(depth_mm, places)
    visible = (taught_mm > 0) & (np.abs(now_mm - taught_mm) < _SAME_PLACE * taught_mm)
    if visible.sum() < max(_MIN_ANCHORS, np.count_nonzero(taught_mm) / 2):
        return None
    anchors_px = scene.anchors_px[visible]
    if thumbnails.in_place(scene.thumbnail, thumbnail, anchors_px).mean() >= _MIN_SHARE_IN_PLACE:
        return None
    reach_px = math.ceil(_most_shake_px(scene)) + 1
    shift_px, found = thumbnails.find_shift(scene.thumbnail, thumbnail, anchors_px, reach_px)
    return shift_px if found >= _MIN_SHARE_SHAKEN else math.inf


def _most_shake_px(scene: TaughtScene) -> float:
    return shake_mm(scene.intrinsics.resized(*scene.thumbnail.shape[::-1]).fx)


def _at(depth_mm: DepthMap, places: NDArray[Any]) -> NDArray[Any]:
    x, y = (places * depth_mm.shape[::-1]).astype(int).T
    return depth_mm[y, x].astype(float)


def _probe(depth_mm: NDArray[Any]) -> NDArray[Any]:
    return cv2.resize(depth_mm, _PROBES, interpolation=cv2.INTER_NEAREST_EXACT)


def _shares_up_to(grey: NDArray[Any]) -> NDArray[Any]:
    return cv2.calcHist([grey], [0], None, [256], [0, 256]).ravel().cumsum() / grey.size
