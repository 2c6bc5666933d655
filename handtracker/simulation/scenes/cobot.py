"""A small robot at work in a booth, and somebody who reaches in now and then.

The booth is open at the right of the picture. The robot follows its script, and not the permit.
"""

import math
from collections.abc import Iterator

import numpy as np

from handtracker.simulation.scenes.bench import (
    BLACK,
    BRIGHT_STEEL,
    DARK_STEEL,
    YELLOW,
    Prism,
    Stage,
    block,
    booth,
    circle,
)
from handtracker.simulation.scenes.bodies import Body, HandPose, rod

BENCH_MM = 1450.0
BACK_MM, FRONT_MM, HALF_WIDTH_MM = -900, 600, 280

_BASE_MM = np.array([-790.0, 0.0])
_SWING_DEG, _CYCLE_S, _LOOP_S = 50, 3.0, 15.0
_WORKS_S = 3 * _CYCLE_S  # then it rests, and the hand comes
_HAND_FROM_MM, _HAND_TO_MM, _HAND_HEIGHT_MM = 1100, 250, 200


def _furniture() -> Iterator[Prism]:
    for x in range(-300, 501, 200):
        for y in (-180, 20, 200):
            yield Prism(circle(x + y // 4, y, 24), 0, 0, BLACK)
    yield Prism(block(-520, 0, 20, 2 * HALF_WIDTH_MM), 0, 0, YELLOW)
    for y in (-170, 170):
        yield Prism(block(-650, y, 130, 110, 10), 0, 20, BRIGHT_STEEL)
    yield Prism(circle(_BASE_MM[0], _BASE_MM[1], 130), 0, 60, DARK_STEEL)


COBOT = Stage(BENCH_MM, (*_furniture(), *booth(BACK_MM, FRONT_MM, HALF_WIDTH_MM)))


def robot(time_s: float) -> list[Body]:
    """Return the robot, as it swings from one tray to the other and back."""
    angle = math.radians(_SWING_DEG) * math.cos(2 * math.pi * time_s / _CYCLE_S)
    outwards = np.array([math.cos(angle), math.sin(angle)])

    def joint(out_mm: float, height_mm: float) -> np.ndarray:
        return np.append(_BASE_MM + out_mm * outwards, BENCH_MM - height_mm)

    shoulder, elbow, wrist = joint(0, 100), joint(110, 220), joint(220, 110)
    return [rod(shoulder, elbow, 80), rod(elbow, wrist, 60)]


def robot_and_visitor(time_s: float) -> list[Body]:
    """Return the robot at work or, while it rests, a hand that comes into the booth and leaves."""
    time_s %= _LOOP_S
    if time_s < _WORKS_S:
        return robot(time_s)
    share = math.sin(math.pi * (time_s - _WORKS_S) / (_LOOP_S - _WORKS_S))
    x_mm = _HAND_FROM_MM + share * (_HAND_TO_MM - _HAND_FROM_MM)
    hand = HandPose((x_mm, 30, BENCH_MM - _HAND_HEIGHT_MM), heading_deg=-90, roll_deg=180)
    return [*robot(0), hand.body()]
