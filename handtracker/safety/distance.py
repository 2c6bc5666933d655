"""An indicative minimum distance after ISO 13855: S = K * T + C.

The standard assumes a device with a rated resolution and response time. This one has neither.
"""

from dataclasses import dataclass

from handtracker.config import Config
from handtracker.safety.arming import hands_only_zones

HAND_SPEED_MM_S = 2000
WALKING_SPEED_MM_S = 1600
SLOWER_BEYOND_MM = 500
LEAST_DISTANCE_MM = 100
FINGER_RESOLUTION_MM = 14
HAND_RESOLUTION_MM = 40
ARM_REACH_MM = 850


@dataclass(frozen=True)
class SafetyDistance:
    distance_mm: float
    speed_mm_s: float
    """K"""
    time_s: float
    """T"""
    reach_mm: float
    """C: how far a hand gets before it is detected."""

    def __str__(self) -> str:
        return (
            f"S = K x T + C = {self.speed_mm_s:.0f} mm/s x {self.time_s:.3f} s"
            f" + {self.reach_mm:.0f} mm: at least {self.distance_mm:.0f} mm"
        )


def safety_distance(
    *,
    response_ms: float,
    frame_period_ms: float,
    fault_timeout_ms: float,
    machine_stop_ms: float,
    resolution_mm: float | None,
) -> SafetyDistance:
    """How far a stop zone's edge should be from the hazard. No resolution counts as a whole arm."""
    time_s = (response_ms + frame_period_ms + fault_timeout_ms + machine_stop_ms) / 1000
    if resolution_mm is None or resolution_mm > HAND_RESOLUTION_MM:
        reach_mm: float = ARM_REACH_MM
    else:
        reach_mm = max(0, 8 * (resolution_mm - FINGER_RESOLUTION_MM))
    speed_mm_s, least_mm = HAND_SPEED_MM_S, LEAST_DISTANCE_MM
    if speed_mm_s * time_s + reach_mm > SLOWER_BEYOND_MM:
        speed_mm_s, least_mm = WALKING_SPEED_MM_S, SLOWER_BEYOND_MM
    distance_mm = max(speed_mm_s * time_s + reach_mm, least_mm)
    return SafetyDistance(distance_mm, speed_mm_s, time_s, reach_mm)


def indicative_distance(config: Config, response_ms: float, fps: float) -> SafetyDistance:
    """For the worst response time and the frame rate that were measured."""
    return safety_distance(
        response_ms=response_ms,
        frame_period_ms=1000 / fps if fps > 0 else config.safety.max_frame_age_ms,
        fault_timeout_ms=config.safety.max_frame_age_ms,
        machine_stop_ms=config.safety.machine_stop_ms,
        resolution_mm=None if hands_only_zones(config) else config.safety.min_object_mm,
    )
