"""Measures a running monitor, and gathers what its parts know into one `Status`."""

import math
import os
import statistics
import time
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import replace

from handtracker.cameras.sources.names import is_file, is_simulated
from handtracker.cameras.watchdog import CameraEvent, CameraUpdate, Watchdog
from handtracker.config.recipes import recipe_name
from handtracker.drawing.rate import FrameRate
from handtracker.monitor.clocks import Clock
from handtracker.monitor.lookout import Lookout
from handtracker.outputs import OutputState
from handtracker.safety.causes import Cause, Reason, by_urgency
from handtracker.safety.decision import Decision
from handtracker.safety.distance import ResponseTime, SafetyDistance, allowed_speed_percent
from handtracker.safety.evidence import Finding
from handtracker.station.cameras import about
from handtracker.station.loading import Station, Viewpoint
from handtracker.station.status import CameraHealth, CameraStatus, Status, ZoneState

RECENT_RESPONSES = 300
WORST_FIRST: tuple[CameraHealth, ...] = ("failed", "starting", "running")


class ResponseMeter:
    """Times each capture from the lens to the wire. All its times are `time.monotonic()`."""

    def __init__(self) -> None:
        self._recent_ms: deque[float] = deque(maxlen=RECENT_RESPONSES)
        self._decided_s: dict[float, float] = {}  # by the time of capture, oldest first
        self._before_s: dict[str, float | None] = {}
        self._worst_ms = self._write_ms = self._age_ms = 0.0
        self.response: ResponseTime | None = None

    def stamp(self, camera: str, captured_s: float | None) -> float | None:
        """Give it that of each decision. It gives back those that the outputs are to time."""
        before_s, self._before_s[camera] = self._before_s.get(camera), captured_s
        if captured_s is None or captured_s == before_s:
            return None
        now_s = self._decided_s[captured_s] = time.monotonic()
        if len(self._decided_s) > RECENT_RESPONSES:
            del self._decided_s[next(iter(self._decided_s))]
        self._age_ms = max(self._age_ms, (now_s - (before_s or captured_s)) * 1000)
        return captured_s

    def pause(self) -> None:
        """In a fault no permit rests on the frames, so how old they get does not count."""
        self._before_s.clear()

    def add(self, writes: Iterable[tuple[float, float]]) -> None:
        """Each is a stamp, and the time of the write that followed from it."""
        for captured_s, written_s in writes:
            decided_s = self._decided_s.get(captured_s, captured_s)
            self._recent_ms.append((written_s - captured_s) * 1000)
            self._worst_ms = max(self._worst_ms, self._recent_ms[-1])
            self._write_ms = max(self._write_ms, (written_s - decided_s) * 1000)
            median_ms, recent_ms = statistics.median(self._recent_ms), max(self._recent_ms)
            times_ms = median_ms, self._worst_ms, self._write_ms, self._age_ms, recent_ms
            self.response = ResponseTime(*(round(time_ms, 1) for time_ms in times_ms))


class CameraGauges:
    """What there is to tell of one camera."""

    def __init__(self, viewpoint: Viewpoint, watchdog: Watchdog, lookout: Lookout) -> None:
        self.viewpoint, self.watchdog, self._lookout = viewpoint, watchdog, lookout
        self.crash: CameraEvent | None = None
        """What keeps it blind now."""
        self.stepped_down = False
        self.guards = any(zone.level == "stop" for zone in viewpoint.config.zones)
        self._sight_mm = viewpoint.survey.sight_mm if viewpoint.config.robot else 0.0
        self._frames, self._tracked = FrameRate(), FrameRate()
        self._frame: int | None = None

    def note(self, news: CameraUpdate) -> None:
        self._frame = news.capture.index if news.capture else self._frame
        for event in news.events:
            self.stepped_down |= event.kind == "stepped_down"
            if event.kind in ("crashed", "running"):
                self.crash = event if event.kind == "crashed" else None
        for seen, rate in ((news.capture, self._frames), (news.tracking, self._tracked)):
            if seen:
                rate.count_frame()

    def status(self, decision: Decision) -> CameraStatus:
        watchdog, tracking = self.watchdog, self._lookout.tracking
        measured_mm = (float(d) for d in self.distances_mm(decision) if d is not None)
        return CameraStatus(
            health="failed" if self.crash else "running" if watchdog.running else "starting",
            frame=self._frame,
            mode=watchdog.mode,
            fps=0.0 if self.crash else round(self._frames.recent, 1),
            hands_fps=0.0 if self.crash else round(self._tracked.recent, 1),
            hands=len(tracking.hands) if tracking and self.viewpoint.name in decision.seeing else 0,
            restarts=watchdog.restarts,
            nearest_mm=min(filter(math.isfinite, measured_mm), default=None),
            detail=str(self.crash or ""),
        )

    def distances_mm(self, decision: Decision) -> tuple[float | None, float | None]:
        seeing = self.viewpoint.name in decision.seeing
        return self._lookout.distances_mm if seeing else (None, None)

    def safety_distance(self, response: ResponseTime | None) -> SafetyDistance | None:
        return self.viewpoint.survey.distance(response, self._frames.recent)

    def speed_percent(self, decision: Decision, response: ResponseTime | None) -> int:
        config, distance = self.viewpoint.config, self.safety_distance(response)
        if not (config.robot and distance):
            return 0
        nearest_mm = min(self._sight_mm, *(mm or 0.0 for mm in self.distances_mm(decision)))
        stop_ms = config.safety.machine_stop_ms
        return allowed_speed_percent(config.robot, distance, stop_ms, nearest_mm)


class Gauges:
    """All that is told about a decision, but has no part in it."""

    def __init__(self, station: Station, cameras: Mapping[str, CameraGauges], clock: Clock) -> None:
        self.meter, self.cameras = ResponseMeter(), cameras
        self._config, self._clock = station.config, clock
        self._guards = [camera for camera in cameras.values() if camera.guards]
        self._zones = {z: name for name, view in station.viewpoints.items() for z in view.outlines}
        self._output_failure = ""
        self._fixed = Status(
            simulated=any(map(is_simulated, station.sources)),
            replay=any(map(is_file, station.sources)),
            recipe=recipe_name(station.config_path),
            config_checksum=station.checksums[0],
        )

    @property
    def crashes(self) -> dict[str, CameraEvent]:
        """What keeps each failed camera blind."""
        return {name: camera.crash for name, camera in self.cameras.items() if camera.crash}

    @property
    def safety_distance(self) -> SafetyDistance | None:
        """The longest that any camera needs."""
        response = self.meter.response
        distances = (camera.safety_distance(response) for camera in self._guards if response)
        return max(filter(None, distances), key=lambda each: each.distance_mm, default=None)

    def nearest_mm(self, decision: Decision) -> float:
        """0 inside a stop zone or unknown; infinite with nothing near."""
        distances_mm = (mm for camera in self._guards for mm in camera.distances_mm(decision))
        return min((mm or 0.0 for mm in distances_mm), default=0.0)

    def status(self, decision: Decision, outputs: OutputState, notices: Iterable[Reason]) -> Status:
        cameras = {name: camera.status(decision) for name, camera in self.cameras.items()}
        watchdogs = {name: camera.watchdog for name, camera in self.cameras.items()}
        each, distance = cameras.values(), self.safety_distance
        slowest = min(each, key=lambda camera: camera.hands_fps)
        stepped_down = (
            Cause(Reason.STEPPED_DOWN, cameras[name].mode, camera=name)
            for name, camera in self.cameras.items()
            if camera.stepped_down
        )
        firmware_errors = (
            Cause(Reason.FIRMWARE_ERROR, camera=name)
            for name, watchdog in watchdogs.items()
            if watchdog.firmware_errors
        )
        pids = {
            f"camera:{name}" if name else "camera": watchdog.pid
            for name, watchdog in watchdogs.items()
        }
        seeing = {zone for zone, camera in self._zones.items() if camera in decision.seeing}
        return replace(
            self._fixed,
            time_s=self._clock.since_first_frame_s(),
            unix_time_s=time.time(),
            state=decision.state,
            permit=decision.permit,
            causes=decision.causes,
            nearest_mm=min((c.nearest_mm for c in each if c.nearest_mm is not None), default=None),
            speed_percent=self._speed_percent(decision),
            mode=slowest.mode,
            simulated=self._fixed.simulated
            or any(watchdog.info and watchdog.info.simulated for watchdog in watchdogs.values()),
            pids={**pids, "outputs": outputs.pid, "monitor": os.getpid()},
            notices=by_urgency(
                [*map(Cause, notices), *decision.notices, *stepped_down, *firmware_errors]
            ),
            zones={
                z: _zone_state(decision, z) if z in seeing else "unknown" for z in decision.zones
            },
            seen_by={z: tuple(sorted(kinds)) for z, kinds in decision.seen_by.items() if kinds},
            zone_set=decision.zone_set,
            can_reset=decision.can_reset,
            loading=decision.loading,
            at_rest=decision.at_rest,
            muting_left_s=decision.muted_until_s and decision.muted_until_s - self._clock.now_s(),
            outputs=_levels(decision, outputs),
            hands=sum(camera.hands for camera in each),
            fps=min(camera.fps for camera in each),
            hands_fps=slowest.hands_fps,
            response=self.meter.response,
            safety_distance_mm=round(distance.distance_mm) if distance else None,
            camera=min((camera.health for camera in each), key=WORST_FIRST.index),
            restarts=sum(camera.restarts for camera in each),
            detail=self._detail(decision, outputs),
            cameras=cameras if self._config.cameras else {},
        )

    def _speed_percent(self, decision: Decision) -> int:
        if self._config.robot is None:
            return 100 * decision.full_speed
        speeds = (camera.speed_percent(decision, self.meter.response) for camera in self._guards)
        return min(speeds, default=0) if decision.permit else 0

    def _detail(self, decision: Decision, outputs: OutputState) -> str:
        self._output_failure = outputs.failure or self._output_failure
        if {Reason.OUTPUT_FAILED, Reason.OUTPUTS_STARTING} & set(decision.causes):
            return self._output_failure
        return " ".join(about(name, str(crash)) for name, crash in self.crashes.items())


def _zone_state(decision: Decision, zone: str) -> ZoneState:
    if seen_by := decision.seen_by[zone]:
        return "hand" if "hands" in seen_by else "object"
    return "clear" if decision.zones[zone] is Finding.CLEAR else "unknown"


def _levels(decision: Decision, outputs: OutputState) -> Mapping[str, bool]:
    return {
        "permit": decision.permit,
        "full_speed": decision.full_speed,
        "warning": decision.warning,
        "fault": decision.state == "fault",
        "heartbeat": outputs.heartbeat,
    }
