"""A press at work. Its ram obeys the permit; its operator loads it, and is careless at times.

The camera is turned so that the picture's long side points at the operator. So the press stands at
the left, the operator at the right, and fixed guards close the other three sides.
"""

import math
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from handtracker.outputs.sim_wires import SimWires
from handtracker.simulation.scenes.bench import (
    BLACK,
    BRIGHT_STEEL,
    DARK_STEEL,
    PAINT,
    YELLOW,
    Prism,
    Stage,
    block,
    bolt,
    booth,
    circle,
)
from handtracker.simulation.scenes.bodies import STEEL, Body, HandPose

BENCH_MM = 1350.0
HAZARD_MM = ((-620, -220), (-440, -220), (-440, 80), (-620, 80))
BACK_MM, FRONT_MM, HALF_WIDTH_MM = -700, 500, 250
"""The inner faces of the guards, and where the two at the sides end."""
STOP_S = 0.06
"""From the permit's drop to standstill."""

_DIE_MM, _BIN_MM = np.array([-490.0, -70.0]), np.array([-550.0, 178.0])
_DIE_TOP_MM, _BLANK_MM, _BIN_HOLDS = 40, 25, 12
_RAM_OPEN_MM, _RAM_SHUT_MM, _RAM_THICK_MM = 210, 65, 50
_CLOSING_S, _OPENING_S, _EJECTING_S, _FEEDING_S = 0.8, 0.3, 0.3, 0.3
_LOADING_MM_S, _REACHING_MM_S, _AWAY_MM = 2000, 1600, 1300
_HEADINGS_DEG = (-96, -77)  # between the side guards
_LATEST_TEMPTATION = 0.15  # of the stroke: a hand that sets out later finds the die shut
_TO_FINGERTIP_MM, _LEAN_MM = 135, 450
_PATIENCE_S, _PRESS_S = 1.5, 0.3
_STEPPING_S = 0.35  # between the die and the controls, in set-up mode
_LONGEST_STEP_S = 0.2


def _furniture() -> Iterator[Prism]:
    for x in (-290, -10, 270):  # the table's seams
        yield Prism(block(x, 0, 4, 3000), 0, 0, DARK_STEEL)
    for x in (-150, 130, 410):
        for y in (-160, 0, 160):
            yield Prism(circle(x, y + 40 if x > 0 else y, 26), 0, 0, BLACK)
    for y in range(-600, 601, 200):
        yield Prism(block(640, y, 40, 100), 0, 0, YELLOW)
        yield Prism(block(640, y + 100, 40, 100), 0, 0, BLACK)
    yield Prism(block(-540, -70, 280, 340, 12), 0, 20, (150, 144, 138))
    yield Prism(block(-530, -70, 180, 300, 10), 20, _DIE_TOP_MM, STEEL)
    for y in (-215, 75):
        yield from bolt(-420, y, 20)
    yield Prism(block(_BIN_MM[0], _BIN_MM[1], 170, 130, 12), 0, 24, (150, 92, 40))


FURNITURE = tuple(_furniture())
PRESS = Stage(BENCH_MM, (*FURNITURE, *booth(BACK_MM, FRONT_MM, HALF_WIDTH_MM)))


@dataclass(frozen=True)
class Reach:
    """A gloved hand that goes straight to the die, stays a moment, and goes back."""

    pose: HandPose
    start_s: float
    speed_mm_s: float

    @property
    def end_s(self) -> float:
        return self.start_s + 2 * _AWAY_MM / self.speed_mm_s + 0.15

    def away_mm(self, time_s: float) -> float:
        elapsed_s = min(time_s - self.start_s, self.end_s - time_s)
        return max(_AWAY_MM - self.speed_mm_s * elapsed_s, 0)

    def body(self, time_s: float) -> Body:
        heading = math.radians(self.pose.heading_deg)
        back = np.array([-math.sin(heading), math.cos(heading)])
        x, y = _DIE_MM + back * (self.away_mm(time_s) + _TO_FINGERTIP_MM)
        body = replace(self.pose, centre_mm=(x, y, self.pose.centre_mm[2])).body()
        # The operator leans in from beyond the picture.
        sleeve = body.capsules[-1]
        longer = sleeve._replace(end_mm=sleeve.end_mm + np.append(back, 0) * _LEAN_MM)
        return Body((*body.capsules[:-1], longer), body.joints_mm)


class Press:
    """The press as a script. Call it with rising times. Unless `manned`, a feeder loads it.

    One stroke in `reach_every` tempts the operator. With no `wires`, it always has the permit.
    In `set_up` mode it needs none, as it is moved under its own guards, one stroke at a time.
    """

    def __init__(
        self,
        manned: bool = True,
        wires: SimWires | None = None,
        seed: int = 0,
        reach_every: int = 4,
        set_up: bool = False,
    ) -> None:
        self.permit, self._set_up = wires is None and not set_up, set_up
        self.strokes = 0
        self.moving = False
        self.reach: Reach | None = None
        """The hand that is on its way, to load or by mistake."""
        self.careless = False
        self.signals = {"at_rest": True, "reset": False, "set:closing": True, "set:opening": False}
        self._manned, self._wires, self._reach_every = manned, wires, reach_every
        self._rng = np.random.default_rng(seed)
        self._now_s, self._step_s, self._permit_s = 0.0, 0.0, -math.inf
        self._called_s: float | None = None
        self._shut, self._struck_s = 0.0, -math.inf
        self._blank_mm: np.ndarray | None = None
        self._binned = 0
        self._work = self._cycles()

    def __call__(self, time_s: float) -> Sequence[Body | Prism]:
        self._step_s = float(np.clip(time_s - (self._called_s or time_s), 0, _LONGEST_STEP_S))
        self._called_s, self._now_s = time_s, self._now_s + self._step_s
        self.permit = self._wires["permit"] if self._wires else self.permit
        self._permit_s = self._now_s if self._may_move else self._permit_s
        if self.reach and self._now_s > self.reach.end_s:
            self.reach, self.careless = None, False
        next(self._work)
        for name, on in self.signals.items() if self._wires else ():
            self._wires[name] = on  # type: ignore[index]
        return self.things()

    def since_stroke_s(self) -> float:
        """Return the time since the ram last struck the blank."""
        return self._now_s - self._struck_s

    def things(self) -> list[Body | Prism]:
        things: list[Body | Prism] = []
        for number in range(self._binned):
            x, y = np.add(_BIN_MM, (50 * (number % 3 - 1), 6 * math.cos(2.4 * number)))
            base_mm: float = 24 + _BLANK_MM * (number // 3)
            things.append(
                Prism(block(x, y, 50, 110, 20), base_mm, base_mm + _BLANK_MM, BRIGHT_STEEL)
            )
        if self._blank_mm is not None:
            top_mm = _DIE_TOP_MM + _BLANK_MM
            things.append(
                Prism(
                    block(self._blank_mm[0], self._blank_mm[1], 50, 110, 20),
                    _DIE_TOP_MM,
                    top_mm,
                    BRIGHT_STEEL,
                )
            )
        if self.reach:
            things.append(self.reach.body(self._now_s))
        base_mm = _RAM_OPEN_MM + self._shut * (_RAM_SHUT_MM - _RAM_OPEN_MM)
        return [
            *things,
            Prism(block(-560, -70, 180, 300, 12), base_mm, base_mm + _RAM_THICK_MM, PAINT),
        ]

    @property
    def _may_move(self) -> bool:
        return self.permit or self._set_up

    def _cycles(self) -> Generator[None, None, None]:
        yield from self._wait(2 if self._manned and not self._set_up else 0.5)
        while True:
            yield from self._await_permit()
            yield from self._load()
            yield from self._await_permit()
            yield from self._wait(_STEPPING_S if self._set_up else 0)
            self.signals["at_rest"] = False
            is_due = (self.strokes + 1) % self._reach_every == 0
            tempted = self._manned and is_due and not self._set_up
            tempting = self._rng.uniform(0, _LATEST_TEMPTATION) if tempted else math.inf
            yield from self._move_ram(1, _CLOSING_S, tempting)
            self._struck_s = self._now_s
            self.signals |= {"set:closing": False, "set:opening": True}
            yield from self._move_ram(0, _OPENING_S, math.inf)
            self.signals |= {"set:closing": True, "set:opening": False, "at_rest": True}
            self.strokes += 1
            yield from self._eject()
            yield from self._wait(_STEPPING_S if self._set_up else 0)

    def _load(self) -> Iterator[None]:
        if self._manned:
            self.reach = reach = self._new_reach(_LOADING_MM_S, self._now_s)
            while self.reach and reach.away_mm(self._now_s) > 0:
                yield
        self._blank_mm = _DIE_MM + self._rng.uniform(-5, 5, 2)
        while self.reach:
            yield
        yield from self._wait(0 if self._manned else _FEEDING_S)

    def _await_permit(self) -> Iterator[None]:
        """Wait for the permit. If it does not come, the operator resets and tries the zones."""
        since_s = self._now_s
        while self.reach or not self._may_move:
            if self._manned and self._now_s - since_s > 3 * (_PATIENCE_S + _PRESS_S):
                self.reach = self._new_reach(_LOADING_MM_S, self._now_s)
            since_s = self._now_s if self.reach else since_s
            self.signals["reset"] = (self._now_s - since_s) % (_PATIENCE_S + _PRESS_S) > _PATIENCE_S
            yield
        self.signals["reset"] = False

    def _move_ram(self, goal: float, seconds: float, tempting: float) -> Iterator[None]:
        while self._shut != goal:
            if self._shut >= tempting:  # the hand is just out of the picture by then
                self.reach = self._new_reach(_REACHING_MM_S, self._now_s - 0.1)
                self.careless, tempting = True, math.inf
            self.moving = self._now_s - self._permit_s <= STOP_S
            if not self.moving:
                yield from self._await_permit()
            step = self._step_s / seconds
            self._shut += float(np.clip(goal - self._shut, -step, step))
            yield
        self.moving = False

    def _eject(self) -> Iterator[None]:
        start_s, start_mm = self._now_s, self._blank_mm
        while start_mm is not None and (share := (self._now_s - start_s) / _EJECTING_S) < 1:
            self._blank_mm = start_mm + share * (_BIN_MM - start_mm)
            yield
        self._blank_mm, self._binned = None, (self._binned + 1) % (_BIN_HOLDS + 1)

    def _wait(self, seconds: float) -> Iterator[None]:
        until_s = self._now_s + seconds
        while self._now_s < until_s:
            yield

    def _new_reach(self, speed_mm_s: float, start_s: float) -> Reach:
        pose = HandPose(
            (0, 0, BENCH_MM - self._rng.uniform(90, 130)),
            heading_deg=self._rng.uniform(*_HEADINGS_DEG),
            roll_deg=180,
            pitch_deg=4,
            curls=(0.15, 0.1, 0.1, 0.15, 0.2),
            side="left" if self._rng.random() < 0.5 else "right",
            gloved=True,
        )
        return Reach(pose, start_s, speed_mm_s)
