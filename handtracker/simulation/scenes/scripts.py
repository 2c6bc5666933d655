"""What happens in each named scene. Every script loops."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from handtracker.simulation.scenes.bench import YELLOW, Prism, block
from handtracker.simulation.scenes.bodies import GESTURES, Body, HandPose

Script = Callable[[float], Sequence[Body | Prism]]
_Keys = Sequence[tuple[float, HandPose]]  # a time in seconds, and the pose at that time

_AWAY = HandPose((400, 480, 740), heading_deg=-12)
_BESIDE = HandPose((300, 30, 700), heading_deg=-8)
_AT_THE_DIE = HandPose((25, 35, 800), heading_deg=-24, pitch_deg=8)


def _showing(gesture: str, start_s: float) -> _Keys:
    pose = replace(_BESIDE, curls=GESTURES[gesture])
    return [(start_s, pose), (start_s + 0.5, pose)]


_BENCH: _Keys = [
    (3.0, _AWAY),
    *_showing("FIVE", 3.9),
    *_showing("PEACE", 4.6),
    *_showing("ONE", 5.3),
    *_showing("FIST", 6.0),
    (6.8, _BESIDE),
    (7.9, _AT_THE_DIE),
    (8.7, _AT_THE_DIE),
    (9.9, _AWAY),
]
_GLOVE: _Keys = [
    (time_s, replace(pose, gloved=True, roll_deg=180, curls=(0.15, 0.1, 0.1, 0.15, 0.2)))
    for time_s, pose in [(2.0, _AWAY), (3.6, _AT_THE_DIE), (5.0, _AT_THE_DIE), (6.4, _AWAY)]
]
_CLOSE: _Keys = [
    (0.5, HandPose((60, 460, 700), heading_deg=-10)),
    (1.3, HandPose((10, 30, 620), heading_deg=-15)),
    (2.5, HandPose((0, 20, 300), heading_deg=-40)),
    (3.7, HandPose((22, 10, 150), heading_deg=-72)),
    (4.3, HandPose((22, 10, 150), heading_deg=-72)),
    (5.3, HandPose((0, 20, 300), heading_deg=-40)),
    (6.3, HandPose((10, 30, 620), heading_deg=-15)),
    (7.1, HandPose((60, 460, 700), heading_deg=-10)),
]
_CROWD = (
    HandPose((-135, 135, 760), heading_deg=14, side="left"),
    HandPose((135, 135, 740), heading_deg=-14),
    HandPose((-350, -90, 780), heading_deg=84, skin=(98, 128, 182), sleeve=(58, 62, 70)),
    HandPose(
        (350, -90, 760), heading_deg=-84, side="left", skin=(160, 184, 230), sleeve=(60, 96, 64)
    ),
)


def _acting(keys: _Keys, loop_s: float) -> Script:
    """Return a script of one hand that eases from pose to pose, and is otherwise absent."""

    def script(time_s: float) -> list[Body]:
        time_s %= loop_s
        for (start_s, start), (end_s, end) in pairwise(keys):
            if start_s <= time_s < end_s:
                share = (1 - math.cos(math.pi * (time_s - start_s) / (end_s - start_s))) / 2
                return [_between(start, end, share).body()]
        return []

    return script


def _between(start: HandPose, end: HandPose, share: float) -> HandPose:
    def mixed(name: str) -> np.ndarray:
        return np.multiply(getattr(start, name), 1 - share) + np.multiply(getattr(end, name), share)

    return replace(
        start,
        centre_mm=tuple(mixed("centre_mm")),
        heading_deg=float(mixed("heading_deg")),
        pitch_deg=float(mixed("pitch_deg")),
        curls=tuple(mixed("curls")),
    )


def _crowd(time_s: float) -> list[Body]:
    bodies = []
    for number, pose in enumerate(_CROWD):
        phase = 2 * math.pi * time_s / 6 + 1.7 * number
        sway_mm = (22 * math.sin(phase), 16 * math.cos(phase), 30 * math.sin(2 * phase))
        centre_mm = tuple(np.add(pose.centre_mm, sway_mm))
        heading_deg = pose.heading_deg + 6 * math.cos(phase)
        bodies.append(replace(pose, centre_mm=centre_mm, heading_deg=heading_deg).body())
    return bodies


def _rod(time_s: float) -> list[Prism]:
    """Return the daily test's rod, 20 mm thick, which crosses the bench after two seconds."""
    x_mm = -560 + 140 * (time_s % 10 - 2)
    return [Prism(block(x_mm, 0, 20, 1200), 45, 65, YELLOW)] if time_s % 10 >= 2 else []


SCENES: dict[str, Script] = {
    "bench": _acting(_BENCH, loop_s=11),
    "empty": lambda time_s: [],
    "close": _acting(_CLOSE, loop_s=8),
    "glove": _acting(_GLOVE, loop_s=8),
    "crowd": _crowd,
    "rod": _rod,
}
