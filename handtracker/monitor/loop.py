"""The monitor's loop. It only moves data: what the permit needs is for `decide` to say."""

import math
import os
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from handtracker.errors import CameraError, HandTrackerError
from handtracker.monitor.clocks import Clock, FileClock, LiveClock
from handtracker.monitor.courier import Courier
from handtracker.monitor.gauges import Gauges
from handtracker.monitor.lookout import Lookout
from handtracker.monitor.preparation import prepare
from handtracker.monitor.records import Records
from handtracker.monitor.status import Status, View
from handtracker.outputs import Outputs, OutputState
from handtracker.outputs.sim_wires import new_wires
from handtracker.safety.decision import Decision, Inputs, Memory, decide
from handtracker.safety.evidence import DetectorId, Evidence, Finding
from handtracker.safety.rules import Rules
from handtracker.settings import CameraSettings
from handtracker.sources.names import has_machine, is_file, is_real
from handtracker.tracking.triggers import GestureTriggers
from handtracker.watchdog import News, Watchdog

TURN_S = 0.01  # the longest wait for a frame, and so the delay in noticing that none has come
STATUS_EVERY_S = 0.06


class Monitor:
    """Guards the zones of a config, and drives its outputs.

    `camera` is a source such as "sim:bench", or full settings; by default the config's [camera].
    A simulation or a file drives no real output without `drive_outputs`. `withhold_permit` does
    all but give the permit, for proving zones by hand. `pace` plays a file at its own speed.
    Without `report`, the journal and the plant hear nothing of this run.
    `on_status` gets every status, from another thread. Raises ConfigError if it must not arm.
    """

    def __init__(
        self,
        config_path: str | os.PathLike[str],
        camera: CameraSettings | str | None = None,
        *,
        drive_outputs: bool = False,
        withhold_permit: bool = False,
        pace: bool = False,
        report: bool = True,
        on_status: Callable[[Status], object] | None = None,
    ) -> None:
        self.status = Status()
        """The newest."""
        self.view: View | None = None
        self._station = station = prepare(Path(config_path), camera)
        self.config = config = station.config
        self.survey = station.survey
        source = station.settings.source
        drives = drive_outputs or is_real(source)
        paced = pace or (drives and bool(config.outputs))
        self._clock: Clock = FileClock(paced) if is_file(source) else LiveClock()
        self._rules = Rules.of(
            config, wired=drives or has_machine(source), withheld=withhold_permit
        )
        self._memory = Memory()
        self._newest: dict[DetectorId, Evidence] = {}
        self._lookout = Lookout(station, self._clock)
        self._gestures = GestureTriggers(trigger.rule() for trigger in config.triggers)
        self._stopping, self._reset_asked = False, threading.Event()
        self._recording_path: Path | None = None
        self._told_at_s = -math.inf
        self._notices = ["permit_withheld"] * withhold_permit
        self._notices += ["outputs_idle"] * bool(config.outputs and not drives)
        with ExitStack() as rest, ExitStack() as first:
            folder = station.config_path.parent
            wires = rest.enter_context(new_wires()) if has_machine(source) and not drives else None
            outputs = Outputs(config, drive=drives, folder=folder, sim_wires=wires)
            self._outputs = first.enter_context(outputs)
            self._courier = Courier(on_status)
            rest.callback(self._courier.close)
            self._records = Records(station, report)
            rest.callback(lambda: self._records.close(self.status))
            self._camera = rest.enter_context(Watchdog(replace(station.settings, sim_wires=wires)))
            self._gauges = Gauges(station, self._camera, self._lookout, self._clock)
            self._parts = rest.pop_all()
            self._parts.push(first.pop_all())  # the outputs go off before anything else ends

    def run(self, seconds: float | None = None) -> None:
        """Guard until `stop`, the end of a file, or `seconds` after the first frame. Then close."""
        try:
            self._outputs.wait_until_ready()
            self._run(math.inf if seconds is None else seconds)
            if self._courier.error:
                raise self._courier.error
        except HandTrackerError as error:
            self.status = replace(self.status, detail=str(error))
            raise
        finally:
            self.close()
        if self._courier.error:
            raise self._courier.error

    def reset(self) -> None:
        """Ask for the permit, from any thread. Unless `status.can_reset`, nothing happens."""
        if self.status.can_reset:
            self._reset_asked.set()

    def stop(self) -> None:
        """Make `run` return, from any thread or a signal handler."""
        self._stopping = True

    def record(self, path: str | os.PathLike[str] | None) -> None:
        """Record the frames to a new MCAP file; None ends the recording."""
        self._recording_path = None if path is None else Path(path)

    def close(self) -> None:
        """Switch the outputs off and let go of everything."""
        self._stopping = True
        self.status = self.status.stopped()
        self._parts.close()

    def __enter__(self) -> "Monitor":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, seconds: float) -> None:
        end_s, clock = math.inf, self._clock
        while not (self._stopping or self._courier.error) and time.monotonic() < end_s:
            news = self._camera.poll(TURN_S)
            self._gauges.note(news)
            if news.ended and not news.capture:
                break
            if clock.runs_by_itself:
                if news.capture or self._gauges.crash:
                    end_s = min(end_s, time.monotonic() + seconds)
                self._turn(news)
            elif news.capture and news.capture.time_s >= seconds:
                break
            else:
                self._turn_of_file(news)
            for event in news.events:
                self._records.camera(event, self.status, self.view)
        if self.view is None and self._gauges.crash:
            raise CameraError(str(self._gauges.crash))

    def _turn_of_file(self, news: News) -> None:
        """Time stands still between a file's frames, and waits for the listener."""
        if news.capture or any(event.kind == "crashed" for event in news.events):
            self._turn(news)
        while not (self._courier.wait_until_delivered(TURN_S) or self._stopping):
            pass

    def _turn(self, news: News) -> None:
        if news.capture and self._camera.info:
            self._station.check_camera(news.capture, self._camera.info)
            self._clock.advance(news.capture)
        outputs, resets = self._outputs.poll(), self._memory.resets
        inputs = self._gather(news, outputs)
        for evidence in self._lookout.examine(news):
            self._newest[evidence.detector] = evidence
            if self._memory.last.permit and Finding.OCCUPIED in evidence.zones.values():
                self._decide(inputs, beat=False)  # a stop waits for no slower detector
        frozen = self._camera.frozen or self._lookout.frozen
        decision = self._decide(replace(inputs, frozen=frozen), beat=news.capture is not None)
        # The outputs have been told. From here on, nothing is urgent.
        self._tell(news, decision, outputs, was_reset=self._memory.resets > resets)
        self._follow_gestures(news, decision)

    def _gather(self, news: News, outputs: OutputState) -> Inputs:
        events = filter(None, (*news.events, self._gauges.crash))
        faults = {f"camera_failed:{event.name}" for event in events if event.kind == "crashed"}
        faults |= outputs.faults | ({"interrupted"} if self._clock.stalled() else set())
        if reset := self._reset_asked.is_set():
            self._reset_asked.clear()
        return Inputs(
            pins=outputs.inputs if self._rules.inputs else {},
            faults=frozenset(faults),
            reset=reset,
            lapsed=outputs.lapsed and self._clock.in_real_time,
        )

    def _decide(self, inputs: Inputs, beat: bool) -> Decision:
        clock = self._clock
        self._memory, decision = decide(
            self._rules, self._memory, self._newest, inputs, clock.now_s()
        )
        fault = decision.state == "fault"
        self._outputs.set(
            permit=decision.permit,
            full_speed=decision.full_speed,
            zones=decision.cleared,
            until_s=clock.lease_until_s(decision.valid_until_s),
            warning=decision.warning,
            fault=fault,
            beat=beat and decision.healthy,
            stamp=self._gauges.meter.stamp(clock.real_s(decision.captured_s)),
            triggers=() if fault else self._gestures.active(clock.since_first_frame_s()),
        )
        return decision

    def _tell(self, news: News, decision: Decision, outputs: OutputState, was_reset: bool) -> None:
        capture, records = news.capture, self._records
        self._gauges.meter.add(outputs.writes)
        if capture or news.tracking:
            self.view = self._lookout.view
        if capture and self._camera.info:
            wait = not self._clock.in_real_time
            records.record(capture, self._recording_path, self._camera.info.fps, wait)
        changed = decision.causes != self.status.causes or news.events or was_reset
        if capture or changed or time.monotonic() - self._told_at_s >= STATUS_EVERY_S:
            self._told_at_s = time.monotonic()
            self.status = replace(
                self._gauges.status(decision, outputs, [*self._notices, *records.notices]),
                frame=capture.index if capture else None,
                recording=records.recording,
            )
            self._courier.send(self.status)
            records.status(self.status, self.view, was_reset)

    def _follow_gestures(self, news: News, decision: Decision) -> None:
        if decision.state == "fault":
            self._gestures.clear()
        elif news.tracking:
            time_s = self._clock.since_first_frame_s()
            for gesture in self._gestures.update(news.tracking.hands, time_s):
                self._records.plant.event(gesture.to_json() | {"simulated": self.status.simulated})
