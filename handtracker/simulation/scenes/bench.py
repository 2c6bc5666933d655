"""The press bench, seen from straight above, and the solids that such scenes are built of."""

import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.frames import Intrinsics, Picture
from handtracker.simulation.scenes.bodies import STEEL, Colour

BENCH_MM = 1000.0  # from the lens to the top of the bench

_TOP: Colour = (128, 126, 120)
PAINT: Colour = (98, 104, 52)
YELLOW: Colour = (36, 190, 232)
BLACK: Colour = (40, 38, 38)
DARK_STEEL: Colour = (104, 98, 94)
BRIGHT_STEEL: Colour = (212, 208, 204)
_SHEET: Colour = (255, 244, 232)
_GUARD_HEIGHT_MM, _GUARD_THICK_MM = 700, 20
_SLICE_MM = 4  # a solid is drawn as a stack of slices, which gives it its sides
_SUBPIXEL_BITS = 4


class Prism(NamedTuple):
    """A convex outline on the bench, between two heights. With no height, it is paint."""

    outline_mm: NDArray[Any]
    base_mm: float
    top_mm: float
    colour: Colour


class Stage(NamedTuple):
    """What stands still in a scene."""

    bench_mm: float
    solids: tuple[Prism, ...]
    """The solids, in drawing order."""

    def picture(self, lens: Intrinsics) -> Picture:
        image = np.empty((lens.height, lens.width, 3), np.uint8)
        cv2.rectangle(image, (0, 0), (lens.width, lens.height), _TOP, cv2.FILLED)
        self.paint(image, lens, self.solids)
        light = cv2.cvtColor(_light_and_wear(lens), cv2.COLOR_GRAY2BGR)
        return cv2.multiply(image, light, scale=1 / 200)

    def depth_mm(self, lens: Intrinsics, solids: Iterable[Prism] | None = None) -> NDArray[Any]:
        """Return the depth of the bench with its own solids, or with these instead."""
        z_mm = np.full((lens.height, lens.width), self.bench_mm, np.float32)
        for solid in self.solids if solids is None else solids:
            for height_mm, outline in (
                self._slices(solid, lens) if solid.top_mm > solid.base_mm else ()
            ):
                cv2.fillConvexPoly(
                    z_mm, outline, (self.bench_mm - height_mm,), shift=_SUBPIXEL_BITS
                )
        return z_mm

    def paint(self, image: Picture, lens: Intrinsics, solids: Iterable[Prism]) -> None:
        for solid in solids:
            if solid.top_mm > solid.base_mm:
                self._cast_shadow(image, lens, solid)
            for height_mm, outline in self._slices(solid, lens):
                shade = 1.0 if height_mm == solid.top_mm else 0.55 + 0.15 * height_mm / solid.top_mm
                colour = [channel * shade for channel in solid.colour]
                cv2.fillConvexPoly(image, outline, colour, cv2.LINE_AA, _SUBPIXEL_BITS)
            if solid.top_mm > solid.base_mm:
                chamfer = [channel * 1.18 for channel in solid.colour]
                cv2.polylines(image, [outline], True, chamfer, 1, cv2.LINE_AA, _SUBPIXEL_BITS)

    def _slices(self, solid: Prism, lens: Intrinsics) -> Iterator[tuple[float, NDArray[Any]]]:
        heights_mm = np.append(np.arange(solid.base_mm, solid.top_mm, _SLICE_MM), solid.top_mm)
        rays = solid.outline_mm / (self.bench_mm - heights_mm)[:, None, None]
        outlines_px = rays * (lens.fx, lens.fy) + (lens.cx - 0.5, lens.cy - 0.5)
        return zip(
            heights_mm.tolist(), (outlines_px * 2**_SUBPIXEL_BITS).astype(np.int32), strict=True
        )

    def _cast_shadow(self, image: Picture, lens: Intrinsics, solid: Prism) -> None:
        reach_mm = 2 + 0.3 * (solid.top_mm - solid.base_mm)
        corners = np.insert(solid.outline_mm + 0.6 * reach_mm, 2, self.bench_mm - solid.base_mm, 1)
        outline = lens.to_picture(corners).astype(np.int32)
        blur_px = 1 + round(reach_mm * lens.fx / self.bench_mm)
        left, top = np.maximum(outline.min(axis=0) - blur_px, 0)
        right, bottom = np.maximum(outline.max(axis=0) + blur_px, 0)
        view = image[top:bottom, left:right]
        if view.size:
            light = np.full_like(view, 255)
            cv2.fillConvexPoly(light, outline - (left, top), (150, 150, 150))
            cv2.multiply(view, cv2.blur(light, (blur_px, blur_px)), dst=view, scale=1 / 255)


def _light_and_wear(lens: Intrinsics) -> NDArray[Any]:
    """Return a pool of light with stains and brush marks. 200 leaves a colour as it is."""
    rng = np.random.default_rng(0)
    light = np.zeros((lens.height, lens.width), np.float32)
    for shape, strength in (((9, 16), 4.0), ((45, 80), 1.6), ((400, 24), 2.4)):
        pattern = rng.standard_normal(shape, np.float32) * strength
        light += cv2.resize(pattern, (lens.width, lens.height), interpolation=cv2.INTER_CUBIC)
    x = (np.arange(lens.width, dtype=np.float32) - lens.cx) / lens.fx
    y = (np.arange(lens.height, dtype=np.float32)[:, None] - lens.cy) / lens.fy
    return cv2.convertScaleAbs(light + 218 / (1 + 0.6 * (x**2 + y**2)))


def block(x: float, y: float, width: float, length: float, round_mm: float = 0) -> NDArray[Any]:
    angles = np.linspace(0, math.pi / 2, 7) + np.arange(4)[:, None] * math.pi / 2
    arcs = round_mm * np.stack([np.cos(angles), np.sin(angles)], axis=-1)
    corners = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)])[:, None]
    inset = (width / 2 - round_mm, length / 2 - round_mm)
    return (arcs + corners * inset + np.array([x, y])).reshape(-1, 2)


def circle(x: float, y: float, diameter: float) -> NDArray[Any]:
    return block(x, y, diameter, diameter, diameter / 2)


def bolt(x: float, y: float, base_mm: float) -> Iterator[Prism]:
    yield Prism(circle(x, y, 22), base_mm, base_mm + 2, DARK_STEEL)
    yield Prism(circle(x, y, 10), base_mm + 2, base_mm + 2, BLACK)


def booth(back_mm: float, front_mm: float, half_width_mm: float) -> Iterator[Prism]:
    """Yield the guards of a booth that is open at the right. It has these inner faces."""
    thick_mm = _GUARD_THICK_MM
    back = block(back_mm - thick_mm / 2, 0, thick_mm, 2 * (half_width_mm + thick_mm))
    yield Prism(back, 0, _GUARD_HEIGHT_MM, PAINT)
    for y in (-half_width_mm - thick_mm / 2, half_width_mm + thick_mm / 2):
        side = block((back_mm + front_mm) / 2, y, front_mm - back_mm, thick_mm)
        yield Prism(side, 0, _GUARD_HEIGHT_MM, _SHEET)


def _solids() -> Iterator[Prism]:
    yield from _markings()
    yield from _die()
    yield from _press_frame()
    yield from _tray(-520, 20)
    yield Prism(block(560, -250, 130, 110, 12), 0, 50, YELLOW)  # the emergency stop
    yield Prism(circle(560, -250, 58), 50, 78, (44, 40, 200))


def _markings() -> Iterator[Prism]:
    yield Prism(block(0, 262, 700, 36), 0, 0, YELLOW)
    for x in range(-346, 310, 50):
        stripe = np.array([(x, 280), (x + 22, 280), (x + 46, 244), (x + 24, 244)], float)
        yield Prism(stripe, 0, 0, BLACK)
    for y in (-352, 352):
        yield Prism(block(0, y, 3000, 3), 0, 0, DARK_STEEL)


def _die() -> Iterator[Prism]:
    yield Prism(block(0, -10, 640, 440, 14), 0, 10, (150, 144, 138))
    for y in (-178, 178):  # T-slots
        yield Prism(block(0, y - 5, 636, 16), 10, 10, (66, 62, 60))
    yield Prism(block(0, 0, 330, 230, 10), 10, 24, STEEL)
    for x in (-138, 138):
        for y in (-88, 88):
            yield from bolt(x, y, 24)
    yield Prism(block(0, 0, 200, 130, 18), 24, 32, BRIGHT_STEEL)
    yield Prism(block(0, 0, 84, 54, 26), 32, 32, (74, 70, 68))
    for x in (-72, 72):
        yield Prism(circle(x, 0, 18), 32, 32, (74, 70, 68))
    for x in (-268, 268):
        yield from bolt(x, 173, 10)
        yield Prism(circle(x, -120, 62), 10, 28, (70, 140, 176))  # guide pillars in their bushes
        yield Prism(circle(x, -120, 38), 28, 110, BRIGHT_STEEL)


def _press_frame() -> Iterator[Prism]:
    yield Prism(block(0, -400, 760, 270, 24), 0, 150, PAINT)
    yield Prism(block(0, -288, 700, 12), 150, 150, YELLOW)
    for x in (-330, -110, 110, 330):
        yield from bolt(x, -314, 150)


def _tray(x: float, y: float) -> Iterator[Prism]:
    yield Prism(block(x, y, 200, 330, 16), 0, 24, (150, 92, 40))
    yield Prism(block(x, y, 180, 310, 10), 24, 24, (104, 60, 26))
    for row in range(4):
        blank_x, blank_y = x + 9 * (-1) ** row, y - 111 + 74 * row
        yield Prism(block(blank_x, blank_y, 124, 54, 26), 24, 27, BRIGHT_STEEL)
        for hole in (-36, 36):
            yield Prism(circle(blank_x + hole, blank_y, 16), 27, 27, (104, 60, 26))


BENCH = Stage(BENCH_MM, tuple(_solids()))
