"""A camera above the bench: puts bodies, background and sensor noise together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.errors import InputError
from handtracker.frames import DepthMap, Frame, Intrinsics, Picture
from handtracker.outputs.sim_wires import SimWires
from handtracker.settings import SimRod
from handtracker.simulation.scenes import layers
from handtracker.simulation.scenes.bench import BENCH, Prism, Stage
from handtracker.simulation.scenes.bodies import Body
from handtracker.simulation.scenes.cobot import COBOT, robot, robot_and_visitor
from handtracker.simulation.scenes.press import PRESS, Press
from handtracker.simulation.scenes.rod_sweep import RodSweep
from handtracker.simulation.scenes.scripts import SCENES, Script
from handtracker.simulation.scenes.shake import swing_deg, turned
from handtracker.simulation.scenes.shared_press import PLACES_MM, SharedPress, is_shared, seen_from
from handtracker.simulation.scenes.stereo import NOISES, Optics, Stereo, StereoSensor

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
        """Return the frame as a source would deliver it, dated by the scene's clock."""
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
    """Renders a script. The same time, bodies and seed always give the same picture."""

    def __init__(
        self,
        script: Script = SCENES["empty"],
        size_px: tuple[int, int] = PICTURE_SIZE_PX,
        depth_size_px: tuple[int, int] = DEPTH_SIZE_PX,
        seed: int = 0,
        stereo: Stereo | None = None,
        stage: Stage = BENCH,
        lens: Intrinsics | None = None,
        since_stroke_s: Callable[[], float] | None = None,
    ) -> None:
        """Set the scene up, with an OAK's lens unless another is given."""
        self.intrinsics = lens.resized(*size_px) if lens else Intrinsics.of_oak(*size_px)
        self._script, self._seed, self._stage = script, seed, stage
        self._depth_lens = self.intrinsics.resized(*depth_size_px)
        self._max_scale = max(1.0, depth_size_px[0] / size_px[0])
        self._bench = stage.picture(self.intrinsics)
        background_mm = stage.depth_mm(self._depth_lens)
        stereo = stereo or Stereo()
        self._sensor = StereoSensor(stereo, self._depth_lens, background_mm)
        self._shake_deg, self._since_stroke_s = stereo.shake_deg, since_stroke_s
        dice = np.random.default_rng(0).integers(
            _GRAIN_LEVELS + 1, size=(2, self._bench.size + _GRAIN_OFFSETS), dtype=np.int8
        )
        self._grain = dice[0] - dice[1]

    def render(self, time_s: float, bodies: Sequence[Body | Prism] | None = None) -> Rendering:
        """Render the script at this time, or the given bodies instead."""
        things = self._script(time_s) if bodies is None else bodies
        image, bodies_mm = self._bench.copy(), None
        for thing in sorted(things, key=self._distance_mm, reverse=True):
            if isinstance(thing, Prism):
                self._stage.paint(image, self.intrinsics, [thing])
            elif layer := layers.draw(thing, self.intrinsics, self._max_scale):
                layer.paint(image)
                z_mm = layer.z_seen_by(self._depth_lens)
                bodies_mm = z_mm if bodies_mm is None else np.minimum(bodies_mm, z_mm)
        things_mm = bodies_mm
        if solids := [thing for thing in things if isinstance(thing, Prism)]:
            z_mm = self._stage.depth_mm(self._depth_lens, sorted(solids, key=lambda s: s.top_mm))
            things_mm = z_mm if bodies_mm is None else np.minimum(bodies_mm, z_mm)
        tick = abs(round(time_s * 1e6))
        offset = (tick + 7919 * self._seed) % _GRAIN_OFFSETS
        grain = self._grain[offset : offset + image.size].reshape(image.shape)
        cv2.add(image, grain, dst=image, dtype=cv2.CV_8U)
        depth_mm = self._sensor.measure(
            things_mm, np.random.default_rng([self._seed, tick]), time_s
        )
        if self._since_stroke_s:
            turn_deg = swing_deg(self._shake_deg, self._since_stroke_s())
            if any(turn_deg):
                image, depth_mm = turned(image, depth_mm, self.intrinsics, turn_deg)
        hands = (thing for thing in things if isinstance(thing, Body))
        joints_mm = tuple(body.joints_mm for body in hands if body.joints_mm is not None)
        return Rendering(time_s, self.intrinsics, image, depth_mm, joints_mm, bodies_mm)

    def _distance_mm(self, thing: Body | Prism) -> float:
        if isinstance(thing, Prism):
            return self._stage.bench_mm - thing.top_mm
        return float(thing.capsules[0].start_mm[2])


def open_scene(
    name: str,
    size_px: tuple[int, int] = PICTURE_SIZE_PX,
    depth_size_px: tuple[int, int] = DEPTH_SIZE_PX,
    empty: bool = False,
    seed: int = 0,
    machine_runs: bool = False,
    wires: Path | None = None,
    optics: Optics | None = None,
    rod: SimRod | None = None,
) -> Scene:
    """Open one of `SCENES`, "press" or "cobot", perhaps with "/" and one of `NOISES`.

    With `empty`, nobody is there, except to load a press that runs in its set-up mode. The press
    can be seen from one of `PLACES_MM`: "press/left", "press/right/NOISE".
    """
    name, _, noise = name.lower().partition("/")
    y_mm = PLACES_MM.get(noise.partition("/")[0], 0) if name == "press" else 0
    noise = noise.partition("/")[2] if y_mm else noise
    if name not in (names := [*SCENES, "press", "cobot"]):
        raise InputError(f"There is no scene {name!r}: choose one of {', '.join(names)}.")
    if noise and noise not in NOISES:
        raise InputError(f"There is no noise {noise!r}: choose one of {', '.join(NOISES)}.")
    stereo = replace(NOISES.get(noise, Stereo()), **(optics or Optics())._asdict())
    if name == "press":
        press = Press(wires=SimWires(wires) if wires else None, seed=seed, set_up=empty)
        script: Script = (lambda _: press.things()) if empty and not machine_runs else press
        script = SharedPress(wires) if wires and is_shared(wires) else script
        if rod:
            script = RodSweep(rod, SimWires(wires) if wires else None)
            if wires and is_shared(wires):
                script = script.by_the_computers_clock
        script, stage = seen_from(0, script, PRESS, y_mm)
        return Scene(
            script, size_px, depth_size_px, seed, stereo, stage, None, press.since_stroke_s
        )
    if name == "cobot":
        working = robot if machine_runs else lambda _: robot(0)
        script = working if empty else robot_and_visitor
        return Scene(script, size_px, depth_size_px, seed, stereo, COBOT)
    return Scene(SCENES["empty" if empty else name], size_px, depth_size_px, seed, stereo)
