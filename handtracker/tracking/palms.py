"""Turns the palm model's raw output into palms."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from handtracker.inference.networks import PalmOutput, anchors
from handtracker.tracking.portable.geometry import Crop, Palm, palm_from_row

SAME_PALM_OVERLAP = 0.3
MAX_PALMS = 16


def decode_palms(output: PalmOutput, view: Crop, size_px: int, min_score: float) -> list[Palm]:
    """Return the palms in `view`, the best first. Overlapping ones are averaged by score."""
    likely = np.flatnonzero(output.logits >= np.log(min_score / (1 - min_score)))
    likely = likely[np.isfinite(output.boxes[likely]).all(axis=1)]
    likely = likely[np.argsort(-output.logits[likely], kind="stable")]
    scores = 1 / (1 + np.exp(-output.logits[likely].astype(float)))
    pairs = output.boxes[likely].reshape(-1, 9, 2).astype(float) / size_px
    pairs[:, [0, *range(2, 9)]] += anchors(size_px)[likely, None]  # all but the box's size
    palms: list[Palm] = []
    while len(scores) and len(palms) < MAX_PALMS:
        same = _overlap_with_first(pairs[:, 0], pairs[:, 1]) > SAME_PALM_OVERLAP
        same[0] = True
        merged = np.average(pairs[same], axis=0, weights=scores[same])
        palms.append(palm_from_row([float(scores[0]), *merged.ravel().tolist()], view))
        scores, pairs = scores[~same], pairs[~same]
    return palms


def _overlap_with_first(centres: NDArray[Any], sizes: NDArray[Any]) -> NDArray[Any]:
    """Return each box's intersection over union with the first."""
    low, high = centres - sizes / 2, centres + sizes / 2
    shared = (np.minimum(high, high[0]) - np.maximum(low, low[0])).clip(min=0).prod(axis=1)
    areas = sizes.prod(axis=1)
    return shared / np.maximum(areas + areas[0] - shared, 1e-9)
