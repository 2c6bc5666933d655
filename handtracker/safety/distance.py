"""Computes an indicative safety distance after ISO 13855:2024, as S = K * T + C + Z.

The standards assume a device with a rated resolution and response time. This one has neither.
"""

import math
from dataclasses import dataclass

from handtracker.config import Config
from handtracker.safety.arming import hands_only_zones

HAND_SPEED_MM_S = 2000
WALKING_SPEED_MM_S = 1600
SLOWER_BEYOND_MM = 500
LEAST_REACH_MM = 300  # what a maker of rated 3D cameras asks for an arm that crosses the view
ARM_REACH_MM = 850
AGE_MARGIN = 1.25
DEPTH_FRAMES = 2  # doubtful depth evidence waits for a second frame
MAX_INPUT_AGE_MS = 500


@dataclass(frozen=True)
class ResponseTime:
    """The measured time from a frame's capture until the outputs are written."""

    median_ms: float
    """The median over the recent frames."""
    worst_ms: float
    """The worst since the start, over all frames on which the permit depended."""
    write_ms: float = 0.0
    """The worst time from a decision to the wire."""
    age_ms: float = 0.0
    """The greatest age that a frame or an input reading reached before the next was judged."""
    recent_worst_ms: float = 0.0
    """The worst over the recent frames."""

    def tightest_age_ms(self, fps: float) -> int:
        """Return the smallest `max_frame_age_ms` that this station has kept to, plus a margin.

        It leaves time for the second frame that doubtful evidence waits for.
        """
        held_ms = AGE_MARGIN * max(self.age_ms, self.worst_ms)
        return 10 * math.ceil((held_ms + 1000 / fps) / 10)


@dataclass(frozen=True)
class SafetyDistance:
    """The safety distance S, with the terms of its formula."""

    distance_mm: float
    speed_mm_s: float
    """K: the speed at which a person approaches."""
    time_s: float
    """T: the time from the intrusion until the machine stands still."""
    reach_mm: float
    """C: how far a hand gets before it is detected."""
    uncertainty_mm: float = 0.0
    """Z: how uncertain depth is about the zone's edge, and a robot about its own position."""

    def __str__(self) -> str:
        return (
            f"S = K x T + C + Z = {self.speed_mm_s:.0f} mm/s x {self.time_s:.3f} s"
            f" + {self.reach_mm:.0f} mm + {self.uncertainty_mm:.0f} mm:"
            f" at least {self.distance_mm:.0f} mm"
        )


def own_time_ms(
    max_frame_age_ms: float, response: ResponseTime | None, fps: float, frames: int = 1
) -> float:
    """Return the monitor's own worst time from an intrusion to a stop.

    Either the hand is seen within `frames`, or the last clear evidence becomes too old. The longer
    of the two counts. Before any response has been measured, only the age limit is known.
    """
    if response is None:
        return max_frame_age_ms
    by_frames_ms = response.worst_ms + (frames * 1000 / fps if fps > 0 else max_frame_age_ms)
    return max(by_frames_ms, max_frame_age_ms + response.write_ms)


def max_input_age_ms(config: Config) -> float:
    """Return the age beyond which a reading of an input is unknown."""
    return min(config.safety.max_frame_age_ms, MAX_INPUT_AGE_MS)


def input_time_ms(config: Config, response: ResponseTime | None) -> float:
    """Return the worst time to a stop that an input causes, as when the zone set changes."""
    time_ms = max_input_age_ms(config) + (response.write_ms if response else 0.0)
    if sum(wire.signal == "set" for wire in config.inputs) > 2:
        time_ms += config.safety.set_switch_ms  # while no input is on, the next set is not known
    return time_ms


def external_time_ms(config: Config) -> float:
    """Return how long a PLC or a watchdog timer may hold a permit that has been taken away."""
    times_ms = [0.0]
    if (server := config.modbus_server) and not server.reports_only:
        times_ms.append(server.poll_ms + server.timer_ms)
    permits = [wire for wire in config.outputs if wire.signal in ("permit", "permit_pulse")]
    # A PLC's coil keeps its level when the network fails, so there too the timer does the stopping.
    direct = any(wire.signal == "permit" and wire.driver != "modbus" for wire in permits)
    if permits and not direct:
        times_ms.append(config.safety.pulse_timer_ms)
    return max(times_ms)


def reach_mm(opening_mm: float | None) -> float:
    """Return C: how far an arm reaches through an unseen opening. None means a whole arm."""
    if opening_mm is None or opening_mm > 55:
        return ARM_REACH_MM
    return max(LEAST_REACH_MM, 208 + 12 * (opening_mm - 40))


def safety_distance(
    time_ms: float, opening_mm: float | None, uncertainty_mm: float
) -> SafetyDistance:
    """Return how far a stop zone's edge should be from the hazard."""
    time_s, supplements_mm = time_ms / 1000, reach_mm(opening_mm) + uncertainty_mm
    speed_mm_s = HAND_SPEED_MM_S
    distance_mm = speed_mm_s * time_s + supplements_mm
    if distance_mm > SLOWER_BEYOND_MM:
        speed_mm_s = WALKING_SPEED_MM_S
        distance_mm = max(speed_mm_s * time_s + supplements_mm, SLOWER_BEYOND_MM)
    return SafetyDistance(distance_mm, speed_mm_s, time_s, reach_mm(opening_mm), uncertainty_mm)


def indicative_distance(
    config: Config,
    response: ResponseTime | None = None,
    fps: float = 0,
    gap_mm: float = 0,
    uncertainty_mm: float = 0,
) -> SafetyDistance | None:
    """Return a config's safety distance, or None without the machine's stopping time.

    `gap_mm` is the unwatched gap under a stop zone.
    """
    safety = config.safety
    if not safety.machine_stop_ms:
        return None
    # Frames and inputs are waited for at the same time, so only the longer wait counts.
    by_depth = any(zone.detect == "anything" and config.acts_on(zone) for zone in config.zones)
    frames = DEPTH_FRAMES if by_depth else 1
    by_frame_ms = own_time_ms(safety.max_frame_age_ms, response, fps, frames)
    time_ms = max(by_frame_ms, input_time_ms(config, response))
    time_ms += external_time_ms(config) + safety.machine_stop_ms
    opening_mm = None if hands_only_zones(config) else safety.min_object_mm + gap_mm
    if config.robot:
        uncertainty_mm += config.robot.uncertainty_mm
    return safety_distance(time_ms, opening_mm, uncertainty_mm)
