"""Runs one tracker, ours or MediaPipe, over jobs read as JSON from standard input.

It prints one line for each job: the hands and the cost of every frame, decoding excluded. Only
OpenCV and NumPy are common to both environments.
"""

import json
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import cv2
import numpy as np

Job = dict[str, Any]
Process = Callable[[np.ndarray], list[dict[str, Any]]]

NOISE_GREY = 3
FAR_SIZE_PX = (1280, 720)
FAR_STEP_PX = 3


def pictures(job: Job) -> Iterator[np.ndarray]:
    if job["kind"] == "clip":
        capture = cv2.VideoCapture(job["path"], cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
        while (picture := capture.read()[1]) is not None:
            yield picture
        return
    photo = cv2.imread(job["path"])
    if photo is None:
        sys.exit(f"{job['path']} is not a photo.")
    if job["kind"] == "photo":
        yield photo
    elif job["kind"] == "still":  # after a blank frame, so that a photo's long search is spent
        cv2.setRNGSeed(0)
        yield np.full_like(photo, 128)
        noise = np.empty(photo.shape, np.int16)
        for _ in range(job["frames"]):
            cv2.randn(noise, np.zeros(3), np.full(3, float(NOISE_GREY)))
            yield cv2.add(photo, noise, dtype=cv2.CV_8U)
    else:  # "far": the photo, shrunk, drifts across a blank picture
        small = cv2.resize(photo, None, None, job["scale"], job["scale"], cv2.INTER_AREA)
        yield np.full((*FAR_SIZE_PX[::-1], 3), 128, np.uint8)
        for step in range(job["frames"] - 1, -1, -1):
            shift = np.array([[1.0, 0, job["at"][0] - FAR_STEP_PX * step], [0, 1, job["at"][1]]])
            yield cv2.warpAffine(small, shift, FAR_SIZE_PX, borderValue=(128,) * 3)


@contextmanager
def ours(job: Job) -> Iterator[Process]:
    from handtracker import HandTracker

    with HandTracker(max_hands=4, **job.get("options", {})) as tracker:
        yield lambda picture: [hand.to_json() for hand in tracker.process(picture)]


@contextmanager
def mediapipe(job: Job) -> Iterator[Process]:
    from mediapipe.python.solutions.hands import Hands

    def process(picture: np.ndarray) -> list[dict[str, Any]]:
        height, width = picture.shape[:2]
        found = hands.process(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)).multi_hand_landmarks
        return [
            {"landmarks": [[p.x * width, p.y * height] for p in hand.landmark]}
            for hand in found or []
        ]

    with Hands(job["kind"] == "photo", max_num_hands=4, model_complexity=1) as hands:
        yield process


def main() -> None:
    tracker = {"ours": ours, "mediapipe": mediapipe}[sys.argv[1]]
    for job in json.load(sys.stdin):
        frames = []
        with tracker(job) as process:
            for picture in pictures(job):
                wall_s, cpu_s = time.perf_counter(), time.process_time()
                hands = process(picture)
                wall_s, cpu_s = time.perf_counter() - wall_s, time.process_time() - cpu_s
                frames.append({"hands": hands, "wall_ms": 1e3 * wall_s, "cpu_ms": 1e3 * cpu_s})
        print(json.dumps(frames))


if __name__ == "__main__":
    main()
