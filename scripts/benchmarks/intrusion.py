"""Counts missed and false stops of the depth channel on rendered scenes, and times its judging.

python -m scripts.benchmarks.intrusion [--intrusions 720] [--empty-frames 10000] [--passes 100]
    [--noise projector] [--size-mm 20]

The truth comes from the bodies' geometry, by arithmetic that shares nothing with the detector.
"""

import argparse
import math
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.config import Config
from handtracker.detectors.depth.assessment import Assessment
from handtracker.detectors.depth.detector import DepthDetector
from handtracker.detectors.depth.learning import TEACHING_FRAMES, learn
from handtracker.detectors.hands.contact import ContactFinder
from handtracker.detectors.picture.detector import PictureHealth
from handtracker.frames import Frame, Intrinsics
from handtracker.hands import Hand
from handtracker.safety.evidence import Finding
from handtracker.simulation.scenes import (
    BENCH_MM,
    GESTURES,
    NOISES,
    Body,
    HandPose,
    Scene,
    ball,
    rod,
)
from handtracker.simulation.scenes.bench import BENCH, Prism
from handtracker.simulation.scenes.scripts import SCENES

SIZE_PX = (640, 400)
FPS = 30
BOLSTER_MM = BENCH_MM - 10  # the plate on which the zones' edges lie
CLEARANCE_MM = 30  # of a hand that passes outside

LENS = Intrinsics.of_oak(*SIZE_PX)
RESTING_MM = cv2.erode(BENCH.depth_mm(LENS), np.ones((9, 9)))  # the highest point under a ball

Rng = np.random.Generator


@dataclass(frozen=True)
class Box:
    """A zone in the middle of the picture, with its half sizes at the bench."""

    half_mm: tuple[float, float]
    near_mm: float
    far_mm: float
    upright: bool = False
    """It stands on the bench, rather than narrowing towards the lens."""

    def zone(self, name: str) -> dict[str, Any]:
        corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * self.half_mm
        if self.upright:
            height_mm = BENCH_MM - self.near_mm
            return {"name": name, "outline_mm": corners.tolist(), "height_mm": height_mm}
        polygon = LENS.to_picture(np.insert(corners, 2, BENCH_MM, axis=1)) / SIZE_PX
        depths = {"near_mm": self.near_mm, "far_mm": self.far_mm}
        return {"name": name, "polygon": polygon.tolist(), **depths}

    def penetration_mm(self, body: Body) -> float:
        """How far the body reaches into the zone; below 0, how far it stays out at least."""
        shares = np.linspace(0, 1, 30)[:, None, None]
        starts = np.array([(*part.start_mm, part.start_radius_mm) for part in body.capsules])
        ends = np.array([(*part.end_mm, part.end_radius_mm) for part in body.capsules])
        x, y, z, radius = (starts + shares * (ends - starts)).T
        scale = 1 if self.upright else z / BENCH_MM
        sides = [half * scale - abs(v) for half, v in zip(self.half_mm, (x, y), strict=True)]
        return float((np.min([*sides, z - self.near_mm, self.far_mm - z], axis=0) + radius).max())


BOXES = {
    "polygon": Box((206, 155), 600, 1100),
    "outline": Box((200, 150), 700, 1100, upright=True),
    "from the lens": Box((206, 155), 0, 1100),
    "floating": Box((206, 155), 600, 780),
    "thin": Box((5, 155), 600, 1100),
}


class Station:
    """The bench, taught once, with each of the boxes as a zone."""

    def __init__(self, noise: str, size_mm: float) -> None:
        self.scene = Scene(size_px=SIZE_PX, depth_size_px=SIZE_PX, stereo=NOISES[noise])
        self.size_mm, self._indices = size_mm, count()
        self.taught = learn(self.see() for _ in range(TEACHING_FRAMES))
        self.config = self.configure([box.zone(name) for name, box in BOXES.items()])
        self.detector = DepthDetector(Assessment(self.config, self.taught))

    def configure(self, zones: list[dict[str, Any]]) -> Config:
        safety = {"min_object_mm": self.size_mm, "accept": ["gap_under_zone"]}
        return Config.model_validate({"safety": safety, "zones": zones})

    def occupied(self, frame: Frame) -> set[str]:
        findings = self.detector.examine(frame, frame.time_s).zones
        return {name for name, finding in findings.items() if finding is not Finding.CLEAR}

    def see(self, *bodies: Body | Prism) -> Frame:
        """The next frame, with the true joints as its hands."""
        index = next(self._indices)
        rendering = self.scene.render(index / FPS, bodies)
        hands = []
        for number, joints_mm in enumerate(rendering.joints_mm):
            points = LENS.to_picture(joints_mm)
            hands.append(Hand(number, 1, "right", points, points, None, joints_mm, "depth"))
        return replace(rendering.frame(index), hands=tuple(hands))


@dataclass(frozen=True)
class Trial:
    zone: str
    body_at: Callable[[NDArray[Any]], Body]
    target_mm: NDArray[Any]
    step_mm: NDArray[Any]

    def approach(self, size_mm: float) -> list[Body]:
        """From well outside to the first frame in which it is inside at its minimum size."""
        box = BOXES[self.zone]
        if self.zone == "thin":  # it may never be seen inside: end with the frame after the jump
            return [self.body_at(self.target_mm + n * self.step_mm) for n in (-2, -1, 0)]
        bodies: list[Body] = []
        for back in count():
            bodies.insert(0, self.body_at(self.target_mm - back * self.step_mm))
            reach_mm = box.penetration_mm(bodies[0])
            if reach_mm >= size_mm:
                bodies = bodies[:1]
            elif reach_mm < -CLEARANCE_MM:
                break
        return bodies


def make_trial(kind: str, size_mm: float, rng: Rng) -> Trial:
    heading = rng.uniform(0, 2 * math.pi)
    forward = np.array([math.sin(heading), -math.cos(heading), 0])
    speed_mm_s = 2000 if "2 m/s" in kind else rng.uniform(300, 1600)
    zone, z_mm = str(rng.choice(["polygon", "outline"])), rng.uniform(740, 930)
    pose = HandPose(
        (0, 0, 0),
        heading_deg=math.degrees(heading),
        roll_deg=rng.uniform(0, 360),
        curls=list(GESTURES.values())[rng.integers(len(GESTURES))],
        side="left" if rng.random() < 0.5 else "right",
        gloved=kind == "gloved",
    )
    if kind == "flat on the bench":
        pose = replace(pose, roll_deg=180, pitch_deg=2, curls=GESTURES["FIVE"])
        z_mm = BOLSTER_MM - 17
    elif kind == "rod":
        z_mm = rng.choice([z_mm, BOLSTER_MM - 0.625 * size_mm])
    elif kind == "under minimum range":
        zone, z_mm, speed_mm_s = "from the lens", rng.uniform(110, 165), speed_mm_s / 3
    elif kind == "from below":
        zone, z_mm, forward = "floating", 700, np.array([0, 0, -1])
    target_mm = np.array([*rng.uniform(-0.08, 0.08, 2) * z_mm, z_mm])
    if kind == "ball, 2 m/s, thin zone":
        zone, forward = "thin", np.array([rng.choice([-1, 1]), 0, 0])
        target_mm[0] = forward[0] * rng.uniform(5, 5 + speed_mm_s / FPS)

    def body_at(centre_mm: NDArray[Any]) -> Body:
        if "rod" in kind:
            return rod(centre_mm, centre_mm - 500 * forward, 1.25 * size_mm)
        if kind == "ball on the bench":
            x, y = LENS.to_picture(np.array([*centre_mm[:2], BOLSTER_MM - 20])).astype(int)
            centre_mm = np.array([*centre_mm[:2], RESTING_MM[y, x] - size_mm / 2])
        if "ball" in kind:
            return ball(centre_mm, size_mm)
        return replace(pose, centre_mm=tuple(centre_mm)).body()

    return Trial(zone, body_at, target_mm, forward * speed_mm_s / FPS)


KINDS = (
    "bare",
    "gloved",
    "flat on the bench",
    "rod",
    "2 m/s",
    "under minimum range",
    "from below",
    "ball on the bench",
    "ball, 2 m/s, thin zone",
)


def count_misses(station: Station, trials: int, rng: Rng) -> int:
    tried, waited, missed = Counter[str](), Counter[str](), Counter[str]()
    for number in range(trials):
        kind = KINDS[number % len(KINDS)]
        trial = make_trial(kind, station.size_mm, rng)
        station.occupied(station.see())
        bodies = trial.approach(station.size_mm)[-3:]
        verdicts = [station.occupied(station.see(body)) for body in bodies]
        # A ball that was caught in the thin zone has left it again by the last frame.
        due = verdicts[-2:] if trial.zone == "thin" else verdicts[-1:]
        tried[kind] += 1
        if not any(trial.zone in verdict for verdict in due):
            waited[kind] += 1
            onward = (
                trial.body_at(trial.target_mm + trial.step_mm) if trial.zone == "thin" else None
            )
            missed[kind] += trial.zone not in station.occupied(station.see(onward or bodies[-1]))
    for kind in tried:
        print(f"{kind:30} {missed[kind]} of {tried[kind]} missed; {waited[kind]} took two frames")
    return missed.total()


def count_false_stops(station: Station, frames: int) -> int:
    health, stops = PictureHealth(station.taught), 0
    for _ in range(frames):
        frame = station.see()
        stops += bool(station.occupied(frame) or health.judge(frame))
    print(f"{'empty bench':30} {stops} false stops or faults in {frames} frames")
    return stops


def passing(rng: Rng) -> Iterator[tuple[str, Body]]:
    """A hand that sweeps along one side of the polygon, or beneath the floating zone."""
    quarter, beneath = int(rng.integers(4)), rng.random() < 0.25
    forward = np.array([(0, -1, 0), (1, 0, 0), (0, 1, 0), (-1, 0, 0)])[quarter]
    start = np.array([0, 0, rng.uniform(850, 940) if beneath else rng.uniform(620, 940)])
    pose = HandPose(tuple(start), 90 * quarter + rng.uniform(-20, 20), rng.choice([0, 180]))
    zone = "floating" if beneath else "polygon"
    while BOXES[zone].penetration_mm(replace(pose, centre_mm=tuple(start)).body()) > -CLEARANCE_MM:
        start = start - 2 * forward
    step = np.cross(forward, (0, 0, 1)) * rng.uniform(300, 2000) / FPS
    for frame in range(-5, 6):
        yield zone, replace(pose, centre_mm=tuple(start + frame * step)).body()


def count_stops_by_passers(station: Station, passes: int, rng: Rng) -> int:
    stops = 0
    for _ in range(passes):
        hands, stopped = ContactFinder(station.config, station.taught), False
        station.occupied(station.see())
        for zone, body in passing(rng):
            frame = station.see(body)
            stopped |= zone in station.occupied(frame) | hands.judge(frame.tracking).occupied
        stops += stopped
    print(f"{f'hand {CLEARANCE_MM} mm or more outside':30} {stops} false stops in {passes} passes")
    return stops


def time_judging(station: Station, frames: int) -> None:
    zones = []
    for number in range(8):
        left, top = 0.2 + 0.15 * (number % 4), 0.36 + 0.22 * (number // 4)
        corners = [(left, top), (left + 0.14, top), (left + 0.14, top + 0.2), (left, top + 0.2)]
        shape = {"height_mm": 200} if number % 2 else {"near_mm": 600, "far_mm": 1100}
        zones.append({"name": f"zone {number}", "polygon": corners, **shape})
    print("Judging 640x400 depth with 8 stop zones, ms (median, 99th percentile):")
    for name in ("empty", "bench", "crowd"):
        detector, times_ms = DepthDetector(Assessment(station.configure(zones), station.taught)), []
        for index in range(frames):
            frame = station.see(*SCENES[name](3.2 + index / FPS % 6.5))
            started_s = time.perf_counter()
            detector.examine(frame, frame.time_s)
            judged_s = time.perf_counter()
            _ = detector.nearest_mm
            times_ms.append(1000 * (np.array([judged_s, time.perf_counter()]) - started_s))
        alone, whole = np.percentile(times_ms, [50, 99], axis=0).T
        print(
            f"{name:30} {alone[0]:.2f} {alone[1]:.2f}   "
            f"with the nearest distance {whole[0]:.2f} {whole[1]:.2f}"
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--intrusions", type=int, default=720)
    parser.add_argument("--empty-frames", type=int, default=10_000)
    parser.add_argument("--passes", type=int, default=100)
    parser.add_argument("--timed-frames", type=int, default=400)
    parser.add_argument("--noise", choices=NOISES, default="projector")
    parser.add_argument("--size-mm", type=float, default=20, help="min_object_mm, and the balls")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    station, rng = Station(args.noise, args.size_mm), np.random.default_rng(args.seed)
    failures = count_misses(station, args.intrusions, rng)
    failures += count_false_stops(station, args.empty_frames)
    failures += count_stops_by_passers(station, args.passes, rng)
    if args.timed_frames:
        time_judging(station, args.timed_frames)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
