"""A state machine with a camera and a clock that do as a test says."""

from handtracker.config import Config
from handtracker.safety.machine import FrameReport, HandsReport, StateMachine

FRAME_S = 0.025
SQUARE = [[0.3, 0.3], [0.7, 0.3], [0.7, 0.7], [0.3, 0.7]]


def two_zones(detect="anything", inputs=(), **safety):
    return Config(
        safety=safety,
        zones=[
            {"name": "press", "detect": detect, "polygon": SQUARE},
            {"name": "near", "level": "warning", "polygon": SQUARE},
        ],
        inputs=[{"signal": s, "driver": "gpiozero", "pin": i} for i, s in enumerate(inputs)],
    )


class Station:
    def __init__(self, **settings):
        self.machine = StateMachine(two_zones(**settings))
        self.decision = self.machine.decision
        self.now_s = 100.0
        self.permit_changes = 0

    @classmethod
    def running(cls, **settings):
        station = cls(**settings)
        station.run(1)
        assert station.step(reset=True).permit
        return station

    def step(self, depth=(), hands=(), vanished=None, found=(), age_s=0, pins=None, **others):
        """One frame. `depth` and `hands` are the occupied zones; None is no word at all."""
        self.now_s += FRAME_S
        captured_s = self.now_s - age_s
        empty = () if depth is None else {"press", "near"} - set(depth)
        frame = FrameReport(captured_s, depth or (), empty)
        report = None if hands is None else HandsReport(captured_s, hands, vanished or {}, found)
        decision = self.machine.step(self.now_s, frame, report, inputs=pins, **others)
        self.permit_changes += decision.permit != self.decision.permit
        self.decision = decision
        return decision

    def run(self, seconds, **scene):
        for _ in range(round(seconds / FRAME_S)):
            self.step(**scene)
        return self.decision
