"""The monitor's loop. It only moves data: what the permit needs is for `decide` to say."""

import math
import os
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from handtracker.cameras.sources.names import has_machine, is_file
from handtracker.cameras.watchdog import CameraUpdate
from handtracker.config.recipes import recipe_name
from handtracker.errors import CameraError, ConfigError, HandTrackerError
from handtracker.history.writer import HistoryWriter
from handtracker.monitor.clocks import Clock, FileClock, LiveClock
from handtracker.monitor.courier import Courier
from handtracker.monitor.demand import Demand
from handtracker.monitor.feeds import Feeds
from handtracker.monitor.gauges import CameraGauges, Gauges
from handtracker.monitor.lookout import Lookout
from handtracker.outputs import Outputs, OutputState
from handtracker.outputs.sim_wires import new_wires
from handtracker.safety.causes import Cause, Reason
from handtracker.safety.decision import Decision, Inputs, Memory, decide
from handtracker.safety.distance import SafetyDistance
from handtracker.safety.evidence import DetectorId, Evidence, Finding
from handtracker.safety.rules import Rules
from handtracker.station.cameras import CameraChoice, about, blaming, camera_file
from handtracker.station.loading import prepare
from handtracker.station.status import Status, View
from handtracker.tracking.triggers import GestureTriggers

TURN_S = 0.01  # the longest wait for a frame, and so the delay in noticing that none has come
STATUS_EVERY_S = 0.06


class Monitor:
    """Guards the zones of a config, and drives its outputs.

    `camera` is a source such as "sim:bench", or full settings; by default the config's own.
    For [[cameras]] it maps names to those; a camera that it leaves out is not judged.
    A simulation or a file drives no real output without `drive_outputs`. `withhold_permit` does
    all but give the permit, for proving zones by hand. `pace` plays a file at its own speed.
    Without `report`, the journal and the plant hear nothing of this run.
    `on_status` gets every status, from another thread. Raises ConfigError if it must not arm.
    """

    def __init__(
        self,
        config_path: str | os.PathLike[str],
        camera: CameraChoice = None,
        *,
        drive_outputs: bool = False,
        withhold_permit: bool = False,
        pace: bool = False,
        report: bool = True,
        on_status: Callable[[Status], object] | None = None,
    ) -> None:
        self.status = Status()
        """The newest."""
        self.views: Mapping[str, View] = {}
        """Each camera's newest, by its name."""
        self._station = station = prepare(Path(config_path), camera)
        self.config = config = station.config
        sources = station.sources
        drives = drive_outputs or station.real
        if drives and not station.whole:
            raise ConfigError(
                "Not armed: the other cameras' zones would be unguarded. "
                "Only a file or a simulation can be judged alone, and it drives no outputs."
            )
        paced = pace or (drives and bool(config.outputs))
        self._clock: Clock = FileClock(paced) if any(map(is_file, sources)) else LiveClock()
        machine = any(map(has_machine, sources))
        self._rules = Rules.of(config, wired=drives or machine, withheld=withhold_permit)
        self._memory, self._demand = Memory(), Demand(station, withhold_permit)
        self._newest: dict[DetectorId, Evidence] = {}
        of_recipe = recipe_name(station.config_path) is not None
        self._lookouts = {
            name: Lookout(viewpoint, self._clock, of_recipe)
            for name, viewpoint in station.viewpoints.items()
        }
        self._gestures = {
            name: GestureTriggers(trigger.rule() for trigger in config.triggers)
            for name in station.viewpoints
        }
        self._stopping, self._reset_asked = False, threading.Event()
        self._recording_path: Path | None = None
        self._told_at_s = -math.inf
        self._notices = [Reason.PERMIT_WITHHELD] * withhold_permit
        self._notices += [Reason.OUTPUTS_IDLE] * bool(config.outputs and not drives)
        self._open(drives, machine and not drives, report and station.whole, on_status)

    @property
    def safety_distance(self) -> SafetyDistance | None:
        """Behind `status.safety_distance_mm`."""
        return self._gauges.safety_distance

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
        """Record the frames to a new MCAP file, one for each camera; None ends the recording."""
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

    def _open(
        self,
        drives: bool,
        simulates_machine: bool,
        report: bool,
        on_status: Callable[[Status], object] | None,
    ) -> None:
        station, viewpoints = self._station, self._station.viewpoints
        with ExitStack() as rest, ExitStack() as first:
            folder = station.config_path.parent
            wires = rest.enter_context(new_wires()) if simulates_machine else None
            if wires and self._clock.runs_by_itself and sum(map(has_machine, station.sources)) > 1:
                from handtracker.simulation.scenes.shared_press import run_press  # slow to load

                rest.enter_context(run_press(wires))
            outputs = Outputs(
                self.config, drive=drives, folder=folder, sim_wires=wires, serve=report
            )
            self._outputs = first.enter_context(outputs)
            self._courier = Courier(on_status)
            rest.callback(self._courier.close)
            self._records = HistoryWriter(station, report)
            rest.callback(lambda: self._records.close(self.status))
            self._feeds = feeds = Feeds(
                {name: replace(view.settings, sim_wires=wires) for name, view in viewpoints.items()}
            )
            rest.callback(feeds.close)
            cameras = {
                name: CameraGauges(viewpoint, feeds.watchdogs[name], self._lookouts[name])
                for name, viewpoint in viewpoints.items()
            }
            self._gauges = Gauges(station, cameras, self._clock)
            self._parts = rest.pop_all()
            self._parts.push(first.pop_all())  # the outputs go off before anything else ends

    def _run(self, seconds: float) -> None:
        end_s, feeds = math.inf, self._feeds
        while not (self._stopping or self._courier.error or feeds.ended):
            if time.monotonic() >= end_s:
                break
            for camera, news in feeds.poll(TURN_S):
                self._gauges.cameras[camera].note(news)
                if self._clock.runs_by_itself:
                    if news.capture or self._gauges.crashes:
                        end_s = min(end_s, time.monotonic() + seconds)
                    self._turn(camera, news)
                elif news.capture and news.capture.time_s >= seconds:
                    end_s = -math.inf
                else:
                    self._turn_of_file(camera, news)
                for event in news.events:
                    self._records.camera(camera, event, self.status, self.views.get(camera))
        for camera, crash in self._gauges.crashes.items():
            if camera not in self.views:
                raise CameraError(about(camera, str(crash)))

    def _turn_of_file(self, camera: str, news: CameraUpdate) -> None:
        """Time stands still between a file's frames, and waits for the listener."""
        if news.capture or any(event.kind == "crashed" for event in news.events):
            self._turn(camera, news)
        while not (self._courier.wait_until_delivered(TURN_S) or self._stopping):
            pass

    def _turn(self, camera: str, news: CameraUpdate) -> None:
        if news.capture and (info := self._feeds.watchdogs[camera].info):
            with blaming(camera):
                self._station.viewpoints[camera].check_camera(news.capture, info)
            self._clock.advance(news.capture)
        outputs, resets = self._outputs.poll(), self._memory.resets
        inputs = self._gather(camera, news, outputs)
        for evidence in self._lookouts[camera].examine(news):
            self._newest[evidence.detector] = evidence
            if self._memory.last.permit and Finding.OCCUPIED in evidence.zones.values():
                self._decide(camera, inputs, beat=False)  # a stop waits for no slower detector
        frozen = frozenset(
            name
            for name, lookout in self._lookouts.items()
            if lookout.frozen or self._feeds.watchdogs[name].frozen
        )
        decision = self._decide(camera, replace(inputs, frozen=frozen), beat=bool(news.capture))
        # The outputs have been told. From here on, nothing is urgent.
        self._tell(camera, news, decision, outputs, was_reset=self._memory.resets > resets)
        self._follow_gestures(camera, news, decision)

    def _gather(self, camera: str, news: CameraUpdate, outputs: OutputState) -> Inputs:
        events = *((camera, event) for event in news.events), *self._gauges.crashes.items()
        faults = {
            Cause(Reason.CAMERA_FAILED, event.name, camera=name)
            for name, event in events
            if event.kind == "crashed"
        }
        faults |= outputs.faults | ({Cause(Reason.INTERRUPTED)} if self._clock.stalled() else set())
        if reset := self._reset_asked.is_set():
            self._reset_asked.clear()
        return Inputs(
            pins=outputs.inputs if self._rules.inputs else {},
            faults=frozenset(faults),
            reset=reset,
            lapsed=outputs.lapsed and self._clock.in_real_time,
            test=self._demand.standing(),
        )

    def _decide(self, camera: str, inputs: Inputs, beat: bool) -> Decision:
        clock, meter = self._clock, self._gauges.meter
        self._memory, decision = decide(
            self._rules, self._memory, self._newest, inputs, clock.now_s()
        )
        if fault := decision.state == "fault":
            meter.pause()
        time_s = clock.since_first_frame_s()
        triggers = {name for each in self._gestures.values() for name in each.active(time_s)}
        self._outputs.set(
            permit=decision.permit,
            full_speed=decision.full_speed,
            zones=decision.cleared,
            until_s=clock.lease_until_s(decision.valid_until_s),
            warning=decision.warning,
            fault=fault,
            state=decision.state,
            beat=beat and decision.healthy,
            stamp=meter.stamp(camera, clock.real_s(decision.captured_s.get(camera))),
            triggers=() if fault else triggers,
        )
        return decision

    def _tell(
        self,
        camera: str,
        news: CameraUpdate,
        decision: Decision,
        outputs: OutputState,
        was_reset: bool,
    ) -> None:
        capture, records = news.capture, self._records
        self._gauges.meter.add(outputs.writes)
        if (capture or news.tracking) and (view := self._lookouts[camera].view):
            self.views = {**self.views, camera: view}  # anew, as other threads read it
        if capture and (info := self._feeds.watchdogs[camera].info):
            path = (path := self._recording_path) and camera_file(path, camera)
            records.record(camera, capture, path, info.fps, wait=not self._clock.in_real_time)
        changed = decision.causes != self.status.causes or news.events or was_reset
        if capture or changed or time.monotonic() - self._told_at_s >= STATUS_EVERY_S:
            self._told_at_s = time.monotonic()
            notices = *self._notices, *records.notices, *[Reason.BROKER_DOWN] * outputs.server_down
            self.status = replace(
                self._gauges.status(decision, outputs, notices),
                frame=capture.index if capture else None,
                recording=records.recording,
            )
            self._outputs.show(
                judged=capture is not None,
                speed_percent=self.status.speed_percent,
                nearest_mm=self._gauges.nearest_mm(decision),
            )
            self._courier.send(self.status)
            records.status(self.status, self.views, was_reset)

    def _follow_gestures(self, camera: str, news: CameraUpdate, decision: Decision) -> None:
        if decision.state == "fault":
            for gestures in self._gestures.values():
                gestures.clear()
        elif news.tracking:
            time_s = self._clock.since_first_frame_s()
            marks = {"simulated": self.status.simulated, **({"camera": camera} if camera else {})}
            for gesture in self._gestures[camera].update(news.tracking.hands, time_s):
                self._records.plant.event(gesture.to_json() | marks)
