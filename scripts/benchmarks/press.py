"""Runs sim:press in lock step with the detectors and `decide`, and counts false and late stops.

python -m scripts.benchmarks.press [--cycles 1000] [--reaches 200] [--noise projector]

The hand model is left out, so every stop is depth's. The permit reaches the ram as late as the
config's limit allows. The truth comes from the hand's geometry.
"""

import argparse
import math
import sys
from collections import deque

import cv2
import numpy as np

from handtracker.commissioning.example import CYCLE_FRAMES, PRESS_EXAMPLE
from handtracker.config import parse_config, revise
from handtracker.detectors.depth.detector import DepthDetector
from handtracker.detectors.depth.learning import Learner
from handtracker.detectors.picture.health import PictureHealth
from handtracker.safety.decision import Inputs, Memory, decide
from handtracker.safety.evidence import Evidence, Finding
from handtracker.safety.rules import DEPTH, HANDS, PICTURE, Rules
from handtracker.simulation.scenes import NOISES, Body, Scene
from handtracker.simulation.scenes.press import HAZARD_MM, PRESS, Press
from handtracker.station.survey import Survey

FPS = 30
SIZE_PX = (640, 360)


def gap_mm(body: Body) -> float:
    """From the hand's skin to the hazard, seen from above."""
    ends = np.array([(*part.end_mm[:2], part.end_radius_mm) for part in body.capsules])
    low, high = np.min(HAZARD_MM, axis=0), np.max(HAZARD_MM, axis=0)
    outside = np.maximum(np.maximum(low - ends[:, :2], ends[:, :2] - high), 0)
    return float((np.hypot(*outside.T) - ends[:, 2]).min())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cycles", type=int, default=1000, help="in which nobody reaches in")
    parser.add_argument("--reaches", type=int, default=200)
    parser.add_argument("--noise", choices=NOISES, default="projector")
    parser.add_argument("--size-mm", type=float, default=45, help="min_object_mm")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    config = parse_config(PRESS_EXAMPLE)
    config = revise(config, safety=revise(config.safety, min_object_mm=args.size_mm))

    teaching = Scene(Press(manned=False), SIZE_PX, SIZE_PX, 0, NOISES[args.noise], PRESS)
    learner = Learner(cycle=True)
    for index in range(CYCLE_FRAMES):
        learner.add(teaching.render(index / FPS).frame(index))
    survey = Survey(config, learner.scene())
    survey.check()
    assert survey.assessment
    print(*survey.figures)

    press = Press(seed=args.seed, reach_every=1 + args.cycles // args.reaches)
    scene = Scene(press, SIZE_PX, SIZE_PX, args.seed, NOISES[args.noise], PRESS)
    depth, health, rules = (
        DepthDetector(survey.assessment),
        PictureHealth(survey.scene),
        Rules.of(config),
    )
    late_frames = math.floor(config.safety.max_frame_age_ms * FPS / 1000)
    memory, permits = Memory(), deque([False] * late_frames, maxlen=late_frames)
    false_stops, left_mm, index = 0, dict[float, float](), 0
    while press.strokes < args.cycles + args.reaches:
        index, press.permit = index + 1, permits[0]
        frame = scene.render(now_s := index / FPS).frame(index)
        evidence, problem = depth.examine(frame, now_s), health.judge(frame)
        newest = {
            DEPTH: evidence,
            PICTURE: Evidence(PICTURE, now_s, faults=frozenset([problem] if problem else [])),
            HANDS: Evidence(HANDS, now_s, dict.fromkeys(evidence.zones, Finding.CLEAR)),
        }
        before = memory.last.permit
        memory, decision = decide(rules, memory, newest, Inputs(dict(press.signals)), now_s)
        permits.append(decision.permit)
        false_stops += before and not decision.permit and (press.reach is None or bool(problem))
        if (reach := press.reach) and press.careless:
            hand = next(thing for thing in press.things() if isinstance(thing, Body))
            closing = press.moving and press.signals["set:closing"]
            now_mm = gap_mm(hand) if closing else math.inf
            left_mm[reach.start_s] = min(left_mm.get(reach.start_s, math.inf), now_mm)
    late = sum(mm <= 0 for mm in left_mm.values())
    print(f"{false_stops} false stops in {press.strokes} cycles, {index} frames")
    print(f"{late} of {len(left_mm)} reaches met a closing ram")
    print(f"The nearest hand was {min(left_mm.values()):.0f} mm from the hazard at standstill")
    return int(bool(false_stops or late))


if __name__ == "__main__":
    sys.exit(main())
