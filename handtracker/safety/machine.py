"""The state machine. It does no I/O and reads no clock: the same steps give the same decisions."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import cast

from handtracker.config import Config
from handtracker.safety.arming import hands_only_zones
from handtracker.safety.causes import PERMITTING, State, by_urgency, look_up
from handtracker.safety.switches import Feedback, Muting, ResetButton


@dataclass(frozen=True)
class FrameReport:
    """What a picture and its depth showed."""

    captured_s: float
    occupied: Collection[str] = ()
    """Zones in which depth shows something."""
    empty: Collection[str] = ()
    """Zones in which depth shows that there is nothing."""
    faults: Collection[str] = ()


@dataclass(frozen=True)
class HandsReport:
    """What the hand tracker found in a picture."""

    captured_s: float
    occupied: Collection[str] = ()
    vanished: Mapping[int, Collection[str]] = field(default_factory=dict)
    """Hands that have just vanished, each with the zones that it was in."""
    found: Collection[int] = ()
    """Vanished hands that are tracked again."""


@dataclass(frozen=True)
class Decision:
    causes: tuple[str, ...] = ("starting",)
    notices: tuple[str, ...] = ()
    valid_until_s: float = -math.inf
    """When the proof behind a permit runs out."""
    can_reset: bool = False
    was_reset: bool = False
    muted_until_s: float | None = None

    @property
    def state(self) -> State:
        return cast(State, look_up(self.causes[0])[0].effect) if self.causes else "clear"

    @property
    def permit(self) -> bool:
        return self.state in PERMITTING


class StateMachine:
    def __init__(self, config: Config) -> None:
        safety = config.safety
        self._zones = config.zones
        self._stop_zones = {zone.name for zone in config.zones if zone.level == "stop"}
        self._manual = safety.reset == "manual"
        self._clear_s = safety.clear_ms / 1000
        self._frame_age_s = safety.max_frame_age_ms / 1000
        # Hands may be later than frames only where depth guards every stop zone.
        hands_age_ms = (
            safety.max_frame_age_ms if hands_only_zones(config) else safety.max_hands_age_ms
        )
        self._hands_age_s = hands_age_ms / 1000
        self._has_feedback = any(wire.signal == "feedback" for wire in config.inputs)
        self._button = ResetButton()
        self._muting = Muting(safety.muting_window_s, safety.muting_max_s)
        self._feedback = Feedback(safety.feedback_ms / 1000)
        self._frame: FrameReport | None = None
        self._hands: HandsReport | None = None
        self._frame_came_s = self._now_s = self._blind_until_s = -math.inf
        self._lost: dict[tuple[int, str], float] = {}  # when each hand vanished in each zone
        self._latched: set[str] = set()
        self._interlock = "start_interlock"
        self._clear_since_s: float | None = None
        self._intruded = False
        self.decision = Decision()

    def step(
        self,
        now_s: float,
        frame: FrameReport | None = None,
        hands: HandsReport | None = None,
        *,
        faults: Collection[str] = (),
        inputs: Mapping[str, bool] | None = None,
        reset: bool = False,
        frozen: bool = False,
    ) -> Decision:
        """Take in what is new, and decide.

        `faults` are those that hold now, `inputs` the levels of the pins that are known, and
        `reset` a request from a caller or the window. `frozen`: the frames repeat, which is why no
        fresh report comes.
        """
        pins = inputs or {}
        found = set(faults) if now_s >= self._now_s else {*faults, "interrupted"}
        self._now_s = now_s
        if any(look_up(fault)[0].blinding for fault in found):
            self._frame, self._hands, self._blind_until_s = None, None, now_s
        self._take_in(frame, hands)
        found |= self._check_proof(frozen) | self._check_feedback(pins.get("feedback"))
        if self.decision.permit and now_s > self.decision.valid_until_s:
            found = found or {"frames_late"}  # by now the outputs have dropped by themselves
        self._latched |= {fault for fault in found if look_up(fault)[0].latched}

        # Muting begins only from clear zones, and ends with any fault.
        clear = not (self._occupied("stop", "intrusion") or self._lost)
        permitted = self.decision.permit and not found and (clear or self.decision.state == "muted")
        self._muting.update(now_s, pins.get("muting_a"), pins.get("muting_b"), permitted)
        if self._muting.until_s is not None:
            self._button.released(now_s, pins.get("reset"), possible=False)
            return self._decide({"muting"})
        intrusions = self._occupied("stop", "intrusion") | self._lost_hands(shown_by_depth=True)
        blocks = found | intrusions
        blocks |= self._hold(blocked=bool(blocks), intruded=bool(intrusions))
        if not self.decision.permit and pins.get("feedback") is False:
            blocks = blocks or {"settling"}  # never restart before the contactor has dropped
        return self._apply_interlock(blocks, pins.get("reset"), reset)

    def _take_in(self, frame: FrameReport | None, hands: HandsReport | None) -> None:
        if hands:
            self._lost = {key: s for key, s in self._lost.items() if key[0] not in hands.found}
            for hand, zones in hands.vanished.items():
                self._lost |= {(hand, z): hands.captured_s for z in zones if z in self._stop_zones}
            self._hands = hands if hands.captured_s >= self._blind_until_s else None
        if frame:
            self._frame = frame if frame.captured_s >= self._blind_until_s else None
            self._frame_came_s = self._now_s
        if (seen := self._frame) and not seen.faults:
            self._lost = {
                (hand, zone): lost_s
                for (hand, zone), lost_s in self._lost.items()
                if not (zone in seen.empty and lost_s <= seen.captured_s <= self._now_s)
            }

    def _check_proof(self, frozen: bool) -> set[str]:
        if self._frame is None:
            return {"starting"}
        if not self._is_fresh(self._frame.captured_s, self._frame_age_s):
            coming = self._is_fresh(self._frame_came_s, self._frame_age_s)
            slow = self._frame_came_s - self._frame.captured_s > self._frame_age_s / 2
            late = "frames_late" if coming and slow else "frames_missing"
            return {"frames_frozen" if frozen else late}
        if self._hands is None:
            return {*self._frame.faults, "starting"}
        if not self._is_fresh(self._hands.captured_s, self._hands_age_s):
            return {*self._frame.faults, "frames_frozen" if frozen else "hands_late"}
        return set(self._frame.faults)

    def _is_fresh(self, since_s: float, limit_s: float) -> bool:
        """A frame from the future proves as little as an old one."""
        return since_s <= self._now_s <= since_s + limit_s

    def _check_feedback(self, dropped: bool | None) -> set[str]:
        wrong = self._feedback.disagrees(self._now_s, dropped, self.decision.permit)
        if self._has_feedback and dropped is None:
            return {"outputs_starting"}
        return {"contactor"} if wrong else set()

    def _occupied(self, level: str, cause: str) -> set[str]:
        by_depth = self._frame.occupied if self._frame else ()
        by_hands = self._hands.occupied if self._hands else ()
        return {
            f"{cause}:{zone.name}"
            for zone in self._zones
            if zone.level == level
            and (zone.name in by_hands or (zone.detect == "anything" and zone.name in by_depth))
        }

    def _lost_hands(self, shown_by_depth: bool = False) -> set[str]:
        zones = {zone for _, zone in self._lost}
        if shown_by_depth:
            zones &= set(self._frame.occupied if self._frame else ())
        return {f"hand_lost:{zone}" for zone in zones}

    def _hold(self, blocked: bool, intruded: bool) -> set[str]:
        """The zones must stay clear for a while after an intrusion, and before any auto reset."""
        if blocked:
            self._clear_since_s = None
            self._intruded |= intruded
            return set()
        if self.decision.permit:
            return set()
        if self._clear_since_s is None:
            self._clear_since_s = self._now_s
        if self._now_s - self._clear_since_s >= self._clear_s:
            self._intruded = False
        elif self._intruded:
            return {"clearing"}
        elif not self._manual:
            return {"settling"}
        return set()

    def _apply_interlock(self, blocks: set[str], button: bool | None, asked: bool) -> Decision:
        """`blocks` are the causes that no reset lifts."""
        held = self._latched | self._lost_hands()
        if self._manual and not self.decision.permit and not blocks:
            held = held or {self._interlock}
        can_reset = bool(held) and not blocks
        # Whoever resets must have been able to see that it was possible.
        possible = can_reset and self.decision.can_reset
        if self._button.released(self._now_s, button, possible) or (asked and possible):
            self._latched.clear()
            self._lost.clear()
            return self._decide(set(), was_reset=True)
        return self._decide(blocks | held, can_reset=can_reset)

    def _decide(
        self, causes: set[str], can_reset: bool = False, was_reset: bool = False
    ) -> Decision:
        notices = {"muting_refused": self._muting.refused, "reset_stuck": self._button.stuck}
        valid_until_s = -math.inf
        if self._frame and self._hands:
            valid_until_s = min(
                self._frame.captured_s + self._frame_age_s,
                self._hands.captured_s + self._hands_age_s,
            )
        self.decision = Decision(
            causes=by_urgency(causes | self._occupied("warning", "approach")),
            notices=tuple(name for name, holds in notices.items() if holds),
            valid_until_s=valid_until_s,
            can_reset=can_reset,
            was_reset=was_reset,
            muted_until_s=self._muting.until_s,
        )
        if self.decision.permit:
            self._interlock = "restart_interlock"
        return self.decision
