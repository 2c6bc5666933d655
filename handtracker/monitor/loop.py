"""The monitor's loop: examine a frame, call `decide`, command the outputs, publish a status.

The loop only moves data. The rules for the permit are in `handtracker.safety.decision`.
"""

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
from handtracker.config.recipes import find_recipe, recipe_name
from handtracker.errors import CameraError, ConfigError, HandTrackerError
from handtracker.history.writer import HistoryWriter
from handtracker.monitor.camera_detectors import CameraDetectors
from handtracker.monitor.clocks import Clock, DailyTestTimer, FileClock, LiveClock
from handtracker.monitor.feeds import CameraFeeds
from handtracker.monitor.response import ResponseMeter
from handtracker.monitor.status_builder import RunningCamera, StatusBuilder
from handtracker.monitor.status_queue import StatusQueue
from handtracker.outputs import Outputs, OutputState
from handtracker.outputs.sim_wires import new_wires
from handtracker.safety.causes import Cause, Reason
from handtracker.safety.decision import Decision, Inputs, Memory, decide
from handtracker.safety.distance import SafetyDistance
from handtracker.safety.evidence import DetectorId, Evidence, Finding
from handtracker.safety.rules import Rules
from handtracker.station.cameras import CameraChoice, camera_file, naming_camera, with_camera_name
from handtracker.station.loading import Station, load_station, recipe_in_force
from handtracker.station.status import Status, View
from handtracker.tracking.triggers import GestureTriggers

TURN_S = 0.01  # the longest wait for a frame, and so the delay in noticing that none has come
STATUS_EVERY_S = 0.06


class Monitor:
    """Guards the zones of a config, and drives its outputs.

    Args:
        config_path: The station's config.
        camera: A source such as "sim:bench", or full settings; by default the config's own. For
            `[[cameras]]` it maps names to those, and a camera that it leaves out is not judged.
        recipe: The recipe to guard with, or "" for the station's own zones. By default it is the
            one that was last chosen in the window, unless the permit is withheld.
        drive_outputs: Let a simulation or a file drive real outputs.
        withhold_permit: Do everything but give the permit, as for proving the zones by hand.
        pace: Play a file at its own speed.
        report: Tell the journal and the plant of this run.
        on_status: Is called with every status, from another thread.

    Raises:
        ConfigError: If the monitor must not arm with this config.

    Example:
        >>> with Monitor("press.toml", on_status=print) as monitor:
        ...     monitor.run(seconds=10)
    """

    def __init__(
        self,
        config_path: str | os.PathLike[str],
        camera: CameraChoice = None,
        *,
        recipe: str | None = None,
        drive_outputs: bool = False,
        withhold_permit: bool = False,
        pace: bool = False,
        report: bool = True,
        on_status: Callable[[Status], object] | None = None,
    ) -> None:
        choose_recipe = find_recipe if withhold_permit else recipe_in_force
        self._station = load_station(choose_recipe(Path(config_path), recipe), camera)
        self.config = self._station.config
        self._drives = _may_drive_outputs(self._station, drive_outputs)
        self._clock = self._choose_clock(pace)
        self._prepare_deciding(withhold_permit)
        self._prepare_status(withhold_permit)
        self.status = Status(recipe=recipe_name(self._station.config_path))
        """The newest status."""
        self.views: Mapping[str, View] = {}
        """Each camera's newest view, by its name."""
        self._recording_path: Path | None = None
        self._open(report and self._station.has_all_cameras, on_status)

    @property
    def safety_distance(self) -> SafetyDistance | None:
        """The terms behind `status.safety_distance_mm`."""
        return self._status_builder.safety_distance

    def run(self, seconds: float | None = None) -> None:
        """Guard until `stop`, the end of a file, or `seconds` after the first frame. Then close.

        Args:
            seconds: How long to guard. None means until it is stopped.

        Raises:
            HandTrackerError: If a camera or an output cannot be opened, or a scene does not fit.
        """
        try:
            self._outputs.wait_until_ready()
            self._run(math.inf if seconds is None else seconds)
            if self._listener.error:
                raise self._listener.error
        except HandTrackerError as error:
            self.status = replace(self.status, detail=str(error))
            raise
        finally:
            self.close()
        if self._listener.error:
            raise self._listener.error

    def reset(self) -> None:
        """Ask for the permit, from any thread. Nothing happens unless `status.can_reset`."""
        if self.status.can_reset:
            self._reset_asked.set()

    def stop(self) -> None:
        """Make `run` return, from any thread or a signal handler."""
        self._stopping = True

    def record(self, path: str | os.PathLike[str] | None) -> None:
        """Record the frames to a new MCAP file, one for each camera.

        Args:
            path: The file to write. None ends the recording.
        """
        self._recording_path = None if path is None else Path(path)

    def close(self) -> None:
        """Switch the outputs off, and end all processes and threads."""
        self._stopping = True
        self.status = self.status.stopped()
        self._parts.close()

    def __enter__(self) -> "Monitor":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _choose_clock(self, pace: bool) -> Clock:
        """Return the live clock, or a file's clock if any source is a file."""
        if not any(map(is_file, self._station.sources)):
            return LiveClock()
        drives_wires = self._drives and bool(self.config.outputs)
        return FileClock(paced=pace or drives_wires)

    def _prepare_deciding(self, withhold_permit: bool) -> None:
        """Create the rules, the detectors and the state that `decide` needs."""
        station = self._station
        has_inputs = self._drives or any(map(has_machine, station.sources))
        self._rules = Rules.of(self.config, wired=has_inputs, withheld=withhold_permit)
        self._memory = Memory()
        self._test_timer = DailyTestTimer(station, withhold_permit)
        self._newest: dict[DetectorId, Evidence] = {}
        of_recipe = recipe_name(station.config_path) is not None
        self._detectors = {
            name: CameraDetectors(camera, self._clock, of_recipe)
            for name, camera in station.cameras.items()
        }
        self._gestures = {
            name: GestureTriggers(trigger.rule() for trigger in self.config.triggers)
            for name in station.cameras
        }
        self._reset_asked = threading.Event()
        self._stopping = False

    def _prepare_status(self, withhold_permit: bool) -> None:
        self._meter = ResponseMeter()
        self._published_at_s = -math.inf
        self._lasting_notices = []
        if withhold_permit:
            self._lasting_notices.append(Reason.PERMIT_WITHHELD)
        if self.config.outputs and not self._drives:
            self._lasting_notices.append(Reason.OUTPUTS_IDLE)

    def _open(self, report: bool, on_status: Callable[[Status], object] | None) -> None:
        """Start the processes and threads. If one fails to start, the others are ended."""
        station = self._station
        with ExitStack() as closed_last, ExitStack() as closed_first:
            wires = self._open_simulated_machine(closed_last)
            folder = station.config_path.parent
            outputs = Outputs(
                self.config, drive=self._drives, folder=folder, sim_wires=wires, serve=report
            )
            self._outputs = closed_first.enter_context(outputs)
            self._listener = StatusQueue(on_status)
            closed_last.callback(self._listener.close)
            self._history = HistoryWriter(station, report)
            closed_last.callback(lambda: self._history.close(self.status))
            self._open_cameras(closed_last, wires)
            self._status_builder = StatusBuilder(station, self._cameras, self._meter, self._clock)
            self._parts = closed_last.pop_all()
            self._parts.push(closed_first.pop_all())  # the outputs go off before anything else ends

    def _open_simulated_machine(self, stack: ExitStack) -> Path | None:
        """Return the wires to a simulated machine, if one stands in for the real outputs."""
        machines = sum(map(has_machine, self._station.sources))
        if self._drives or not machines:
            return None
        wires = stack.enter_context(new_wires())
        if machines > 1 and self._clock.runs_by_itself:
            from handtracker.simulation.scenes.shared_press import run_press  # slow to load

            stack.enter_context(run_press(wires))
        return wires

    def _open_cameras(self, stack: ExitStack, wires: Path | None) -> None:
        cameras = self._station.cameras
        self._feeds = CameraFeeds(
            {name: replace(camera.settings, sim_wires=wires) for name, camera in cameras.items()}
        )
        stack.callback(self._feeds.close)
        self._cameras = {
            name: RunningCamera(camera, self._feeds.watchdogs[name], self._detectors[name])
            for name, camera in cameras.items()
        }

    def _run(self, seconds: float) -> None:
        end_s = math.inf
        while not (self._stopping or self._listener.error or self._feeds.ended):
            if time.monotonic() >= end_s:
                break
            for name, update in self._feeds.poll(TURN_S):
                camera = self._cameras[name]
                camera.note(update)
                if self._clock.runs_by_itself:
                    if update.capture or camera.crash:
                        end_s = min(end_s, time.monotonic() + seconds)
                    self._handle_update(camera, update)
                elif update.capture and update.capture.time_s >= seconds:
                    end_s = -math.inf
                else:
                    self._handle_file_update(camera, update)
                for event in update.events:
                    self._history.camera(name, event, self.status, self.views.get(name))
        for name, camera in self._cameras.items():
            if camera.crash and name not in self.views:
                raise CameraError(with_camera_name(name, str(camera.crash)))

    def _handle_file_update(self, camera: RunningCamera, update: CameraUpdate) -> None:
        """Handle an update from a file, and then wait until the listener has had its status."""
        if update.capture or any(event.kind == "crashed" for event in update.events):
            self._handle_update(camera, update)
        while not (self._listener.wait_until_delivered(TURN_S) or self._stopping):
            pass

    def _handle_update(self, camera: RunningCamera, update: CameraUpdate) -> None:
        """Examine one update, decide, command the outputs, and then publish the status."""
        if update.capture and (info := camera.watchdog.info):
            with naming_camera(camera.name):
                self._station.cameras[camera.name].check_camera(update.capture, info)
            self._clock.advance(update.capture)
        resets, faults = self._memory.resets, self._find_faults(camera, update)
        for evidence in camera.detectors.examine(update):
            self._newest[evidence.detector] = evidence
            if self._memory.last.permit and Finding.OCCUPIED in evidence.zones.values():
                # Stop now, without waiting for the slower detectors.
                self._decide(camera.name, faults, beat=False)
        decision, outputs = self._decide(camera.name, faults, beat=bool(update.capture))
        # The outputs have their command. Nothing below is urgent.
        self._keep_pictures(camera, update)
        self._publish_status(update, decision, outputs, was_reset=self._memory.resets > resets)
        self._follow_gestures(camera.name, update, decision)

    def _find_faults(self, camera: RunningCamera, update: CameraUpdate) -> set[Cause]:
        """Return the faults of the cameras and of the computer."""
        crashes = [(camera.name, event) for event in update.events if event.kind == "crashed"]
        crashes += [(each.name, each.crash) for each in self._cameras.values() if each.crash]
        faults = {Cause(Reason.CAMERA_FAILED, crash.name, camera=name) for name, crash in crashes}
        if self._clock.stalled():
            faults.add(Cause(Reason.INTERRUPTED))
        return faults

    def _decide(self, camera: str, faults: set[Cause], beat: bool) -> tuple[Decision, OutputState]:
        """Read the inputs, call `decide`, and send the result to the outputs."""
        outputs = self._outputs.poll()  # polled last, so that the inputs are as fresh as possible
        inputs = self._gather_inputs(outputs, faults)
        self._memory, decision = decide(
            self._rules, self._memory, self._newest, inputs, self._clock.now_s()
        )
        self._command_outputs(camera, decision, beat)
        self._meter.add(outputs.writes)
        if inputs.pins and decision.state != "fault":
            self._meter.note_inputs(self._clock.real_s(outputs.inputs_read_at_s))
        return decision, outputs

    def _gather_inputs(self, outputs: OutputState, faults: set[Cause]) -> Inputs:
        if reset := self._reset_asked.is_set():
            self._reset_asked.clear()
        pins = outputs.inputs if self._rules.inputs else {}
        age_s = 0.0
        if pins and outputs.inputs_read_at_s is not None and self._clock.in_real_time:
            age_s = time.monotonic() - outputs.inputs_read_at_s
        return Inputs(
            pins=pins,
            pins_age_s=age_s,
            faults=frozenset(faults | outputs.faults),
            reset=reset,
            frozen=frozenset(name for name, camera in self._cameras.items() if camera.frozen),
            lapsed=outputs.lapsed and self._clock.in_real_time,
            test=self._test_timer.validity(),
        )

    def _command_outputs(self, camera: str, decision: Decision, beat: bool) -> None:
        clock, fault = self._clock, decision.state == "fault"
        if fault:
            self._meter.pause()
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
            stamp=self._meter.stamp(camera, clock.real_s(decision.captured_s.get(camera))),
            triggers=() if fault else triggers,
        )

    def _keep_pictures(self, camera: RunningCamera, update: CameraUpdate) -> None:
        """Update the camera's view, and pass the capture on for clips and recording."""
        if (update.capture or update.tracking) and (view := camera.detectors.view):
            # A new dict, because other threads read it.
            self.views = {**self.views, camera.name: view}
        if update.capture and (info := camera.watchdog.info):
            wanted = self._recording_path
            path = camera_file(wanted, camera.name) if wanted else None
            wait = not self._clock.in_real_time
            self._history.record(camera.name, update.capture, path, info.fps, wait=wait)

    def _publish_status(
        self, update: CameraUpdate, decision: Decision, outputs: OutputState, was_reset: bool
    ) -> None:
        """Publish a status for each frame and each change, and at intervals as a sign of life."""
        changed = decision.causes != self.status.causes or update.events or was_reset
        due = time.monotonic() - self._published_at_s >= STATUS_EVERY_S
        if not (update.capture or changed or due):
            return
        self._published_at_s = time.monotonic()
        notices = [*self._lasting_notices, *self._history.notices]
        if outputs.server_down:
            notices.append(Reason.BROKER_DOWN)
        self.status = replace(
            self._status_builder.status(decision, outputs, notices),
            frame=update.capture.index if update.capture else None,
            recording=self._history.recording,
        )
        self._outputs.show(
            judged=update.capture is not None,
            speed_percent=self.status.speed_percent,
            nearest_mm=self._status_builder.nearest_mm(decision),
        )
        self._listener.send(self.status)
        self._history.status(self.status, self.views, was_reset)

    def _follow_gestures(self, camera: str, update: CameraUpdate, decision: Decision) -> None:
        if decision.state == "fault":
            for gestures in self._gestures.values():
                gestures.clear()
        elif update.tracking:
            time_s = self._clock.since_first_frame_s()
            marks: dict[str, object] = {"simulated": self.status.simulated}
            if camera:
                marks["camera"] = camera
            for gesture in self._gestures[camera].update(update.tracking.hands, time_s):
                self._history.plant.event(gesture.to_json() | marks)


def _may_drive_outputs(station: Station, asked: bool) -> bool:
    """Say whether to drive real outputs: always for real cameras, and otherwise if asked."""
    drives = asked or station.real
    if drives and not station.has_all_cameras:
        raise ConfigError(
            "Not armed: the other cameras' zones would be unguarded. "
            "Only a file or a simulation can be judged alone, and it drives no outputs."
        )
    return drives
