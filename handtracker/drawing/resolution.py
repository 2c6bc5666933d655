"""Draws the map of the smallest object that depth can see."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.detectors.depth.assessment import LEFT_OUT
from handtracker.drawing.marks import draw_label
from handtracker.frames import Picture

# BGR. Sizes count in multiples of the wanted one.
FINE = (90, 200, 60)
COARSER = (0, 215, 255)
COARSE = (0, 130, 255)
BLIND = (40, 40, 230)
ISLAND = (220, 60, 200)
OWN = (230, 130, 60)
SHADES = {"blind": "X", "left_out": "o", "coarse": "#", "coarser": "+", "own": "m", "fine": "."}


def resolution_classes(sizes_mm: NDArray[Any], wanted_mm: float) -> dict[str, NDArray[Any]]:
    """Return masks by the keys of `SHADES`, the worst first."""
    return {
        "blind": np.isinf(sizes_mm),
        "left_out": sizes_mm == LEFT_OUT,
        "coarse": (sizes_mm > 2 * wanted_mm) & np.isfinite(sizes_mm),
        "coarser": (sizes_mm > wanted_mm) & (sizes_mm <= 2 * wanted_mm),
        "own": np.isnan(sizes_mm),
        "fine": (sizes_mm > 0) & (sizes_mm <= wanted_mm),
    }


def tint_resolution(picture: Picture, sizes_mm: NDArray[Any], wanted_mm: float) -> None:
    """Tint a picture of the same view in the map's colours."""
    tints = np.zeros((*sizes_mm.shape, 3), np.uint8)
    colours = (BLIND, ISLAND, COARSE, COARSER, OWN, FINE)
    for mask, colour in zip(resolution_classes(sizes_mm, wanted_mm).values(), colours, strict=True):
        tints[mask] = colour
    large = cv2.resize(tints, picture.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    cv2.copyTo(cv2.addWeighted(picture, 0.6, large, 0.4, 0), large[..., 1].copy(), picture)


def resolution_picture(grey: NDArray[Any], sizes_mm: NDArray[Any], wanted_mm: float) -> Picture:
    """Return the map drawn on the taught scene's thumbnail, with a key."""
    size_px = 2 * sizes_mm.shape[1], 2 * sizes_mm.shape[0]
    ground = cv2.resize(grey, size_px) if grey.size else np.full(size_px[::-1], 90, np.uint8)
    picture = cv2.cvtColor(ground, cv2.COLOR_GRAY2BGR)
    tint_resolution(picture, sizes_mm, wanted_mm)
    key = [f"green: {wanted_mm:g} mm is seen", f"yellow: {2 * wanted_mm:g} mm", "orange: larger"]
    key += ["red: blind", "purple: left out", "blue: the machine's own"]
    draw_label(picture, key, (0, 0))
    return picture


def resolution_text(sizes_mm: NDArray[Any], wanted_mm: float, columns: int = 64) -> str:
    """Return the map for a terminal. Each character shows the worst of its pixels."""
    rows = max(1, round(columns * sizes_mm.shape[0] / sizes_mm.shape[1] / 2))
    cells = np.full((rows, columns), " ")
    for name, mask in reversed(resolution_classes(sizes_mm, wanted_mm).items()):
        share = cv2.resize(mask.astype(np.float32), (columns, rows), interpolation=cv2.INTER_AREA)
        cells[share > 0.02] = SHADES[name]
    edge = f"+{'-' * columns}+"
    key = f". {wanted_mm:g} mm is seen   + {2 * wanted_mm:g} mm   # larger"
    key += "   X blind   o left out   m machine"
    return "\n".join([edge, *(f"|{''.join(row)}|" for row in cells), edge, key])
