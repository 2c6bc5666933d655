"""A camera above the bench: puts bodies, background and sensor noise together."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.errors import InputError
from handtracker.frames import DepthMap, Frame, Intrinsics, Picture
from handtracker.simulation.scenes import layers
from handtracker.simulation.scenes.bench import bench_depth_mm, bench_picture
from handtracker.simulation.scenes.bodies import Body
from handtracker.simulation.scenes.scripts import SCENES, Script
from handtracker.simulation.scenes.stereo import Stereo, StereoSensor

PICTURE_SIZE_PX = (1152, 648)
DEPTH_SIZE_PX = (640, 360)
_GRAIN_LEVELS = 3  # colour noise reaches this far either way
_GRAIN_OFFSETS = 1_000_003  # a prime: a frame's noise comes back only after that many frames


@dataclass(frozen=True, eq=False)
class Rendering:
    time_s: float
    intrinsics: Intrinsics
    image: Picture
    depth_mm: DepthMap
    joints_mm: tuple[NDArray[Any], ...]
    """The true (21, 3) joints of each hand, in view or not."""
    bodies_mm: NDArray[Any] | None
    """The true depth of the bodies alone (very far elsewhere); None if none is in view."""

    def frame(self, index: int = 0) -> Frame:
        """As a source would deliver it, with the scene's clock as the time of capture."""
        size_px = (self.intrinsics.width, self.intrinsics.height)
        return Frame(
            index,
            self.time_s,
            self.time_s,
            size_px,
            self.image,
            self.depth_mm,
            self.intrinsics,
            simulated=True,
        )


class Scene:
    """The same time, bodies and seed always give the same rendering."""

    def __init__(
        self,
        script: Script = SCENES["empty"],
        size_px: tuple[int, int] = PICTURE_SIZE_PX,
        depth_size_px: tuple[int, int] = DEPTH_SIZE_PX,
        seed: int = 0,
        stereo: Stereo | None = None,
    ) -> None:
        self.intrinsics = Intrinsics.guess(*size_px)
        self._script, self._seed = script, seed
        self._depth_lens = self.intrinsics.resized(*depth_size_px)
        self._max_scale = max(1.0, depth_size_px[0] / size_px[0])
        self._bench = bench_picture(self.intrinsics)
        background_mm = bench_depth_mm(self._depth_lens)
        self._sensor = StereoSensor(stereo or Stereo(), self._depth_lens, background_mm)
        dice = np.random.default_rng(0).integers(
            _GRAIN_LEVELS + 1, size=(2, self._bench.size + _GRAIN_OFFSETS), dtype=np.int8
        )
        self._grain = dice[0] - dice[1]

    def render(self, time_s: float, bodies: Sequence[Body] | None = None) -> Rendering:
        """What the camera sees of the script at that time, or of the bodies given instead."""
        bodies = self._script(time_s) if bodies is None else bodies
        image, bodies_mm = self._bench.copy(), None
        for body in sorted(bodies, key=lambda body: -body.capsules[0].start_mm[2]):
            if layer := layers.draw(body, self.intrinsics, self._max_scale):
                layer.paint(image)
                z_mm = layer.z_seen_by(self._depth_lens)
                bodies_mm = z_mm if bodies_mm is None else np.minimum(bodies_mm, z_mm)
        tick = abs(round(time_s * 1e6))
        offset = (tick + 7919 * self._seed) % _GRAIN_OFFSETS
        grain = self._grain[offset : offset + image.size].reshape(image.shape)
        cv2.add(image, grain, dst=image, dtype=cv2.CV_8U)
        depth_mm = self._sensor.measure(bodies_mm, np.random.default_rng([self._seed, tick]))
        joints_mm = tuple(body.joints_mm for body in bodies if body.joints_mm is not None)
        return Rendering(time_s, self.intrinsics, image, depth_mm, joints_mm, bodies_mm)


def open_scene(
    name: str,
    size_px: tuple[int, int] = PICTURE_SIZE_PX,
    depth_size_px: tuple[int, int] = DEPTH_SIZE_PX,
    empty: bool = False,
    seed: int = 0,
) -> Scene:
    """One of `SCENES`; with `empty`, its bench with nobody at it."""
    if name.lower() not in SCENES:
        raise InputError(f"There is no scene {name!r}: choose one of {', '.join(SCENES)}.")
    return Scene(SCENES["empty" if empty else name.lower()], size_px, depth_size_px, seed)
