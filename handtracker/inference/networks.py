"""The two hand networks as the tracker sees them, wherever they run."""

from collections.abc import Sequence
from functools import cache
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

PALM_ANCHORS = ((8, 2), (16, 6))  # each grid's stride, and its anchors for each cell

StandIn = Literal["lite", "fast"]  # the landmark models that take half as long as the full one


@cache
def anchors(size_px: int, layout: tuple[tuple[int, int], ...] = PALM_ANCHORS) -> NDArray[Any]:
    """Return the centres (anchors, 2) of a detector's cells, as fractions of its input."""
    layers = []
    for stride, count in layout:
        cells = size_px // stride
        rows, columns = np.mgrid[:cells, :cells]
        centres = (np.stack([columns, rows], axis=-1).reshape(-1, 2) + 0.5) / cells
        layers.append(centres.repeat(count, axis=0))
    return np.concatenate(layers)


class PalmOutput(NamedTuple):
    boxes: NDArray[Any]  # (anchors, 18): input pixels, from each anchor
    logits: NDArray[Any]  # (anchors,)


class LandmarkOutput(NamedTuple):
    landmarks: NDArray[Any]  # (63,): x, y and z in pixels of a crop of 224, whatever the input
    presence: float
    handedness: float
    world: NDArray[Any]  # (63,): metres, along the crop's axes


class InputSides(NamedTuple):
    """The side of the square picture that each network takes."""

    palm: int
    landmark: int
    fast_landmark: int
    """The same as `landmark`, where the fast model cannot stand in for that one."""


class Networks(Protocol):
    """Runs the palm and landmark models, on this computer or on an OAK."""

    input_px: InputSides

    def run(
        self,
        palm_pictures: Sequence[NDArray[Any]],
        hand_pictures: Sequence[NDArray[Any]],
        stand_in: StandIn | None = None,
    ) -> tuple[list[PalmOutput], list[LandmarkOutput]]:
        """Run all of these square BGR pictures, side by side where that is possible.

        `stand_in` runs in place of the full landmark model, where it is at hand.
        """

    def close(self) -> None: ...
