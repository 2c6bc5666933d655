"""Random stations, ray-traced with stereo noise, and arms that reach into them.

Nothing here uses the search for the detection distance: true distances come from the corners of
the guards, and not from a grid.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csgraph

from handtracker.config import Config
from handtracker.detectors.depth.learning import Learner
from handtracker.detectors.scene import TaughtScene
from handtracker.frames import Frame, Intrinsics
from handtracker.geometry.bench_plane import BenchPlane
from handtracker.simulation.scenes import Body, Stereo, layers, rod
from handtracker.simulation.scenes.stereo import StereoSensor

LENS = Intrinsics(392, 392, 240, 135, 480, 270)  # 63 degrees, as an OAK's colour camera
ARM_LENGTH_MM = 650
_WALL_MM = 20
_PAST_CORNER_MM = 60  # an arm keeps this far from the end of a guard
_SET_INPUTS = [
    {"signal": "set", "set": name, "driver": "gpiozero", "pin": pin}
    for pin, name in ((24, "closing"), (25, "opening"))
]

Points = NDArray[Any]


def rectangle(left: float, top: float, right: float, bottom: float) -> list[list[float]]:
    return [[left, top], [right, top], [right, bottom], [left, bottom]]


@dataclass(frozen=True)
class Block:
    """A solid box in bench space."""

    low_mm: Sequence[float]
    high_mm: Sequence[float]

    @classmethod
    def on_bench(cls, left: float, top: float, right: float, bottom: float, high: float) -> "Block":
        return cls((left, top, 0), (right, bottom, high))


@dataclass
class Workshop:
    """A camera over a bench, with the blocks that stand on it."""

    distance_mm: float = 1400
    tilt_deg: float = 0
    blocks: list[Block] = field(default_factory=list)
    seed: int = 0
    turned: bool = False
    """The camera leans along the picture's long side."""
    floor_mm: float = 0
    """How far the ground lies below the bench, which must then be one of the blocks."""

    def __post_init__(self) -> None:
        tilt = math.radians(self.tilt_deg)
        lean = (-math.sin(tilt), 0) if self.turned else (0, -math.sin(tilt))
        self.bench = BenchPlane((0, 0, self.distance_mm), (*lean, -math.cos(tilt)))
        pixels = np.mgrid[: LENS.height, : LENS.width][::-1].transpose(1, 2, 0) + 0.5
        self._lens_mm = self.bench.to_bench(np.zeros(3))
        self._rays = self.bench.to_bench(LENS.to_camera(pixels, 1.0)) - self._lens_mm
        self._rng, self._indices = np.random.default_rng(self.seed), count()

    def frame(self, blocks: Sequence[Block] = (), arm: Body | None = None) -> Frame:
        """Return what the camera measures with these things added. Its clock stands still."""
        things_mm = self._trace(blocks)
        if arm and (layer := layers.draw(arm, LENS)):
            things_mm = np.minimum(things_mm, layer.z_seen_by(LENS))
        depth_mm = self._sensor.measure(things_mm, self._rng, 0)
        return Frame(next(self._indices), 0.0, 0.0, (LENS.width, LENS.height), None, depth_mm, LENS)

    def teach(self, moments: Sequence[Sequence[Block]] = ((),), cycle: bool = False) -> TaughtScene:
        """Teach the scene while the machine goes through these moments, again and again."""
        learner = Learner(cycle)
        for index in range(30):
            learner.add(self.frame(moments[index % len(moments)]))
        return learner.scene()

    def arm(self, way_mm: Points, along_mm: float, width_mm: float) -> Body:
        """Return a bare sleeve whose tip has come this far along a way, and that follows it."""
        lengths_mm = np.linspace(max(along_mm - ARM_LENGTH_MM, 0), along_mm, 14)
        joints_mm = np.array([point_along(way_mm, length_mm) for length_mm in lengths_mm])
        joints_mm[:, 2] = np.maximum(joints_mm[:, 2], width_mm / 2)
        pieces = (rod(a, b, width_mm) for a, b in pairwise(self.bench.to_camera(joints_mm)))
        return Body(tuple(piece.capsules[0] for piece in pieces))

    @cached_property
    def _sensor(self) -> StereoSensor:
        bench_mm = (-(self._lens_mm[2] + self.floor_mm) / self._rays[..., 2]).astype(np.float32)
        return StereoSensor(Stereo(), LENS, np.minimum(bench_mm, self._trace(self.blocks)))

    def _trace(self, blocks: Sequence[Block]) -> NDArray[Any]:
        depth_mm = np.full((LENS.height, LENS.width), layers.NOTHING_MM, np.float32)
        for block in blocks:
            faces = [(np.array(each) - self._lens_mm) / self._rays for each in vars(block).values()]
            enters, leaves = np.minimum(*faces).max(axis=-1), np.maximum(*faces).min(axis=-1)
            hit = (enters > 0) & (enters < leaves) & (enters < depth_mm)
            depth_mm[hit] = enters[hit]
        return depth_mm


def length_mm(way_mm: Points) -> float:
    return float(np.linalg.norm(np.diff(way_mm, axis=0), axis=1).sum())


def point_along(way_mm: Points, along_mm: float) -> Points:
    ends_mm = np.cumsum([0, *np.linalg.norm(np.diff(way_mm, axis=0), axis=1)])
    return np.array([np.interp(along_mm, ends_mm, axis) for axis in way_mm.T])


class Ways:
    """Shortest ways round guards, by the graph of the corners that can see each other."""

    def __init__(self, guards_mm: Sequence[Any]) -> None:
        self._guards_mm = np.array(guards_mm, float).reshape(-1, 2, 2)

    def shortest(self, start_mm: Points, goals_mm: Points, past_mm: float = 0.1) -> Points | None:
        """Return the way (N, 2) to the nearest goal, which passes each corner at `past_mm`."""
        around = np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)]) * past_mm
        corners_mm = (np.unique(self._guards_mm.reshape(-1, 2), axis=0)[:, None] + around).reshape(
            -1, 2
        )
        nodes_mm = np.vstack([start_mm, corners_mm, goals_mm])
        first_goal = len(nodes_mm) - len(goals_mm)
        lengths = np.zeros((len(nodes_mm),) * 2)
        starts_mm = nodes_mm[:first_goal, None]
        apart_mm = np.linalg.norm(starts_mm - nodes_mm, axis=-1) + 1e-6
        lengths[:first_goal] = apart_mm * ~self._blocked(starts_mm, nodes_mm)
        totals, previous = csgraph.dijkstra(lengths, indices=0, return_predecessors=True)
        way = [first_goal + int(totals[first_goal:].argmin())]
        if math.isinf(totals[way[0]]):
            return None
        while way[-1]:
            way.append(previous[way[-1]])
        return nodes_mm[way[::-1]]

    def _blocked(self, starts_mm: Points, ends_mm: Points) -> NDArray[Any]:
        def side(a: Points, b: Points, c: Points) -> NDArray[Any]:
            along, to = b - a, c - a
            return along[..., 0] * to[..., 1] - along[..., 1] * to[..., 0]

        blocked = np.zeros((len(starts_mm), len(ends_mm)), bool)
        for one, other in self._guards_mm:
            straddles = side(one, other, starts_mm) * side(one, other, ends_mm) < 0
            blocked |= straddles & (
                side(starts_mm, ends_mm, one) * side(starts_mm, ends_mm, other) <= 0
            )
        return blocked


@dataclass
class Station:
    """A workshop with its config and its taught scene."""

    workshop: Workshop
    config: Config
    scene: TaughtScene
    hazard: Block
    """All that can hurt: the marked outline up to the reach height, or the machine's space."""

    def true_distance_mm(self, point_mm: Points) -> float:
        """Return how far a hand at this point has still to go."""
        low_mm, high_mm = np.array(self.hazard.low_mm), np.array(self.hazard.high_mm)
        inner_mm = low_mm[:2] + 0.5, high_mm[:2] - 0.5  # a guard may run along the very edge
        corners_mm = np.array(rectangle(*inner_mm[0], *inner_mm[1]))
        rim_mm = [np.linspace(a, b, 25) for a, b in pairwise([*corners_mm, corners_mm[0]])]
        goals_mm = np.vstack([np.clip(point_mm[:2], *inner_mm), *rim_mm])
        way_mm = Ways(self.config.barriers_mm).shortest(point_mm[:2], goals_mm)
        above_mm = max(point_mm[2] - high_mm[2], 0)
        return math.inf if way_mm is None else math.hypot(length_mm(way_mm), above_mm)

    def random_way_mm(self, rng: np.random.Generator) -> Points | None:
        """Return a way from far outside, by one random place, to the hazard."""
        turn = rng.uniform(0, 2 * math.pi)
        start_mm = 2000 * np.array([math.cos(turn), math.sin(turn)])
        goal_mm = rng.uniform(
            np.add(self.hazard.low_mm[:2], 40), np.add(self.hazard.high_mm[:2], -40)
        )
        by_mm = rng.uniform((-900, -700), (900, 700))
        ways = Ways(self.config.barriers_mm)
        first_mm = ways.shortest(start_mm, by_mm[None], _PAST_CORNER_MM)
        second_mm = ways.shortest(by_mm, goal_mm[None], _PAST_CORNER_MM)
        if first_mm is None or second_mm is None:
            return None
        places_mm = np.vstack([first_mm, second_mm[1:]])
        # Along the bench and at the reach height are the likeliest ways past a guard.
        reach_mm = self.config.reach_height_mm
        heights_mm = rng.uniform(-0.3 * reach_mm, 1.3 * reach_mm, len(places_mm)).clip(0, reach_mm)
        heights_mm[-1] = min(heights_mm[-1], self.hazard.high_mm[2])
        return np.column_stack([places_mm, heights_mm])


def random_station(seed: int) -> Station:
    """Return a station with a random tilt, guards, fixtures, own space, ignore zones and sets."""
    rng = np.random.default_rng(seed)
    workshop = Workshop(rng.uniform(1150, 1500), rng.choice([0, rng.uniform(0, 25)]), seed=seed)
    marked = rng.random() < 0.85
    x, y = rng.uniform(-100, 100), rng.uniform(-330, -50) if marked else rng.uniform(-40, 40)
    half_x, half_y = rng.uniform(60, 140), rng.uniform(50, 90)
    die = x - half_x, y - half_y, x + half_x, y + half_y
    tables: dict[str, Any] = {
        "safety": {"min_object_mm": float(rng.choice([40, 45, 45, 50, 55, 70]))}
    }
    moments: list[list[Block]] = [[]]
    if not marked or rng.random() < 0.4:
        moments = [[Block.on_bench(*die, height_mm)] for height_mm in (40, 90, 140)]
    if marked:
        tables |= _hazard_and_guards(rng, workshop, die)
        hazard = Block.on_bench(*die, tables["hazard"]["reach_height_mm"])
        tables |= _zones(rng, die)
        for _ in range(rng.integers(3)):
            workshop.blocks.append(Block.on_bench(*_somewhere(rng), rng.uniform(20, 200)))
        if len(moments) > 1 and rng.random() < 0.5:  # a conveyor, which may end short of the die
            end_mm = die[3] + rng.uniform(0, 300)
            moments[0].append(Block.on_bench(x - 50, end_mm, x + 50, 900, 70))
    else:
        hazard = Block.on_bench(*die, 140)
        left, top = rng.uniform(0.12, 0.25, 2)
        tables["zones"] = [{"name": "front", "polygon": rectangle(left, top, 1 - left, 1 - top)}]
    scene = workshop.teach(moments, cycle=len(moments) > 1)
    workshop.blocks.extend(moments[-1])
    del workshop._sensor  # the machine now stands still
    return Station(workshop, Config(**tables), scene, hazard)


def _hazard_and_guards(rng: Any, workshop: Workshop, die: Sequence[float]) -> dict[str, Any]:
    left, right = die[0] - rng.uniform(30, 260), die[2] + rng.uniform(30, 260)
    back = die[1] - rng.uniform(30, 120)
    left_end, right_end = rng.uniform(0, 900, 2)
    line_mm = [[left, left_end], [left, back], [right, back], [right, right_end]]
    hazard = {"outline_mm": rectangle(*die), "reach_height_mm": rng.choice([600, 600, 600, 400])}
    if rng.random() < 0.2:
        closed = [side for side in ("top", "left", "right") if side == "top" or rng.random() < 0.7]
        return {"hazard": hazard | {"closed": closed}}
    if rng.random() < 0.6:  # of sheet metal, which the camera sees; the others are of mesh
        high_mm = rng.uniform(650, 750)
        workshop.blocks += [
            Block.on_bench(left - _WALL_MM, back, left, left_end, high_mm),
            Block.on_bench(right, back, right + _WALL_MM, right_end, high_mm),
            Block.on_bench(left - _WALL_MM, back - _WALL_MM, right + _WALL_MM, back, high_mm),
        ]
    return {"hazard": hazard, "guards": [{"line_mm": line_mm}]}


def _zones(rng: Any, die: Sequence[float]) -> dict[str, Any]:
    def stop_zone(name: str) -> dict[str, Any]:
        if rng.random() < 0.2:
            left, bottom = rng.uniform(0, 0.15), rng.uniform(0.8, 1)
            return {"name": name, "polygon": rectangle(left, 0, 1 - left, bottom)}
        half_mm, front_mm = rng.uniform(400, 800), rng.uniform(150, 450)
        return {
            "name": name,
            "outline_mm": rectangle(-half_mm, die[1] - 150, half_mm, front_mm),
            "height_mm": rng.choice([200, 400, 600, 600, 600, 600]),
            "clearance_mm": rng.choice([0] * 8 + [5, 60]),
        }

    zones, inputs = [stop_zone("front")], []
    if rng.random() < 0.4:
        outline_mm, height_mm = rectangle(*_somewhere(rng)), rng.uniform(60, 250)
        zones.append(
            {"name": "bin", "level": "ignore", "outline_mm": outline_mm, "height_mm": height_mm}
        )
    if rng.random() < 0.3:
        zones[0]["sets"], inputs = ["closing"], _SET_INPUTS
        if len(zones) > 1:
            zones[1]["sets"] = [str(rng.choice(["closing", "opening"]))]
        zones.append(stop_zone("near") | {"sets": ["opening"]})
    return {"zones": zones, "inputs": inputs}


def _somewhere(rng: Any) -> tuple[float, float, float, float]:
    left, top = rng.uniform(-500, 350), rng.uniform(-200, 350)
    return left, top, left + rng.uniform(60, 250), top + rng.uniform(60, 250)
