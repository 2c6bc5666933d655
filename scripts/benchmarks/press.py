"""Runs sim:press in lock step with the detectors and `decide`, and counts false and late stops.

python -m scripts.benchmarks.press [--hours 8] [--reaches 200] [--noise workshop]

The press is taught in its set-up mode, while it is loaded by hand, and with a cold camera.
The hand model is left out, so every stop is depth's. The permit reaches the ram as late as the
config's limit allows. The truth comes from the hand's geometry.
"""

import argparse
import math
import sys
from collections import deque
from dataclasses import replace

import cv2
import numpy as np

from handtracker.cameras.sources.source import SourceInfo
from handtracker.cameras.watchdog import CameraUpdate
from handtracker.commissioning.example import PRESS_EXAMPLE
from handtracker.commissioning.teaching import Teaching
from handtracker.config import Config, parse_config, revise
from handtracker.detectors.depth.detector import DepthDetector
from handtracker.detectors.picture.detector import PictureHealth
from handtracker.safety.decision import Inputs, Memory, decide
from handtracker.safety.evidence import Evidence, Finding
from handtracker.safety.rules import DEPTH, HANDS, PICTURE, Rules
from handtracker.simulation.scenes import NOISES, Body, Scene, Stereo
from handtracker.simulation.scenes.press import HAZARD_MM, PRESS, Press
from handtracker.station.survey import Survey

FPS = 30
SIZE_PX = (640, 360)
TAUGHT_STROKES = 3
LONGEST_CYCLE_S = 5  # with loading, and a careless reach now and then


def gap_mm(body: Body) -> float:
    """From the hand's skin to the hazard, seen from above."""
    ends = np.array([(*part.end_mm[:2], part.end_radius_mm) for part in body.capsules])
    low, high = np.min(HAZARD_MM, axis=0), np.max(HAZARD_MM, axis=0)
    outside = np.maximum(np.maximum(low - ends[:, :2], ends[:, :2] - high), 0)
    return float((np.hypot(*outside.T) - ends[:, 2]).min())


def teach(config: Config, stereo: Stereo) -> Survey:
    press = Press(set_up=True)
    scene = Scene(press, SIZE_PX, SIZE_PX, 0, stereo, PRESS, None, press.since_stroke_s)
    teaching, index = Teaching(config, SourceInfo(name="press", live=False, fps=FPS), cycle=True), 0
    while press.strokes < TAUGHT_STROKES or not press.reach:
        teaching.add(CameraUpdate(capture=scene.render(index / FPS).frame(index)))
        index += 1
    survey = Survey(config, teaching.finish())
    survey.check()
    return survey


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--hours", type=float, default=8, help="of simulated time")
    parser.add_argument("--reaches", type=int, default=200, help="spread over that time")
    parser.add_argument("--noise", choices=NOISES, default="workshop")
    parser.add_argument("--size-mm", type=float, default=45, help="min_object_mm")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    config = parse_config(PRESS_EXAMPLE)
    config = revise(config, safety=revise(config.safety, min_object_mm=args.size_mm))
    stereo, seconds = NOISES[args.noise], 3600 * args.hours
    survey = teach(config, stereo)
    assert survey.assessment
    print(*survey.figures, flush=True)

    # Even in a short run, the camera gets fully warm.
    stereo = replace(stereo, warm_up_s=min(stereo.warm_up_s, seconds / 5))
    reach_every = max(int(seconds / LONGEST_CYCLE_S / args.reaches), 2)
    press = Press(seed=args.seed, reach_every=reach_every)
    scene = Scene(press, SIZE_PX, SIZE_PX, args.seed, stereo, PRESS, None, press.since_stroke_s)
    depth, health, rules = (
        DepthDetector(survey.assessment),
        PictureHealth(survey.scene),
        Rules.of(config),
    )
    late_frames = math.floor(config.safety.max_frame_age_ms * FPS / 1000)
    memory, permits = Memory(), deque([False] * late_frames, maxlen=late_frames)
    doubts = 0
    false_stops, left_mm, index = 0, dict[float, float](), 0
    while index < seconds * FPS:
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
        doubts += bool(depth.doubts) and press.reach is None
        if before and not decision.permit and (press.reach is None or problem):
            false_stops += 1
            print(f"A false stop in frame {index}: {decision.causes[0]}", flush=True)
        if (reach := press.reach) and press.careless:
            hand = next(thing for thing in press.things() if isinstance(thing, Body))
            closing = press.moving and press.signals["set:closing"]
            now_mm = gap_mm(hand) if closing else math.inf
            left_mm[reach.start_s] = min(left_mm.get(reach.start_s, math.inf), now_mm)
    late = sum(mm <= 0 for mm in left_mm.values())
    print(f"{false_stops} false stops in {press.strokes} cycles, {index / FPS / 60:.1f} minutes")
    print(f"{doubts} of {index} frames waited for a second one with nobody there")
    print(f"{late} of {len(left_mm)} reaches met a closing ram")
    nearest_mm = min(left_mm.values(), default=math.inf)
    print(f"The nearest hand was {nearest_mm:.0f} mm from the hazard at standstill")
    return int(bool(false_stops or late))


if __name__ == "__main__":
    sys.exit(main())
