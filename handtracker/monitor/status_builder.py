"""Gathers what the parts of a running monitor know into one `Status`."""

import math
import os
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from handtracker.cameras.sources.names import is_file, is_simulated
from handtracker.cameras.watchdog import CameraEvent, CameraUpdate, Watchdog
from handtracker.config.recipes import recipe_name
from handtracker.drawing.rate import FrameRate
from handtracker.monitor.camera_detectors import CameraDetectors
from handtracker.monitor.clocks import Clock
from handtracker.monitor.response import ResponseMeter
from handtracker.outputs import OutputState
from handtracker.safety.causes import Cause, Reason, by_urgency
from handtracker.safety.decision import Decision
from handtracker.safety.distance import ResponseTime, SafetyDistance
from handtracker.safety.evidence import Finding
from handtracker.safety.speed import Separation, allowed_speed
from handtracker.station.cameras import with_camera_name
from handtracker.station.loading import Station, StationCamera
from handtracker.station.separation import RobotSeparation
from handtracker.station.status import CameraHealth, CameraStatus, Status, ZoneState

WORST_FIRST: tuple[CameraHealth, ...] = ("failed", "starting", "running")


class RunningCamera:
    """One camera of a running monitor: its watchdog, its detectors, and how it is doing."""

    def __init__(
        self, camera: StationCamera, watchdog: Watchdog, detectors: CameraDetectors
    ) -> None:
        self.name, self.watchdog, self.detectors = camera.name, watchdog, detectors
        self.crash: CameraEvent | None = None
        """The crash from which the camera has not yet recovered."""
        self.stepped_down = False
        self.has_stop_zone = any(zone.level == "stop" for zone in camera.config.zones)
        self._survey = camera.survey
        # This is computed now, because it is too slow to do in the loop.
        self._separation = RobotSeparation(camera.survey) if camera.config.robot else None
        detection = camera.survey.detection
        has_way_in = detection and math.isfinite(detection.distance_mm)
        self._detection_mm = detection.distance_mm if detection and has_way_in else None
        self._frames, self._tracked = FrameRate(), FrameRate()
        self._frame: int | None = None

    @property
    def frozen(self) -> bool:
        """Whether the camera keeps sending the same picture."""
        return self.detectors.frozen or self.watchdog.frozen

    @property
    def health(self) -> CameraHealth:
        if self.crash:
            return "failed"
        return "running" if self.watchdog.running else "starting"

    def note(self, update: CameraUpdate) -> None:
        for event in update.events:
            if event.kind == "stepped_down":
                self.stepped_down = True
            elif event.kind == "crashed":
                self.crash = event
            elif event.kind == "running":
                self.crash = None
        if update.capture:
            self._frame = update.capture.index
            self._frames.count_frame()
        if update.tracking:
            self._tracked.count_frame()

    def status(self, decision: Decision, response: ResponseTime | None) -> CameraStatus:
        watchdog, tracking = self.watchdog, self.detectors.tracking
        measured_mm = (float(mm) for mm in self._distances_mm(decision) if mm is not None)
        distance = self.safety_distance(response) if response and self.has_stop_zone else None
        return CameraStatus(
            health=self.health,
            frame=self._frame,
            mode=watchdog.mode,
            fps=0.0 if self.crash else round(self._frames.recent, 1),
            hands_fps=0.0 if self.crash else round(self._tracked.recent, 1),
            hands=len(tracking.hands) if tracking and self.name in decision.seeing else 0,
            restarts=watchdog.restarts,
            nearest_mm=min(filter(math.isfinite, measured_mm), default=None),
            detection_distance_mm=self._detection_mm,
            safety_distance_mm=round(distance.distance_mm) if distance else None,
            detail=str(self.crash or ""),
        )

    def nearest_mm(self, decision: Decision) -> float | None:
        """Return the least of the detectors' distances, or None if any of them is unknown."""
        distances_mm = self._distances_mm(decision)
        known_mm = [mm for mm in distances_mm if mm is not None]
        return min(known_mm) if len(known_mm) == len(distances_mm) else None

    def safety_distance(self, response: ResponseTime | None) -> SafetyDistance | None:
        return self._survey.distance(response, self._frames.recent)

    def separation(self, decision: Decision, response: ResponseTime | None) -> Separation:
        assert self._separation, "only a robot's speed goes by separation"
        return self._separation.separation(
            self.nearest_mm(decision), self.safety_distance(response)
        )

    def _distances_mm(self, decision: Decision) -> list[float | None]:
        return self.detectors.distances_mm if self.name in decision.seeing else [None]


class StatusBuilder:
    """Builds the status for each decision. It has no influence on the decision."""

    def __init__(
        self,
        station: Station,
        cameras: Mapping[str, RunningCamera],
        meter: ResponseMeter,
        clock: Clock,
    ) -> None:
        self._config, self._cameras = station.config, cameras
        self._meter, self._clock = meter, clock
        self._guarding = [camera for camera in cameras.values() if camera.has_stop_zone]
        self._camera_of_zone = {
            zone: name for name, camera in station.cameras.items() for zone in camera.outlines
        }
        self._output_failure = ""
        self._fixed = Status(
            simulated=any(map(is_simulated, station.sources)),
            replay=any(map(is_file, station.sources)),
            recipe=recipe_name(station.config_path),
            warns_only=station.config.warns_only,
            config_checksum=station.checksums[0],
        )

    @property
    def safety_distance(self) -> SafetyDistance | None:
        """The longest safety distance that any camera needs."""
        if (response := self._meter.response) is None:
            return None
        distances = (camera.safety_distance(response) for camera in self._guarding)
        return max(filter(None, distances), key=lambda each: each.distance_mm, default=None)

    def nearest_mm(self, decision: Decision) -> float:
        """Return the distance for a PLC: 0 if inside or unknown, infinite if nothing is near."""
        return min((camera.nearest_mm(decision) or 0.0 for camera in self._guarding), default=0.0)

    def status(self, decision: Decision, outputs: OutputState, notices: Iterable[Reason]) -> Status:
        response = self._meter.response
        cameras = {name: each.status(decision, response) for name, each in self._cameras.items()}
        each = cameras.values()
        slowest = min(each, key=lambda camera: camera.hands_fps)
        separations = (camera.separation(decision, response) for camera in self._guarding)
        speed = allowed_speed(self._config, decision, separations)
        return replace(
            self._fixed,
            time_s=self._clock.since_first_frame_s(),
            unix_time_s=time.time(),
            state=decision.state,
            permit=decision.permit,
            causes=decision.causes,
            nearest_mm=min(_known(c.nearest_mm for c in each), default=None),
            speed_percent=speed.percent,
            speed_limit=speed.limit,
            mode=slowest.mode,
            simulated=self._is_simulated(),
            pids=self._pids(outputs),
            notices=by_urgency([*map(Cause, notices), *decision.notices, *self._camera_notices()]),
            zones={zone: self._zone_state(decision, zone) for zone in decision.zones},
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
            response=response,
            detection_distance_mm=min(_known(c.detection_distance_mm for c in each), default=None),
            safety_distance_mm=max(_known(c.safety_distance_mm for c in each), default=None),
            camera=min((camera.health for camera in each), key=WORST_FIRST.index),
            restarts=sum(camera.restarts for camera in each),
            detail=self._detail(decision, outputs),
            cameras=cameras if self._config.cameras else {},
        )

    def _is_simulated(self) -> bool:
        """Say whether any source is simulated. For a recording, this is known once it is open."""
        infos = (camera.watchdog.info for camera in self._cameras.values())
        return self._fixed.simulated or any(info.simulated for info in infos if info)

    def _pids(self, outputs: OutputState) -> dict[str, int | None]:
        pids = {
            f"camera:{name}" if name else "camera": camera.watchdog.pid
            for name, camera in self._cameras.items()
        }
        return pids | {"outputs": outputs.pid, "monitor": os.getpid()}

    def _camera_notices(self) -> Iterator[Cause]:
        for name, camera in self._cameras.items():
            if camera.stepped_down:
                yield Cause(Reason.STEPPED_DOWN, camera.watchdog.mode, camera=name)
            if camera.watchdog.firmware_errors:
                yield Cause(Reason.FIRMWARE_ERROR, camera=name)

    def _zone_state(self, decision: Decision, zone: str) -> ZoneState:
        if self._camera_of_zone[zone] not in decision.seeing:
            return "unknown"
        if seen_by := decision.seen_by[zone]:
            return "hand" if "hands" in seen_by else "object"
        return "clear" if decision.zones[zone] is Finding.CLEAR else "unknown"

    def _detail(self, decision: Decision, outputs: OutputState) -> str:
        self._output_failure = outputs.failure or self._output_failure
        if {Reason.OUTPUT_FAILED, Reason.OUTPUTS_STARTING} & {c.reason for c in decision.causes}:
            return self._output_failure
        failed = (camera for camera in self._cameras.values() if camera.crash)
        return " ".join(with_camera_name(camera.name, str(camera.crash)) for camera in failed)


def _known(lengths_mm: Iterable[float | None]) -> list[float]:
    return [mm for mm in lengths_mm if mm is not None]


def _levels(decision: Decision, outputs: OutputState) -> Mapping[str, bool]:
    return {
        "permit": decision.permit,
        "full_speed": decision.full_speed,
        "warning": decision.warning,
        "fault": decision.state == "fault",
        "heartbeat": outputs.heartbeat,
    }
