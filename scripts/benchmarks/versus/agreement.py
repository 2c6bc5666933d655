"""Compares two trackers' runs over one clip. A run is a list of frames, each with its hands."""

from typing import Any

import numpy as np

Run = list[dict[str, Any]]

SAME_PLACE_HANDS = 0.75
SAME_HAND_ERROR = 0.5
ABSENT_FRAMES = 5


def frames_with_hand(run: Run) -> int:
    return sum(bool(frame["hands"]) for frame in run)


def landmark_errors(run: Run, reference: Run) -> list[float]:
    """For each hand that both found, the mean distance as a share of the hand's size."""
    errors = []
    for frame, other in zip(run, reference, strict=True):
        for hand in _hands(frame):
            fits = [np.linalg.norm(hand - h, axis=1).mean() / _size(h) for h in _hands(other)]
            errors.append(min(fits, default=np.inf))
    return [error for error in errors if error < SAME_HAND_ERROR]


def entries_in_time(run: Run, peer: Run) -> list[bool]:
    """For each hand that appears in `peer`, whether `run` has it in that same frame."""
    in_time = []
    for index, frame in enumerate(peer):
        known = [h for past in peer[max(0, index - ABSENT_FRAMES) : index] for h in _hands(past)]
        for hand in _hands(frame):
            if not _among(hand, known):
                in_time.append(_among(hand, _hands(run[index])))
            known.append(hand)  # MediaPipe often reports one hand twice
    return in_time


def _hands(frame: dict[str, Any]) -> list[np.ndarray]:
    return [np.array(hand["landmarks"]) for hand in frame["hands"]]


def _size(hand: np.ndarray) -> float:
    return float(np.ptp(hand, axis=0).max())


def _among(hand: np.ndarray, others: list[np.ndarray]) -> bool:
    return any(
        np.linalg.norm((hand - other).mean(axis=0))
        < SAME_PLACE_HANDS * max(_size(hand), _size(other))
        for other in others
    )
