"""The two hand networks as the tracker sees them, wherever they run."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

PALM_ANCHORS = ((8, 2), (16, 6))  # each grid's stride, and its anchors for each cell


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
    """The same as `landmark`, where there is no faster model beside that one."""


class Networks(Protocol):
    """Runs the palm and landmark models, on this computer or on an OAK."""

    input_px: InputSides

    def run(
        self,
        palm_pictures: Sequence[NDArray[Any]],
        hand_pictures: Sequence[NDArray[Any]],
    ) -> tuple[list[PalmOutput], list[LandmarkOutput]]:
        """Run all of these square BGR pictures, side by side where that is possible.

        The size of a hand's picture says which landmark model is meant.
        """

    def close(self) -> None: ...
