"""The short path from a frame to the outputs: judge, decide, write."""

import time
from dataclasses import dataclass

from handtracker.config import revise
from handtracker.frames import Frame
from handtracker.monitor.judge import Judge
from handtracker.monitor.preparation import Station
from handtracker.monitor.timing import Clock, ResponseMeter
from handtracker.outputs import Outputs, OutputState
from handtracker.safety.arming import hands_only_zones
from handtracker.safety.causes import look_up
from handtracker.safety.machine import Decision, StateMachine
from handtracker.tracking.triggers import GestureEvent, GestureTriggers
from handtracker.watchdog.freeze import Repeats

WARNING_LAMP = ("approach:", "muting")
FILE_LEASE_S = 1.0  # a file's frames have no age; the outputs cut this short themselves


@dataclass(frozen=True)
class Verdict:
    decision: Decision
    levels: dict[str, bool]
    """What the outputs were told."""
    outputs: OutputState
    gestures: list[GestureEvent]


class Guard:
    def __init__(
        self, station: Station, outputs: Outputs, *, drives: bool, withhold_permit: bool
    ) -> None:
        config = station.config
        self.clock, self.meter = Clock(), ResponseMeter()
        self.judge, self._repeats = Judge(config, station.scene), Repeats()
        if withhold_permit:  # no machine runs, so there is nothing to reset, mute or feed back
            config = revise(config, safety=revise(config.safety, reset="auto"))
        if withhold_permit or not drives:
            config = revise(config, inputs=())
        self._machine = StateMachine(config)
        self._gestures = GestureTriggers(trigger.rule() for trigger in config.triggers)
        self._outputs, self._drives, self._withhold = outputs, drives, withhold_permit
        self._has_inputs = bool(config.inputs)
        self._hands_only = bool(hands_only_zones(config))
        self._max_hands = station.settings.tracker.max_hands

    def decide(
        self,
        capture: Frame | None,
        tracked: Frame | None,
        faults: set[str],
        reset: bool,
        frozen: bool,
    ) -> Verdict:
        """`faults` are the camera's; `frozen` says that its frames are withheld as repeats."""
        clock, judge = self.clock, self.judge
        if capture:
            clock.note(capture)
            self._answer_depth(capture, tripped=judge.judge_depth(capture))
        frame = judge.judge_picture(capture, self._captured_s(capture)) if capture else None
        hands = judge.judge_hands(tracked, clock.captured_s(tracked)) if tracked else None
        state = self._outputs.poll()
        now_s = clock.now_s()
        decision = self._machine.step(
            now_s,
            frame,
            hands,
            faults=faults | self._own_faults(state, now_s),
            inputs=state.inputs if self._has_inputs else None,
            reset=reset,
            frozen=frozen or self._repeats.frozen,
        )
        beat = capture is not None and now_s <= decision.valid_until_s
        levels = self._write(decision, beat=beat, timed=tracked if self._hands_only else None)
        self.meter.add(state.writes)
        return Verdict(decision, levels, state, self._follow_gestures(decision, tracked))

    def _captured_s(self, capture: Frame) -> float:
        """In a file, depth that repeats is as old as the frame that first had it."""
        stamp_s = self.clock.captured_s(capture)
        return stamp_s if self.clock.live else self._repeats.captured_s(capture.depth_mm, stamp_s)

    def _own_faults(self, outputs: OutputState, now_s: float) -> set[str]:
        before, tracked = self._machine.decision, self.judge.tracked
        # A lease that ran out while its proof was still fresh means that we were held up.
        lapsed = outputs.lapsed and before.permit and now_s <= before.valid_until_s
        in_real_time = self.clock.live or self._drives
        tracker_is_full = tracked and len(tracked.hands) >= self._max_hands
        checks = {
            "interrupted": self.clock.was_interrupted() or (lapsed and in_real_time),
            "output_failed": outputs.failure and not outputs.replaced,
            "outputs_starting": not outputs.ready and (outputs.replaced or not outputs.failure),
            "too_many_hands": self._hands_only and tracker_is_full,
        }
        return {name for name, holds in checks.items() if holds}

    def _answer_depth(self, capture: Frame, tripped: bool) -> None:
        """Before the picture and the hands are judged. It can only take a permit away."""
        before = self._machine.decision
        if self.clock.live:
            fresh = self.clock.now_s() <= before.valid_until_s
            timed = capture if fresh and not self._hands_only else None
            self._write(before, timed=timed, trip=tripped and before.state != "muted")

    def _write(
        self, decision: Decision, *, timed: Frame | None, beat: bool = False, trip: bool = False
    ) -> dict[str, bool]:
        """`timed` is the frame from whose capture the response time counts."""
        live, fault = self.clock.live, decision.state == "fault"
        levels = {
            "permit": decision.permit and not (trip or self._withhold),
            "warning": any(cause.startswith(WARNING_LAMP) for cause in decision.causes),
            "fault": fault,
        }
        # The external heartbeat timer must open when the permit's own contact may not.
        permit_may_stick = any(look_up(cause)[0].latched for cause in decision.causes)
        self._outputs.set(
            permit=levels["permit"],
            warning=levels["warning"],
            fault=fault,
            until_s=decision.valid_until_s if live else time.monotonic() + FILE_LEASE_S,
            beat=beat and not permit_may_stick,
            stamp=timed.captured_at_s if timed and live and not fault else None,
            triggers=() if fault else self._gestures.active(self.clock.now_s()),
        )
        return levels

    def _follow_gestures(self, decision: Decision, tracked: Frame | None) -> list[GestureEvent]:
        if decision.state == "fault":
            self._gestures.clear()
        elif tracked:
            return self._gestures.update(tracked.hands, self.clock.now_s())
        return []
