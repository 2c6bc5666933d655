"""Makes the questions that a person must answer before a new scene replaces the one in use."""

import math
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from handtracker.config import Config
from handtracker.detectors.picture import thumbnails
from handtracker.detectors.scene import TaughtScene, earlier_scenes
from handtracker.drawing import colour_depth
from handtracker.drawing.marks import DARK, YELLOW, draw_lines, draw_zone
from handtracker.errors import ConfigError
from handtracker.frames import Picture
from handtracker.geometry.round_zone import place_any_zone
from handtracker.station.survey import Survey
from handtracker.station.way_drawing import KEY, SIZE_PX, draw_way_in
from handtracker.wording import Wording

PICTURE_WIDTH_PX = SIZE_PX[0] // 2  # so that all questions' pictures can be stacked
FEWEST_MARKS = 6
LEAST_SHARE_IN_PLACE = 0.5  # of the marks; new tooling may hide the others
MAX_SHIFT_PX = 3  # of the thumbnail: 1% of the picture
MAX_BENCH_SHIFT = 0.02  # of its distance
MAX_BENCH_TURN_DEG = 2.0
SAME_DEPTH = 0.03  # of the distance
MAX_SHARE_CHANGED = 0.02  # of the depth pixels, in a scene that has no marks


@dataclass(frozen=True, eq=False)
class Question:
    """Something about a scene that only a person can judge, with the picture to judge it by."""

    words: Wording
    picture: Picture


def scene_in_use(path: Path, simulated: bool) -> TaughtScene | None:
    """Return the newest stored scene that is real, or simulated, as a new one is.

    Trying the simulation in between must not hide that the real camera has moved.
    """
    for candidate in (path, *earlier_scenes(path)):
        with suppress(ConfigError):  # missing or damaged
            if (scene := TaughtScene.load(candidate)).simulated == simulated:
                return scene
    return None


def moved_view(config: Config, before: TaughtScene | None, now: TaughtScene) -> Question | None:
    """Ask whether the zones are still in their places, unless the view is clearly the same.

    Zones and the hazard are fixed to the camera, so they move with it.
    """
    drawn = config.zones or config.hazard
    if not drawn or before is None or before.simulated != now.simulated:
        return None
    if _same_bench(before, now) and _same_things(before, now):
        return None
    words = Wording(
        "The camera seems to have moved since the last teaching, and the zones have moved with "
        "it. The left picture shows where they were, and the right one where they are now. "
        "Are the zones and the hazard still in their right places?"
    )
    picture = np.hstack([picture_with_zones(config, before), picture_with_zones(config, now)])
    draw_lines(picture, [[(PICTURE_WIDTH_PX, 0), (PICTURE_WIDTH_PX, len(picture))]], DARK, 8)
    return Question(words, picture)


def large_own_space(survey: Survey) -> Question | None:
    """Return a question that asks whether only the machine moved during teaching.

    It is asked only if the machine's own space shortens the detection distance by more than a
    tenth. Otherwise this returns None.
    """
    without_mm = survey.distance_without_cycle_mm
    if without_mm is None or survey.detection is None:
        return None
    words = Wording(
        "What moved during teaching becomes the machine's own space, in which no hand is noticed. "
        "It shortens the detection distance from {without_mm:.0f} mm to {with_mm:.0f} mm. {key} "
        "Did only the machine and its parts move along the red line, and no person?",
        without_mm=without_mm,
        with_mm=survey.detection.distance_mm,
        key=KEY,
    )
    return Question(words, draw_way_in(survey.detection))


def _same_bench(before: TaughtScene, now: TaughtScene) -> bool:
    if before.bench is None or now.bench is None:
        return before.bench is now.bench
    shift_mm = math.dist(before.bench.origin_mm, now.bench.origin_mm)
    turn_deg = math.degrees(math.acos(min(np.dot(before.bench.up, now.bench.up), 1)))
    return shift_mm <= MAX_BENCH_SHIFT * before.bench.distance_mm and turn_deg <= MAX_BENCH_TURN_DEG


def _same_things(before: TaughtScene, now: TaughtScene) -> bool:
    """Compare the sharp marks in the picture or, where there are too few, the depth."""
    if before.surface_mm.shape != now.surface_mm.shape:
        return False
    if len(before.anchors_px) >= FEWEST_MARKS and before.thumbnail.shape == now.thumbnail.shape:
        in_place = thumbnails.in_place(before.thumbnail, now.thumbnail, before.anchors_px)
        # Marks on a grid of holes stay in place when the camera moves by one hole.
        shift_px, _ = cv2.phaseCorrelate(*(s.thumbnail.astype(np.float32) for s in (before, now)))
        return in_place.mean() >= LEAST_SHARE_IN_PLACE and math.hypot(*shift_px) <= MAX_SHIFT_PX
    steady = ~(before.patchy | now.patchy)
    before_mm, now_mm = (scene.surface_mm[steady].astype(float) for scene in (before, now))
    changed = np.abs(now_mm - before_mm) > SAME_DEPTH * before_mm
    return np.count_nonzero(changed) <= MAX_SHARE_CHANGED * changed.size


def picture_with_zones(config: Config, scene: TaughtScene) -> Picture:
    """Return the taught view, with the zones drawn on it."""
    lens = scene.intrinsics
    if scene.thumbnail.size:
        ground = cv2.cvtColor(scene.thumbnail, cv2.COLOR_GRAY2BGR)
    else:
        ground = colour_depth(scene.surface_mm, 0, float(scene.surface_mm.max()))
    height_px = round(PICTURE_WIDTH_PX * lens.height / lens.width)
    picture = cv2.resize(ground, (PICTURE_WIDTH_PX, height_px), interpolation=cv2.INTER_CUBIC)
    for zone in config.zones:
        if zone.core(config.zones).height_mm is None or scene.bench:
            outline = place_any_zone(zone, config.zones, lens, scene.bench).outline
            draw_zone(picture, zone.name, outline, YELLOW)
    return picture
