"""`decide`, with detectors and a clock that do as a test says."""

from handtracker.config import Config
from handtracker.safety.causes import Cause
from handtracker.safety.decision import Inputs, Memory, decide
from handtracker.safety.evidence import Evidence, Finding, Loss
from handtracker.safety.rules import DEPTH, HANDS, PICTURE, Rules

FRAME_S = 0.025
SQUARE = [[0.3, 0.3], [0.7, 0.3], [0.7, 0.7], [0.3, 0.7]]


def two_zones(detect="anything", inputs=(), zones=(), sets=None, **safety):
    wires = [dict(zip(("signal", "set"), name.split(":"), strict=False)) for name in inputs]
    return Config(
        safety=safety,
        zones=[
            {"name": "press", "detect": detect, "polygon": SQUARE, "sets": sets},
            {"name": "near", "level": "warning", "polygon": SQUARE},
            *({"polygon": SQUARE} | zone for zone in zones),
        ],
        inputs=[wire | {"driver": "gpiozero", "pin": i} for i, wire in enumerate(wires)],
    )


class Station:
    def __init__(self, config=None, frame_s=FRAME_S, withheld=False, **settings):
        self.rules = Rules.of(config or two_zones(**settings), withheld=withheld)
        self.memory, self.newest, self.frame_s = Memory(), {}, frame_s
        self.now_s = 100.0
        self.permit_changes = 0
        self.pins = {}

    @classmethod
    def running(cls, pins=None, **settings):
        station = cls(**settings)
        station.pins = pins or {}
        assert any(station.step(reset=True).permit for _ in range(40))
        return station

    @classmethod
    def warning_only(cls, frame_s=FRAME_S, **safety):
        zone = {"name": "near", "level": "warning", "polygon": SQUARE}
        return cls(Config(safety=safety, zones=[zone]), frame_s)

    def stroke(self):
        """The press leaves its rest and comes back, which earns the next loading."""
        self.step(pins=self.pins | {"at_rest": False})
        self.step(pins=self.pins | {"at_rest": True})
        return self

    @property
    def decision(self):
        return self.memory.last

    def hear(self, detector, captured_s, occupied=(), **more):
        """`occupied` is None if it can say nothing of any zone."""
        zones = {
            zone.name: Finding.OCCUPIED if zone.name in occupied else Finding.CLEAR
            for zone in (() if occupied is None else self.rules.zones)
        }
        self.newest[detector] = Evidence(detector, captured_s, zones, **more)

    def at(self, now_s, pins=None, faults=(), **inputs):
        before, pins = self.decision, self.pins if pins is None else pins
        inputs = Inputs(pins, frozenset(map(Cause.parse, faults)), **inputs)
        self.memory, decision = decide(self.rules, self.memory, self.newest, inputs, now_s)
        self.permit_changes += decision.permit != before.permit
        return decision

    def step(self, depth=(), hands=(), vanished=None, found=(), age_s=0, **inputs):
        """One frame. `depth` and `hands` are the occupied zones; None is no word at all."""
        self.now_s += self.frame_s
        captured_s = self.now_s - age_s
        self.hear(PICTURE, captured_s, None)
        self.hear(DEPTH, captured_s, depth)
        if hands is not None:
            lost = {
                Loss(hand, zone, captured_s - self.frame_s)
                for hand, zones in (vanished or {}).items()
                for zone in zones
            }
            self.hear(HANDS, captured_s, hands, lost=frozenset(lost), found=frozenset(found))
        return self.at(self.now_s, **inputs)

    def run(self, seconds, **scene):
        for _ in range(round(seconds / self.frame_s)):
            self.step(**scene)
        return self.decision
