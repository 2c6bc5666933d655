"""The map of the smallest object that depth sees."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.drawing.marks import draw_label
from handtracker.frames import Picture

# BGR. Sizes count in multiples of the wanted one.
FINE, COARSER, COARSE, BLIND, OWN = (
    (90, 200, 60),
    (0, 215, 255),
    (0, 130, 255),
    (40, 40, 230),
    (230, 130, 60),
)
SHADES = {"blind": "X", "coarse": "#", "coarser": "+", "own": "m", "fine": "."}


def resolution_classes(sizes_mm: NDArray[Any], wanted_mm: float) -> dict[str, NDArray[Any]]:
    """Masks by the keys of `SHADES`, the worst first."""
    return {
        "blind": np.isinf(sizes_mm),
        "coarse": (sizes_mm > 2 * wanted_mm) & np.isfinite(sizes_mm),
        "coarser": (sizes_mm > wanted_mm) & (sizes_mm <= 2 * wanted_mm),
        "own": np.isnan(sizes_mm),
        "fine": (sizes_mm > 0) & (sizes_mm <= wanted_mm),
    }


def tint_resolution(picture: Picture, sizes_mm: NDArray[Any], wanted_mm: float) -> None:
    tints = np.zeros((*sizes_mm.shape, 3), np.uint8)
    colours = (BLIND, COARSE, COARSER, OWN, FINE)
    for mask, colour in zip(resolution_classes(sizes_mm, wanted_mm).values(), colours, strict=True):
        tints[mask] = colour
    large = cv2.resize(tints, picture.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    cv2.copyTo(cv2.addWeighted(picture, 0.6, large, 0.4, 0), large[..., 1].copy(), picture)


def resolution_picture(grey: NDArray[Any], sizes_mm: NDArray[Any], wanted_mm: float) -> Picture:
    """On the taught scene's thumbnail, with a key."""
    size_px = 2 * sizes_mm.shape[1], 2 * sizes_mm.shape[0]
    ground = cv2.resize(grey, size_px) if grey.size else np.full(size_px[::-1], 90, np.uint8)
    picture = cv2.cvtColor(ground, cv2.COLOR_GRAY2BGR)
    tint_resolution(picture, sizes_mm, wanted_mm)
    key = [f"green: {wanted_mm:g} mm is seen", f"yellow: {2 * wanted_mm:g} mm", "orange: larger"]
    draw_label(picture, [*key, "red: blind", "blue: the machine's own"], (0, 0))
    return picture


def resolution_text(sizes_mm: NDArray[Any], wanted_mm: float, columns: int = 64) -> str:
    """For a terminal. Each character shows the worst of its pixels."""
    rows = max(1, round(columns * sizes_mm.shape[0] / sizes_mm.shape[1] / 2))
    cells = np.full((rows, columns), " ")
    for name, mask in reversed(resolution_classes(sizes_mm, wanted_mm).items()):
        share = cv2.resize(mask.astype(np.float32), (columns, rows), interpolation=cv2.INTER_AREA)
        cells[share > 0.02] = SHADES[name]
    edge = f"+{'-' * columns}+"
    key = f". {wanted_mm:g} mm is seen   + {2 * wanted_mm:g} mm   # larger   X blind   m machine"
    return "\n".join([edge, *(f"|{''.join(row)}|" for row in cells), edge, key])
