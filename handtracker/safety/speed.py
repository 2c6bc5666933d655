"""Computes how fast the machine may move, and the reason for any limit."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from handtracker.config import Config, Robot
from handtracker.safety.decision import Decision
from handtracker.safety.distance import WALKING_SPEED_MM_S, SafetyDistance
from handtracker.wording import Wording

SpeedReason = Literal[
    "no_permit",
    "slow_zone",
    "no_stopping_time",
    "distance_unknown",
    "something_near",
    "unseen_space",
]

TEXTS: dict[SpeedReason, str] = {
    "no_permit": "The speed is 0 while the permit is off.",
    "slow_zone": "The speed is limited until every slow zone has stayed clear.",
    "no_stopping_time": "The speed is 0 until the machine's stopping time has been measured.",
    "distance_unknown": "The speed is 0, as the distance to what is near cannot be measured.",
    "something_near": "The speed is limited, as something is {separation_mm} mm from the "
    "robot's reach. Full speed needs {needed_mm} mm.",
    "unseen_space": "The speed is limited, as somebody could be unseen {separation_mm} mm from the "
    "robot's reach. Full speed needs {needed_mm} mm: widen the view, or add guards.",
}


@dataclass(frozen=True)
class SpeedLimit:
    """Why the machine may not move at full speed."""

    reason: SpeedReason
    separation_mm: int | None = None
    """The distance from the robot's reach to the nearest thing, or to unseen space."""
    needed_mm: int | None = None
    """The separation that full speed would need."""

    @property
    def words(self) -> Wording:
        text = TEXTS[self.reason]
        return Wording(text, separation_mm=self.separation_mm, needed_mm=self.needed_mm)


NO_PERMIT = SpeedLimit("no_permit")


@dataclass(frozen=True)
class AllowedSpeed:
    """The speed at which the machine may move, as a percentage of its full speed."""

    percent: int
    limit: SpeedLimit | None = None
    """Why the speed is limited. It is None at full speed."""


@dataclass(frozen=True)
class Separation:
    """What one camera knows of the space around the robot's reach."""

    nearest_mm: float | None
    """The distance to the nearest hand or object. Infinite if there is none, None if unknown."""
    sight_mm: float
    """The distance to the nearest place that the camera cannot see, where anybody may stand."""
    distance: SafetyDistance | None
    """The safety distance. It is None until the machine's stopping time has been measured."""


def allowed_speed(
    config: Config, decision: Decision, separations: Iterable[Separation]
) -> AllowedSpeed:
    """Return the lowest speed that the permit, the slow zones or any camera allows.

    Without `[robot]` the only speeds are 0 and 100%, and `separations` is not read.
    """
    if not decision.permit:
        return AllowedSpeed(0, NO_PERMIT)
    robot = config.robot
    speeds = [AllowedSpeed(100)]
    if not decision.full_speed:
        percent = math.floor(100 * robot.slow_mm_s / robot.speed_mm_s) if robot else 0
        speeds.append(AllowedSpeed(percent, SpeedLimit("slow_zone")))
    if robot:
        stop_s = config.safety.machine_stop_ms / 1000
        by_camera = [_by_separation(robot, stop_s, separation) for separation in separations]
        speeds += by_camera or [AllowedSpeed(0, SpeedLimit("distance_unknown"))]
    return min(speeds, key=lambda speed: speed.percent)


def _by_separation(robot: Robot, stop_s: float, separation: Separation) -> AllowedSpeed:
    """Apply speed and separation monitoring: S = vh * (Tr + Ts) + vr * Tr + Ss + C + Zd + Zr.

    The robot's own travel shrinks with its speed. The person's is taken not to.
    """
    distance, nearest_mm = separation.distance, separation.nearest_mm
    if distance is None:
        return AllowedSpeed(0, SpeedLimit("no_stopping_time"))
    if nearest_mm is None:
        return AllowedSpeed(0, SpeedLimit("distance_unknown"))
    margins_mm = distance.reach_mm + distance.uncertainty_mm
    person_mm = WALKING_SPEED_MM_S * distance.time_s + margins_mm
    robot_mm = robot.speed_mm_s * (distance.time_s - stop_s) + robot.braking_mm
    free_mm = min(nearest_mm, separation.sight_mm)
    share = (free_mm - person_mm) / robot_mm
    if share >= 1:
        return AllowedSpeed(100)
    reason: SpeedReason = "something_near" if nearest_mm < separation.sight_mm else "unseen_space"
    limit = SpeedLimit(reason, math.floor(free_mm), math.ceil(person_mm + robot_mm))
    return AllowedSpeed(max(math.floor(100 * share), 0), limit)
