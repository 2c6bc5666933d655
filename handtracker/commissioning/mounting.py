"""Predicts what a camera would see, and what it would be taught, before it is mounted."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handtracker.detectors.depth.background import as_depth
from handtracker.detectors.scene import TaughtScene
from handtracker.geometry.bench_plane import BenchPlane
from handtracker.intrinsics import Intrinsics

_TAUGHT_FRAMES = 60
_SPREAD_SIGMAS = 1.645  # nine in ten readings lie within this
_PATCH_SIGMAS = 1.0  # how far a whole patch strays during a teaching
_OBJECT_SIGMAS = 6.0  # the smallest object that teaching finds on a bare bench, by its noise
_BEST_CASE = 0.8  # of that estimate
_LEAST_OBJECT_PX = 5


@dataclass(frozen=True)
class DepthQuality:
    """The errors of a stereo camera. A value per mm, times the distance squared, gives mm."""

    noise_per_mm: float
    step_per_mm: float
    grain_px: float

    @classmethod
    def of(cls, scene: TaughtScene) -> "DepthQuality":
        """Return what teaching measured."""
        seen = scene.surface_mm > 0
        noise_per_mm = np.median(scene.noise_mm[seen] / np.square(scene.surface_mm[seen] * 1.0))
        return cls(float(noise_per_mm), scene.step_per_mm, scene.grain_px)


@dataclass(frozen=True)
class Mounting:
    """A camera's place over the bench."""

    lens: Intrinsics
    """The lens at the resolution of the depth map."""
    bench: BenchPlane
    quality: DepthQuality

    @classmethod
    def of(cls, scene: TaughtScene) -> "Mounting":
        """Return the mounting from which a scene with a flat bench was taught."""
        assert scene.bench
        return cls(scene.lens, scene.bench, DepthQuality.of(scene))

    @property
    def place_mm(self) -> NDArray[Any]:
        """The lens's x, y and height, in bench space."""
        return self.bench.to_bench(np.zeros(3))

    @property
    def object_mm(self) -> float:
        """About the smallest object that depth resolves all over a bare bench."""
        return self._object_at_mm(float(self._corner_depths_mm.max()))

    @property
    def finest_object_mm(self) -> float:
        """The size below which no object is resolved anywhere on the bench."""
        return _BEST_CASE * self._object_at_mm(float(self._corner_depths_mm.min()))

    @property
    def _corner_depths_mm(self) -> NDArray[Any]:
        size_px = self.lens.width, self.lens.height
        corners_mm = self.bench.under(
            np.array([(0, 0), (0, 1), (1, 0), (1, 1)]) * size_px, self.lens
        )
        return self.bench.to_camera(np.insert(corners_mm, 2, 0, axis=1))[:, 2]

    def _object_at_mm(self, depth_mm: float) -> float:
        by_noise_mm = _OBJECT_SIGMAS * self.quality.noise_per_mm * depth_mm**2
        return max(by_noise_mm, _LEAST_OBJECT_PX * depth_mm / self.lens.fx)

    def moved(self, x_mm: float = 0, y_mm: float = 0, up_mm: float = 0) -> "Mounting":
        """Return the camera moved along the axes of bench space, which stay where they are."""
        origin_mm = self.bench.to_camera(-np.array([x_mm, y_mm, up_mm], float))
        return replace(self, bench=replace(self.bench, origin_mm=tuple(origin_mm.tolist())))

    def pixels(self, places_mm: NDArray[Any], height_mm: float) -> NDArray[Any]:
        """Return where the points at this height over some places (..., 2) are in the picture."""
        points_mm = self.bench.to_camera(np.insert(places_mm, 2, height_mm, axis=-1))
        points_mm[..., 2] = np.maximum(points_mm[..., 2], 1e-3)
        return self.lens.to_picture(points_mm)

    def sees(self, places_mm: NDArray[Any], height_mm: float) -> NDArray[Any]:
        """Return which places (..., 2) are in the picture, from the bench up to this height."""
        size_px = self.lens.width, self.lens.height
        pixels = np.stack([self.pixels(places_mm, 0), self.pixels(places_mm, height_mm)])
        return np.asarray(((pixels >= 0) & (pixels < size_px)).all(axis=(0, -1)))

    def bare_scene(self, bed_mm: NDArray[Any] | None = None, floor_mm: float = 0) -> TaughtScene:
        """Return what teaching would find on a bench with nothing on it and no holes in the depth.

        `bed_mm` has the least and the greatest x and y of a bench that ends. Beyond those, the
        camera sees the floor, which is `floor_mm` lower.
        """
        lens = self.lens
        pixels = np.stack(np.meshgrid(np.arange(lens.width), np.arange(lens.height)), axis=-1) + 0.5
        places_mm = self.bench.under(pixels, lens)
        depth_mm = self.bench.to_camera(np.insert(places_mm, 2, 0, axis=-1))[..., 2]
        if bed_mm is not None:
            beyond = ((places_mm < bed_mm[0]) | (places_mm > bed_mm[1])).any(axis=-1)
            depth_mm[beyond] *= 1 + floor_mm / self.place_mm[2]
        noise_mm = np.minimum(self.quality.noise_per_mm * np.square(depth_mm), depth_mm / 4)
        return TaughtScene(
            intrinsics=lens,
            device_id=None,
            simulated=True,
            frames=_TAUGHT_FRAMES,
            bench=self.bench,
            surface_mm=as_depth(np.rint(depth_mm)),
            low_mm=as_depth(depth_mm - _SPREAD_SIGMAS * noise_mm),
            high_mm=as_depth(depth_mm + _SPREAD_SIGMAS * noise_mm),
            noise_mm=noise_mm.astype(np.float16),
            patchy=np.zeros(depth_mm.shape, bool),
            peak_mm=as_depth(depth_mm - _PATCH_SIGMAS * noise_mm),
            pit_mm=as_depth(depth_mm + _PATCH_SIGMAS * noise_mm),
            hole_px=np.zeros(depth_mm.shape, np.uint8),
            step_per_mm=self.quality.step_per_mm,
            grain_px=self.quality.grain_px,
            cycle=False,
            thumbnail=np.zeros((0, 0), np.uint8),
            anchors_px=np.zeros((0, 2), np.int32),
        )
