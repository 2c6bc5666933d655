"""Count the hands found and invented in the pictures that training leaves out.

python -m scripts.benchmarks.gloves DATA    # the folder that scripts/training/train.py takes
"""

import argparse
import json
from collections import Counter
from pathlib import Path

import cv2
import numpy as np

from handtracker import Hand, HandTracker
from handtracker.frames import Picture
from scripts.training.splits import split_of

MIN_OVERLAP = 0.25  # labellers differ on how much wrist to take in
SLIDE_FRAMES, SLIDE_PX = 6, 5


def as_photo(picture: Picture) -> list[list[Hand]]:
    with HandTracker() as tracker:
        return [tracker.process(picture)]


def sliding(picture: Picture) -> list[list[Hand]]:
    """After a blank frame, as a machine moves: all of it gets the benefit of motion."""
    steps_px = SLIDE_PX * np.arange(SLIDE_FRAMES)[::-1]
    shifts = [np.array([[1.0, 0, step_px], [0, 1, 0]]) for step_px in steps_px]
    size_px = picture.shape[1], picture.shape[0]
    frames = [cv2.warpAffine(picture, m, size_px, borderMode=cv2.BORDER_REFLECT) for m in shifts]
    with HandTracker() as tracker:
        return [tracker.process(frame) for frame in (np.full_like(picture, 128), *frames)]


def overlap(box: list[float], hand: Hand) -> float:
    boxes = np.array([np.reshape(box, (2, 2)), [hand.landmarks.min(0), hand.landmarks.max(0)]])
    shared = (boxes[:, 1].min(0) - boxes[:, 0].max(0)).clip(min=0).prod()
    return float(shared / (np.diff(boxes, axis=1).prod(2).sum() - shared))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=["validation", "test"], default="test")
    args = parser.parse_args()
    labels = json.loads((args.data / "labels.json").read_text())
    labels = {name: entry for name, entry in labels.items() if split_of(name) == args.split}
    for source in sorted({entry["source"] for entry in labels.values()}):
        entries = {name: entry for name, entry in labels.items() if entry["source"] == source}
        for show in (as_photo, sliding):
            tally = Counter[str]()
            for name, entry in entries.items():
                picture = cv2.imread(str(args.data / name))
                assert picture is not None, name
                frames = show(picture)
                tally["pictures with a hand at any time"] += any(frames)
                hands = frames[-1]
                for *box, kind in entry["boxes"]:
                    tally[kind] += 1
                    if fits := [hand for hand in hands if overlap(box, hand) >= MIN_OVERLAP]:
                        tally[f"{kind} found"] += 1
                        hands = [hand for hand in hands if hand is not fits[0]]
                tally["extra"] += len(hands)
            print(source, len(entries), show.__name__, dict(tally), flush=True)


if __name__ == "__main__":
    main()
