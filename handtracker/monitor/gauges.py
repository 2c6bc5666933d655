"""Measures a running monitor, and gathers what its parts know into one `Status`."""

import math
import os
import statistics
import time
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import replace

from handtracker.config.recipes import recipe_name
from handtracker.drawing.rate import FrameRate
from handtracker.monitor.clocks import Clock
from handtracker.monitor.lookout import Lookout
from handtracker.monitor.preparation import Station
from handtracker.monitor.status import Status, ZoneState
from handtracker.outputs import OutputState
from handtracker.safety.causes import by_urgency
from handtracker.safety.decision import Decision
from handtracker.safety.distance import ResponseTime, SafetyDistance, allowed_speed_percent
from handtracker.safety.evidence import Finding
from handtracker.sources.names import is_file, is_simulated
from handtracker.watchdog import CameraEvent, News, Watchdog

RECENT_RESPONSES = 300


class ResponseMeter:
    """Times each capture from the lens to the wire. All its times are `time.monotonic()`."""

    def __init__(self) -> None:
        self._recent_ms: deque[float] = deque(maxlen=RECENT_RESPONSES)
        self._decided_s: dict[float, float] = {}  # by the time of capture, oldest first
        self._before_s: float | None = None
        self._worst_ms = self._write_ms = self._age_ms = 0.0

    def stamp(self, captured_s: float | None) -> float | None:
        """Give it that of each decision. It gives back those that the outputs are to time."""
        before_s, self._before_s = self._before_s, captured_s
        if captured_s is None or captured_s == before_s:
            return None
        now_s = self._decided_s[captured_s] = time.monotonic()
        if len(self._decided_s) > RECENT_RESPONSES:
            del self._decided_s[next(iter(self._decided_s))]
        self._age_ms = max(self._age_ms, (now_s - (before_s or captured_s)) * 1000)
        return captured_s

    def add(self, writes: Iterable[tuple[float, float]]) -> None:
        """Each is a stamp, and the time of the write that followed from it."""
        for captured_s, written_s in writes:
            decided_s = self._decided_s.get(captured_s, captured_s)
            self._recent_ms.append((written_s - captured_s) * 1000)
            self._worst_ms = max(self._worst_ms, self._recent_ms[-1])
            self._write_ms = max(self._write_ms, (written_s - decided_s) * 1000)

    @property
    def response(self) -> ResponseTime | None:
        if not self._recent_ms:
            return None
        times_ms = statistics.median(self._recent_ms), self._worst_ms, self._write_ms, self._age_ms
        return ResponseTime(*(round(time_ms, 1) for time_ms in times_ms))


class Gauges:
    """All that is told about a decision, but has no part in it."""

    def __init__(self, station: Station, camera: Watchdog, lookout: Lookout, clock: Clock) -> None:
        self.meter = ResponseMeter()
        self.crash: CameraEvent | None = None
        """What keeps the camera blind now."""
        self._config, self._survey, self._camera = station.config, station.survey, camera
        self._sight_mm = station.survey.sight_mm if station.config.robot else 0.0
        self._lookout, self._clock = lookout, clock
        self._frames, self._tracked = FrameRate(), FrameRate()
        self._stepped_down = False
        self._output_failure = ""
        self._fixed = Status(
            simulated=is_simulated(station.settings.source),
            replay=is_file(station.settings.source),
            recipe=recipe_name(station.config_path),
            config_checksum=station.config.checksum,
        )

    def note(self, news: News) -> None:
        for event in news.events:
            self._stepped_down |= event.kind == "stepped_down"
            if event.kind in ("crashed", "running"):
                self.crash = event if event.kind == "crashed" else None
        for seen, rate in ((news.capture, self._frames), (news.tracking, self._tracked)):
            if seen:
                rate.count_frame()

    def status(self, decision: Decision, outputs: OutputState, notices: Iterable[str]) -> Status:
        camera, now_s, tracking = self._camera, self._clock.now_s(), self._lookout.tracking
        seeing, response = now_s <= decision.valid_until_s, self.meter.response
        distance = self._survey.distance(response, self._frames.recent) if response else None
        distances_mm = self._lookout.distances_mm if seeing else (None, None)
        measured_mm = [float(d) for d in distances_mm if d is not None and d < math.inf]
        stepped_down = [f"stepped_down:{camera.mode}"] * self._stepped_down
        return replace(
            self._fixed,
            time_s=self._clock.since_first_frame_s(),
            unix_time_s=time.time(),
            state=decision.state,
            permit=decision.permit,
            causes=decision.causes,
            nearest_mm=min(measured_mm, default=None),
            speed_percent=self._speed_percent(decision, distance, distances_mm),
            mode=camera.mode,
            simulated=self._fixed.simulated or bool(camera.info and camera.info.simulated),
            pids={"camera": camera.pid, "outputs": outputs.pid, "monitor": os.getpid()},
            notices=by_urgency([*notices, *decision.notices, *stepped_down]),
            zones={z: _zone_state(decision, z) if seeing else "unknown" for z in decision.zones},
            seen_by={z: tuple(sorted(kinds)) for z, kinds in decision.seen_by.items() if kinds},
            zone_set=decision.zone_set,
            can_reset=decision.can_reset,
            muting_left_s=decision.muted_until_s and decision.muted_until_s - now_s,
            outputs=_levels(decision, outputs),
            hands=len(tracking.hands) if tracking and seeing else 0,
            fps=0.0 if self.crash else round(self._frames.recent, 1),
            hands_fps=0.0 if self.crash else round(self._tracked.recent, 1),
            response=response,
            safety_distance_mm=round(distance.distance_mm) if distance else None,
            camera="failed" if self.crash else "running" if camera.running else "starting",
            restarts=camera.restarts,
            detail=self._detail(decision, outputs),
        )

    def _speed_percent(
        self,
        decision: Decision,
        distance: SafetyDistance | None,
        distances_mm: Iterable[float | None],
    ) -> int:
        if (robot := self._config.robot) is None:
            return 100 * decision.full_speed
        if not decision.permit or (distance := distance or self._survey.distance()) is None:
            return 0
        nearest_mm = min(self._sight_mm, *(mm or 0.0 for mm in distances_mm))
        return allowed_speed_percent(
            robot, distance, self._config.safety.machine_stop_ms, nearest_mm
        )

    def _detail(self, decision: Decision, outputs: OutputState) -> str:
        self._output_failure = outputs.failure or self._output_failure
        if {"output_failed", "outputs_starting"} & set(decision.causes):
            return self._output_failure
        return str(self.crash or "")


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
