"""Gathers what the parts of a running monitor know into one `Status`."""

import os
from dataclasses import replace

from handtracker.drawing.rate import FrameRate
from handtracker.monitor.guard import Guard, Verdict
from handtracker.monitor.preparation import Station
from handtracker.monitor.records import Records
from handtracker.monitor.status import CameraHealth, Status, ZoneState
from handtracker.safety.causes import by_urgency
from handtracker.safety.distance import indicative_distance
from handtracker.sources.names import is_file, is_simulated
from handtracker.watchdog import CameraEvent, News, Watchdog


class Reporter:
    def __init__(
        self, station: Station, guard: Guard, camera: Watchdog, records: Records, notices: list[str]
    ) -> None:
        """`notices` are those that hold for the whole run."""
        self._config, self._guard, self._camera = station.config, guard, camera
        self._records, self._notices = records, notices
        self._frames, self._tracked = FrameRate(), FrameRate()
        self._stepped_down = False
        self._output_failure = ""
        self.crash: CameraEvent | None = None
        """What keeps the camera blind now."""
        self._fixed = Status(
            simulated=is_simulated(station.settings.source),
            replay=is_file(station.settings.source),
            config_checksum=station.config.checksum,
        )

    def note(self, news: News) -> None:
        for event in news.events:
            self._stepped_down |= event.kind == "stepped_down"
            if event.kind in ("crashed", "running"):
                self.crash = event if event.kind == "crashed" else None
        for frame, rate in ((news.capture, self._frames), (news.tracked, self._tracked)):
            if frame:
                rate.count_frame()

    def status(self, verdict: Verdict, frame_index: int | None) -> Status:
        camera, guard, decision = self._camera, self._guard, verdict.decision
        now_s = guard.clock.now_s()
        seeing = now_s <= decision.valid_until_s
        response, tracked = guard.meter.response, guard.judge.tracked
        distance = response and indicative_distance(
            self._config, response.worst_ms, self._frames.recent
        )
        stepped_down = [f"stepped_down:{camera.mode}"] * self._stepped_down
        return replace(
            self._fixed,
            frame=frame_index,
            time_s=guard.clock.since_first_frame_s(),
            state=decision.state,
            permit=verdict.levels["permit"],
            causes=decision.causes,
            nearest_mm=guard.judge.nearest_mm if seeing else None,
            mode=camera.mode or "cpu",
            simulated=self._fixed.simulated or bool(camera.info and camera.info.simulated),
            pids={"camera": camera.pid, "outputs": verdict.outputs.pid, "monitor": os.getpid()},
            notices=by_urgency(
                [*self._notices, *decision.notices, *self._records.notices, *stepped_down]
            ),
            zones=self._zones(verdict, seeing),
            can_reset=decision.can_reset,
            muting_left_s=decision.muted_until_s and decision.muted_until_s - now_s,
            outputs=verdict.levels | {"heartbeat": verdict.outputs.heartbeat},
            hands=len(tracked.hands) if tracked and seeing else 0,
            fps=0.0 if self.crash else round(self._frames.recent, 1),
            hands_fps=0.0 if self.crash else round(self._tracked.recent, 1),
            response=response,
            safety_distance_mm=round(distance.distance_mm) if distance else None,
            camera=self._camera_health(),
            restarts=camera.restarts,
            detail=self._detail(verdict),
            recording=self._records.recording,
        )

    def _zones(self, verdict: Verdict, seeing: bool) -> dict[str, ZoneState]:
        """No zone is called clear while there is a fault, or a hand is lost in it."""
        decision, zones = verdict.decision, {}
        for zone in self._config.zones:
            state = self._guard.judge.what_is_in(zone) if seeing else "unknown"
            doubtful = decision.state == "fault" or f"hand_lost:{zone.name}" in decision.causes
            zones[zone.name] = "unknown" if doubtful and state == "clear" else state
        return zones

    def _camera_health(self) -> CameraHealth:
        return "failed" if self.crash else "running" if self._camera.running else "starting"

    def _detail(self, verdict: Verdict) -> str:
        self._output_failure = verdict.outputs.failure or self._output_failure
        if {"output_failed", "outputs_starting"} & set(verdict.decision.causes):
            return self._output_failure
        return str(self.crash or "")
