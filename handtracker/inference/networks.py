"""The two hand networks as the tracker sees them, wherever they run."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from numpy.typing import NDArray


class PalmOutput(NamedTuple):
    boxes: NDArray[Any]  # (anchors, 18): input pixels, from each anchor
    logits: NDArray[Any]  # (anchors,)


class LandmarkOutput(NamedTuple):
    landmarks: NDArray[Any]  # (63,): x, y and z in input pixels
    presence: float
    handedness: float
    world: NDArray[Any]  # (63,): metres, along the crop's axes


class Networks(Protocol):
    palm_input_px: int

    def run(
        self,
        palm_pictures: Sequence[NDArray[Any]],
        hand_pictures: Sequence[NDArray[Any]],
        rough: bool = False,
    ) -> tuple[list[PalmOutput], list[LandmarkOutput]]:
        """Run all of these square BGR pictures, side by side where that is possible.

        With `rough`, the landmarks may be a little less exact if that is quicker.
        """

    def close(self) -> None: ...
